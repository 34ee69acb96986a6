"""How far under its forecast to name a rate, where the knots are too coarse to tell.

A steady or slowly fading channel can be forecast to within a fraction of the gap between two
knots. So this keeps the law of rate / forecast, on knots that crowd towards 1.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.jit import step
from channelsim.policies.tracker.laws import Knots, Laws, best_named_rate, count_in, knots_at
from channelsim.radio.base import Radio, level_of

_RATIOS = np.r_[0, 1 - np.geomspace(0.4, 0.001, 15), 1]


class Margins(NamedTuple):
    knots: Knots
    laws: Laws  # (channel, case, knot); what tells the cases apart is the caller's choice.
    counts: Laws


def new_margins(channels: int, cases: int) -> Margins:
    laws = np.zeros((channels, cases, len(_RATIOS)), np.float32)
    return Margins(knots_at(_RATIOS, _RATIOS[:-1]), laws, np.zeros((channels, cases), np.float32))


@step
def note_margin(margins: Margins, channel: int, case: int, forecast: float, rate: float) -> None:
    if forecast > 0:
        ratio = min(rate / forecast, 1.0)
        count_in(margins.laws[channel, case], margins.counts[channel], case, margins.knots, ratio)


@step
def refine(
    margins: Margins,
    radio: Radio,
    channel: int,
    case: int,
    forecast: float,
    named: float,
    worth: float,
) -> tuple[float, float]:
    """A rate to name and what it delivers on average: by a margin if that beats the given pair."""
    ratio, delivery = best_named_rate(margins.laws[channel, case], margins.knots)
    count = margins.counts[channel, case]
    delivery *= forecast * count / (count + 1)
    if delivery <= worth:
        return named, worth
    named = min(ratio * forecast, radio.max_rate)
    if not radio.continuous:
        # The next possible rate is carried just as often.
        level = level_of(radio, named)
        named = radio.levels[level + (radio.levels[level] < named)]
    return named, delivery
