"""Running a study into a folder, from wherever an earlier run of it stopped."""

import itertools
import json
import math
import platform
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from channelsim import __version__
from channelsim.core import limits
from channelsim.core.errors import RunError
from channelsim.core.files import atomic_write, unfinished_path
from channelsim.plugins.plugin import Plugin
from channelsim.results.folder import FORMAT_VERSION, PARTS, SLOT_LOG, Folder
from channelsim.results.pooled import PooledRuns, StackedRuns
from channelsim.results.stored import TABLES, Results, write_tables
from channelsim.results.tables import make_tables
from channelsim.study.break_even import break_even_tables
from channelsim.study.executors import Executor
from channelsim.study.notes import assumptions, notes
from channelsim.study.plan import Job, Study, models
from channelsim.study.tasks import Batch, Task, TaskResult

_OUR_NAMES = [*(f"{name}.csv" for name in TABLES), "report.html", "figures"]
_PACKAGES = (
    *("numpy", "scipy", "numba", "llvmlite", "simpy", "pandas", "pyarrow"),
    *("pydantic", "pydantic_core", "cloudpickle"),
)


def run_study(
    study: Study, executor: Executor, path: Path, log_slots: bool, overwrite: bool
) -> Results:
    """Run a study into the folder `path`. Nothing is written until every check has passed."""
    digest, folder = study.digest, Folder(path)
    folder.refuse_if_foreign(digest, overwrite, _OUR_NAMES)
    # A log that was begun goes on, so that it never covers only some of the runs.
    log_slots = log_slots or (bool(folder.logs()) and folder.resumes(digest, overwrite))
    if log_slots:
        study.refuse_over(study.transmitter_slots(), limits.SLOT_LOG_ROWS, "rows of slot log")
    with ExitStack() as stack:
        executor.connect(stack)
        stack.enter_context(folder.held())
        folder.refuse_if_foreign(digest, overwrite, _OUR_NAMES)  # Again, now under the lock.
        try:
            _prepare_folder(study, folder, afresh=not folder.resumes(digest, overwrite))
            store = _Store(study, executor, folder, log_slots)
            swept = store.pooled([Job(case) for case in range(len(study.cases))])
            made = make_tables(swept) | break_even_tables(study, swept, store.pooled)
            tables = {name: table for name, table in made.items() if len(table)}
            write_tables(folder, tables)
            folder.update_manifest(
                featured_point=study.swept_values[study.featured_point],
                assumptions=list(assumptions(study)),
                notes=list(notes(study, swept)),
                simulation_seconds=executor.simulation_seconds,
                complete=True,
            )
        except OSError as error:
            raise RunError(f"{path}: {error.strerror or error}") from error
    return Results(folder.manifest, path, **tables)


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
    entries = [model for point in study.points for model in models(point.scenario)]
    values = [study.process, *(value for model in entries for value in vars(model).values())]
    modules = {name for value in values if isinstance(value, Plugin) for name in value.libraries}
    modules -= {"channelsim", "__main__", *_PACKAGES, *sys.stdlib_module_names}
    providers = packages_distributions() if modules else {}  # It is slow.
    theirs = sorted({package for name in modules for package in providers.get(name, [])})
    versions = {package: version(package) for package in (*_PACKAGES, *theirs)}
    return {"channelsim": __version__, "python": platform.python_version()} | versions


class _Store:
    """A study's runs, pooled by job. Those that its folder lacks are played when asked for.

    Each task leaves a file in parts/, and its slot log under the same stem in slots.parquet/.
    """

    def __init__(self, study: Study, executor: Executor, folder: Folder, log_slots: bool) -> None:
        self._executor, self._log_slots = executor, log_slots
        self._parts, self._logs = folder.path.absolute() / PARTS, folder.path.absolute() / SLOT_LOG
        self._parts.mkdir(exist_ok=True)
        if log_slots:
            self._logs.mkdir(exist_ok=True)
        numbers = [int(path.stem.removeprefix("task-")) for path in folder.parts()]
        self._stems = (f"task-{n:09d}" for n in itertools.count(max(numbers, default=0) + 1))
        self._pool = cache(lambda job: PooledRuns(study.cases[job.case]))
        self._load(folder)

    def pooled(self, jobs: list[Job]) -> list[PooledRuns]:
        """Every replication of each of these jobs."""
        missing = {job: self._pool(job).missing() for job in jobs}
        for result in self._executor.run(missing, self._new_task):
            self._save(result)
        return [self._pool(job) for job in jobs]

    def _load(self, folder: Folder) -> None:
        """Pool what earlier commands stored, unless it is damaged or lacks a log that is wanted."""
        orphans = {log.stem: log for log in folder.logs()}
        for path in folder.parts():
            try:
                stored = list(_read_part(path))
            except (BadZipFile, EOFError, ValueError):
                path.unlink()
                continue
            has_log = orphans.pop(path.stem, None)
            for job, runs in stored:
                if has_log or not (self._log_slots and job.is_swept):
                    self._pool(job).offer(runs)
        for log in orphans.values():  # Its runs will be played again.
            log.unlink()

    def _new_task(self, batches: list[Batch]) -> Task:
        """Name a task, and say where its log goes. Its jobs are all swept, or none is."""
        logs_slots = self._log_slots and batches[0].jobs[0].is_swept
        is_streamed = logs_slots and not self._executor.client
        log_path = unfinished_path(self._parts) if is_streamed else None
        return Task(batches, next(self._stems), logs_slots, log_path)

    def _save(self, result: TaskResult) -> None:
        """Store a task's log and then its numbers, so that no stored run lacks its log."""
        log_path = self._logs / f"{result.task.stem}.parquet"
        if result.task.log_path:
            result.task.log_path.replace(log_path)
        elif result.log:
            with atomic_write(log_path) as file:
                file.write(result.log)
        _write_part(self._parts / f"{result.task.stem}.npz", result.runs)
        for job, runs in result.runs:
            self._pool(job).offer(runs)


def _write_part(path: Path, stored: list[tuple[Job, StackedRuns]]) -> None:
    """Write an archive of two members: all the numbers in a row, and JSON on whose they are."""
    layout, values = [], []
    for job, (replications, *names, arrays) in stored:
        shapes = {name: array.shape for name, array in arrays.items()}
        layout.append([job, [replications.start, replications.stop], *names, shapes])
        values += [array.ravel() for array in arrays.values()]
    with atomic_write(path) as file:
        np.savez(file, layout=json.dumps(layout).encode(), values=np.concatenate(values))


def _read_part(path: Path) -> Iterator[tuple[Job, StackedRuns]]:
    with path.open("rb") as file, np.load(file) as archive:
        layout, values = json.loads(archive["layout"].item()), archive["values"]
    for job, span, metric_names, transmitter_metric_names, shapes in layout:
        arrays = {}
        for name, shape in shapes.items():
            size = math.prod(shape)
            arrays[name], values = values[:size].reshape(shape), values[size:]
        yield Job(*job), StackedRuns(range(*span), metric_names, transmitter_metric_names, arrays)
