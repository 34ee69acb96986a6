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
_REMEMBERED_SENDS = 10_000
_OPTIMISM = 0.3
_CHECK_SHARE = 0.003  # Of the reward, for probes that show whether probing would pay after all.


class _Sends(Record):
    """Sends without a probe, on one channel and in one case."""

    counted: float = 0.0
    forecast: float = 0.0  # Means, like the next.
    delivered: float = 0.0


class _Path(Record):
    probed_in: int = 0
    case: int = 0


class Acks(NamedTuple):
    controller: RateController
    turn: Turn  # The latest, as if there were no other transmitter.
    paths: Records[_Path]
    sends: Records[_Sends]
    """(channel, case). A case is the probe's age on a channel in use, else the forecast's."""


def new_acks(radio: Radio) -> Acks:
    """Empty under any other adaptation."""
    if not radio.acks_only:
        radio = radio._replace(channels=1, levels=np.zeros(1), has_level=np.ones((1, 1), bool))
    controller = new_rate_controller(radio._replace(transmitters=1))
    controller = controller._replace(best=controller.best[:0].copy())  # It names no rate.
    sends = _Sends.array(radio.channels, _PROBE_AGES + AGES)
    return Acks(controller, Turn(), _Path.array(radio.channels), sends)


@step
def _efficiency(sends: _Sends) -> float:
    return sends.delivered / sends.forecast if sends.forecast else 1.0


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
        efficiency = min(efficiency + optimism / math.sqrt(sends.counted + 1), max(efficiency, 1.0))
        own.worth = efficiency * own.mean_rate
        gained = 0.0 if own.age else max(gained - efficiency * (AGE_STARTS[age] - 1), 0.0)
        own.sharpening = own.mean_rate * (gained + _CHECK_SHARE * since)


@rare_step
def infer_rate(acks: Acks, forecasts: Forecasts, radio: Radio, turn: Turn) -> float:
    """Learn from a turn, and return a rate that its send may have found."""
    own = acks.turn
    own.slot, own.probed, own.reading = turn.slot, turn.probed, turn.reading
    own.used, own.named_rate, own.feedback = turn.used, turn.named_rate, turn.feedback
    if turn.probes:
        acks.paths[turn.probed].probed_in = turn.slot
        note_reading(acks.controller, radio, own)
    if sent_unprobed(turn):
        sends = acks.sends[turn.used, acks.paths[turn.used].case]
        sends.counted = min(sends.counted + 1, _REMEMBERED_SENDS)
        sends.forecast += (forecasts.channels[turn.used].mean_rate - sends.forecast) / sends.counted
        sends.delivered += (turn.feedback - sends.delivered) / sends.counted
    elif turn.used == NO_CHANNEL or radio.exact_readings:
        return turn.feedback
    note_feedback(acks.controller, radio, own)
    return draw_rate(acks.controller, radio, own)
