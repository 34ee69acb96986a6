"""Learning the model: each channel's long-run distribution, memory, clarity and collisions.

Distributions and chances are running means. A dependence climbs the likelihood by Fisher scoring.
"""

import math

from channelsim.core.arrays import Floats
from channelsim.core.jit import disjoint_step, nonnegative, rare_step, step
from channelsim.policies.tracker.belief import (
    Beliefs,
    draw_boldness,
    forecast,
    limited,
    memory,
    memory_evidence,
    reading_chances,
)
from channelsim.policies.tracker.change import forget, update_odds
from channelsim.policies.tracker.constants import Constants
from channelsim.policies.tracker.copula import correlation
from channelsim.radio.base import Radio


@rare_step
def learn(beliefs: Beliefs, radio: Radio, channel: int, expected: Floats, rho: float) -> None:
    """End a turn that observed a channel, whose forecast was `expected`, with this correlation."""
    channel = nonnegative(channel)
    own = beliefs.channels[channel]
    news = (1 - rho) / (1 + abs(rho))  # How many independent observations it counts as.
    if own.seen_at:
        if own.observed >= own.memory_due_after:
            _learn_memory(beliefs, channel)
        if update_odds(beliefs, channel, expected, news) > beliefs.constants.conviction:
            forget(beliefs, channel)
            rho, news = 0.0, 1.0
    # Staying while a channel is good would bias a plain mean. So it adds the innovation,
    # now - ρ last - (1 - ρ) usual, over 1 + |ρ|. An ACK leaves `last` too vague for its term.
    amends = 0.0 if radio.acks_only else rho / (1 + abs(rho))
    if beliefs.shows_rungs:
        _count_rung(beliefs, channel, news, amends)
    else:
        _count_belief(beliefs, channel, expected, news, amends)
    own.seen_at, own.low, own.high = beliefs.band.clock, own.now_low, own.now_high
    own.observed, own.boldness = own.observed + 1, draw_boldness(radio)


@step
def _count_rung(beliefs: Beliefs, channel: int, news: float, amends: float) -> None:
    """Add to the long-run distribution, where every observation shows the rung."""
    own, counts = beliefs.channels[channel], beliefs.counts[channel]
    rung, count = nonnegative(own.now_low), counts[0] + news
    _move(beliefs.usual[channel], counts, count, rung, own.low, news / count, amends / count)
    beliefs.last[channel, rung], beliefs.last[channel, rung + 1] = 1.0, 0.0
    beliefs.band.ceiling = max(beliefs.band.ceiling, rung + 1)


@disjoint_step
def _move(
    usual: Floats, counts: Floats, count: float, rung: int, before: int, news: float, amends: float
) -> None:
    """Move `usual` towards a rate on `rung`, which followed one on the rung `before`."""
    for n in range(len(usual)):
        now, last = 1.0 if n <= rung else 0.0, 1.0 if n <= before else 0.0
        usual[n] += news * (now - usual[n]) + amends * (now - last)
        counts[n] = count


@rare_step
def _count_belief(
    beliefs: Beliefs, channel: int, expected: Floats, news: float, amends: float
) -> None:
    """The same for any observation. It counts at each rung by the share of doubt that it ends."""
    usual, counts = beliefs.usual[channel], beliefs.counts[channel]
    own, now, last = beliefs.channels[channel], beliefs.now[channel], beliefs.last[channel]
    # A loss says nothing of how the rates above the one named compare with it.
    rungs, informed = own.rungs, own.now_high if own.now_high - own.now_low > 1 else own.rungs
    least, most, tested, reached = beliefs.constants.least_chance, 0.0, 0.0, 1
    for n in range(1, rungs):
        ended = max(1 - now[n] * (1 - now[n]) / max(expected[n] * (1 - expected[n]), least), 0.0)
        ended *= n <= informed
        counts[n] += news * ended
        reached += int(now[n] > 0.5)
        if ended > most:
            most, tested = ended, counts[n]
    for n in range(1, rungs):
        change = news * (now[n] - usual[n]) + amends * (now[n] - last[n])
        # What is only inferred of a rung moves no faster than the rung that was put to the test.
        moved = usual[n] + change / max(counts[n], tested)
        usual[n], last[n] = min(max(moved, (rungs - n) * least), usual[n - 1] - least), now[n]
    beliefs.band.ceiling = max(beliefs.band.ceiling, reached)


@rare_step
def _learn_memory(beliefs: Beliefs, channel: int) -> None:
    """The band and the channel each take a step, so a channel little seen has the band's memory."""
    constants, band, own = beliefs.constants, beliefs.band, beliefs.channels[channel]
    now, rungs = beliefs.now[channel, own.now_low :], own.now_high - own.now_low
    expected, nudged = beliefs.scratch[0, : rungs + 1], beliefs.scratch[1, : rungs + 1]
    so_far, rise = memory(beliefs, channel), 0.0
    forecast(beliefs, channel, so_far, own.now_low, expected)
    forecast(beliefs, channel, _nudged(constants, so_far), own.now_low, nudged)
    for n in range(rungs):
        chance = expected[n] - expected[n + 1]
        more = nudged[n] - nudged[n + 1] - chance
        rise += (now[n] - now[n + 1]) * more / max(chance, constants.least_chance)
    most = constants.most_information / (correlation(so_far) ** 2 + constants.least_chance)
    band.memory, band.memory_information = _climb(
        constants, band.memory, band.memory_information, rise, most * len(beliefs.channels)
    )
    own.own_memory, own.memory_information = _climb(
        constants, own.own_memory, own.memory_information, rise, most
    )
    # Once the memory is well known, a sample of the observations is enough to follow it.
    if memory_evidence(beliefs, channel) > constants.most_information:
        own.memory_due_after = own.observed + int(1 / constants.drift)


@rare_step
def learn_clarity(beliefs: Beliefs, channel: int, rung: int, after_reading: Floats) -> None:
    """Learn from how well a reading on `rung` foretold what the send found."""
    constants, own, now = beliefs.constants, beliefs.channels[channel], beliefs.now[channel]
    chances, nudged, before, after = beliefs.scratch[0], beliefs.scratch[1], 0.0, 0.0
    reading_chances(beliefs, channel, rung, own.clarity, chances)
    reading_chances(beliefs, channel, rung, _nudged(constants, own.clarity), nudged)
    for n in range(own.rungs):
        before += (after_reading[n] - after_reading[n + 1]) * nudged[n] / chances[n]
        after += (now[n] - now[n + 1]) * nudged[n] / chances[n]
    # A weak reading says little of its own clarity, which would then take too long to fall.
    most = constants.most_information * correlation(own.clarity) ** 2
    clarity, own.clarity_information = _climb(
        constants, own.clarity, own.clarity_information, after / before - 1, most
    )
    own.clarity = max(clarity, 1.0)


@step
def learn_misreading(beliefs: Beliefs, channel: int, rung: int) -> None:
    """Set a reading on `rung` against all that the turn has shown of the rate."""
    own, gaps = beliefs.channels[channel], beliefs.misreading[channel]
    share = 1 / beliefs.constants.most_information
    for n in range(1, own.rungs):
        gaps[n] += share * ((n <= rung) - beliefs.now[channel, n] - gaps[n])


@step
def _nudged(constants: Constants, dependence: float) -> float:
    return dependence * (1 + 2 * math.sqrt(constants.least_chance))


@step
def _climb(
    constants: Constants, dependence: float, information: float, rise: float, most: float
) -> tuple[float, float]:
    """A step in ln(k) / 2, given the likelihood's relative `rise` by a nudge of k."""
    score = rise / math.sqrt(constants.least_chance)
    information += score * score
    stride = score / (information + constants.first_information)
    dependence = limited(constants, dependence * (1 + stride) / (1 - stride))
    return dependence, min(information, most)


@step
def learn_collisions(beliefs: Beliefs, channel: int, collided: float) -> None:
    """Take in the chance that a try has collided."""
    own = beliefs.channels[channel]
    own.tries = min(own.tries + 1, beliefs.constants.recent_tries)
    own.collision_chance += (collided - own.collision_chance) / own.tries


@step
def learn_rung(beliefs: Beliefs, radio: Radio, channel: int, rung: int, rate: float) -> None:
    """A rung stands for the mean of its rates. To be named, it is its edge, unless they are one."""
    hits, before = beliefs.hits[channel, rung] + 1, beliefs.rates[channel, rung]
    if hits > 1 and rate != before:
        rate = beliefs.edges[channel, rung] if radio.measured else before + (rate - before) / hits
    beliefs.hits[channel, rung], beliefs.rates[channel, rung] = hits, rate
    beliefs.goodputs[channel, rung] += rate - before
