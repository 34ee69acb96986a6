"""Storing finished runs, from which a study resumes."""

import itertools
import json
import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from channelsim.core.files import atomic_write, unfinished_path
from channelsim.results.folder import PARTS, SLOT_LOG, Folder
from channelsim.results.pooled import PooledRuns, StackedRuns
from channelsim.study.executors import Executor
from channelsim.study.plan import Job, Study
from channelsim.study.tasks import Batch, Task, TaskResult


class Store:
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
            except BadZipFile, EOFError, ValueError:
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
