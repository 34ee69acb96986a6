"""Whether a channel's long-run distribution has changed, by Shiryaev's odds (1963).

Each observation weighs its forecast S against a better channel, sqrt(S), and against a worse one,
1 - sqrt(1 - S). That needs no model of the rates, and allows for the fading's memory.
"""

import math

from channelsim.core.arrays import Floats
from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.policies.tracker.belief import Beliefs, age_of


@step
def change_odds(beliefs: Beliefs, slots: int) -> float:
    """Of a channel's change within so many slots, if changes stay as frequent as so far."""
    band = beliefs.band
    return (1 + band.changes) * slots / (band.clock * len(beliefs.channels))


@step
def update_odds(beliefs: Beliefs, channel: int, expected: Floats, news: float) -> float:
    """Weigh this turn's observation as far as it is `news`, and return the odds of a change."""
    own, now = beliefs.channels[channel], beliefs.now[channel]
    least, rise, fall = beliefs.constants.least_chance, 0.0, 0.0
    for n in range(nonnegative(own.now_low), own.now_high):
        upper, lower = min(max(expected[n], least), 1.0), min(max(expected[n + 1], 0.0), 1 - least)
        rise += (now[n] - now[n + 1]) / (math.sqrt(upper) + math.sqrt(lower))
        fall += (now[n] - now[n + 1]) / (math.sqrt(1 - upper) + math.sqrt(1 - lower))
    unseen = change_odds(beliefs, age_of(beliefs, channel))
    own.rise_odds = (own.rise_odds + unseen) * _tempered(rise, news)
    own.fall_odds = (own.fall_odds + unseen) * _tempered(fall, news)
    return own.rise_odds + own.fall_odds


@step
def _tempered(ratio: float, news: float) -> float:
    """The harmonic mean of a likelihood ratio and 1. The arithmetic one takes fades for changes."""
    return ratio / (news + (1 - news) * ratio)


@rare_step
def forget(beliefs: Beliefs, channel: int) -> None:
    own = beliefs.channels[channel]
    beliefs.band.changes += 1
    for other in range(len(beliefs.channels)):  # Changes tend to come together.
        beliefs.channels[other].rise_odds += 1 / len(beliefs.channels)
    own.changed_after, own.rise_odds, own.fall_odds = own.observed, 0.0, 0.0
    for n in range(own.rungs):
        beliefs.usual[channel, n] = 1 - n / own.rungs
        beliefs.counts[channel, n] = beliefs.constants.prior_count
