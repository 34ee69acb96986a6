"""What the tracker believes of each channel's rate, and how an observation changes that.

Arrays have the shape (channel, rung), and distributions are survival functions.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.constants import Constants
from channelsim.policies.tracker.copula import aged, carry
from channelsim.radio.base import Radio, rates_to_name


class Channel(Record):
    rungs: int = 0
    seen_at: int = 0  # On the tracker's clock; 0 for never.
    observed: int = 0  # In how many turns,
    changed_at: int = 0  # and in how many before its latest change.
    chances_made: int = -1
    low: int = 0  # `last` lies on the rungs from here up to `high`,
    high: int = 0
    now_low: int = 0  # and `now` likewise.
    now_high: int = 0
    own_memory: float = 1.0  # Its dependence across a slot, over that of all channels.
    memory_information: float = 0.0
    clarity: float = 0.0  # A reading's dependence on the rate.
    clarity_information: float = 0.0
    rise_odds: float = 0.0  # That its distribution has changed for the better,
    fall_odds: float = 0.0  # and for the worse.
    collision_chance: float = 0.0
    sends: float = 1.0  # That this is the mean of.
    boldness: float = 1.0  # A random factor of its optimism, among other transmitters.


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
    edges: Floats  # The least rate of each rung.
    rates: Floats  # The rate to name for a rung,
    goodputs: Floats  # and what that delivers.
    hits: Floats
    usual: Floats  # The long-run distribution.
    counts: Floats  # How many independent observations each of its values is worth.
    last: Floats  # The belief when the channel was last observed.
    now: Floats  # The belief after this turn's observations.
    scratch: Floats  # (3, rung).


def new_beliefs(radio: Radio, constants: Constants) -> Beliefs:
    # Naming a rate wants a fine ladder, which is too slow where observations are vague.
    fine = radio.continuous and radio.measured and radio.exact_readings and not radio.acks_only
    ladders = [
        radio.levels[has_level] if fine else rates_to_name(radio, channel)
        for channel, has_level in enumerate(radio.has_level)
    ]
    rungs = np.array(list(map(len, ladders)))
    edges, goodputs, now = np.zeros((3, radio.channels, rungs.max() + 1))
    for channel, ladder in enumerate(ladders):
        edges[channel, : len(ladder)] = ladder
        levels = radio.levels.searchsorted(ladder[1:])
        goodputs[channel, 1 : len(ladder)] = radio.goodputs[channel, levels]
    usual = np.maximum(1 - np.arange(rungs.max() + 1) / rungs[:, None], 0)

    channels = Channel.array(radio.channels)
    channels["rungs"][:] = channels["high"][:] = rungs
    channels["clarity"][:] = constants.first_clarity
    # As if the others chose their channels at random.
    channels["collision_chance"][:] = 1 - (1 - 1 / radio.channels) ** (radio.transmitters - 1)
    if radio.transmitters > 1:
        channels["boldness"][:] = 0.5 + radio.rng.random(radio.channels)
    first_to_pay = int((goodputs > radio.send_cost).argmax(axis=1).max())
    return Beliefs(
        constants,
        Band(ceiling=first_to_pay),
        channels,
        edges,
        edges.copy(),
        goodputs,
        np.zeros(usual.shape),
        usual,
        np.full(usual.shape, constants.prior_count),
        usual.copy(),
        now,
        np.zeros((3, usual.shape[1])),
    )


@step
def memory(beliefs: Beliefs, channel: int) -> float:
    """The channel's dependence across one slot."""
    return limited(beliefs.constants, beliefs.band.memory * beliefs.channels[channel].own_memory)


@step
def limited(constants: Constants, dependence: float) -> float:
    least = math.sqrt(constants.least_chance)
    return min(max(dependence, least), 1 / least)


@step
def forecast(
    beliefs: Beliefs, channel: int, slots: float, age: int, start: int, out: Floats
) -> float:
    """Carry the last belief `age` slots on, into `out` from rung `start`. Return the dependence."""
    own = beliefs.channels[channel]
    dependence = aged(slots, age) if own.seen_at else 1.0
    carry(beliefs.last[channel], own.low, own.high, beliefs.usual[channel], dependence, start, out)
    return dependence


@step
def stands(beliefs: Beliefs, channel: int, made_at: int) -> bool:
    """Whether what was worked out after `made_at` observations of a channel still holds."""
    own = beliefs.channels[channel]
    return own.observed - made_at <= beliefs.constants.drift * (made_at - own.changed_at)


@step
def rung_of(beliefs: Beliefs, channel: int, rate: float) -> int:
    rung, edges = 0, beliefs.edges[channel]
    for n in range(1, beliefs.channels[channel].rungs):
        rung += edges[n] <= rate
    return rung


@step
def find_between(
    beliefs: Beliefs, channel: int, prior: Floats, low: int, high: int, collision_chance: float
) -> float:
    """Bayes' rule: the rate is on a rung from `low` up to `high`, unless there was a collision.

    It sets `now`, and returns the chance that there was one.
    """
    own, now, least = (
        beliefs.channels[channel],
        beliefs.now[channel],
        beliefs.constants.least_chance,
    )
    at_low, at_high, alone = prior[low], prior[high], 1 - collision_chance
    scale = 1 / (collision_chance + alone * max(at_low - at_high, 0.0) + least)
    for n in range(own.rungs):
        within = max(min(prior[n], at_low) - at_high, 0.0)
        now[n] = (collision_chance * prior[n] + alone * within + least * (n <= low)) * scale
    own.now_low, own.now_high = (0, own.rungs) if collision_chance else (low, high)
    return collision_chance * scale


@rare_step
def reading_chances(beliefs: Beliefs, channel: int, rung: int, clarity: float, out: Floats) -> None:
    """Write P(a reading on `rung` | the rate's rung). A reading is to a rate as another slot is."""
    usual, read = beliefs.usual[channel], beliefs.scratch[2]
    read[rung], read[rung + 1] = 1.0, 0.0
    carry(read, rung, rung + 1, usual, clarity, 0, out)
    for n in range(beliefs.channels[channel].rungs):
        given_reading = max(out[n] - out[n + 1], 0.0) + beliefs.constants.least_chance**2
        out[n] = given_reading * (usual[rung] - usual[rung + 1]) / (usual[n] - usual[n + 1])


@rare_step
def read_roughly(
    beliefs: Beliefs, channel: int, prior: Floats, rung: int, collision_chance: float
) -> float:
    """Like `find_between`, for a reading with noise or an age."""
    own, chances = beliefs.channels[channel], beliefs.scratch[0]
    now, total = beliefs.now[channel], 0.0
    reading_chances(beliefs, channel, rung, own.clarity, chances)
    for n in range(own.rungs - 1, -1, -1):
        chance = max(prior[n] - prior[n + 1], beliefs.constants.least_chance**2)
        total += chance * (collision_chance + (1 - collision_chance) * chances[n])
        now[n] = total
    for n in range(own.rungs):
        now[n] /= total
    own.now_low, own.now_high = 0, own.rungs
    return collision_chance / total
