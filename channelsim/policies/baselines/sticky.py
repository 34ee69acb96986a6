"""Staying while the channel is good: the simplest use of the fading's memory."""

from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from channelsim.core.arrays import Ints, Record
from channelsim.core.jit import step
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.policies.ucb import opening_order
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, send, suspects_collision


class _Position(Record):
    place: int = 0


class _State(NamedTuple):
    threshold_mbps: float
    order: Ints  # The channels in a circle, so that the next is always the one unused for longest.
    position: _Position


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    return send(state.order[state.position.place])


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    if turn.feedback < state.threshold_mbps and not suspects_collision(radio, turn):
        state.position.place = (state.position.place + 1) % radio.channels


class Sticky(UninformedPolicy):
    """Never probes. Stays while the last rate reached a threshold, else moves on."""

    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["sticky"] = "sticky"
    threshold_mbps: float | None = Field(
        None, ge=0, description="The least rate at which it stays. Unset, half the top rate."
    )

    def new_state(self, radio: Radio) -> _State:
        threshold = radio.max_rate / 2 if self.threshold_mbps is None else self.threshold_mbps
        return _State(threshold, opening_order(radio, radio.channels), _Position())
