"""The fit's kernels give NumPy's results to the last bit, and a shared sample is fitted rightly."""

import numpy as np
import pytest
from tools import scenario, wifi_rate

from channelsim import analyze
from channelsim.oracle.tallies import reached, sum_by, sum_by_pair

SIZE = 100_003


@pytest.mark.parametrize("count", [0, 1, 2, 3, 12, 63, 64, 257])
def test_the_levels_reached_are_those_of_searchsorted(count):
    rng = np.random.default_rng(count)
    levels = np.sort(rng.integers(0, 300, count)).astype(float)
    values = rng.integers(-2, 604, SIZE) / 2
    assert np.array_equal(reached(levels, values), np.searchsorted(levels, values, side="right"))


def test_sums_are_those_of_bincount():
    rng = np.random.default_rng(0)
    rows, columns, weights = (
        rng.integers(7, size=SIZE),
        rng.integers(5, size=SIZE),
        rng.random(SIZE),
    )
    assert np.array_equal(sum_by(rows, weights, 9), np.bincount(rows, weights, 9))
    table = sum_by_pair(rows, columns.astype(np.int16), weights, (7, 6))
    assert np.array_equal(table.ravel(), np.bincount(rows * 6 + columns, weights, 42))


class Steady:
    def __init__(self, rng):
        pass

    def snr_db(self, times_s):
        return np.full(len(times_s), 20.0)


def test_instances_of_a_plug_in_share_a_fit_only_if_they_are_received_alike():
    interferer = {"channel": "ch2", "inr_db": 10, "mean_on_ms": 1, "mean_off_ms": 1}
    tables = scenario({"model": Steady, "count": 5}, interferers=[interferer])
    clear, hit = wifi_rate([100, 100 / 11])
    means = [channel["mean_rate"] for channel in analyze(tables)["channels"]]
    assert means == pytest.approx([clear, clear, (clear + hit) / 2, clear, clear], rel=0.005)
