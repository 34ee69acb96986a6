"""Discrete channels: their distribution, and that no block shows in it."""

import numpy as np
import pytest
from fading_tools import simulate, trace
from scipy import stats

from channelsim.channels.discrete import Discrete


@pytest.mark.parametrize(
    "weights", [[1, 5, 2], [0, 3, 0, 0, 1, 0], [1e-3, 1], [1, 0, 2, 3] * 30], ids=len
)
def test_values_occur_as_often_as_their_weights_say(weights):
    values, weights = np.arange(len(weights))[::-1], np.array(weights)
    rates = trace(Discrete(values=values.tolist(), weights=weights.tolist(), count=2), 200_000)
    counts = np.bincount(rates.ravel().astype(int), minlength=len(values))[::-1]
    assert not counts[weights == 0].any()
    expected = weights[weights > 0] / weights.sum() * rates.size
    assert stats.chisquare(counts[weights > 0], expected).pvalue > 1e-4
    for first, second in (rates[0], rates[1]), (rates[0, ::2], rates[0, 1::2]):
        assert abs(np.corrcoef(first, second)[0, 1]) < 4.5 / np.sqrt(len(first))


def test_blocks_of_any_length_give_one_trace():
    entry = Discrete(values=[1, 2, 7], count=2)
    assert np.array_equal(simulate(entry, [1, 1, 3, 2, 4993])[0], trace(entry, 5000))
