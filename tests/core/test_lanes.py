"""Lanes in a kernel, against NumPy's arrays."""

import numpy as np
import pytest
from numba import njit

from channelsim.core.jit import kernel
from channelsim.core.lanes import LANES, span, spread


def mix(one, other, start, out):
    a, b = one[span(start)], other[span(start)]
    out[span(start)] = np.where(a > b, (a + 2) * b - 1.5 / a, np.maximum(a, spread(0.5)) / b)
    lane = np.argmax(a)
    return lane, b[lane], np.where(a > 0, start, spread(-1))[lane]


def test_lanes_give_the_results_of_slices():
    compiled, rng = kernel(mix, cached=False), np.random.default_rng(1)
    for start in rng.integers(0, 20 - LANES, 200, endpoint=True):
        one, other = rng.choice([-7, -2.5, -1, 0.1, 3], (2, 20))  # With ties.
        found, expected = np.zeros((2, 20))
        assert compiled(one, other, start, found) == mix(one, other, start, expected)
        np.testing.assert_array_equal(found, expected)


def first_lane(row, start):
    return row[span(start)][0]


def test_a_span_past_the_end_is_caught_where_bounds_are_checked():
    checked, row = njit(first_lane, boundscheck=True), np.arange(LANES + 1.0)
    assert checked(row, 1) == 1
    with pytest.raises(IndexError):
        checked(row, 2)


def test_a_span_of_a_strided_row_does_not_compile():
    with pytest.raises(TypeError, match="contiguous row"):
        kernel(first_lane, cached=False)(np.arange(4.0 * LANES)[::2], 0)
