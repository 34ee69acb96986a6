"""Packet delays in bounded memory: a histogram with 128 bins an octave, from one slot up."""

import numpy as np

from channelsim.arrays import Floats, Ints

# A float's leading bits are such a bin's number.
_SHIFT = 45
_FIRST_BIN = int(np.float64(1).view(np.int64)) >> _SHIFT
_BINS = 128 * 38
_MERGED_BINS = 16
_EDGES: Floats = ((_FIRST_BIN + np.arange(_BINS + 1)) << _SHIFT).view(np.float64)
STORED_EDGES = _EDGES[::_MERGED_BINS]
"""In slots: the edges of the coarser histogram that results keep."""


def new_histogram(transmitters: int) -> Ints:
    return np.zeros((transmitters, _BINS), np.int64)


def add_delays(histogram: Ints, delays: Floats) -> None:
    counts = np.bincount((delays.view(np.int64) >> _SHIFT) - _FIRST_BIN)
    histogram[: len(counts)] += counts


def quantile(histogram: Ints, share: float) -> float:
    """In slots, within 0.8%; NaN if no packet was delivered."""
    if not histogram.any():
        return np.nan
    reached = np.cumsum(histogram)
    at = np.searchsorted(reached, share * reached[-1])
    past = (reached[at] - share * reached[-1]) / histogram[at]
    return float(_EDGES[at + 1] - past * (_EDGES[at + 1] - _EDGES[at]))


def stored(histogram: Ints) -> Floats:
    return np.asarray(histogram.reshape(-1, _MERGED_BINS).sum(axis=1), np.float64)
