"""UCBP's highest index among many channels, in a few passes over them. It adds only speed.

Where all probes leave the same shares of a slot, the best probe with the backup j has the index
F(g m_j) + g b_j. The *envelope* F(y) is the greatest over i of

    mean over i's rates x of max(f x, y) + f b_i - c_i

Each backup has a bound on that index, which rises from slot to slot by the most that the index can.
The search finds F at the backup of the highest bound, until no bound exceeds the best index found.
F is convex, with slopes from 0 to 1, so each of its chords lowers the bounds of many backups.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Record
from channelsim.core.jit import disjoint_step, nonnegative, step
from channelsim.core.lanes import LANES, span, spread
from channelsim.policies.ucbp.index import ROUNDING, TIE_BREAK, Estimates, probe_index, send_index
from channelsim.policies.ucbp.pair_sums import COUNT, SUM
from channelsim.policies.ucbp.table import backup_part, has_equal_shares, probed_part
from channelsim.radio.base import Radio
from channelsim.radio.rewards import ELSEWHERE, Price, common_price, if_backup, if_kept, probe_price

MANY_CHANNELS = 128  # With fewer, the shortlist is as quick.


class _Latest(Record):
    """Those of the latest search, for which the bounds hold."""

    scale: float = 0.0
    cost: float = np.nan


class Envelope(NamedTuple):
    latest: _Latest
    below: Floats  # (cut, channel): the share of its rates that lie on the lowest `cut` levels.
    above: Floats  # Likewise, what the others add to its mean.
    knots: Floats  # (knot, 2): each y at which F has been found in this search, and F.
    bounds: Floats  # (channel,), like `scratch`.
    scratch: Floats


def new_envelope(radio: Radio) -> Envelope | None:
    """None where the shortlist is to search."""
    if radio.channels < MANY_CHANNELS or radio.continuous or not has_equal_shares(radio):
        return None
    below, above = np.zeros((2, len(radio.levels) + 1, radio.channels))
    knots, (bounds, scratch) = np.zeros((radio.channels, 2)), np.zeros((2, radio.channels))
    return Envelope(_Latest(), below, above, knots, bounds, scratch)


@step
def best_by_envelope(
    envelope: Envelope, estimates: Estimates, radio: Radio, scale: float
) -> tuple[int, int, float]:
    """The pair with the highest index after a hop, and that index."""
    (latest, _, _, knots, bounds, scratch), price = envelope, probe_price(radio, ELSEWHERE, 0, 0)
    _add_growth(bounds, estimates.arms.uncertainty, price, scale - latest.scale)
    if latest.cost != common_price(radio).cost:
        bounds[:] = np.inf
    latest.scale, latest.cost = scale, common_price(radio).cost
    _write_sends(scratch, estimates, radio, scale)
    i = j = _place_of_highest(scratch)
    highest = scratch[i]
    for knot in range(len(knots)):
        backup = _place_of_highest(bounds)
        if bounds[backup] <= highest * (1 + ROUNDING):
            break
        knots[knot, 0] = _write_probes(scratch, envelope, estimates, radio, price, backup)
        of_itself, scratch[backup] = scratch[backup], -np.inf
        probed = _place_of_highest(scratch)
        knots[knot, 1] = max(scratch[probed], of_itself)
        _lower_by_chords(bounds, knots[: knot + 1], estimates, price, scale)
        bounds[backup] = index = probe_index(estimates, radio, scale, ELSEWHERE, probed, backup)
        if index > highest:
            i, j, highest = probed, backup, index
    return i, j, highest


@step
def note_in_envelope(
    envelope: Envelope,
    estimates: Estimates,
    radio: Radio,
    channel: int,
    before: tuple[float, float],
) -> None:
    """Take in an observation of a channel, whose mean and uncertainty were those `before`."""
    (arms, pairs, _), scale = estimates, envelope.latest.scale
    levels, count, total = len(pairs.levels), 0.0, 0.0
    for level in range(levels):
        count += pairs.histogram[level, channel, COUNT]
        total += pairs.histogram[levels - 1 - level, channel, SUM]
        envelope.below[level + 1, channel] = count * pairs.inverse_count[channel]
        envelope.above[levels - 1 - level, channel] = total * pairs.inverse_count[channel]
    change, bonus_lost = arms.mean[channel] - before[0], before[1] - arms.uncertainty[channel]
    rise = max(change, 0.0) + TIE_BREAK * abs(change) - scale * bonus_lost
    as_backup = envelope.bounds[channel] + if_backup(probe_price(radio, ELSEWHERE, 0, 0), rise)
    _raise_to_probes(envelope.bounds, estimates, radio, scale, channel)
    envelope.bounds[channel] = as_backup


@disjoint_step
def _add_growth(bounds: Floats, uncertainty: Floats, price: Price, growth: float) -> None:
    of_probed = if_kept(price, uncertainty[_place_of_highest(uncertainty)])
    for j in range(len(bounds)):
        bounds[j] += growth * (of_probed + if_backup(price, uncertainty[j]))


@disjoint_step
def _raise_to_probes(
    bounds: Floats, estimates: Estimates, radio: Radio, scale: float, i: int
) -> None:
    for j in range(len(bounds)):
        bounds[j] = max(bounds[j], probe_index(estimates, radio, scale, ELSEWHERE, i, j))


@disjoint_step
def _write_sends(indices: Floats, estimates: Estimates, radio: Radio, scale: float) -> None:
    for i in range(len(indices)):
        indices[i] = send_index(estimates, radio, scale, ELSEWHERE, i)


@disjoint_step
def _write_probes(
    values: Floats,
    envelope: Envelope,
    estimates: Estimates,
    radio: Radio,
    price: Price,
    backup: int,
) -> float:
    """Write what F(y) is the greatest of, at the backup's y. Return y."""
    (arms, pairs, _), scale = estimates, envelope.latest.scale
    cut, y = int(pairs.cut[pairs.class_of[0], backup]), if_backup(price, arms.mean[backup])
    below, above = envelope.below[cut], envelope.above[cut]
    for i in range(len(values)):
        mean = below[i] * y + if_kept(price, above[i])
        values[i] = mean + probed_part(estimates, radio, price, scale, i)
    return float(y)


@disjoint_step
def _lower_by_chords(
    bounds: Floats, knots: Floats, estimates: Estimates, price: Price, scale: float
) -> None:
    """The chords run from the last knot to its two neighbours."""
    y, value = knots[-1, 0], knots[-1, 1]
    left, right, left_slope, right_slope = -np.inf, np.inf, 0.0, 1.0
    for knot in range(len(knots) - 1):
        at, rise = knots[knot, 0], knots[knot, 1] - value
        if left < at < y:
            left, left_slope = at, rise / (at - y)
        elif y < at < right:
            right, right_slope = at, rise / (at - y)
    for j in range(len(bounds)):
        fallback = if_backup(price, estimates.arms.mean[j])
        chord = value + (fallback - y) * (left_slope if fallback < y else right_slope)
        bound = chord + backup_part(estimates, price, scale, j)
        is_lower = (left <= fallback) & (fallback <= right) & (bound < bounds[j])
        bounds[j] = bound if is_lower else bounds[j]


@step
def _place_of_highest(values: Floats) -> int:
    """`np.argmax` on vector instructions. Of equal values it may pick any."""
    best, starts = values[span(0)], spread(0)
    for start in range(LANES, len(values), LANES):
        start = min(start, len(values) - LANES)
        own = values[span(start)]
        best, starts = np.maximum(own, best), np.where(own > best, start, starts)
    lane = np.argmax(best)
    return nonnegative(int(starts[lane] + lane))
