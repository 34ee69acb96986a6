"""What the tracker makes of acknowledgements, which say too little for its own naming of rates.

The shared rate controller names them. A copy of it turns each ACK or loss into a draw of the
slot's rate, which the forecasts learn. What a send delivers is learnt as an *efficiency* e, a share
of the forecast's mean, for each time since the channel was probed or else seen. A probe A slots
after the last one also gains the sum of e_a - e_A over a < A: it so pays exactly when a cycle of
A slots earns more on average than one more send would. Draws can be biased, so a probe's
forecast is corrected by what probes have earned.
"""

import math
from typing import NamedTuple

from channelsim.core.arrays import Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.forecast import AGE_STARTS, AGES, NO_MEMORY, Forecasts, ceiling
from channelsim.policies.tracker.values import Value
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rate_control import (
    RateController,
    draw_rate,
    new_rate_controller,
    note_feedback,
    note_reading,
)
from channelsim.radio.turn import Turn, sent_unprobed

_PROBE_AGES = 10  # A probe of 32 slots ago or more counts as none.
_REMEMBERED = 10_000
_OPTIMISM = 0.3  # Times ln t: the square of a bonus in standard errors.
_LUCKY_SENDS = 3.0  # As many perfect ones are hoped for, since a few losses show no variance.
_MOST_EFFICIENCY = 1.2  # That is hoped for. With frame errors, readings can understate the mean.
_MOST_HOPE = 0.1  # Of the mean rate, for a probe.
_CHECK_SHARE, _CHECK_AFTER = 0.003, 100
"""That share of the reward pays for trying a probe, but no more often than every so many slots."""


class _Outcomes(Record):
    """The means of what was expected and of what was earned, on one channel and in one case."""

    counted: float = 0.0
    expected: float = 0.0
    earned: float = 0.0
    variance: float = 0.0  # Of their difference.


class _Path(Record):
    probed_in: int = 0
    case: int = 0


class Acks(NamedTuple):
    controller: RateController
    turn: Turn  # The latest, as if there were no other transmitter.
    paths: Records[_Path]
    sends: Records[_Outcomes]  # Those without a probe.
    """(channel, case). A case is the probe's age on a channel in use, else the forecast's."""
    probes: Records[_Outcomes]


def new_acks(radio: Radio) -> Acks:
    """Under any other adaptation it is never asked, and has one channel."""
    channels = radio.channels if radio.acks_only else 1
    sends, probes = (_Outcomes.array(channels, _PROBE_AGES + AGES) for _ in range(2))
    controller = new_rate_controller(radio, paths=channels)
    return Acks(controller, Turn(), _Path.array(channels), sends, probes)


@step
def _efficiency(sends: _Outcomes) -> float:
    return sends.earned / sends.expected if sends.expected else 1.0


@step
def _doubt(outcomes: _Outcomes, rate: float, boldness: float) -> float:
    """How far the mean earned may fall short by chance, as a share of the `rate` now expected."""
    scale = abs(outcomes.expected)
    if not scale:
        return 1.0
    # Outcomes in deep fades say little of a higher rate.
    evidence = outcomes.counted * scale / max(rate, scale) + 1
    return math.sqrt(boldness * outcomes.variance / evidence) / scale + _LUCKY_SENDS / evidence


@step
def _count(outcomes: _Outcomes, expected: float, earned: float) -> None:
    outcomes.counted = min(outcomes.counted + 1, _REMEMBERED)
    surprise = (earned - expected) - (outcomes.earned - outcomes.expected)
    outcomes.variance += (surprise * surprise - outcomes.variance) / outcomes.counted
    outcomes.expected += (expected - outcomes.expected) / outcomes.counted
    outcomes.earned += (earned - outcomes.earned) / outcomes.counted


@rare_step
def calibrate(acks: Acks, forecasts: Forecasts, slot: int) -> None:
    """Set each fresh forecast's `worth`, `correction` and `sharpening`."""
    boldness = _OPTIMISM * math.log(slot)
    for channel in range(len(acks.paths)):
        own, path = forecasts.channels[channel], acks.paths[channel]
        rate, since, age, cycle = own.mean_rate, slot - path.probed_in, 0, 0.0
        if own.age or own.cell == NO_MEMORY:
            path.case = _PROBE_AGES + own.age * (own.cell != NO_MEMORY)
        else:
            while age < _PROBE_AGES - 1 and since >= AGE_STARTS[age + 1]:
                slots = AGE_STARTS[age + 1] - AGE_STARTS[age]
                cycle += slots * _efficiency(acks.sends[channel, age])
                age += 1
            path.case = age

        sends, probes = acks.sends[channel, path.case], acks.probes[channel, path.case]
        efficiency = _efficiency(sends)
        efficiency = min(
            efficiency + _doubt(sends, rate, boldness), max(efficiency, _MOST_EFFICIENCY)
        )
        own.worth = efficiency * rate
        error = probes.earned - probes.expected
        hoped = error + max(rate, probes.expected) * min(_doubt(probes, 0.0, boldness), 1.0)
        own.correction = min(hoped, max(error, 0.0))
        later = max(cycle - efficiency * (AGE_STARTS[age] - 1), 0.0)
        later += _CHECK_SHARE * since * (since >= _CHECK_AFTER)
        own.sharpening = rate * later + min(hoped - own.correction, _MOST_HOPE * rate)


@rare_step
def infer_rate(
    acks: Acks, forecasts: Forecasts, values: Records[Value], radio: Radio, turn: Turn
) -> float:
    """Learn from a turn, and return a rate that its send may have found."""
    own = acks.turn
    own.slot, own.probed, own.reading = turn.slot, turn.probed, turn.reading
    own.used, own.named_rate, own.feedback = turn.used, turn.named_rate, turn.feedback
    if turn.probes:
        path = acks.paths[turn.probed]
        path.probed_in = turn.slot
        forecast = forecasts.channels[turn.probed]
        expected = values[turn.probed].probe - values[turn.probed].counted - forecast.correction
        # Optimism wanes, so it is no error that later forecasts would repeat.
        most = ceiling(forecasts, turn.probed) * turn.share_left
        expected -= forecast.hope * max(most - expected, 0.0) / max(1 - forecast.hope, 0.5)
        sent = turn.feedback * max(turn.share_left, 0.0) * (turn.used != NO_CHANNEL)
        later = values[turn.tuned].tuning - values[turn.probed].tuning
        earned = sent - turn.paid + radio.send_cost + later
        _count(acks.probes[turn.probed, path.case], expected, earned)
        # Evidence against sends fades, or it would never be checked.
        acks.sends[turn.probed, path.case].counted *= 1 - 1 / _REMEMBERED
        note_reading(acks.controller, radio, own)
    if sent_unprobed(turn):
        sends = acks.sends[turn.used, acks.paths[turn.used].case]
        _count(sends, forecasts.channels[turn.used].mean_rate, turn.feedback)
    elif turn.used == NO_CHANNEL or radio.exact_readings:
        return turn.feedback
    note_feedback(acks.controller, radio, own)
    return draw_rate(acks.controller, radio, own)
