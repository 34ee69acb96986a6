"""When packets arrive, in slots since the start."""

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.scenario.sections import Traffic

_PACKETS_A_BATCH = 4096


class ArrivalSource:
    """One transmitter's packets. Batches have one size, so no time depends on the block's."""

    def __init__(self, traffic: Traffic, slot_us: float, rng: np.random.Generator) -> None:
        self._model, self._rng = traffic.model, rng
        self._gap = 1 / traffic.peak_packets_per_slot(slot_us)
        self._on, self._off = (period_ms * 1e3 / slot_us for period_ms in traffic.periods_ms)
        self._pending = np.empty(0)
        self._drawn = 0
        if self._model == "periodic":
            self._latest = (rng.random() - 1) * self._gap
        else:
            starts_off = rng.random() < self._off / (self._on + self._off)
            self._latest = starts_off * rng.exponential(self._off)
        self._origin = self._latest

    def _batch(self) -> Floats:
        if self._model == "periodic":
            counts = np.arange(self._drawn + 1, self._drawn + 1 + _PACKETS_A_BATCH)
            self._drawn += _PACKETS_A_BATCH
            return self._origin + self._gap * counts
        gaps = self._rng.exponential(self._gap, _PACKETS_A_BATCH)
        if self._model == "onoff":
            # Off times interrupt a gap as a Poisson process, and their sum has a gamma law.
            gaps += self._rng.gamma(self._rng.poisson(np.minimum(gaps / self._on, 1e18)), self._off)
        return self._latest + np.cumsum(gaps)

    def before(self, time: float) -> Floats:
        """The arrivals before `time` that have not been returned yet."""
        batches = [self._pending]
        while not len(batches[-1]) or self._latest < time:
            batches.append(self._batch())
            self._latest = batches[-1][-1]
        times = np.concatenate(batches)
        due, self._pending = np.split(times, [np.searchsorted(times, time)])
        return due


def next_arrivals(sources: list[ArrivalSource], time: float) -> Floats:
    """A row for each transmitter, which ends in infinity."""
    rows = [source.before(time) for source in sources]
    arrivals = np.full((len(rows), max(map(len, rows)) + 1), np.inf)
    for padded, row in zip(arrivals, rows, strict=True):
        padded[: len(row)] = row
    return arrivals
