"""Scanning until a channel is good enough, as in MOAR (Kanodia, Sabharwal and Knightly, 2004).

MOAR derives its threshold from the fading's statistics, and here it is a key. The channels stand
in a circle. A scan begins on the one that was good enough last time, or else on the next unread.
"""

from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from channelsim.core.arrays import Ints, Record
from channelsim.core.jit import step
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.policies.ucb import opening_order
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, probe, send, suspects_collision


class _Scan(Record):
    place: int = 0
    best: int = 0  # The channel of this turn's highest reading.
    highest: float = 0.0


class _State(NamedTuple):
    threshold_mbps: float
    order: Ints
    scan: _Scan


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    threshold_mbps, order, scan = state
    if turn.probes:
        if turn.reading >= threshold_mbps:
            return send(turn.probed)
        if turn.probes == 1 or turn.reading >= scan.highest:  # A tie saves a retuning.
            scan.best, scan.highest = turn.probed, turn.reading
        scan.place = (scan.place + 1) % radio.channels
        if turn.probes == min(radio.max_probes, radio.channels):
            return send(scan.best)
    return probe(order[scan.place])


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    if suspects_collision(radio, turn):  # No probe shows that another sends there too.
        state.scan.place = (state.scan.place + 1) % radio.channels


class Scan(UninformedPolicy):
    """Probes in order, and sends on the first channel that is good enough, else on the best."""

    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["scan"] = "scan"
    threshold_mbps: float | None = Field(
        None, ge=0, description="The least reading that ends a scan. Unset, half the top rate."
    )

    def new_state(self, radio: Radio) -> _State:
        threshold = radio.max_rate / 2 if self.threshold_mbps is None else self.threshold_mbps
        return _State(threshold, opening_order(radio, radio.channels), _Scan())
