"""Periodic sounding, as in 802.11's background scans and the beam sweeps of 802.11ad and NR.

A round probes every channel, as many a turn as are allowed, and every turn sends on the channel
whose latest reading is highest. A round that outlasts the period is followed at once by the next.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints, Record
from channelsim.core.jit import step
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.policies.ucb import opening_order
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, probe, send, slots_passed


class _Round(Record):
    unread: int = 0  # How many channels it has yet to probe.
    next_due: int = 0  # In slots since the run began.
    best: int = 0


class _State(NamedTuple):
    period_slots: int
    order: Ints
    readings: Floats  # Each channel's latest.
    round: _Round


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    period_slots, order, readings, sounding = state
    if turn.probes:
        readings[turn.probed] = turn.reading
    elif not sounding.unread and slots_passed(radio, turn) >= sounding.next_due:
        sounding.unread = radio.channels
        sounding.next_due = slots_passed(radio, turn) + period_slots
    if sounding.unread and turn.probes < radio.max_probes:
        sounding.unread -= 1
        return probe(order[radio.channels - 1 - sounding.unread])
    if turn.probes:
        for channel in order:
            if readings[channel] > readings[sounding.best]:
                sounding.best = channel
    return send(sounding.best)


class Periodic(UninformedPolicy):
    """Sounds every channel every so many slots, and stays on the best in between."""

    steps: ClassVar = Steps(_decide)
    name: Literal["periodic"] = "periodic"
    period_slots: int = Field(
        100, ge=1, le=limits.SLOTS, description="From one round's start to the next's, in slots."
    )

    def new_state(self, radio: Radio) -> _State:
        order, readings = opening_order(radio, radio.channels), np.full(radio.channels, -1.0)
        return _State(self.period_slots, order, readings, _Round())
