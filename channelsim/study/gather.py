"""Reading the stored parts back, one at a time, into each unit's figures and running moments."""

from collections.abc import Iterable

import numpy as np

from channelsim.arrays import Floats
from channelsim.sim.accounts import checkpoints
from channelsim.study.plan import Study
from channelsim.study.statistics import Moments
from channelsim.study.tasks import Finished

CURVE_COLUMNS = ("regret", "throughput", "action_regret", "reference_regret")


class Gathered:
    """One unit over all its replications."""

    def __init__(self, study: Study, unit: int) -> None:
        self.scenario, self.policy = study.scenario_of(unit), study.units[unit].policy
        self.checkpoints = checkpoints(self.scenario)
        self._replications, self.count = study.replications, 0
        self.moments: dict[str, Moments] = {}
        self.probed_in_vain = 0
        self.excerpt: Floats | None = None
        self._waiting: list[tuple[Finished, int]] = []

    def offer(self, finished: Finished, row: int) -> None:
        """Replications count in order, so a batch waits for any that a resumed study ran later."""
        self._waiting.append((finished, row))
        self._waiting.sort(key=lambda each: each[0].batch.replications.start)
        while self._waiting and self._waiting[0][0].batch.replications.start <= self.count:
            self._add(*self._waiting.pop(0))

    def _add(self, finished: Finished, row: int) -> None:
        part, first = finished.arrays, finished.batch.replications.start
        new = slice(self.count - first, self._replications - first)  # Batches may overlap.
        figures = part["figures"][row, new]
        if not len(figures):
            return
        if not self.count:
            self.figure_names = finished.figure_names
            self.transmitter_figure_names = finished.transmitter_figure_names
            self.figures = np.empty((self._replications, len(self.figure_names)))
            self.excerpt = part.get(f"excerpt_{finished.batch.units[row]}")
        self.figures[self.count : self.count + len(figures)] = figures
        self.count += len(figures)
        self.probed_in_vain += int(part["probes_in_vain"][row, new].sum())
        carried, action, reference = part["curves"][row, new].transpose(2, 0, 1)
        throughput = np.diff(carried, prepend=0) / np.diff(self.checkpoints, prepend=0)
        samples = {"curves": np.stack([action + reference, throughput, action, reference], axis=2)}
        for name in "channel_use", "per_transmitter", "delay_counts":
            if part[name].size:
                samples[name] = part[name][row, new]
        for name, values in samples.items():
            if name in self.moments:
                self.moments[name].add(values)
            else:
                self.moments[name] = Moments(values)

    def figure(self, name: str) -> Floats:
        """In each replication; NaN if this unit does not have it."""
        if name not in self.figure_names:
            return np.full(self.count, np.nan)
        return self.figures[:, self.figure_names.index(name)]


def gather(study: Study, batches: Iterable[Finished]) -> list[Gathered]:
    units = [Gathered(study, unit) for unit in range(len(study.units))]
    for finished in batches:
        if finished.batch.replications.start < study.replications:
            for row, unit in enumerate(finished.batch.units):
                units[unit].offer(finished, row)
    return units
