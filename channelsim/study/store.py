"""Storing finished runs, from which a study resumes and grows."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from channelsim.core.files import unfinished_path
from channelsim.results.folder import FORMAT_VERSION, PARTS, SLOT_LOG, Folder
from channelsim.results.pooled import PooledRuns, StackedRuns
from channelsim.study.executors import Executor
from channelsim.study.identity import JobId
from channelsim.study.parts import DAMAGE, read_part, read_spans, write_part
from channelsim.study.plan import Job, Study
from channelsim.study.tasks import Batch, Task, TaskResult
lazy from channelsim.study.stored_log import StoredLog


def shares_a_point(study: Study, folder: Folder) -> bool:
    """Whether a folder holds a run, of any policy, at one of the study's points."""
    points = set(study.point_ids)
    for path in folder.parts() if folder.manifest.get("format_version") == FORMAT_VERSION else ():
        with suppress(OSError, *DAMAGE):  # Without the lock, a part may go at any time.
            if any(job.point in points for job, _ in read_spans(path)):
                return True
    return False


class Store:
    """A study's runs, pooled by job. Those that its folder lacks are played when asked for.

    Each task leaves a file in parts/, and its slot log under the same stem. Runs that the study
    does not ask for stay as they are, for a later one.
    """

    def __init__(self, study: Study, executor: Executor, folder: Folder, log_slots: bool) -> None:
        self._study, self._executor, self._log_slots = study, executor, log_slots
        self._parts, self._logs = folder.path.absolute() / PARTS, folder.path.absolute() / SLOT_LOG
        self._parts.mkdir(exist_ok=True)
        if log_slots:
            self._logs.mkdir(exist_ok=True)
        self._pools: dict[Job, PooledRuns] = {}
        self._stems_of: dict[JobId, set[str]] = defaultdict(set)  # The parts with a job's runs.
        self._logged: set[str] = set()  # The parts that have their slot log.
        self._index(folder)
        numbers = [int(path.stem.removeprefix("task-")) for path in folder.parts()]
        self._stems = (f"task-{n:09d}" for n in itertools.count(max(numbers, default=0) + 1))

    def pooled(self, jobs: list[Job]) -> list[PooledRuns]:
        """Every replication of each of these jobs. Of those that play alike, one is played."""
        study, new = self._study, defaultdict(list)
        for job in jobs:
            if job not in self._pools:
                case = study.cases[job.case]
                is_featured = job.is_swept and case.point == study.featured_point
                self._pools[job] = PooledRuns(case, is_featured)
                new[study.job_id(job)].append(job)
        self._load(new)
        ids = {alike[0]: job_id for job_id, alike in new.items()}
        missing = {job: self._pools[job].missing() for job in ids}
        for result in self._executor.run(missing, self._new_task):
            stored = [(ids[job], runs) for job, runs in result.runs]
            self._save(result, stored)
            self._offer(result.task.stem, stored, new)
        return [self._pools[job] for job in jobs]

    def align_logs(self) -> None:
        """Make the slot log hold the runs of the sweep and no others, under its keys and labels."""
        jobs_of = defaultdict(list)
        for job in self._study.swept_jobs:
            jobs_of[self._study.job_id(job)].append(job)
        for stem in sorted(self._logged):
            self._log(stem).align(self._study, jobs_of)

    def _part(self, stem: str) -> Path:
        return self._parts / f"{stem}.npz"

    def _log(self, stem: str) -> StoredLog:
        return StoredLog(self._logs / f"{stem}.parquet", self._parts / f"{stem}.parquet")

    @contextmanager
    def _removed_if_damaged(self, stem: str) -> Iterator[None]:
        try:
            yield
        except DAMAGE:
            self._part(stem).unlink(missing_ok=True)
            if stem in self._logged:
                self._logged.remove(stem)
                self._log(stem).remove()
            for stems in self._stems_of.values():
                stems.discard(stem)

    def _index(self, folder: Folder) -> None:
        """Find which runs earlier commands stored, and which of them have a whole log."""
        logs = {path.stem for path in folder.logs() + folder.original_logs()}
        for stem in (path.stem for path in folder.parts()):
            with self._removed_if_damaged(stem):
                spans = read_spans(self._part(stem))
                for job_id, _ in spans:
                    self._stems_of[job_id].add(stem)
                if stem in logs and self._log(stem).spans() == spans:
                    self._logged.add(stem)
        for stem in logs - self._logged:  # Its runs will be played again.
            self._log(stem).remove()

    def _load(self, jobs_of: dict[JobId, list[Job]]) -> None:
        for stem in sorted({stem for job_id in jobs_of for stem in self._stems_of[job_id]}):
            stored = []
            with self._removed_if_damaged(stem):
                stored = read_part(self._part(stem))
            self._offer(stem, stored, jobs_of)

    def _offer(
        self, stem: str, stored: list[tuple[JobId, StackedRuns]], jobs_of: dict[JobId, list[Job]]
    ) -> None:
        """Pool a part's runs. A search can use any; the sweep needs their curves, and their log."""
        lacks_log = self._log_slots and stem not in self._logged
        for job_id, runs in stored:
            for job in jobs_of.get(job_id, ()):
                if not job.is_swept:
                    self._pools[job].offer(runs.metrics_only())
                elif runs.is_whole and not lacks_log:
                    self._pools[job].offer(runs)

    def _new_task(self, batches: list[Batch]) -> Task:
        """Name a task, and say where its log goes. Its jobs are all swept, or none is."""
        logs_slots = self._log_slots and batches[0].jobs[0].is_swept
        log_path = unfinished_path(self._parts) if logs_slots else None
        return Task(batches, next(self._stems), log_path)

    def _save(self, result: TaskResult, stored: list[tuple[JobId, StackedRuns]]) -> None:
        """Store a task's log and then its numbers, so that no stored run lacks its log."""
        task = result.task
        if task.log_path:
            self._logged.add(task.stem)
            task.log_path.replace(self._log(task.stem).shown)
        write_part(self._part(task.stem), stored)
        for job_id, _ in stored:
            self._stems_of[job_id].add(task.stem)
