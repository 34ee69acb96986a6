"""Each channel's long-run law, how uncertain it is, and Page's CUSUM test for a change in it."""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Record, Records
from channelsim.core.jit import step
from channelsim.policies.tracker.laws import REMEMBERED, Knots, Laws, blend_in
from channelsim.radio.base import Radio

_ALARM = 12.0  # The log-likelihood ratio at which a shift of the mean by one spread is believed.
_LARGEST_SURPRISE = 3.0
OPTIMISM = 1.5  # In standard errors of the mean.
_LEAST_WEIGHT = 1e-3


class _Evidence(Record):
    """One channel's."""

    count: float = 0.0  # How many independent observations the law is worth.
    variance: float = 0.0
    inverse_spread: float = 0.0
    doubt: float = 1.0  # The probability that optimism moves to the ceiling.
    surprise: float = 0.0  # The latest forecast's error, in spreads.
    rise: float = 0.0  # The evidence that the mean has gone up.
    fall: float = 0.0
    top: float = 0.0  # Its link's top rate.
    highest: float = 0.0  # The same share of that as any channel has reached of its own.
    ceiling: float = 0.0  # About `highest`, or `top` while no rate was above 0.


class LongRun(NamedTuple):
    law: Laws  # (channel, knot).
    channels: Records[_Evidence]


def new_long_run(radio: Radio, knots: Knots) -> LongRun:
    channels = _Evidence.array(radio.channels)
    channels["top"][:] = channels["ceiling"][:] = [radio.levels[has][-1] for has in radio.has_level]
    return LongRun(np.zeros((radio.channels, len(knots.rate)), np.float32), channels)


@step
def restart_if_changed(long_run: LongRun, channel: int, error: float, correlation: float) -> bool:
    """Weigh a forecast's error as for an autoregressive process; on an alarm, forget the law."""
    own = long_run.channels[channel]
    surprise = error * own.inverse_spread
    own.surprise = surprise = min(max(surprise, -_LARGEST_SURPRISE), _LARGEST_SURPRISE)
    drift, scale = (1 - correlation) / 2, 1 / (1 + correlation)
    own.rise = max(0.0, own.rise + scale * (surprise - drift))
    own.fall = max(0.0, own.fall - scale * (surprise + drift))
    if max(own.rise, own.fall) < _ALARM:
        return False
    own.count = own.rise = own.fall = 0.0
    return True


@step
def add_to_long_run(
    long_run: LongRun, knots: Knots, radio: Radio, channel: int, rate: float, correlation: float
) -> None:
    """A rate counts as far as it is news, or staying on a good channel would flatter its law."""
    own, law = long_run.channels[channel], long_run.law[channel]
    if rate > own.highest:
        for each in range(radio.channels):
            other = long_run.channels[each]
            other.highest = rate * (other.top / own.top)
            # Hoping for no more than a send costs, it would fall silent after a few poor rates.
            other.ceiling = max(other.highest, min(2 * radio.send_cost, other.top))
    weight = max((1 - correlation) / (1 + correlation), _LEAST_WEIGHT) if own.count else 1.0
    own.count = min(own.count + weight, REMEMBERED)
    share = weight / own.count
    own.variance = (1 - share) * (own.variance + share * (rate - law[0]) ** 2)
    blend_in(law, knots, rate, share)

    # The spread starts at a quarter of the ceiling, and never falls under a hundredth.
    unknown = 1 / (own.count + 1)
    spread = math.sqrt(own.variance + own.ceiling**2 * (unknown / 16 + 1e-4))
    if spread > 0:
        own.inverse_spread = 1 / spread
        bonus = OPTIMISM * spread * math.sqrt(unknown)
        own.doubt = min(1.0, unknown + bonus / max(own.ceiling - law[0], spread))
