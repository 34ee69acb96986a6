"""Storing finished runs, from which a study resumes: a file in parts/ for each task.

The file is a NumPy archive of two members: all the task's numbers in a row, and JSON that says
whose they are. The task's share of the slot log has the same stem, in slots.parquet/.
"""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from channelsim.core.files import atomic_write, unfinished_path
from channelsim.results.folder import PARTS, SLOT_LOG, Folder
from channelsim.results.pooled import Outcomes
from channelsim.study.plan import Job
from channelsim.study.tasks import Batch, JobOutcomes, Task, TaskResult


class Store:
    """The runs in a results folder. `shares_disk` is whether the workers can write there too."""

    def __init__(self, folder: Folder, logs_slots: bool, shares_disk: bool) -> None:
        self._folder, self._logs_slots, self._shares_disk = folder, logs_slots, shares_disk
        self._parts, self._logs = folder.path.absolute() / PARTS, folder.path.absolute() / SLOT_LOG
        self._parts.mkdir(exist_ok=True)
        if logs_slots:
            self._logs.mkdir(exist_ok=True)
        numbers = [int(path.stem.removeprefix("task-")) for path in folder.parts()]
        self._task_numbers = itertools.count(max(numbers, default=0) + 1)
        self._done: dict[Job, list[range]] = defaultdict(list)

    def load(self) -> Iterator[tuple[Job, Outcomes]]:
        """Yield what earlier commands stored, in task order, and delete what is damaged."""
        orphans = {log.stem: log for log in self._folder.logs()}
        for path in self._folder.parts():
            try:
                stored = list(_read(path))
            except (BadZipFile, EOFError, ValueError):
                path.unlink()
                continue
            has_log = orphans.pop(path.stem, None)
            for job, outcomes in stored:
                if has_log or not self._wants_log(job):
                    self._done[job].append(outcomes.replications)
            yield from stored
        for log in orphans.values():  # Its runs will be played again.
            log.unlink()

    def _wants_log(self, job: Job) -> bool:
        return self._logs_slots and job.is_swept

    def done(self, job: Job, replications: int) -> NDArray[np.bool_]:
        """For each replication, whether it is stored, with its log if one is wanted."""
        done = np.zeros(replications, bool)
        for span in self._done[job]:
            done[span.start : span.stop] = True
        return done

    def new_task(self, batches: list[Batch]) -> Task:
        """Number a task, and say where its log goes. Its jobs are all swept, or none is."""
        logs_slots = self._wants_log(batches[0].jobs[0])
        log_path = unfinished_path(self._parts) if logs_slots and self._shares_disk else None
        return Task(batches, next(self._task_numbers), logs_slots, log_path)

    def add(self, result: TaskResult) -> None:
        """Store a task's log and then its numbers, so that no stored run lacks its log."""
        stem = f"task-{result.task.number:09d}"
        if result.task.log_path:
            result.task.log_path.replace(self._logs / f"{stem}.parquet")
        elif result.log:
            with atomic_write(self._logs / f"{stem}.parquet") as file:
                file.write(result.log)
        _write(self._parts / f"{stem}.npz", result.outcomes)
        for job, outcomes in result.outcomes:
            self._done[job].append(outcomes.replications)


def _write(path: Path, stored: JobOutcomes) -> None:
    layout, values = [], []
    for job, (replications, *names, arrays) in stored:
        shapes = {name: array.shape for name, array in arrays.items()}
        layout.append([job, [replications.start, replications.stop], *names, shapes])
        values += [array.ravel() for array in arrays.values()]
    with atomic_write(path) as file:
        np.savez(file, layout=json.dumps(layout).encode(), values=np.concatenate(values))


def _read(path: Path) -> Iterator[tuple[Job, Outcomes]]:
    with path.open("rb") as file, np.load(file) as archive:
        layout, values = json.loads(archive["layout"].item()), archive["values"]
    for job, span, metric_names, transmitter_metric_names, shapes in layout:
        arrays = {}
        for name, shape in shapes.items():
            size = math.prod(shape)
            arrays[name], values = values[:size].reshape(shape), values[size:]
        yield Job(*job), Outcomes(range(*span), metric_names, transmitter_metric_names, arrays)
