"""Cutting the runs that are left into tasks. No result depends on the cut."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from channelsim.study.plan import Study
from channelsim.study.tasks import Part, Task

_TASK_SECONDS = 0.5
_UNITS_A_TASK = 32
_RUNS_A_TASK = 500
# The states of a task's units are in memory together, and grow as the square of the channels.
_STATE_CELLS_A_TASK = 2**22


@dataclass
class _Stretch:
    units: tuple[int, ...]
    replications: range


class Backlog:
    """Tasks last about half a second by the latest timing, or one replication if that is longer."""

    def __init__(self, study: Study, done: NDArray[np.bool_], finish: Callable[[Task], Task]):
        self._study, self._done, self._finish = study, done, finish
        self.runs_left = int((~done).sum())
        """Not handed out yet."""
        self._seconds_a_run = _TASK_SECONDS
        self._stretches: deque[_Stretch] = deque()
        self._workers = 1

    def share_among(self, workers: int) -> None:
        """Split the units finely enough to give every worker something."""
        self._workers = workers
        scenarios = (point.scenario for point in self._study.points)
        cells = max(s.network.transmitters * len(s.channel_names) ** 2 for s in scenarios)
        most_units = min(_UNITS_A_TASK, _STATE_CELLS_A_TASK // cells, self.runs_left // workers)
        self._stretches.clear()
        for batch in self._study.batches(max(1, most_units)):
            missing = ~self._done[batch]
            cuts = [0, *np.flatnonzero(np.diff(missing).any(axis=0)) + 1, missing.shape[1]]
            for first, stop in pairwise(cuts):
                if units := tuple(np.compress(missing[:, first], batch).tolist()):
                    self._stretches.append(_Stretch(units, range(first, stop)))

    def next_task(self) -> Task:
        stretch = self._stretches[0]
        # Tasks shrink towards the end, so that the workers finish together.
        fair_share = self.runs_left / (2 * self._workers - 1)
        runs = min(_TASK_SECONDS / self._seconds_a_run, _RUNS_A_TASK, fair_share)
        count = max(1, int(runs / len(stretch.units)))
        task = Task(stretch.units, stretch.replications[:count])
        stretch.replications = stretch.replications[count:]
        if not stretch.replications:
            self._stretches.popleft()
        self._done[np.ix_(task.units, task.replications)] = True
        self.runs_left -= task.runs
        return self._finish(task)

    def note_timing(self, part: Part) -> None:
        self._seconds_a_run = part.seconds / part.task.runs
