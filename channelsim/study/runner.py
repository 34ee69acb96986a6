"""Running a study into a folder, from wherever an earlier run of it stopped."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

from channelsim import __version__, limits
from channelsim.errors import InputError, RunError
from channelsim.study import executors
from channelsim.study.backlog import Backlog
from channelsim.study.folder import FORMAT_VERSION, Folder
from channelsim.study.gather import gather
from channelsim.study.keys import featured_values
from channelsim.study.notes import assumptions, notes
from channelsim.study.plan import Study
from channelsim.study.results import TABLES, Results, write_tables
from channelsim.study.store import Store
from channelsim.study.tables import make_tables
from channelsim.study.tasks import Part, run_task
from channelsim.study.versions import package_versions

_OUR_NAMES = [*(f"{name}.csv" for name in TABLES), "report.html", "figures"]
# Starting workers takes about a second, which a shorter study would not win back.
_SECONDS_WORTH_WORKERS = 1.5
_LEAST_SECONDS_A_SLOT = 1e-7


class Progress(Protocol):
    def begin(self, runs: int, stored_runs: int) -> None: ...

    def advance(self, runs: float) -> None: ...


def run_study(
    study: Study,
    path: Path,
    progress: Progress,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    log_slots: bool = False,
    overwrite: bool = False,
) -> Results:
    """Nothing is written until every check has passed."""
    if workers is not None and scheduler is not None:
        raise InputError("give either --workers or --scheduler: a cluster has its own workers")
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    digest, folder = study.digest, Folder(path)
    folder.refuse_if_foreign(digest, overwrite, _OUR_NAMES)
    # A log that was begun goes on, so that it never covers only some of the runs.
    log_slots = log_slots or (bool(folder.logs()) and folder.resumes(digest, overwrite))
    if log_slots:
        study.refuse_over(study.transmitter_slots(), limits.SLOT_LOG_ROWS, "rows of slot log")
    with ExitStack() as stack:
        client = scheduler and stack.enter_context(executors.connect(scheduler))
        stack.enter_context(folder.held())
        folder.refuse_if_foreign(digest, overwrite, _OUR_NAMES)
        try:
            _begin(study, folder, afresh=not folder.resumes(digest, overwrite))
            store = Store(folder, log_slots, shares_disk=not client)
            done = store.done(study)
            progress.begin(done.size, int(done.sum()))
            backlog = Backlog(study, done, store.new_task)
            seconds = 0.0
            for part in _parts(study, backlog, progress, workers, client):
                store.add(part)
                backlog.note_timing(part)
                seconds += part.seconds
            return _finish(study, folder, store, seconds)
        except OSError as error:
            raise RunError(f"{path}: {error.strerror or error}") from error


def _begin(study: Study, folder: Folder, afresh: bool) -> None:
    resolved, files = study.scenario.resolved(), []
    if not afresh and folder.manifest["scenario"] == resolved:
        files = folder.manifest["files"]  # Whatever was derived from the same runs still holds.
    elif folder.manifest:
        folder.clear(parts_too=afresh)
    folder.manifest = {}
    folder.update_manifest(
        format_version=FORMAT_VERSION,
        channelsim=__version__,
        complete=False,
        name=study.name,
        hash=study.digest,
        scenario=resolved,
        versions=package_versions(study),
        files=files,
    )


def _parts(
    study: Study, backlog: Backlog, progress: Progress, workers: int | None, client: Any
) -> Iterator[Part]:
    """By default a study begins here, and gets workers once it proves long enough for them."""
    seconds_here = 0.0
    if not client:
        if workers is None:
            from loky import cpu_count

            workers = cpu_count()
            if study.transmitter_slots() * _LEAST_SECONDS_A_SLOT < _SECONDS_WORTH_WORKERS:
                seconds_here = _SECONDS_WORTH_WORKERS
        workers = min(workers, backlog.runs_left)
        seconds_here = float("inf") if workers == 1 else seconds_here
        backlog.share_among(1)
    began = time.monotonic()
    while backlog.runs_left and time.monotonic() - began < seconds_here:
        yield run_task(study, backlog.next_task(), progress.advance)
    if backlog.runs_left:
        remote = executors.dask_pool(study, client) if client else None
        with remote or executors.local_pool(study, workers or 1) as pool:
            for part in executors.drain(pool, backlog):
                yield part
                progress.advance(part.task.runs)


def _finish(study: Study, folder: Folder, store: Store, seconds: float) -> Results:
    units = gather(study, store.finished())
    if any(unit.count < study.replications for unit in units):
        raise RunError(f"stored runs vanished from {folder.path} during the study")
    tables = make_tables(study, units)
    write_tables(folder, tables)
    folder.update_manifest(
        featured_point=featured_values(study),
        assumptions=assumptions(study),
        notes=notes(study, units),
        simulation_seconds=seconds,
        complete=True,
    )
    return Results(folder.manifest, folder.path, **tables)
