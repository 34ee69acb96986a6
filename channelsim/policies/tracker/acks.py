"""What the tracker makes of acknowledgements, which say too little for its own naming of rates.

The shared rate controller names them. A copy of it turns each ACK or loss into a draw of the
slot's rate, which the forecasts learn. What a send delivers is learnt as an *efficiency* e, a share
of the forecast's mean, for each time since the channel was probed or else seen. A probe A slots
after the last one also gains the sum of e_a - e_A over a < A: it so pays exactly when a cycle of
A slots earns more on average than one more send would.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.forecast import AGE_STARTS, AGES, NO_MEMORY, Forecasts
from channelsim.policies.tracker.values import Value
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rate_control import (
    RateController,
    draw_rate,
    new_rate_controller,
    note_feedback,
    note_reading,
)
from channelsim.radio.turn import NO_RATE, Turn, kept, sent_unprobed

_PROBE_AGES = 10  # A probe of 32 slots ago or more counts as none.
_REMEMBERED = 10_000
_OPTIMISM = 0.45
_CHECK_AFTER = 100
_CHECK_SHARE = 0.003  # Of the reward, for probes that show whether probing would pay after all.


class _Outcomes(Record):
    """The means of what was expected and of what was earned, on one channel and in one case."""

    counted: float = 0.0
    expected: float = 0.0
    earned: float = 0.0


class _Path(Record):
    probed_in: int = 0
    case: int = 0
    names_reading: int = 0


class Acks(NamedTuple):
    controller: RateController
    turn: Turn  # The latest, as if there were no other transmitter.
    paths: Records[_Path]
    sends: Records[_Outcomes]
    """(channel, case). A case is the probe's age on a channel in use, else the forecast's."""
    probes: Records[_Outcomes]
    namings: Records[_Outcomes]  # (channel, 2): after a probe, the controller's rate or the reading.


def new_acks(radio: Radio) -> Acks:
    """Empty under any other adaptation."""
    if not radio.acks_only:
        radio = radio._replace(channels=1, levels=np.zeros(1), has_level=np.ones((1, 1), bool))
    controller = new_rate_controller(radio._replace(transmitters=1))
    controller = controller._replace(best=controller.best[:0].copy())  # It names no rate.
    sends, probes = (_Outcomes.array(radio.channels, _PROBE_AGES + AGES) for _ in range(2))
    paths, namings = _Path.array(radio.channels), _Outcomes.array(radio.channels, 2)
    return Acks(controller, Turn(), paths, sends, probes, namings)


@step
def _efficiency(sends: _Outcomes) -> float:
    return sends.earned / sends.expected if sends.expected else 1.0


@step
def _count(outcomes: _Outcomes, expected: float, earned: float) -> None:
    outcomes.counted = min(outcomes.counted + 1, _REMEMBERED)
    outcomes.expected += (expected - outcomes.expected) / outcomes.counted
    outcomes.earned += (earned - outcomes.earned) / outcomes.counted


@rare_step
def apply_efficiencies(acks: Acks, forecasts: Forecasts, slot: int) -> None:
    """Set each fresh forecast's `worth` and `sharpening`."""
    optimism = _OPTIMISM * math.sqrt(math.log(slot))
    for channel in range(len(acks.paths)):
        own, path = forecasts.channels[channel], acks.paths[channel]
        since, age, gained = slot - path.probed_in, 0, 0.0
        while age < _PROBE_AGES - 1 and since >= AGE_STARTS[age + 1] and own.cell != NO_MEMORY:
            gained += _efficiency(acks.sends[channel, age]) * (AGE_STARTS[age + 1] - AGE_STARTS[age])
            age += 1
        path.case = _PROBE_AGES + own.age if own.age else age
        if own.cell == NO_MEMORY:
            path.case = _PROBE_AGES
        sends = acks.sends[channel, path.case]
        efficiency = _efficiency(sends)
        # Sends in deep fades say little of the efficiency at a higher rate.
        evidence = sends.counted * sends.expected / max(own.mean_rate, sends.expected, 1e-300)
        efficiency = min(efficiency + optimism / math.sqrt(evidence + 0.5), max(efficiency, 1.0))
        own.worth = efficiency * own.mean_rate
        gained = 0.0 if own.age else max(gained - efficiency * (AGE_STARTS[age] - 1), 0.0)
        own.sharpening = own.mean_rate * (gained + _CHECK_SHARE * since * (since >= _CHECK_AFTER))
        probes = acks.probes[channel, path.case]
        error = probes.earned - probes.expected
        doubt = own.mean_rate * optimism / math.sqrt(probes.counted + 0.5)
        own.correction = min(error + doubt, max(error - doubt / 2, 0.0))


@step
def rate_to_name(acks: Acks, radio: Radio, turn: Turn, channel: int) -> float:
    """None, which leaves it to the controller; or an inexact reading, where that delivers more.

    After many sends without a probe, the controller can take fast fading for the readings' noise.
    """
    if radio.exact_readings or not turn.probes or channel != turn.probed:
        return NO_RATE
    lead, optimism = 0.0, _OPTIMISM * math.sqrt(math.log(turn.slot))
    for arm in range(2):
        naming = acks.namings[channel, arm]
        lead = _efficiency(naming) + optimism / math.sqrt(naming.counted + 0.5) - lead
    acks.paths[channel].names_reading = 1 * (lead > 0)
    return turn.reading if lead > 0 else NO_RATE


@rare_step
def infer_rate(acks: Acks, forecasts: Forecasts, values: Records[Value], radio: Radio, turn: Turn) -> float:
    """Learn from a turn, and return a rate that its send may have found."""
    own = acks.turn
    own.slot, own.probed, own.reading = turn.slot, turn.probed, turn.reading
    own.used, own.named_rate, own.feedback = turn.used, turn.named_rate, turn.feedback
    if turn.probes:
        path = acks.paths[turn.probed]
        path.probed_in = turn.slot
        expected = values[turn.probed].probe - forecasts.channels[turn.probed].correction
        sent = turn.feedback * max(turn.share_left, 0.0) * (turn.used != NO_CHANNEL)
        earned = sent - turn.paid + radio.send_cost + values[turn.tuned].tuning
        _count(acks.probes[turn.probed, path.case], expected, earned)
        acks.sends[turn.probed, path.case].counted *= 1 - 1 / _REMEMBERED
        if kept(turn):
            _count(acks.namings[turn.used, path.names_reading], turn.reading, turn.feedback)
        note_reading(acks.controller, radio, own)
    if sent_unprobed(turn):
        sends = acks.sends[turn.used, acks.paths[turn.used].case]
        _count(sends, forecasts.channels[turn.used].mean_rate, turn.feedback)
    elif turn.used == NO_CHANNEL or radio.exact_readings:
        return turn.feedback
    note_feedback(acks.controller, radio, own)
    return draw_rate(acks.controller, radio, own)
