"""What the tracker believes of each channel's rate, and how an observation changes that.

A channel's rates are the *rungs* of a ladder. Arrays have the shape (channel, rung), and a
distribution is a survival function, padded with zeros.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Record, Records
from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.policies.tracker.constants import Constants
from channelsim.policies.tracker.copula import aged, both, carry, correlation, dependence_at
from channelsim.radio.base import Radio, rates_to_name


class Channel(Record):
    rungs: int = 0
    seen_at: int = 0  # On the band's clock; 0 for never.
    bounded_at: int = 0  # When an observation last showed a rate that it does not carry.
    observed: int = 0  # In how many turns. The next three count in these too.
    changed_after: int = 0
    memory_due_after: int = 0
    chances_made_after: int = -1  # For never.
    low: int = 0  # `last` lies on the rungs from here up to `high`,
    high: int = 0
    now_low: int = 0  # and `now` likewise.
    now_high: int = 0
    own_memory: float = 1.0  # Its memory, over the band's.
    memory_information: float = 0.0
    clarity: float = 0.0  # A reading's dependence on the rate.
    clarity_information: float = 0.0
    rise_odds: float = 0.0  # That its distribution has changed for the better,
    fall_odds: float = 0.0  # and for the worse.
    collision_chance: float = 0.0
    tries: float = 1.0  # How many that is the mean of.
    boldness: float = 1.0  # A factor of its optimism.


class Band(Record):
    """What all channels have in common."""

    clock: int = 0  # From 1, in slots; under CSMA, in typical turns.
    memory: float = 1.0
    memory_information: float = 0.0
    changes: int = 0
    ceiling: int = 0  # The rung above the highest that any channel has reached.


class Beliefs(NamedTuple):
    constants: Constants
    band: Band
    channels: Records[Channel]
    shows_rungs: bool  # Every observation does. `last` and `now` then hold only that rung's ends.
    edges: Floats  # The least rate of each rung.
    rates: Floats  # The rate that a rung stands for,
    goodputs: Floats  # what sends at that rate deliver,
    hits: Floats  # and how often the rung was seen.
    usual: Floats  # The long-run distribution.
    counts: Floats  # How many independent observations each of its values is worth.
    misreading: Floats  # That of the readings, less that of the rates that they were taken of.
    last: Floats  # The belief when the channel was last observed,
    now: Floats  # and after this turn's observations.
    scratch: Floats  # (2, rung).


def new_beliefs(radio: Radio, constants: Constants) -> Beliefs:
    # Naming a rate wants a fine ladder, which would be slow where observations are vague.
    is_fine = radio.continuous and radio.measured and radio.exact_readings and not radio.acks_only
    ladders = [
        radio.levels[has_level] if is_fine else rates_to_name(radio, channel)
        for channel, has_level in enumerate(radio.has_level)
    ]
    rungs = np.array(list(map(len, ladders)))
    width = rungs.max() // 4 * 4 + 4  # Whole vectors.
    rates, goodputs, hits, misreading, now = np.zeros((5, radio.channels, width))
    for channel, ladder in enumerate(ladders):
        rates[channel, : len(ladder)] = ladder
        goodputs[channel, 1 : len(ladder)] = radio.goodputs[
            channel, radio.levels.searchsorted(ladder[1:])
        ]
    usual = np.maximum(1 - np.arange(width) / rungs[:, None], 0)
    edges, counts = np.where(usual > 0, rates, np.inf), np.full(usual.shape, constants.prior_count)

    channels = Channel.array(radio.channels)
    channels["rungs"][:] = channels["high"][:] = rungs
    channels["clarity"][:] = constants.first_dependence
    # As if the others chose their channels at random.
    channels["collision_chance"][:] = 1 - (1 - 1 / radio.channels) ** (radio.transmitters - 1)
    channels["boldness"][:] = [draw_boldness(radio) for _ in ladders]
    band = Band(
        memory=constants.first_dependence if radio.is_csma else 1.0,
        ceiling=(goodputs > radio.send_cost).argmax(axis=1).max(),
    )
    arrays = edges, rates, goodputs, hits, usual, counts, misreading, usual.copy(), now
    shows_rungs = radio.exact_readings and radio.transmitters == 1 and not radio.acks_only
    return Beliefs(constants, band, channels, shows_rungs, *arrays, np.zeros((2, width)))


@step
def draw_boldness(radio: Radio) -> float:
    """Random among other transmitters: learners with one history would collide for ever."""
    return 0.5 + radio.rng.random() if radio.transmitters > 1 else 1.0


@step
def memory(beliefs: Beliefs, channel: int) -> float:
    return limited(beliefs.constants, beliefs.band.memory * beliefs.channels[channel].own_memory)


@step
def memory_evidence(beliefs: Beliefs, channel: int) -> float:
    """The square of the memory's distance from none, in standard errors."""
    # A channel that is little seen has the band's memory, and so an average channel's evidence.
    average = beliefs.band.memory_information / len(beliefs.channels)
    information = max(beliefs.channels[channel].memory_information, average)
    rho = correlation(memory(beliefs, channel))
    return rho * rho * (information + beliefs.constants.first_information)


@step
def believed_memory(beliefs: Beliefs, channel: int) -> float:
    """None while it could be chance, which would blur a small lead between channels."""
    is_real = memory_evidence(beliefs, channel) > 2 * math.log(beliefs.constants.conviction)
    return memory(beliefs, channel) if is_real else 1.0


@step
def limited(constants: Constants, dependence: float) -> float:
    least = math.sqrt(constants.least_chance)
    return min(max(dependence, least), 1 / least)


@step
def age_of(beliefs: Beliefs, channel: int) -> int:
    return max(beliefs.band.clock - beliefs.channels[channel].seen_at, 1)


@step
def forecast(beliefs: Beliefs, channel: int, memory: float, start: int, out: Floats) -> float:
    """Carry the last belief to this turn, into `out` from rung `start`. Return their ρ."""
    own, usual, least = (
        beliefs.channels[channel],
        beliefs.usual[channel],
        beliefs.constants.least_chance,
    )
    rho = aged(memory, age_of(beliefs, channel)) if own.seen_at else 0.0
    # The rungs' variances, each weighted by itself.
    weights = squares = least * least
    for n in range(1, own.rungs):
        variance = usual[n] * (1 - usual[n])
        weights, squares = weights + variance, squares + variance * variance
    dependence = dependence_at(rho, squares / weights, least)
    carry(beliefs.last[channel], own.low, own.high, usual, dependence, start, out)
    return rho


@step
def still_holds(beliefs: Beliefs, channel: int, made_after: int) -> bool:
    """Whether little has been learnt of a channel since it had been observed `made_after` times."""
    own = beliefs.channels[channel]
    return own.observed - made_after <= beliefs.constants.drift * (made_after - own.changed_after)


@step
def rung_of(beliefs: Beliefs, channel: int, rate: float) -> int:
    rung, edges = -1, beliefs.edges[channel]
    for n in range(len(edges)):
        rung += int(edges[n] <= rate)
    return nonnegative(rung)


@step
def find_on(beliefs: Beliefs, channel: int, rung: int) -> None:
    """Set `now`, where every observation shows the rung."""
    own, now = beliefs.channels[channel], beliefs.now[channel]
    now[rung], now[rung + 1] = 1.0, 0.0
    own.now_low, own.now_high, own.bounded_at = rung, rung + 1, beliefs.band.clock


@rare_step
def find_between(
    beliefs: Beliefs, channel: int, prior: Floats, low: int, high: int, collision_chance: float
) -> float:
    """Bayes' rule, for a rate on a rung from `low` up to `high`, unless there was a collision.

    It sets `now`, and returns the chance that there was one.
    """
    own, now = beliefs.channels[channel], beliefs.now[channel]
    at_low, at_high, alone = prior[low], prior[high], 1 - collision_chance
    least = beliefs.constants.least_chance
    total = collision_chance + alone * max(at_low - at_high, 0.0) + least
    for n in range(len(now)):
        within = max(min(prior[n], at_low) - at_high, 0.0)
        now[n] = (collision_chance * prior[n] + alone * within + least * (n <= low)) / total
    own.now_low, own.now_high = (0, own.rungs) if collision_chance else (low, high)
    if high < own.rungs or low == high - 1:  # It is no ACK, or one at the top rate.
        own.bounded_at = beliefs.band.clock
    return float(collision_chance / total)


@rare_step
def read_roughly(
    beliefs: Beliefs, channel: int, prior: Floats, rung: int, collision_chance: float
) -> float:
    """The same for a reading on `rung` that is not exact."""
    own, now, chances = beliefs.channels[channel], beliefs.now[channel], beliefs.scratch[0]
    reading_chances(beliefs, channel, rung, own.clarity, chances)
    total = 0.0
    for n in range(own.rungs - 1, -1, -1):
        chance = max(prior[n] - prior[n + 1], beliefs.constants.least_chance)
        total += chance * (collision_chance + (1 - collision_chance) * chances[n])
        now[n] = total
    for n in range(own.rungs):
        now[n] /= total
    own.now_low, own.now_high, own.bounded_at = 0, own.rungs, beliefs.band.clock
    return collision_chance / total


@rare_step
def reading_chances(beliefs: Beliefs, channel: int, rung: int, clarity: float, out: Floats) -> None:
    """Write P(a reading on `rung` | the rate's rung), by the copula of dependence `clarity`.

    Readings have a distribution of their own: noise widens it, and frame errors shift it.
    """
    usual, least = beliefs.usual[channel], beliefs.constants.least_chance
    rungs, reached, passed = beliefs.channels[channel].rungs, 1.0, 1.0
    for n in range(1, rung + 2):
        read = usual[n] + beliefs.misreading[channel, n]
        reached, passed = passed, min(max(read, (rungs - n) * least), passed - least)
    for n in range(len(out)):
        out[n] = both(reached, usual[n], clarity) - both(passed, usual[n], clarity)
    for n in range(rungs):
        joint = max(out[n] - out[n + 1], least * (reached - passed))
        out[n] = joint / (usual[n] - usual[n + 1])
