"""Running a study into a folder, from wherever an earlier run of it stopped."""

import platform
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any, Protocol

from channelsim import __version__
from channelsim.core import limits
from channelsim.core.errors import InputError, RunError
from channelsim.plugins.plugin import Plugin
from channelsim.results.folder import FORMAT_VERSION, Folder
from channelsim.results.pooled import Outcomes, PooledRuns
from channelsim.results.stored import TABLES, Results, write_tables
from channelsim.results.tables import make_tables
from channelsim.study import executors
from channelsim.study.break_even import break_even_tables
from channelsim.study.notes import assumptions, notes
from channelsim.study.plan import Job, Study, models
from channelsim.study.store import Store
from channelsim.study.task_queue import TaskQueue
from channelsim.study.tasks import TaskResult, run_task

_OUR_NAMES = [*(f"{name}.csv" for name in TABLES), "report.html", "figures"]
# Starting workers takes about a second, which a shorter study would not win back.
_SECONDS_WORTH_WORKERS = 1.5
_LEAST_SECONDS_PER_SLOT = 1e-7
_PACKAGES = (
    *("numpy", "scipy", "numba", "llvmlite", "simpy", "pandas", "pyarrow"),
    *("pydantic", "pydantic_core", "cloudpickle"),
)


class Progress(Protocol):
    """What is told of each new round of jobs, and of the runs as they are played."""

    def extend(self, runs_left: int, runs: int) -> None: ...

    def advance(self, runs: float) -> None: ...


def run_study(
    study: Study,
    path: Path,
    progress: Progress,
    *,
    workers: int | None,
    scheduler: Any,
    log_slots: bool,
    overwrite: bool,
) -> Results:
    """Run a study into the folder `path`. Nothing is written until every check has passed."""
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
        folder.refuse_if_foreign(digest, overwrite, _OUR_NAMES)  # Again, now under the lock.
        try:
            _prepare_folder(study, folder, afresh=not folder.resumes(digest, overwrite))
            store = Store(folder, log_slots, shares_disk=not client)
            runner = _JobRunner(study, store, progress, stack, workers, client)
            return _run_and_publish(study, folder, runner)
        except OSError as error:
            raise RunError(f"{path}: {error.strerror or error}") from error


def _prepare_folder(study: Study, folder: Folder, afresh: bool) -> None:
    """Remove what no longer holds from the folder, and write an incomplete study's manifest."""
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
        versions=_package_versions(study),
        files=files,
    )


def _package_versions(study: Study) -> dict[str, str]:
    """The version of every package that can change a number: ours, then those of the plug-ins."""
    values = [study.process]
    for point in study.points:
        values += [value for model in models(point.scenario) for value in vars(model).values()]
    modules = {name for value in values if isinstance(value, Plugin) for name in value.libraries}
    modules -= {"channelsim", "__main__", *_PACKAGES, *sys.stdlib_module_names}
    providers = packages_distributions() if modules else {}  # It is slow.
    theirs = sorted({package for name in modules for package in providers.get(name, [])})
    versions = {package: version(package) for package in (*_PACKAGES, *theirs)}
    return {"channelsim": __version__, "python": platform.python_version()} | versions


class _JobRunner:
    """Plays the runs that are not stored yet, stores them, and pools them by job.

    By default it begins in this process, and starts workers once the study proves long enough.
    """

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
        self._queue = TaskQueue(study, store.new_task)
        self._worker_pool: executors.WorkerPool | None = None
        self._pooled: dict[Job, PooledRuns] = {}
        self.simulation_seconds = 0.0
        self._add_outcomes(store.load())
        seconds_here = 0.0
        if workers is None and not client:
            from loky import cpu_count

            workers = cpu_count()
            if study.transmitter_slots() * _LEAST_SECONDS_PER_SLOT < _SECONDS_WORTH_WORKERS:
                seconds_here = _SECONDS_WORTH_WORKERS
        self._workers, self._here_until = workers or 1, time.monotonic() + seconds_here

    def run_jobs(self, jobs: list[Job]) -> dict[Job, PooledRuns]:
        """Return every replication of these jobs, playing those that are missing."""
        self._queue.refill({job: self._store.done(job, self._study.replications) for job in jobs})
        self._progress.extend(self._queue.runs_left, len(jobs) * self._study.replications)
        for result in self._run_tasks():
            self._store.add(result)
            self._add_outcomes(result.outcomes)
            self._queue.note_timing(result)
            self.simulation_seconds += result.seconds
        return {job: self._pooled[job] for job in jobs}

    def _add_outcomes(self, finished: Iterable[tuple[Job, Outcomes]]) -> None:
        for job, outcomes in finished:
            if job not in self._pooled:
                self._pooled[job] = PooledRuns(self._study.cases[job.case])
            self._pooled[job].offer(outcomes)

    def _run_tasks(self) -> Iterator[TaskResult]:
        queue, study = self._queue, self._study
        workers = min(self._workers, queue.runs_left)
        if not self._worker_pool and not self._client:
            queue.share_among(1)
            while queue.runs_left and (workers == 1 or time.monotonic() < self._here_until):
                yield run_task(study, queue.next_task(), self._progress.advance)
        if queue.runs_left:
            self._worker_pool = self._worker_pool or self._stack.enter_context(
                executors.dask_pool(study, self._client)
                if self._client
                else executors.local_pool(study, workers)
            )
            for result in executors.drain(self._worker_pool, queue):
                yield result
                self._progress.advance(sum(batch.runs for batch in result.task.batches))


def _run_and_publish(study: Study, folder: Folder, runner: _JobRunner) -> Results:
    """Play the sweep and the break-even searches, write the tables, and complete the manifest."""
    swept = list(runner.run_jobs([Job(case) for case in range(len(study.cases))]).values())
    made = make_tables(swept) | break_even_tables(study, swept, runner.run_jobs)
    tables = {name: table.reset_index(drop=True) for name, table in made.items() if len(table)}
    write_tables(folder, tables)
    folder.update_manifest(
        featured_point=study.swept_values(study.featured_point),
        assumptions=list(assumptions(study)),
        notes=list(notes(study, swept)),
        simulation_seconds=runner.simulation_seconds,
        complete=True,
    )
    return Results(folder.manifest, folder.path, **tables)
