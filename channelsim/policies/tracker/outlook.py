"""What a channel is hoped to deliver in this turn, to a send and to a probe.

The hope is the forecast, raised by sqrt(α ln(1 + t / n)) standard errors of the long-run
distribution, as far as the forecast rests on that. Both t and n count independent observations.
"""

import math

from channelsim.core.arrays import Floats, Record
from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.policies.tracker.belief import (
    Beliefs,
    age_of,
    believed_memory,
    forecast,
    reading_chances,
    still_holds,
)
from channelsim.radio.base import Radio
from channelsim.radio.readings import best_send

FORECAST, HOPED, DELIVERED, READINGS = range(4)
"""An outlook's rows: the survival functions of the forecast and of the hope, and what the hoped
rungs from each one up deliver. Where readings are not exact, each one's chance and delivery follow.
"""


class Outlook(Record):
    rho: float = 0.0  # The correlation of this turn with the last one seen.
    rungs: int = 0  # How many of the channel's are hoped for.
    free: float = 1.0  # P(no collision)², since a collision takes another transmitter's send too.
    goodput: float = 0.0  # Of the best send,
    named_rate: float = 0.0  # which names this.
    horizon: float = 0.0  # For how many slots a finding about the channel's state pays.
    reservation: float = 0.0  # `offers` sets this and the rest,
    age: int = 0  # which say what the outlook was made from.
    observed: int = 0
    upheavals: int = 0  # The changes and rises of the ceiling, each of which outdates all shelves.
    cost: float = 0.0


@step
def look_ahead(
    outlook: Outlook, rows: Floats, beliefs: Beliefs, radio: Radio, channel: int
) -> None:
    """Fill in an outlook and its first three rows."""
    constants, own = beliefs.constants, beliefs.channels[channel]
    usual, counts, expected = beliefs.usual[channel], beliefs.counts[channel], rows[FORECAST]
    memory = believed_memory(beliefs, channel)
    outlook.rho = forecast(beliefs, channel, memory, 0, expected)
    outlook.rungs = min(own.rungs, beliefs.band.ceiling + 1)
    evidence = math.log(1 + beliefs.band.clock / (max(memory, 1.0) * counts[own.rungs - 1]))
    bonus = (1 - abs(outlook.rho)) * math.sqrt(constants.optimism * own.boldness * evidence)
    chances, hoped, delivered = beliefs.scratch[0], rows[HOPED], rows[DELIVERED]
    for n in range(len(expected)):
        error = math.sqrt(usual[n] * (1 - usual[n]) / counts[n])
        chances[n] = min(expected[n] + bonus * error, 1.0)
    goodputs, above, mean = beliefs.goodputs[channel], 0.0, 0.0
    hoped[outlook.rungs] = delivered[outlook.rungs] = 0.0
    for higher in range(outlook.rungs, 0, -1):
        n = nonnegative(higher - 1)
        chances[n], above = max(chances[n] - above, 0.0), max(chances[n], above)
        mean += chances[n] * goodputs[n]
        hoped[n], delivered[n] = above, mean
    outlook.goodput = mean
    if radio.measured:
        rung, outlook.goodput = best_send(chances[: outlook.rungs], goodputs, True)
        outlook.named_rate = beliefs.rates[channel, rung]
    alone = 1 - own.collision_chance * (1 - 1 / own.tries)  # As if one more had got through.
    outlook.free = alone * alone

    # The spread that the forecast has regained says how old the knowledge is, with ACKs too.
    spread = usual_spread = 0.0
    for n in range(1, own.rungs):
        spread += (goodputs[n] - goodputs[n - 1]) * expected[n] * (1 - expected[n])
        usual_spread += (goodputs[n] - goodputs[n - 1]) * usual[n] * (1 - usual[n])
    regained = spread / usual_spread if spread < usual_spread else 1.0
    lasts = max(memory - 1, 0.0) / 2  # In slots: the sum of ρ over all ages.
    outlook.horizon = regained * min(constants.horizon * (lasts + age_of(beliefs, channel)), lasts)


@step
def better_of(
    outlook: Outlook, rows: Floats, beliefs: Beliefs, channel: int, share: float, other: float
) -> float:
    """E[max(`share` x X, `other`)], for the goodput X that is hoped for."""
    goodputs, first = beliefs.goodputs[channel], beliefs.channels[channel].rungs
    for n in range(len(goodputs)):
        first -= int(share * goodputs[n] > other)
    first = min(max(first, 1), outlook.rungs)  # The first rung that beats `other`.
    # A rung's goodput may have moved since the outlook was made, so its neighbours are tried too.
    return max(
        _from_rung(rows, first - 1, share, other),
        _from_rung(rows, first, share, other),
        _from_rung(rows, min(first + 1, outlook.rungs), share, other),
    )


@step
def _from_rung(rows: Floats, rung: int, share: float, other: float) -> float:
    """The mean if X is taken from this rung up, and `other` below it."""
    n = nonnegative(rung)
    return float(share * rows[DELIVERED, n] + other * (1 - rows[HOPED, n]))


@rare_step
def foresee_readings(
    outlook: Outlook, rows: Floats, chances: Floats, beliefs: Beliefs, measured: bool, channel: int
) -> None:
    """Fill in the other two rows. It keeps P(reading | rung) in `chances`, by reading."""
    own, joint = beliefs.channels[channel], beliefs.scratch[0, : outlook.rungs]
    if not still_holds(beliefs, channel, own.chances_made_after):
        own.chances_made_after = own.observed
        for reading in range(own.rungs):
            reading_chances(beliefs, channel, reading, own.clarity, chances[reading])
    for reading in range(own.rungs):
        chance = 0.0
        for n in range(len(joint)):
            joint[n] = (rows[HOPED, n] - rows[HOPED, n + 1]) * chances[reading, n]
            chance += joint[n]
        rows[READINGS, reading] = chance
        rows[READINGS + 1, reading] = best_send(joint, beliefs.goodputs[channel], measured)[1]
