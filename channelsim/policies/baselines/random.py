"""Sending on a random channel."""

from typing import ClassVar, Literal, NamedTuple

from channelsim.core.jit import step
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, send


class _State(NamedTuple):
    """It remembers nothing."""


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    return send(int(radio.rng.random() * radio.channels))


class Random(UninformedPolicy):
    """Sends on a channel drawn anew in every slot."""

    steps: ClassVar = Steps(_decide)
    name: Literal["random"] = "random"

    def new_state(self, radio: Radio) -> _State:
        return _State()
