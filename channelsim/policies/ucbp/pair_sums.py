"""For every pair of channels, the sum over i's observations x of max(f x, g m_j), kept current.

It is `below[i, j] x g m_j + above[i, j]`: how many observations fall short of the backup, and the
sum of the others. When m_j moves past a level, that level's observations change sides.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import step
from channelsim.radio.base import Radio, level_of

# Continuous rates take sides by the nearest of so many steps: wrongly by at most 0.5e-4 x R.
_CONTINUOUS_STEPS = 10_000


class PairSums(NamedTuple):
    rounding: float
    """The step between levels; 0 on discrete rates."""
    kept: Floats
    """f times each level, between -inf and inf."""
    histogram: Floats
    """(level, channel, 2): how many observations, and the sum of f times them."""
    fallback: Floats
    """g m_j."""
    cut: Floats
    """The highest level that does not beat each backup."""
    below: Floats
    above: Floats


def new_pair_sums(radio: Radio) -> PairSums:
    rounding = radio.max_rate / _CONTINUOUS_STEPS if radio.continuous else 0.0
    levels = np.arange(_CONTINUOUS_STEPS + 1) * rounding if radio.continuous else radio.levels
    kept = np.r_[-np.inf, radio.keep_share * levels, np.inf]
    channels = radio.channels
    fallback, cut = np.zeros((2, channels))
    below, above = np.zeros((2, channels, channels))
    return PairSums(rounding, kept, np.zeros((len(kept), channels, 2)), fallback, cut, below, above)


@step
def add_to_sums(sums: PairSums, radio: Radio, channel: int, rate: float, mean: float) -> None:
    """Count an observation of `channel`, which has brought its mean to `mean`."""
    level = 1 + (int(rate / sums.rounding + 0.5) if radio.continuous else level_of(radio, rate))
    kept, height = radio.keep_share * rate, float(level)
    sums.histogram[level, channel, 0] += 1
    sums.histogram[level, channel, 1] += kept
    below, above, cuts = sums.below[channel], sums.above[channel], sums.cut
    for backup in range(len(cuts)):
        falls_short = 1.0 if height <= cuts[backup] else 0.0
        below[backup] += falls_short
        above[backup] += kept - falls_short * kept

    sums.fallback[channel] = fallback = radio.backup_share * mean
    cut = int(cuts[channel])
    while sums.kept[cut + 1] <= fallback:
        cut += 1
        _change_sides(sums, cut, channel, 1.0)
        cuts[channel] = cut
    while sums.kept[cut] > fallback:
        _change_sides(sums, cut, channel, -1.0)
        cut -= 1
        cuts[channel] = cut


@step
def _change_sides(sums: PairSums, level: int, backup: int, direction: float) -> None:
    for probed in range(len(sums.cut)):
        count = sums.histogram[level, probed, 0]
        if count:
            sums.below[probed, backup] += direction * count
            sums.above[probed, backup] -= direction * sums.histogram[level, probed, 1]
