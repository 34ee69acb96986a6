"""Cutting the runs that are left into tasks. No result depends on the cut."""

from collections import deque
from collections.abc import Callable
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from channelsim.scenario.schema import Scenario
from channelsim.study.plan import Job, Study
from channelsim.study.tasks import Batch, Part, Task

_TASK_SECONDS = 0.5
_JOBS_A_BATCH = 32
_RUNS_A_TASK = 250
# The states of a batch's jobs are in memory together.
_STATE_CELLS_A_BATCH = 2**23


def _state_cells(scenario: Scenario) -> int:
    """About the most that a run keeps: rates for each pair, a fine histogram, and its queues."""
    channels = len(scenario.channel_names)
    rates, histogram = (
        (16, 20_000) if scenario.link.continuous else (len(scenario.possible_rates), 0)
    )
    buffer = scenario.traffic.buffer_packets if scenario.traffic else 0
    return scenario.network.transmitters * (channels * (channels * rates + histogram) + buffer)


class Backlog:
    """Tasks last about half a second by the latest timing, or one replication if that is longer."""

    def __init__(self, study: Study, prepare: Callable[[list[Batch]], Task]) -> None:
        self._study, self._prepare = study, prepare
        self.runs_left = 0
        """Not handed out yet."""
        self._taken: dict[Job, NDArray[np.bool_]] = {}
        self._work_a_task = 0.0
        self._batches: deque[Batch] = deque()
        self._workers = 1

    def refill(self, done: dict[Job, NDArray[np.bool_]]) -> None:
        """Take these jobs, less the replications that are done."""
        self._taken, self.runs_left = done, sum(int((~own).sum()) for own in done.values())

    def share_among(self, workers: int) -> None:
        """Split the jobs finely enough to give every worker something."""
        self._workers = workers
        cells = max(_state_cells(self._study.scenario_of(job.unit)) for job in self._taken)
        most_jobs = min(_JOBS_A_BATCH, _STATE_CELLS_A_BATCH // cells, self.runs_left // workers)
        self._batches.clear()
        for group in self._study.groups(self._taken, max(1, most_jobs)):
            missing = ~np.array([self._taken[job] for job in group])
            cuts = [0, *np.flatnonzero(np.diff(missing).any(axis=0)) + 1, missing.shape[1]]
            for first, stop in pairwise(cuts):
                if jobs := tuple(compress(group, missing[:, first])):
                    self._batches.append(Batch(jobs, range(first, stop)))

    def _work(self, batch: Batch) -> float:
        """Roughly in proportion to the time that one of its runs takes."""
        scenario = self._study.scenario_of(batch.jobs[0].unit)
        slots = scenario.network.transmitters * (scenario.run.slots + 5000)
        return slots * (len(scenario.channel_names) + 16.0)

    def next_task(self) -> Task:
        # Tasks shrink towards the end, so that the workers finish together.
        runs, work = min(_RUNS_A_TASK, self.runs_left / (2 * self._workers - 1)), self._work_a_task
        taken: list[Batch] = []
        while self._batches:
            jobs, replications = batch = self._batches[0]
            count = int(min(runs, work / self._work(batch)) / len(jobs))
            if taken and count < 1:
                break
            taken.append(Batch(jobs, now := replications[: max(1, count)]))
            self._batches.popleft()
            if later := replications[len(now) :]:
                self._batches.appendleft(Batch(jobs, later))
            for job in jobs:
                self._taken[job][now.start : now.stop] = True
            self.runs_left -= taken[-1].runs
            runs, work = runs - taken[-1].runs, work - taken[-1].runs * self._work(batch)
        return self._prepare(taken)

    def note_timing(self, part: Part) -> None:
        work = sum(batch.runs * self._work(batch) for batch in part.task.batches)
        self._work_a_task = work * _TASK_SECONDS / part.seconds
