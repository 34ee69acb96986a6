"""What a channel is hoped to deliver in this turn, to a send and to a probe.

The hope is the forecast, raised by sqrt(α ln(1 + t / n)) standard errors of the long-run
distribution, as far as the forecast rests on that. Both t and n count independent observations.
"""

import math

from channelsim.core.arrays import Floats, Record
from channelsim.core.jit import rare_step, step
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

FORECAST, RATES, READINGS = 0, 1, 3
"""An outlook's rows: the forecast's survival function, and then pairs of a chance and a delivery.

One pair is by the rate's rung. The other is by the reading's, where readings are not exact.
"""


class Outlook(Record):
    rho: float = 0.0  # The correlation of this turn with the last one seen.
    rungs: int = 0  # How many of the channel's are hoped for.
    free: float = 1.0  # P(no collision)², since a collision takes another transmitter's send too.
    goodput: float = 0.0  # Of the best send,
    named_rate: float = 0.0  # which names this.
    horizon: float = 0.0  # For how many slots a finding about the channel's state pays.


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
    chances, goodputs, above = rows[RATES], beliefs.goodputs[channel], 0.0
    for n in range(len(expected)):
        error = math.sqrt(usual[n] * (1 - usual[n]) / counts[n])
        chances[n] = min(expected[n] + bonus * error, 1.0)
    for n in range(outlook.rungs - 1, -1, -1):
        chances[n], above = max(chances[n] - above, 0.0), max(chances[n], above)
        rows[RATES + 1, n] = chances[n] * goodputs[n]
    rung, outlook.goodput = best_send(chances[: outlook.rungs], goodputs, radio.measured)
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
            joint[n] = rows[RATES, n] * chances[reading, n]
            chance += joint[n]
        rows[READINGS, reading] = chance
        rows[READINGS + 1, reading] = best_send(joint, beliefs.goodputs[channel], measured)[1]
