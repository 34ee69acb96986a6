"""What a channel is hoped to deliver in this turn, to a send and to a probe.

The hope is the forecast, raised by sqrt(α ln(1 + t / n)) standard errors of the long-run
distribution, as far as the forecast rests on that. Both t and n count independent observations.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.belief import Beliefs, forecast, memory, reading_chances, stands
from channelsim.policies.tracker.copula import correlation
from channelsim.radio.base import Radio

FORECAST, HOPE, READING_HOPE, READING_THROUGHPUT = range(4)
"""The rows of an outlook: three survival functions, and the best send after each reading."""


class Outlook(Record):
    """One channel's."""

    age: int = 0
    dependence: float = 1.0  # Of this turn on the last observation.
    forgotten: float = 1.0  # 1 - |ρ|.
    rungs: int = 0  # Those that are hoped for.
    free: float = 1.0  # The share of a send's throughput that counts, given collisions.
    throughput: float = 0.0  # Of the best send, as far as it counts,
    named_rate: float = 0.0  # which names this.
    horizon: float = 0.0  # For how many slots a finding about its state pays.
    reservation: float = 0.0  # Against a higher lead, no such finding is worth an action.


class Outlooks(NamedTuple):
    channels: Records[Outlook]
    rows: Floats  # (channel, row, rung). With exact readings, or none, there are two rows.
    chances: Floats  # (channel, rung, reading): P(reading | rung), for the other two.


def new_outlooks(radio: Radio, beliefs: Beliefs, probing: bool) -> Outlooks:
    (channels, width), rough = beliefs.usual.shape, probing and not radio.exact_readings
    rows, chances = (
        np.zeros((channels, 2 + 2 * rough, width)),
        np.zeros((channels * rough, width, width)),
    )
    return Outlooks(Outlook.array(channels), rows, chances)


@rare_step
def look_ahead(outlooks: Outlooks, beliefs: Beliefs, radio: Radio, channel: int, age: int) -> None:
    """Make a channel's outlook, but for its reservation."""
    own, outlook, constants = (
        beliefs.channels[channel],
        outlooks.channels[channel],
        beliefs.constants,
    )
    expected, hope = outlooks.rows[channel, FORECAST], outlooks.rows[channel, HOPE]
    usual, counts, goodputs = (
        beliefs.usual[channel],
        beliefs.counts[channel],
        beliefs.goodputs[channel],
    )
    slots = memory(beliefs, channel)
    outlook.age, outlook.dependence = (
        age,
        forecast(beliefs, channel, slots, age, 0, expected[: own.rungs]),
    )
    outlook.forgotten = 1 - abs(correlation(outlook.dependence))
    outlook.rungs = rungs = min(own.rungs, beliefs.band.ceiling + 1)
    evidence = math.log(1 + beliefs.band.clock / (max(slots, 1.0) * counts[own.rungs - 1]))
    bonus = outlook.forgotten * math.sqrt(constants.optimism * own.boldness * evidence)
    for n in range(rungs):
        hope[n] = min(expected[n] + bonus * math.sqrt(usual[n] * (1 - usual[n]) / counts[n]), 1.0)

    # The spread that the forecast has regained says how old the knowledge is, with ACKs too.
    spread = usual_spread = 0.0
    for n in range(1, own.rungs):
        spread += (goodputs[n] - goodputs[n - 1]) * expected[n] * (1 - expected[n])
        usual_spread += (goodputs[n] - goodputs[n - 1]) * usual[n] * (1 - usual[n])
    regained = spread / usual_spread if spread < usual_spread else 1.0
    outlook.horizon = constants.horizon * max(slots - 1, 0.0) / 2 * regained
    # A collision takes another transmitter's send too.
    outlook.free = (1 - own.collision_chance) * (1 - own.collision_chance)
    choose_rate(outlook, beliefs, radio, channel, hope)
    if len(outlooks.chances):
        _foresee_readings(outlooks, beliefs, radio, channel)


@step
def choose_rate(
    outlook: Outlook, beliefs: Beliefs, radio: Radio, channel: int, survival: Floats
) -> None:
    """Set the best send's throughput, and the rate that it names."""
    goodputs, best, most = beliefs.goodputs[channel], 1, 0.0
    if radio.measured:
        for n in range(1, outlook.rungs):
            if survival[n] * goodputs[n] > most:
                best, most = n, survival[n] * goodputs[n]
    else:
        most = goodputs[0]
        for n in range(1, outlook.rungs):
            most += survival[n] * (goodputs[n] - goodputs[n - 1])
    outlook.throughput, outlook.named_rate = outlook.free * most, beliefs.rates[channel, best]


@rare_step
def _foresee_readings(outlooks: Outlooks, beliefs: Beliefs, radio: Radio, channel: int) -> None:
    """For each reading that is not exact: its chance, and what the best send then delivers."""
    own, chances, rows = (
        beliefs.channels[channel],
        outlooks.chances[channel],
        outlooks.rows[channel],
    )
    if not stands(beliefs, channel, own.chances_made):
        own.chances_made = own.observed
        for reading in range(own.rungs):
            reading_chances(beliefs, channel, reading, own.clarity, beliefs.scratch[0])
            for n in range(own.rungs):
                chances[n, reading] = beliefs.scratch[0, n]
    reached, delivered, above = rows[READING_HOPE], rows[READING_THROUGHPUT], 0.0
    for reading in range(own.rungs):
        reached[reading] = delivered[reading] = 0.0
    for n in range(outlooks.channels[channel].rungs - 1, -1, -1):
        chance, goodput = max(rows[HOPE, n] - above, 0.0), beliefs.goodputs[channel, n]
        above += chance
        for reading in range(own.rungs):
            joint = chance * chances[n, reading]
            reached[reading] += joint
            if radio.measured:
                delivered[reading] = max(delivered[reading], reached[reading] * goodput)
            else:
                delivered[reading] += joint * goodput
    for reading in range(own.rungs - 1, -1, -1):
        delivered[reading] /= reached[reading]
        reached[reading] += reached[reading + 1]
