"""Cutting the runs that are left into tasks. No result depends on the cut."""

from collections import deque
from collections.abc import Callable
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from channelsim.scenario.schema import Scenario
from channelsim.study.plan import Job, Study
from channelsim.study.tasks import Batch, Task, TaskResult

_TASK_SECONDS = 0.5
_JOBS_PER_BATCH = 32
_RUNS_PER_TASK = 250
# The states of a batch's jobs are in memory together.
_STATE_CELLS_PER_BATCH = 2**23


def _state_cells(scenario: Scenario) -> int:
    """About the most numbers that a run keeps: rates for each pair, a fine histogram, queues."""
    channels = len(scenario.channel_names)
    rates, histogram = (
        (16, 20_000) if scenario.link.continuous else (len(scenario.possible_rates), 0)
    )
    buffer = scenario.traffic.buffer_packets if scenario.traffic else 0
    return scenario.network.transmitters * (channels * (channels * rates + histogram) + buffer)


class TaskQueue:
    """Hands out tasks of about half a second by the latest timing, or of one longer replication."""

    def __init__(self, study: Study, new_task: Callable[[list[Batch]], Task]) -> None:
        self._study, self._new_task = study, new_task
        self.runs_left = 0  # The number of runs that are neither stored nor handed out.
        self._taken: dict[Job, NDArray[np.bool_]] = {}
        self._work_per_task = 0.0
        self._batches: deque[Batch] = deque()
        self._workers = 1

    def refill(self, done: dict[Job, NDArray[np.bool_]]) -> None:
        """Queue these jobs, less the replications that their masks mark as done."""
        self._taken, self.runs_left = done, sum(int((~mask).sum()) for mask in done.values())

    def share_among(self, workers: int) -> None:
        """Group the runs that are left into batches, small enough to give every worker some."""
        self._workers = workers
        cells = max(_state_cells(self._study.cases[job.case].scenario) for job in self._taken)
        most_jobs = min(_JOBS_PER_BATCH, _STATE_CELLS_PER_BATCH // cells, self.runs_left // workers)
        self._batches.clear()
        for group in self._study.groups(self._taken, max(1, most_jobs)):
            missing = ~np.array([self._taken[job] for job in group])
            cuts = [0, *np.flatnonzero(np.diff(missing).any(axis=0)) + 1, missing.shape[1]]
            for first, stop in pairwise(cuts):
                if jobs := tuple(compress(group, missing[:, first])):
                    self._batches.append(Batch(jobs, range(first, stop)))

    def _work_per_run(self, batch: Batch) -> float:
        """A number roughly in proportion to the time that one run of a batch takes."""
        scenario = self._study.cases[batch.jobs[0].case].scenario
        slots = scenario.network.transmitters * (scenario.run.slots + 5000)
        return slots * (len(scenario.channel_names) + 16.0)

    def next_task(self) -> Task:
        """Take the next task. Tasks shrink towards the end, so that the workers finish together."""
        runs = min(_RUNS_PER_TASK, self.runs_left / (2 * self._workers - 1))
        work = self._work_per_task
        taken: list[Batch] = []
        while self._batches:
            jobs, replications = batch = self._batches[0]
            count = int(min(runs, work / self._work_per_run(batch)) / len(jobs))
            if taken and count < 1:
                break
            taken.append(Batch(jobs, now := replications[: max(1, count)]))
            self._batches.popleft()
            if later := replications[len(now) :]:
                self._batches.appendleft(Batch(jobs, later))
            for job in jobs:
                self._taken[job][now.start : now.stop] = True
            self.runs_left -= taken[-1].runs
            runs, work = runs - taken[-1].runs, work - taken[-1].runs * self._work_per_run(batch)
        return self._new_task(taken)

    def note_timing(self, result: TaskResult) -> None:
        """Size the next tasks by how long this one took."""
        work = sum(batch.runs * self._work_per_run(batch) for batch in result.task.batches)
        self._work_per_task = work * _TASK_SECONDS / result.seconds
