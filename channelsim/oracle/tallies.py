"""NumPy's `bincount` and `searchsorted`, with the same results but quicker on a long sample."""

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import JIT_ENABLED, kernel

# A shorter array is left to NumPy, so that a closed form compiles nothing.
_LONG = 2**16 if JIT_ENABLED else np.inf


def sum_by(cells: Ints, weights: Floats, count: int) -> Floats:
    """The sum of the weights in each of `count` cells, added in order."""
    if len(cells) < _LONG:
        return np.asarray(np.bincount(cells, weights, count), np.float64)
    sums = np.zeros(count)
    _add(cells, weights, sums)
    return sums


def sum_by_pair(rows: Ints, columns: Ints, weights: Floats, shape: tuple[int, int]) -> Floats:
    """The same for the cells of a table."""
    if len(rows) < _LONG:
        return sum_by(rows * shape[1] + columns, weights, shape[0] * shape[1]).reshape(shape)
    sums = np.zeros(shape)
    _add_by_pair(rows, columns, weights, sums)
    return sums


def reached(levels: Floats, values: Floats) -> Ints:
    """How many of the ascending `levels` each value reaches."""
    if len(values) < _LONG or not len(levels):
        return np.searchsorted(levels, values, side="right")
    counts = np.empty(len(values), np.int64)
    _bisect(levels, values, counts)
    return counts


@kernel
def _add(cells: Ints, weights: Floats, sums: Floats) -> None:
    for index in range(len(cells)):
        sums[np.uint64(cells[index])] += weights[index]


@kernel
def _add_by_pair(rows: Ints, columns: Ints, weights: Floats, sums: Floats) -> None:
    for index in range(len(rows)):
        sums[np.uint64(rows[index]), np.uint64(columns[index])] += weights[index]


@kernel
def _bisect(levels: Floats, values: Floats, counts: Ints) -> None:
    """Halve the ranges of a block of values together, with no branch that a value decides."""
    for first in range(0, len(values), 512):
        block, passed = values[first : first + 512], counts[first : first + 512]
        passed[:] = 0
        left = len(levels) + 1
        while left > 1:
            half = left // 2
            for index in range(len(block)):
                passed[index] += half * (
                    levels[np.uint64(passed[index] + half - 1)] <= block[index]
                )
            left -= half
