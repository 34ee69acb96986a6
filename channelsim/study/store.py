"""Finished runs on disk: one part for each task, with its share of the slot log beside it.

A part is a NumPy archive of two members: its numbers in a row, and JSON that says whose they are.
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
from channelsim.study.plan import Job
from channelsim.study.tasks import Batch, Finished, Part, Task


class Store:
    def __init__(self, folder: Folder, logs_slots: bool, shares_disk: bool) -> None:
        self._folder, self._logs_slots, self._shares_disk = folder, logs_slots, shares_disk
        self._parts, self._logs = folder.path.absolute() / PARTS, folder.path.absolute() / SLOT_LOG
        self._parts.mkdir(exist_ok=True)
        if logs_slots:
            self._logs.mkdir(exist_ok=True)
        numbers = [int(path.stem.removeprefix("task-")) for path in folder.parts()]
        self._numbers = itertools.count(max(numbers, default=0) + 1)
        self._spans: dict[Job, list[range]] = defaultdict(list)

    def load(self) -> Iterator[Finished]:
        """What earlier commands stored, in the order in which its tasks were given out."""
        orphans = {log.stem: log for log in self._folder.logs()}
        for path in self._folder.parts():
            try:
                stored = list(_read(path))
            except (BadZipFile, EOFError, ValueError):
                path.unlink()
                continue
            has_log = orphans.pop(path.stem, None)
            if has_log or not self._wants_log(stored[0].batch):
                self._note(stored)
            yield from stored
        for log in orphans.values():  # Its runs will be played again.
            log.unlink()

    def _wants_log(self, batch: Batch) -> bool:
        return self._logs_slots and not batch.jobs[0].price_key

    def _note(self, stored: list[Finished]) -> None:
        for (jobs, replications), *_ in stored:
            for job in jobs:
                self._spans[job].append(replications)

    def done(self, job: Job, replications: int) -> NDArray[np.bool_]:
        """For each replication, whether it is stored, with its log if one is wanted."""
        done = np.zeros(replications, bool)
        for span in self._spans[job]:
            done[span.start : span.stop] = True
        return done

    def new_task(self, batches: list[Batch]) -> Task:
        logs_slots = self._wants_log(batches[0])
        log_path = unfinished_path(self._parts) if logs_slots and self._shares_disk else None
        return Task(batches, next(self._numbers), logs_slots, log_path)

    def add(self, part: Part) -> None:
        stem = f"task-{part.task.number:09d}"
        if part.task.log_path:
            part.task.log_path.replace(self._logs / f"{stem}.parquet")
        elif part.log:
            with atomic_write(self._logs / f"{stem}.parquet") as file:
                file.write(part.log)
        layout = [
            [jobs, [span.start, span.stop], *names, {k: v.shape for k, v in arrays.items()}]
            for (jobs, span), *names, arrays in part.finished
        ]
        values = [array.ravel() for each in part.finished for array in each.arrays.values()]
        with atomic_write(self._parts / f"{stem}.npz") as file:
            np.savez(file, layout=json.dumps(layout).encode(), values=np.concatenate(values))
        self._note(part.finished)


def _read(path: Path) -> Iterator[Finished]:
    with path.open("rb") as file, np.load(file) as archive:
        layout, values = json.loads(archive["layout"].item()), archive["values"]
    for jobs, span, figure_names, transmitter_figure_names, shapes in layout:
        arrays = {}
        for name, shape in shapes.items():
            size = math.prod(shape)
            arrays[name], values = values[:size].reshape(shape), values[size:]
        batch = Batch(tuple(itertools.starmap(Job, jobs)), range(*span))
        yield Finished(batch, figure_names, transmitter_figure_names, arrays)
