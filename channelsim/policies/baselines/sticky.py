"""Stay while the channel is good: the simplest use of the fading's memory."""

from typing import Any, Literal, NamedTuple

from pydantic import Field

from channelsim.core.arrays import Ints, new_record
from channelsim.core.jit import step
from channelsim.policies.base import Action, Steps, UninformedPolicy, send
from channelsim.policies.ucb import opening_order
from channelsim.radio.base import Radio


class _State(NamedTuple):
    threshold_mbps: float
    order: Ints
    """Taken in a circle, the next channel is always the one unused for longest."""
    now: Any


@step
def _decide(state: _State, radio: Radio, slot: int) -> Action:
    return send(state.order[state.now.place])


@step
def _observe(
    state: _State, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    if rate < state.threshold_mbps:
        # Two that collide and always move on could meet again on every channel.
        waits = radio.transmitters > 1 and rate == 0 and radio.rng.random() < 0.5
        state.now.place = (state.now.place + (not waits)) % radio.channels


_STEPS = Steps(_decide, _observe)


class Sticky(UninformedPolicy):
    """Never probes. Stays while the last rate reached a threshold, else moves on."""

    name: Literal["sticky"] = "sticky"
    threshold_mbps: float | None = Field(
        None, ge=0, description="The least rate at which it stays. Unset, half the top rate."
    )

    @property
    def steps(self) -> Steps:
        return _STEPS

    def new_state(self, radio: Radio) -> _State:
        threshold = radio.max_rate / 2 if self.threshold_mbps is None else self.threshold_mbps
        return _State(threshold, opening_order(radio, radio.channels), new_record(place=0))
