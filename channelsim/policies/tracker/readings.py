"""What a noisy or stale reading is worth, learnt from the sends that followed readings.

A regression pulls the reading towards the forecast. The rates that followed about the same
*estimate* correct it, and give the rate to name and so the reading's worth. The law of those
worths, in turn, says what a probe will bring. All of it starts as if readings were exact.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Record
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.forecast import AGES, NO_MEMORY, Forecasts, ceiling
from channelsim.policies.tracker.laws import (
    Laws,
    Place,
    best_named_rate,
    blend_in,
    count_in,
    excess,
    nearest_knot,
)
from channelsim.policies.tracker.margins import Margins, new_margins, note_margin, refine
from channelsim.policies.tracker.slopes import Slopes, add_pair, new_slopes
from channelsim.radio.base import Radio

_LEAST_SLOPE = 0.1  # Readings that moved no estimate could never be found to matter after all.
_VAGUE_SLOPE = 0.6
_EXACT_COUNTS = 2.0
_DOUBT = 0.25  # Of the reading: about the spread of a send that is lost one time in 15.


class _Latest(Record):
    reading: float = 0.0
    estimate: float = 0.0
    case: int = 0


class Readings(NamedTuple):
    pull: Slopes
    outcomes: Laws
    """(channel, case, knot). A case is an estimate's knot or, without memory, a reading's."""
    outcome_count: Laws
    outcome_estimate: Laws  # The mean of the estimates that the outcomes followed.
    margins: Margins
    worths: Laws  # (channel, the forecast's cell, knot).
    worth_count: Laws
    law: Laws  # Scratch.
    latest: _Latest


def new_readings(radio: Radio, forecasts: Forecasts) -> Readings:
    """Empty where readings are exact."""
    channels, cells, knots = forecasts.followed.shape
    channels *= not radio.exact_readings
    cases = 2 * knots
    outcome_count, outcome_estimate = np.zeros((2, channels, cases), np.float32)
    return Readings(
        new_slopes(channels, AGES, first=1.0),
        np.zeros((channels, cases, knots), np.float32),
        outcome_count,
        outcome_estimate,
        new_margins(channels * forecasts.uses_margins, cases),
        np.zeros((channels, cells, knots), np.float32),
        np.zeros((channels, cells), np.float32),
        np.zeros(knots, np.float32),
        _Latest(),
    )


@rare_step
def appraise(
    readings: Readings, forecasts: Forecasts, radio: Radio, channel: int, reading: float
) -> tuple[float, float, float]:
    """Given a reading: the channel's expected rate, the rate to name, and what a send delivers."""
    own, knots, law = forecasts.channels[channel], forecasts.knots, readings.law
    slope = max(readings.pull.slope[channel, own.age], own.hope, _LEAST_SLOPE)
    estimate = own.mean_rate + slope * (reading - own.mean_rate)
    # Without memory the reading is all that varies, and it tells more cases apart.
    alone, latest = own.cell == NO_MEMORY, readings.latest
    case = nearest_knot(knots, radio, reading if alone else estimate) + alone * len(law)
    latest.reading, latest.estimate, latest.case = reading, estimate, case

    for knot in range(len(law)):
        law[knot] = readings.outcomes[channel, case, knot]
    count = np.float64(readings.outcome_count[channel, case])
    trust = count / (count + _EXACT_COUNTS)
    blend_in(law, knots, estimate, 1 - trust)
    off_centre = trust * (estimate - readings.outcome_estimate[channel, case])
    mean = named = worth = min(max(law[0] + off_centre, 0.0), radio.max_rate)
    if radio.measured:
        named, worth = best_named_rate(law, knots)
    if forecasts.uses_margins:
        named, worth = refine(readings.margins, radio, channel, case, estimate, named, worth)

    worths, counts = readings.worths[channel, own.cell], readings.worth_count[channel]
    count_in(worths, counts, own.cell, knots, worth)
    return mean, named, worth


@step
def benefit_of_doubt(readings: Readings, channel: int, slot: int, worth: float) -> float:
    """The latest reading's worth against idling, which would never correct too low a worth."""
    count = np.float64(readings.outcome_count[channel, readings.latest.case])
    hoped = worth + _DOUBT * readings.latest.reading * math.sqrt(math.log(slot) / (count + 1))
    return max(worth, min(hoped, readings.latest.reading))


@rare_step
def note_outcome(readings: Readings, forecasts: Forecasts, channel: int, rate: float) -> None:
    """Learn from the true rate of the channel that was last appraised."""
    own, latest = forecasts.channels[channel], readings.latest
    scale = forecasts.long_run.channels[channel].inverse_spread
    read, found = scale * (latest.reading - own.mean_rate), scale * (rate - own.mean_rate)
    add_pair(readings.pull, channel, own.age, read, found)
    law, counts = readings.outcomes[channel, latest.case], readings.outcome_count[channel]
    share = count_in(law, counts, latest.case, forecasts.knots, rate)
    centres = readings.outcome_estimate[channel]
    centres[latest.case] += share * (latest.estimate - centres[latest.case])
    if forecasts.uses_margins:
        note_margin(readings.margins, channel, latest.case, latest.estimate, rate)


@step
def noisy_excess(
    readings: Readings, forecasts: Forecasts, channel: int, place: Place, if_exact: float
) -> float:
    """By how much a reading's worth is expected to exceed the rate at `place`, with optimism."""
    own = forecasts.channels[channel]
    count = readings.worth_count[channel, own.cell]
    found = max(excess(readings.worths[channel, own.cell], place), 0.0)
    found += (if_exact - found) * _EXACT_COUNTS / (count + _EXACT_COUNTS)
    largest = max(ceiling(forecasts, channel) - place.rate, 0.0)
    standard_error = math.sqrt(max(found, 0.0) * largest / (count + 1))
    hoped: float = min(found + (1 - own.correlation) * standard_error, if_exact)
    return hoped


@step
def clarity(readings: Readings, forecasts: Forecasts, radio: Radio, channel: int) -> float:
    """How much a reading tells about later slots, against the true rate that a send reveals."""
    if radio.exact_readings:
        return 1.0
    slope: float = readings.pull.slope[channel, forecasts.channels[channel].age]
    return slope**3 if slope > _VAGUE_SLOPE else 0.0


@step
def blurs_memory(readings: Readings, forecasts: Forecasts, radio: Radio, channel: int) -> bool:
    """Taken for the rate, a vague reading would make a channel with memory seem known."""
    has_memory: bool = forecasts.channels[channel].horizon > 0
    return has_memory and clarity(readings, forecasts, radio, channel) == 0


@step
def forget_readings(readings: Readings, channel: int) -> None:
    readings.outcome_count[channel, :] = 0
    readings.worth_count[channel, :] = 0
