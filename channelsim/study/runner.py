"""Running a study into a folder, from wherever an earlier run of it stopped."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

from channelsim import __version__
from channelsim.core import limits
from channelsim.core.errors import InputError, RunError
from channelsim.results.folder import FORMAT_VERSION, Folder
from channelsim.results.pooled import PooledRuns
from channelsim.results.stored import TABLES, Results, write_tables
from channelsim.results.tables import make_tables
from channelsim.study import executors
from channelsim.study.backlog import Backlog
from channelsim.study.break_even import break_even_tables
from channelsim.study.keys import featured_values
from channelsim.study.notes import assumptions, notes
from channelsim.study.plan import Job, Study
from channelsim.study.store import Store
from channelsim.study.tasks import Finished, Part, run_task
from channelsim.study.versions import package_versions

_OUR_NAMES = [*(f"{name}.csv" for name in TABLES), "report.html", "figures"]
# Starting workers takes about a second, which a shorter study would not win back.
_SECONDS_WORTH_WORKERS = 1.5
_LEAST_SECONDS_A_SLOT = 1e-7


class Progress(Protocol):
    def extend(self, runs_left: int, runs: int) -> None: ...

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
            player = _Player(study, store, progress, stack, workers, client)
            return _finish(study, folder, player)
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


class _Player:
    """Plays what is not stored yet. By default it begins here, and gets workers once the study
    proves long enough for them."""

    def __init__(
        self,
        study: Study,
        store: Store,
        progress: Progress,
        stack: ExitStack,
        workers: int | None,
        client: Any,
    ) -> None:
        self._study, self._store, self._progress = study, store, progress
        self._stack, self._client = stack, client
        self._backlog = Backlog(study, store.new_task)
        self._pool: executors.Pool | None = None
        self._gathered: dict[Job, PooledRuns] = {}
        self.seconds = 0.0
        """Spent simulating, on all workers together."""
        self._gather(store.load())
        seconds_here = 0.0
        if workers is None and not client:
            from loky import cpu_count

            workers = cpu_count()
            if study.transmitter_slots() * _LEAST_SECONDS_A_SLOT < _SECONDS_WORTH_WORKERS:
                seconds_here = _SECONDS_WORTH_WORKERS
        self._workers, self._here_until = workers or 1, time.monotonic() + seconds_here

    def _gather(self, batches: Iterable[Finished]) -> None:
        for finished in batches:
            for row, job in enumerate(finished.batch.jobs):
                if job not in self._gathered:
                    self._gathered[job] = PooledRuns(self._study, job.unit)
                self._gathered[job].offer(finished, row)

    def play(self, jobs: list[Job]) -> dict[Job, PooledRuns]:
        """Every replication of these jobs."""
        self._backlog.refill({job: self._store.done(job, self._study.replications) for job in jobs})
        self._progress.extend(self._backlog.runs_left, len(jobs) * self._study.replications)
        for part in self._parts():
            self._store.add(part)
            self._gather(part.finished)
            self._backlog.note_timing(part)
            self.seconds += part.seconds
        return {job: self._gathered[job] for job in jobs}

    def _parts(self) -> Iterator[Part]:
        backlog, study = self._backlog, self._study
        workers = min(self._workers, backlog.runs_left)
        if not self._pool and not self._client:
            backlog.share_among(1)
            while backlog.runs_left and (workers == 1 or time.monotonic() < self._here_until):
                yield run_task(study, backlog.next_task(), self._progress.advance)
        if backlog.runs_left:
            self._pool = self._pool or self._stack.enter_context(
                executors.dask_pool(study, self._client)
                if self._client
                else executors.local_pool(study, workers)
            )
            for part in executors.drain(self._pool, backlog):
                yield part
                self._progress.advance(part.task.runs)


def _finish(study: Study, folder: Folder, player: _Player) -> Results:
    units = list(player.play([Job(unit) for unit in range(len(study.units))]).values())
    made = make_tables(study, units) | break_even_tables(study, units, player.play)
    tables = {name: table.reset_index(drop=True) for name, table in made.items() if len(table)}
    write_tables(folder, tables)
    folder.update_manifest(
        featured_point=featured_values(study),
        assumptions=assumptions(study),
        notes=notes(study, units),
        simulation_seconds=player.seconds,
        complete=True,
    )
    return Results(folder.manifest, folder.path, **tables)
