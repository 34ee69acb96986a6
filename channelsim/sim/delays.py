"""Packet delays in bounded memory: a histogram with 128 bins an octave, from one tick up."""

import numpy as np

from channelsim.core.arrays import Floats, Ints

# A float's leading bits are such a bin's number.
_SHIFT = 45
_FIRST_BIN = int(np.float64(1).view(np.int64)) >> _SHIFT
BINS = 128 * 38
EDGES: Floats = ((_FIRST_BIN + np.arange(BINS + 1)) << _SHIFT).view(np.float64)
"""The bins' edges, in ticks."""


def new_histogram(transmitters: int) -> Ints:
    return np.zeros((transmitters, BINS), np.int64)


def add_delays(histogram: Ints, delays: Floats) -> None:
    counts = np.bincount(np.clip((delays.view(np.int64) >> _SHIFT) - _FIRST_BIN, 0, BINS - 1))
    histogram[: len(counts)] += counts


def quantile(histogram: Ints | Floats, share: float) -> float:
    """A quantile of the delay in ticks, within 0.8%. The histogram must not be empty."""
    reached = np.cumsum(histogram)
    at = np.searchsorted(reached, share * reached[-1])
    past = (reached[at] - share * reached[-1]) / histogram[at]
    return float(EDGES[at + 1] - past * (EDGES[at + 1] - EDGES[at]))
