"""What a noisy or stale reading is worth, learnt from the sends that followed readings.

A regression pulls the reading towards the forecast. The rates that followed such an estimate
give the law of the true rate, hence the rate to name and the reading's worth. The law of those
worths, in turn, says what a probe will bring. Both laws start as if readings were exact.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from channelsim.arrays import new_record
from channelsim.jit import step
from channelsim.policies.tracker_forecast import AGES, Forecasts
from channelsim.policies.tracker_laws import (
    Laws,
    Place,
    best_named_rate,
    blend_in,
    count_in,
    excess,
    nearest_knot,
)
from channelsim.policies.tracker_slopes import Slopes, add_pair, new_slopes
from channelsim.radio import Radio

_LEAST_SLOPE = 0.1
_EXACT_COUNTS = 2.0


class Readings(NamedTuple):
    pull: Slopes
    outcomes: Laws
    """(channel, the estimate's knot, knot)."""
    outcome_count: Laws
    worths: Laws
    """(channel, the forecast's cell, knot)."""
    worth_count: Laws
    law: Laws
    """Scratch."""
    latest: Any


def new_readings(radio: Radio, forecasts: Forecasts) -> Readings:
    channels, cells, knots = forecasts.followed.shape
    channels *= not radio.exact_readings
    return Readings(
        new_slopes(channels, AGES, first=1.0),
        np.zeros((channels, knots, knots), np.float32),
        np.zeros((channels, knots), np.float32),
        np.zeros((channels, cells, knots), np.float32),
        np.zeros((channels, cells), np.float32),
        np.zeros(knots, np.float32),
        new_record(reading=0.0, knot=0),
    )


@step
def appraise(
    readings: Readings, forecasts: Forecasts, radio: Radio, channel: int, reading: float
) -> tuple[float, float, float]:
    """Given a reading: the channel's expected rate, the rate to name, and what a send delivers."""
    own, knots, law = forecasts.channels[channel], forecasts.knots, readings.law
    slope = max(readings.pull.slope[channel, own.age], own.hope, _LEAST_SLOPE)
    estimate = own.mean + slope * (reading - own.mean)
    nearest = nearest_knot(knots, radio, estimate)
    readings.latest.reading, readings.latest.knot = reading, nearest
    for knot in range(len(law)):
        law[knot] = readings.outcomes[channel, nearest, knot]
    count = readings.outcome_count[channel, nearest]
    blend_in(law, knots, estimate, _EXACT_COUNTS / (count + _EXACT_COUNTS))
    mean = named = worth = np.float64(law[0])
    if radio.measured:
        named, worth = best_named_rate(law, knots)
    count_in(
        readings.worths[channel, own.cell], readings.worth_count[channel], own.cell, knots, worth
    )
    return mean, named, worth


@step
def note_outcome(readings: Readings, forecasts: Forecasts, channel: int, rate: float) -> None:
    """Learn from the true rate of the channel that was last appraised."""
    own, latest = forecasts.channels[channel], readings.latest
    read, found = latest.reading - own.mean, rate - own.mean
    scale = forecasts.long_run.channels[channel].inverse_spread
    add_pair(readings.pull, channel, own.age, scale * read, scale * found)
    law, counts = readings.outcomes[channel, latest.knot], readings.outcome_count[channel]
    count_in(law, counts, latest.knot, forecasts.knots, rate)


@step
def noisy_excess(
    readings: Readings, channel: int, cell: int, place: Place, if_exact: float
) -> float:
    """By how much a reading's worth is expected to exceed the rate at `place`."""
    count = readings.worth_count[channel, cell]
    trust = count / (count + _EXACT_COUNTS + 0.5 * math.sqrt(count))
    found: float = trust * excess(readings.worths[channel, cell], place) + (1 - trust) * if_exact
    return found


@step
def forget_readings(readings: Readings, channel: int) -> None:
    readings.outcome_count[channel, :] = 0
    readings.worth_count[channel, :] = 0
