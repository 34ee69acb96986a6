"""For every pair of channels, the mean over i's observed rates x of max(f x, g m_j), kept current.

The sum is `below[i, j] x g m_j + above[i, j]`: how many of the rates would have fallen back, and
the sum of f x over the others. When m_j moves past a level, that level's rates change sides.

Where hops are paid each channel has two rows: one for a probe after a hop, and K further on one for
a probe where the radio is tuned. Rows with the same f form a *class*, and change sides together.
"""

from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import disjoint_step, nonnegative, rare_step, step
from channelsim.radio.base import Radio, level_of
from channelsim.radio.rewards import (
    ELSEWHERE,
    if_backup,
    if_kept,
    keeps,
    price_leaving,
    probe_price,
)

# Continuous rates take sides by the nearest of so many steps: wrongly by at most 0.5e-4 x R.
_CONTINUOUS_STEPS = 10_000
COUNT, SUM = range(2)


class PairSums(NamedTuple):
    rounding: float  # The step between levels; 0 on discrete rates.
    levels: Floats
    histogram: Floats  # (level, channel, 2): how many rates were seen, and their sum.
    inverse_count: Floats  # (channel,).
    below: Floats  # (row, backup), like `above`.
    above: Floats
    class_of: Ints  # (row,).
    keep_shares: Floats  # (class,): f.
    cut: Floats  # (class, backup): at how many of the levels a probe falls back.
    members: Ints  # (place, 2): each row and its channel, by class.
    first_member: Ints  # (class + 1,).
    steady_means: Floats  # (backup, 2): between these two, its mean moves no cut.


def new_pair_sums(radio: Radio) -> PairSums:
    rounding = radio.max_rate / _CONTINUOUS_STEPS if radio.continuous else 0.0
    levels, channels = radio.levels, range(radio.channels)
    if radio.continuous:
        levels = np.arange(_CONTINUOUS_STEPS + 1, dtype=float) * rounding
    probes = [(ELSEWHERE, i) for i in channels] + [(i, i) for i in channels if radio.pays_hops]
    shares = [probe_price(radio, tuned, i, i).keep_share for tuned, i in probes]
    keep_shares, class_of, sizes = np.unique(shares, return_inverse=True, return_counts=True)
    rows = np.argsort(class_of, kind="stable").astype(np.uint64)
    probed = rows % np.uint64(radio.channels)
    below, above = np.zeros((2, len(rows), radio.channels))
    above[rows, probed] = -np.inf  # No channel is its own backup.
    return PairSums(
        rounding,
        levels,
        np.zeros((len(levels), radio.channels, 2)),
        np.zeros(radio.channels),
        below,
        above,
        class_of.astype(np.uint64),
        keep_shares,
        np.zeros((len(keep_shares), radio.channels)),
        np.column_stack([rows, probed]),
        np.cumulative_sum(sizes, dtype=np.uint64, include_initial=True),
        np.zeros((radio.channels, 2)),
    )


@step
def mean_after_probe(pairs: PairSums, tuned: int, i: int, j: int | slice, fallback: Any) -> Any:
    row = np.uint64(i + len(pairs.inverse_count) * (tuned == i))
    return (pairs.below[row][j] * fallback + pairs.above[row][j]) * pairs.inverse_count[i]


@step
def add_rate(
    pairs: PairSums, radio: Radio, channel: int, rate: float, mean: float, count: float
) -> None:
    """Add a rate of `channel`, which now has `count` observations of that `mean`."""
    level = int(rate / pairs.rounding + 0.5) if radio.continuous else level_of(radio, rate)
    level = nonnegative(level)
    pairs.inverse_count[channel] = 1 / count
    pairs.histogram[level, channel, COUNT] += 1
    pairs.histogram[level, channel, SUM] += rate
    _add_to_row(pairs, channel, float(level), rate)
    if radio.pays_hops:
        _add_to_row(pairs, channel + radio.channels, float(level), rate)
    if not pairs.steady_means[channel, 0] < mean < pairs.steady_means[channel, 1]:
        _move_cuts(pairs, radio, channel, mean)


@rare_step
def _move_cuts(pairs: PairSums, radio: Radio, channel: int, mean: float) -> None:
    fall = rise = np.inf  # How far the fallback may move, and so the mean too, as g <= 1.
    for kind in range(len(pairs.keep_shares)):
        price = price_leaving(radio, pairs.keep_shares[kind], channel, channel)
        fallback, cut = if_backup(price, mean), nonnegative(int(pairs.cut[kind, channel]))
        while cut < len(pairs.levels) and not keeps(price, pairs.levels[cut], fallback):
            _change_sides(pairs, kind, cut, channel, 1.0)
            pairs.cut[kind, channel] = cut = cut + 1
        while cut > 0 and keeps(price, pairs.levels[cut - 1], fallback):
            pairs.cut[kind, channel] = cut = cut - 1
            _change_sides(pairs, kind, cut, channel, -1.0)
        if cut > 0:
            fall = min(fall, fallback - if_kept(price, pairs.levels[cut - 1]))
        if cut < len(pairs.levels):
            rise = min(rise, if_kept(price, pairs.levels[cut]) - fallback)
    pairs.steady_means[channel, 0], pairs.steady_means[channel, 1] = mean - fall, mean + rise


@step
def _add_to_row(pairs: PairSums, row: int, level: float, rate: float) -> None:
    kind = pairs.class_of[row]
    throughput = pairs.keep_shares[kind] * rate
    _add_by_side(pairs.below[row], pairs.above[row], pairs.cut[kind], level, throughput)


@disjoint_step
def _add_by_side(
    below: Floats, above: Floats, cuts: Floats, level: float, throughput: float
) -> None:
    for backup in range(len(cuts)):
        falls_back = 1.0 if level < cuts[backup] else 0.0
        below[backup] += falls_back
        above[backup] += throughput - falls_back * throughput


@step
def _change_sides(pairs: PairSums, kind: int, level: int, backup: int, direction: float) -> None:
    histogram, weight = pairs.histogram[level], direction * pairs.keep_shares[kind]
    for place in range(pairs.first_member[kind], pairs.first_member[kind + 1]):
        row, probed = pairs.members[place, 0], pairs.members[place, 1]
        if histogram[probed, COUNT]:
            pairs.below[row, backup] += direction * histogram[probed, COUNT]
            pairs.above[row, backup] -= weight * histogram[probed, SUM]
