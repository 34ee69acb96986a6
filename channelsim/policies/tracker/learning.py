"""Learning the model: each channel's long-run distribution, memory, clarity and collisions.

A dependence climbs the likelihood by Fisher scoring. A change shows in Shiryaev's odds.
"""

import math

from channelsim.core.arrays import Floats
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.belief import Beliefs, forecast, limited, memory, reading_chances
from channelsim.policies.tracker.constants import Constants
from channelsim.radio.base import Radio


@step
def learn(
    beliefs: Beliefs, radio: Radio, channel: int, expected: Floats, dependence: float
) -> None:
    """End a turn in which a channel was observed, whose forecast had this dependence."""
    own = beliefs.channels[channel]
    news = min(1 / dependence, 1.0)  # (1 - ρ) / (1 + ρ) of an independent observation.
    if own.seen_at:
        # Once the memory is known, a sample of the observations is enough to follow it.
        is_known = own.memory_information == beliefs.constants.most_information
        if not is_known or own.observed * beliefs.constants.drift % 1 == 0:
            _learn_memory(beliefs, channel)
        if _has_changed(beliefs, channel, expected, news):
            news = 1.0
            _forget(beliefs, channel)
    _learn_distribution(beliefs, radio, channel, expected, news)
    own.observed += 1
    own.seen_at, own.low, own.high = beliefs.band.clock, own.now_low, own.now_high
    if radio.transmitters > 1:  # Learners with one history would collide for ever.
        own.boldness = 0.5 + radio.rng.random()


@step
def _learn_distribution(
    beliefs: Beliefs, radio: Radio, channel: int, expected: Floats, news: float
) -> None:
    """A running mean of the beliefs, in which each counts as far as it is news."""
    rungs, usual, counts = (
        beliefs.channels[channel].rungs,
        beliefs.usual[channel],
        beliefs.counts[channel],
    )
    now, last = beliefs.now[channel], beliefs.last[channel]
    least, tested, most = beliefs.constants.least_chance, 0.0, 0.0
    if radio.acks_only or not radio.exact_readings or radio.transmitters > 1:
        for n in range(1, rungs):
            # The share of the doubt about this rung that the observation has removed.
            settled = max(
                1 - now[n] * (1 - now[n]) / max(expected[n] * (1 - expected[n]), least), 0
            )
            counts[n] += news * settled
            if settled > most:
                most, tested = settled, counts[n]
    else:
        for n in range(1, rungs):
            counts[n] += news
    # It stays while a channel is good, so a visit's last rate makes up for the others.
    amends = 0.0 if radio.acks_only else (1 - news) / 2
    reached = 0
    for n in range(1, rungs):
        change = news * (now[n] - usual[n]) + amends * (now[n] - last[n])
        # What is only inferred of a rung moves no faster than the rung that was put to the test.
        usual[n] += change / max(counts[n], tested)
        last[n] = now[n]
        reached += now[n] > 0.5
    for n in range(1, rungs):
        usual[n] = min(max(usual[n], (rungs - n) * least), usual[n - 1] - least)
    beliefs.band.ceiling = max(beliefs.band.ceiling, reached + 1)


@rare_step
def _learn_memory(beliefs: Beliefs, channel: int) -> None:
    """The band and the channel each take a step, so a channel little seen has the band's memory."""
    constants, band, own = beliefs.constants, beliefs.band, beliefs.channels[channel]
    now, rungs = beliefs.now[channel, own.now_low :], own.now_high - own.now_low
    expected, nudged = beliefs.scratch[0, : rungs + 1], beliefs.scratch[1, : rungs + 1]
    slots, age, score = memory(beliefs, channel), max(band.clock - own.seen_at, 1), 0.0
    forecast(beliefs, channel, slots, age, own.now_low, expected)
    forecast(beliefs, channel, slots * (1 + 2 * _nudge(constants)), age, own.now_low, nudged)
    for n in range(rungs):
        chance = expected[n] - expected[n + 1]
        rise = (nudged[n] - nudged[n + 1] - chance) / _nudge(constants)
        score += (now[n] - now[n + 1]) * rise / max(chance, constants.least_chance)
    band.memory, band.memory_information = _climb(
        constants, band.memory, band.memory_information, score, len(beliefs.channels)
    )
    own.own_memory, own.memory_information = _climb(
        constants, own.own_memory, own.memory_information, score, 1
    )


@rare_step
def learn_clarity(beliefs: Beliefs, channel: int, rung: int, after_reading: Floats) -> None:
    """Learn how well a reading on `rung` foretold what the send found."""
    constants, own, now = beliefs.constants, beliefs.channels[channel], beliefs.now[channel]
    chances, clearer, before, after = beliefs.scratch[0], beliefs.scratch[1], 0.0, 0.0
    reading_chances(beliefs, channel, rung, own.clarity, chances)
    reading_chances(beliefs, channel, rung, own.clarity * (1 + 2 * _nudge(constants)), clearer)
    for n in range(own.rungs):
        before += (after_reading[n] - after_reading[n + 1]) * clearer[n] / chances[n]
        after += (now[n] - now[n + 1]) * clearer[n] / chances[n]
    score = (after / before - 1) / _nudge(constants)
    clarity, own.clarity_information = _climb(
        constants, own.clarity, own.clarity_information, score, 1
    )
    own.clarity = max(clarity, 1.0)


@step
def _nudge(constants: Constants) -> float:
    return math.sqrt(constants.least_chance)


@step
def _climb(
    constants: Constants, dependence: float, information: float, score: float, channels: int
) -> tuple[float, float]:
    """A step in ln(k) / 2, given the log-likelihood's slope in that. Return k and the information."""
    stride = score / (information + score * score + constants.first_information)
    information = min(information + score * score, constants.most_information * channels)
    return limited(constants, dependence * (1 + stride) / (1 - stride)), information


@step
def change_odds(beliefs: Beliefs, channel: int) -> float:
    """That it has changed since it was seen, if changes go on at the rate that they have had."""
    band, unseen_for = beliefs.band, beliefs.band.clock - beliefs.channels[channel].seen_at
    return (1 + band.changes) * unseen_for / (band.clock * len(beliefs.channels))


@step
def _has_changed(beliefs: Beliefs, channel: int, expected: Floats, news: float) -> bool:
    """Weigh the forecast S against a better channel, sqrt(S), and a worse, 1 - sqrt(1 - S)."""
    own, now = beliefs.channels[channel], beliefs.now[channel]
    least, rise, fall = beliefs.constants.least_chance, 0.0, 0.0
    for n in range(own.now_low, own.now_high):
        upper, lower = min(max(expected[n], least), 1.0), min(max(expected[n + 1], 0.0), 1 - least)
        rise += (now[n] - now[n + 1]) / (math.sqrt(upper) + math.sqrt(lower))
        fall += (now[n] - now[n + 1]) / (math.sqrt(1 - upper) + math.sqrt(1 - lower))
    unseen = change_odds(beliefs, channel)
    own.rise_odds = (own.rise_odds + unseen) * (1 + news * (rise - 1))
    own.fall_odds = (own.fall_odds + unseen) * (1 + news * (fall - 1))
    return own.rise_odds + own.fall_odds > beliefs.constants.alarm_odds


@rare_step
def _forget(beliefs: Beliefs, channel: int) -> None:
    own = beliefs.channels[channel]
    beliefs.band.changes, own.changed_at = beliefs.band.changes + 1, own.observed
    own.rise_odds = own.fall_odds = 0.0
    for n in range(own.rungs):
        beliefs.usual[channel, n] = 1 - n / own.rungs
        beliefs.counts[channel, n] = beliefs.constants.prior_count


@step
def learn_collisions(beliefs: Beliefs, channel: int, collided: float) -> None:
    """A running mean of the chances that a try collided."""
    own = beliefs.channels[channel]
    own.sends = min(own.sends + 1, beliefs.constants.recent_sends)
    own.collision_chance += (collided - own.collision_chance) / own.sends


@step
def learn_rung(beliefs: Beliefs, radio: Radio, channel: int, rung: int, rate: float) -> None:
    """Where a rung spans many rates, it stands for their mean, or for the least if one is named."""
    if radio.acks_only:  # An ACK says only that the rate named was carried.
        return
    hits = beliefs.hits[channel, rung] = beliefs.hits[channel, rung] + 1
    change = rate - beliefs.rates[channel, rung]
    if change and hits > 1:
        change = min(change, 0.0) if radio.measured else change / hits
    if change:
        beliefs.rates[channel, rung] = (
            rate if radio.measured and hits == 1 else beliefs.rates[channel, rung] + change
        )
        beliefs.goodputs[channel, rung] += change
