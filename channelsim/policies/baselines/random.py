"""A send on a random channel."""

from typing import Literal

from channelsim.core.jit import step
from channelsim.policies.base import Action, Steps, UninformedPolicy, send
from channelsim.radio.base import Radio


@step
def _decide(state: int, radio: Radio, slot: int) -> Action:
    return send(int(radio.rng.random() * radio.channels))


@step
def _observe(
    state: int, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    """It learns nothing."""


_STEPS = Steps(_decide, _observe)


class Random(UninformedPolicy):
    """Sends on a channel drawn anew in every slot."""

    name: Literal["random"] = "random"

    @property
    def steps(self) -> Steps:
        return _STEPS

    def new_state(self, radio: Radio) -> int:
        return 0
