"""For every pair of channels, the mean over i's observed rates x of max(f x, g m_j), kept current.

The sum is `below[i, j] x g m_j + above[i, j]`: how many of the rates would have fallen back, and
the sum of f x over the others. When m_j moves past a level, that level's rates change sides.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import step
from channelsim.radio.base import Radio, level_of
from channelsim.radio.rewards import common_price, if_backup, if_kept, keeps

# Continuous rates take sides by the nearest of so many steps: wrongly by at most 0.5e-4 x R.
_CONTINUOUS_STEPS = 10_000
_COUNT, _SUM = range(2)


class PairSums(NamedTuple):
    """`fallback`, `cut` and `inverse_count` have the shape (K,), and `below` and `above` (K, K)."""

    rounding: float  # The step between levels; 0 on discrete rates.
    levels: Floats
    histogram: Floats  # (level, channel, 2): how many rates were seen, and the sum of f times them.
    fallback: Floats  # g m_j.
    cut: Floats  # At how many of the levels a probe falls back to j.
    inverse_count: Floats
    below: Floats
    above: Floats


def new_pair_sums(radio: Radio) -> PairSums:
    rounding = radio.max_rate / _CONTINUOUS_STEPS if radio.continuous else 0.0
    levels = radio.levels
    if radio.continuous:
        levels = np.arange(_CONTINUOUS_STEPS + 1, dtype=float) * rounding
    histogram = np.zeros((len(levels), radio.channels, 2))
    fallback, cut, inverse_count = np.zeros((3, radio.channels))
    below, above = np.zeros((2, radio.channels, radio.channels))
    return PairSums(rounding, levels, histogram, fallback, cut, inverse_count, below, above)


@step
def mean_after_probe(pairs: PairSums, i: int, j: int) -> float:
    total = pairs.below[i, j] * pairs.fallback[j] + pairs.above[i, j]
    return float(total * pairs.inverse_count[i])


@step
def add_rate(
    pairs: PairSums, radio: Radio, channel: int, rate: float, mean: float, count: float
) -> None:
    """Add a rate of `channel`, which now has `count` observations of that `mean`."""
    price = common_price(radio)
    level = int(rate / pairs.rounding + 0.5) if radio.continuous else level_of(radio, rate)
    throughput, height = if_kept(price, rate), float(level)
    pairs.inverse_count[channel] = 1 / count
    pairs.histogram[level, channel, _COUNT] += 1
    pairs.histogram[level, channel, _SUM] += throughput
    below, above, cuts = pairs.below[channel], pairs.above[channel], pairs.cut
    for backup in range(len(cuts)):
        falls_back = 1.0 if height < cuts[backup] else 0.0
        below[backup] += falls_back
        above[backup] += throughput - falls_back * throughput

    pairs.fallback[channel] = fallback = if_backup(price, mean)
    cut = int(cuts[channel])
    while cut < len(pairs.levels) and not keeps(price, pairs.levels[cut], fallback):
        _change_sides(pairs, cut, channel, 1.0)
        cuts[channel] = cut = cut + 1
    while cut > 0 and keeps(price, pairs.levels[cut - 1], fallback):
        cuts[channel] = cut = cut - 1
        _change_sides(pairs, cut, channel, -1.0)


@step
def _change_sides(pairs: PairSums, level: int, backup: int, direction: float) -> None:
    for probed in range(len(pairs.cut)):
        count = pairs.histogram[level, probed, _COUNT]
        if count:
            pairs.below[probed, backup] += direction * count
            pairs.above[probed, backup] -= direction * pairs.histogram[level, probed, _SUM]
