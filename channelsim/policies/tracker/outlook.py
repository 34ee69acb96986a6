"""What a channel is hoped to deliver in this turn, to a send and to a probe.

The hope is the forecast, raised by sqrt(α ln(1 + t / n)) standard errors of the long-run
distribution, as far as the forecast rests on that. Both t and n count independent observations.
"""

import math

from channelsim.core.arrays import Floats, Record
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.belief import (
    Beliefs,
    believed_memory,
    forecast,
    reading_chances,
    still_holds,
)
from channelsim.radio.base import Radio

FORECAST, HOPE, READING_HOPE, READING_GOODPUT = range(4)
"""An outlook's rows: three survival functions, and what the best send delivers after each reading.

The last two are there only where readings are not exact.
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
    """Fill in an outlook and its first two rows."""
    constants, own = beliefs.constants, beliefs.channels[channel]
    usual, counts, expected = beliefs.usual[channel], beliefs.counts[channel], rows[FORECAST]
    memory = believed_memory(beliefs, channel)
    outlook.rho = forecast(beliefs, channel, memory, 0, expected)
    outlook.rungs = min(own.rungs, beliefs.band.ceiling + 1)
    evidence = math.log(1 + beliefs.band.clock / (max(memory, 1.0) * counts[own.rungs - 1]))
    bonus = (1 - abs(outlook.rho)) * math.sqrt(constants.optimism * own.boldness * evidence)
    for n in range(len(expected)):
        error = math.sqrt(usual[n] * (1 - usual[n]) / counts[n])
        rows[HOPE, n] = min(expected[n] + bonus * error, 1.0)
    outlook.goodput, outlook.named_rate = best_send(
        beliefs, radio, channel, rows[HOPE], outlook.rungs
    )
    alone = 1 - own.collision_chance * (1 - 1 / own.tries)  # As if one more had got through.
    outlook.free = alone * alone

    # The spread that the forecast has regained says how old the knowledge is, with ACKs too.
    goodputs, spread, usual_spread = beliefs.goodputs[channel], 0.0, 0.0
    for n in range(1, own.rungs):
        spread += (goodputs[n] - goodputs[n - 1]) * expected[n] * (1 - expected[n])
        usual_spread += (goodputs[n] - goodputs[n - 1]) * usual[n] * (1 - usual[n])
    regained = spread / usual_spread if spread < usual_spread else 1.0
    outlook.horizon = constants.horizon * regained * max(memory - 1, 0.0) / 2


@step
def best_send(
    beliefs: Beliefs, radio: Radio, channel: int, survival: Floats, rungs: int
) -> tuple[float, float]:
    """What it is expected to deliver, and the rate that it names."""
    goodputs, best, most, mean = beliefs.goodputs[channel], 1, 0.0, beliefs.goodputs[channel, 0]
    for n in range(1, rungs):
        mean += survival[n] * (goodputs[n] - goodputs[n - 1])
        best = n if survival[n] * goodputs[n] > most else best
        most = max(most, survival[n] * goodputs[n])
    return most if radio.measured else mean, beliefs.rates[channel, best]


@rare_step
def foresee_readings(
    outlook: Outlook, rows: Floats, chances: Floats, beliefs: Beliefs, measured: bool, channel: int
) -> None:
    """Fill in the other two rows. It keeps P(reading | rung) in `chances`, by rung."""
    own = beliefs.channels[channel]
    if not still_holds(beliefs, channel, own.chances_made_after):
        own.chances_made_after = own.observed
        for reading in range(own.rungs):
            reading_chances(beliefs, channel, reading, own.clarity, beliefs.scratch[0])
            for n in range(own.rungs):
                chances[n, reading] = beliefs.scratch[0, n]
    reached, delivered, above = rows[READING_HOPE], rows[READING_GOODPUT], 0.0
    for reading in range(len(reached)):
        reached[reading] = delivered[reading] = 0.0
    for n in range(outlook.rungs - 1, -1, -1):
        chance, goodput = max(rows[HOPE, n] - above, 0.0), beliefs.goodputs[channel, n]
        above += chance
        for reading in range(len(reached)):
            reached[reading] += chance * chances[n, reading]
            if measured:
                delivered[reading] = max(delivered[reading], reached[reading] * goodput)
            else:
                delivered[reading] += chance * chances[n, reading] * goodput
    for reading in range(own.rungs - 1, -1, -1):
        delivered[reading] /= reached[reading]
        reached[reading] += reached[reading + 1]
