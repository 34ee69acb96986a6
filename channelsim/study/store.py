"""Finished runs on disk: one part for each task, with its share of the slot log beside it."""

from dataclasses import replace
from pathlib import Path
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from channelsim.files import atomic_write, unfinished_path
from channelsim.study.folder import PARTS, SLOT_LOG, Folder
from channelsim.study.plan import Study
from channelsim.study.tasks import Part, Task


class Store:
    def __init__(self, folder: Folder, logs_slots: bool) -> None:
        self._folder, self._logs_slots = folder, logs_slots
        self._parts, self._logs = folder.path.absolute() / PARTS, folder.path.absolute() / SLOT_LOG
        self._parts.mkdir(exist_ok=True)
        if logs_slots:
            self._logs.mkdir(exist_ok=True)

    def done(self, study: Study) -> NDArray[np.bool_]:
        """(unit, replication): what is stored, with its log if one is wanted."""
        done = np.zeros((len(study.units), study.replications), bool)
        orphans = {log.stem: log for log in self._folder.logs()}
        for path in self._folder.parts():
            if not _is_intact(path):
                path.unlink()
            elif orphans.pop(path.stem, None) or not self._logs_slots:
                with np.load(path) as part:
                    replications = part["replications"]
                    wanted = replications[replications < study.replications]
                    done[np.ix_(part["units"], wanted)] = True
        for log in orphans.values():  # Its runs will be played again.
            log.unlink()
        return done

    def prepare(self, task: Task, shares_disk: bool) -> Task:
        """Tell a task whether and where to log."""
        log_path = unfinished_path(self._parts) if self._logs_slots and shares_disk else None
        return replace(task, logs_slots=self._logs_slots, log_path=log_path)

    def add(self, part: Part) -> None:
        task = part.task
        stem = f"r{task.replications[0]:07d}-u{task.units[0]:07d}-{uuid4().hex[:8]}"
        if task.log_path:
            task.log_path.replace(self._logs / f"{stem}.parquet")
        elif part.log:
            with atomic_write(self._logs / f"{stem}.parquet") as file:
                file.write(part.log)
        with atomic_write(self._parts / f"{stem}.npz") as file:
            np.savez(file, **part.arrays)


def _is_intact(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.testzip() is None
    except BadZipFile:
        return False
