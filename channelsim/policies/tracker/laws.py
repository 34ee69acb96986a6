"""A rate's law as its excess function, e(x) = E[max(rate - x, 0)], held at a few knots.

The form is linear in the observations, so laws are learnt and mixed by averaging. The mean is
e(0), E[max(rate, x)] is x + e(x), and the slope of e is minus the chance of exceeding x. Where
every possible rate is a knot, e is straight between knots and all of this is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step
from channelsim.radio.base import Radio, level_of

MAX_KNOTS = 33  # 32 gaps fill whole vectors.
_GAP_BITS = 63
REMEMBERED = 2000.0  # No count grows beyond this, so older observations fade.

Laws = NDArray[np.float32]  # The last axis runs over the knots.


class Knots(NamedTuple):
    exact: bool  # Every possible rate is a knot.
    rate: Floats  # Ascending from 0.
    single: Laws  # The same in single precision, for vector instructions.
    inverse_gap: Floats
    named: Floats
    """For each gap between knots, the rate that is reached as often as the slope there says."""
    worth_of_drop: Laws
    """What naming that rate delivers, for each unit by which e drops across the gap."""
    gap_of_level: Ints


class Place(NamedTuple):
    """A rate, the gap between knots that holds it, and how far into that, from 0 to 1."""

    rate: float
    gap: int
    part: float


def knots_at(rate: Floats, named: Floats) -> Knots:
    """Knots on a scale other than the radio's, which `locate` cannot search."""
    single, gaps = rate.astype(np.float32), np.diff(rate)
    worth_of_drop = (named / gaps).astype(np.float32)
    return Knots(False, rate, single, 1 / gaps, named, worth_of_drop, np.zeros(0, int))


def new_knots(radio: Radio) -> Knots:
    """The possible rates, or `MAX_KNOTS` of them."""
    levels = radio.levels
    exact = len(levels) <= MAX_KNOTS
    chosen = np.linspace(0, len(levels) - 1, min(len(levels), MAX_KNOTS)).round().astype(int)
    rate = np.unique(np.r_[0.0, levels[chosen], radio.max_rate or 1.0])
    named = rate[1:].copy()
    if not exact:
        named = levels[levels.searchsorted((rate[:-1] + rate[1:]) / 2)]
    gap_of_level = np.minimum(rate.searchsorted(levels, side="right") - 1, len(rate) - 2)
    return knots_at(rate, named)._replace(exact=exact, gap_of_level=gap_of_level)


@step
def locate(knots: Knots, radio: Radio, rate: float) -> Place:
    rate = min(rate, radio.max_rate)
    gap = knots.gap_of_level[level_of(radio, rate)]
    gap -= rate < knots.rate[gap]  # Under the least possible rate.
    return Place(rate, gap, (rate - knots.rate[gap]) * knots.inverse_gap[gap])


@step
def nearest_knot(knots: Knots, radio: Radio, rate: float) -> int:
    _, gap, part = locate(knots, radio, rate)
    return gap + (part > 0.5)


@step
def excess(law: Laws, place: Place) -> float:
    _, gap, part = place
    value: float = law[np.uintp(gap)] * (1 - part) + law[np.uintp(gap + 1)] * part
    return value


@step
def blend_in(law: Laws, knots: Knots, rate: float, share: float) -> None:
    """Give `share` of the law's probability to `rate`."""
    point, weight, single = np.float32(rate), np.float32(share), knots.single
    for knot in range(len(law)):
        law[knot] += weight * (max(point - single[knot], np.float32(0)) - law[knot])


@step
def count_in(law: Laws, counts: Laws, index: int, knots: Knots, rate: float) -> float:
    """Add an observation to a law that has had `counts[index]`. Return the share it was given."""
    counts[index] = count = min(np.float64(counts[index]) + 1.0, REMEMBERED)
    share: float = 1 / count
    blend_in(law, knots, rate, share)
    return share


@step
def best_named_rate(law: Laws, knots: Knots) -> tuple[float, float]:
    """The rate to name under measured adaptation, and what it delivers on average."""
    # Positive floats order as their bits do, and only a maximum of integers is vectorised.
    # The lowest bits give way to the gap's index, counted down so that a tie names less.
    best, worth_of_drop = np.int32(_GAP_BITS), knots.worth_of_drop
    for gap in range(len(law) - 1):
        bits = np.float32((law[gap] - law[gap + 1]) * worth_of_drop[gap]).view(np.int32)
        best = max(best, np.int32((bits | _GAP_BITS) - gap))
    gap = _GAP_BITS - int(best & _GAP_BITS)
    return knots.named[gap], max(np.float64((law[gap] - law[gap + 1]) * worth_of_drop[gap]), 0.0)
