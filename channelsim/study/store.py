"""Finished runs on disk: one part for each task, with its share of the slot log beside it.

A part is a NumPy archive of two members: its numbers in a row, and JSON that says whose they are.
"""

import itertools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from channelsim.files import atomic_write, unfinished_path
from channelsim.study.folder import PARTS, SLOT_LOG, Folder
from channelsim.study.plan import Study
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

    def done(self, study: Study) -> NDArray[np.bool_]:
        """(unit, replication): what is stored, with its log if one is wanted."""
        done = np.zeros((len(study.units), study.replications), bool)
        orphans = {log.stem: log for log in self._folder.logs()}
        for path in self._folder.parts():
            try:
                batches = [finished.batch for finished in _read(path)]
            except (BadZipFile, EOFError, ValueError):
                path.unlink()
                continue
            if orphans.pop(path.stem, None) or not self._logs_slots:
                for units, replications in batches:
                    done[list(units), replications.start : replications.stop] = True
        for log in orphans.values():  # Its runs will be played again.
            log.unlink()
        return done

    def new_task(self, batches: list[Batch]) -> Task:
        streams_log = self._logs_slots and self._shares_disk
        log_path = unfinished_path(self._parts) if streams_log else None
        return Task(batches, next(self._numbers), self._logs_slots, log_path)

    def add(self, part: Part) -> None:
        stem = f"task-{part.task.number:09d}"
        if part.task.log_path:
            part.task.log_path.replace(self._logs / f"{stem}.parquet")
        elif part.log:
            with atomic_write(self._logs / f"{stem}.parquet") as file:
                file.write(part.log)
        layout = [
            [units, [span.start, span.stop], *names, {k: v.shape for k, v in arrays.items()}]
            for (units, span), *names, arrays in part.finished
        ]
        values = [array.ravel() for each in part.finished for array in each.arrays.values()]
        with atomic_write(self._parts / f"{stem}.npz") as file:
            np.savez(file, layout=json.dumps(layout).encode(), values=np.concatenate(values))

    def finished(self) -> Iterator[Finished]:
        """In the order in which the tasks were given out."""
        for path in self._folder.parts():
            yield from _read(path)


def _read(path: Path) -> Iterator[Finished]:
    with path.open("rb") as file, np.load(file) as archive:
        layout, values = json.loads(archive["layout"].item()), archive["values"]
    for units, span, figure_names, transmitter_figure_names, shapes in layout:
        arrays = {}
        for name, shape in shapes.items():
            size = math.prod(shape)
            arrays[name], values = values[:size].reshape(shape), values[size:]
        yield Finished(
            Batch(tuple(units), range(*span)), figure_names, transmitter_figure_names, arrays
        )
