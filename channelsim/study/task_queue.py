"""Cutting the runs that are left into tasks. No result depends on the cut."""

from collections import defaultdict, deque
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from channelsim.scenario.schema import Scenario
from channelsim.study.plan import Job, Study
from channelsim.study.tasks import Batch, TaskResult

_TASK_SECONDS = 0.5
_JOBS_PER_BATCH = 32
_RUNS_PER_TASK = 250
_CELLS_PER_BATCH = 2**23  # The states of a batch's jobs are in memory together.

Missing = dict[Job, NDArray[np.bool_]]  # For each job, which of its replications are to be played.


def _state_cells(scenario: Scenario) -> int:
    """About the most numbers that a run keeps: rates for each pair, a fine histogram, queues."""
    channels = len(scenario.channel_names)
    continuous = any(link.continuous for link in scenario.links)
    rates, histogram = (16, 20_000) if continuous else (len(scenario.possible_rates), 0)
    buffer = scenario.queued_traffic.buffer_packets if scenario.queued_traffic else 0
    return scenario.network.transmitters * (channels * (channels * rates + histogram) + buffer)


class TaskQueue:
    """Hands out tasks of about half a second by the latest timing, or of one longer replication."""

    def __init__(self, study: Study) -> None:
        self._study = study
        cells = max(_state_cells(point.scenario) for point in study.points)
        # Under a user's process, no two jobs can share their fading.
        self._most_jobs = min(1 if study.process else _JOBS_PER_BATCH, _CELLS_PER_BATCH // cells)
        self._batches: deque[Batch] = deque()
        self.runs_left = 0  # The number of runs in those batches.
        self._work_per_task = 0.0
        self._workers = 1

    def refill(self, missing: Missing) -> None:
        """Queue runs, in a batch for the jobs that share their fading and lack the same span."""
        groups = defaultdict(list)
        for job in missing:
            groups[self._study.cases[job.case].scenario.world_key].append(job)
        for group in groups.values():
            masks = np.array([missing[job] for job in group])
            cuts = [0, *np.flatnonzero(np.diff(masks).any(axis=0)) + 1, masks.shape[1]]
            for first, stop in pairwise(cuts):
                if jobs := tuple(compress(group, masks[:, first])):
                    self._batches.append(Batch(jobs, range(first, stop)))
        self.runs_left = sum(batch.runs for batch in self._batches)

    def share_among(self, workers: int) -> None:
        """Split the batches until each fits in memory, and every worker can have one."""
        self._workers = workers
        size = max(1, min(self._most_jobs, self.runs_left // workers))
        self._batches = deque(
            Batch(jobs[first : first + size], replications)
            for jobs, replications in self._batches
            for first in range(0, len(jobs), size)
        )

    def _work_per_run(self, batch: Batch) -> float:
        """A number roughly in proportion to the time that one run of a batch takes."""
        scenario = self._study.cases[batch.jobs[0].case].scenario
        slots = scenario.most_turns + 5000 * scenario.network.transmitters
        return slots * (len(scenario.channel_names) + 16.0)

    def take(self) -> list[Batch]:
        """The next task's batches. Tasks shrink towards the end, so workers finish together."""
        runs = min(_RUNS_PER_TASK, self.runs_left / (2 * self._workers - 1))
        work = self._work_per_task
        taken: list[Batch] = []
        while self._batches:
            jobs, replications = batch = self._batches[0]
            count = int(min(runs, work / self._work_per_run(batch)) / len(jobs))
            if taken and count < 1:
                break
            taken.append(now := Batch(jobs, replications[: max(1, count)]))
            self._batches.popleft()
            if later := replications[len(now.replications) :]:
                self._batches.appendleft(Batch(jobs, later))
            self.runs_left -= now.runs
            runs, work = runs - now.runs, work - now.runs * self._work_per_run(batch)
        return taken

    def note_timing(self, result: TaskResult) -> None:
        """Size the next tasks by how long this one took."""
        work = sum(batch.runs * self._work_per_run(batch) for batch in result.task.batches)
        self._work_per_task = work * _TASK_SECONDS / result.seconds
