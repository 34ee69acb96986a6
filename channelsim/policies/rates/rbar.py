"""Receiver-Based Auto Rate (Holland, Vaidya and Bahl, MobiCom 2001).

A probe goes before every send, and the send names the rate that the probe read.
"""

from typing import ClassVar, Literal, NamedTuple

from channelsim.core.jit import step
from channelsim.policies.base import Steps
from channelsim.policies.rates import RatePolicy
from channelsim.radio.base import Radio, rates_to_name
from channelsim.radio.frames import Mac
from channelsim.radio.turn import Action, Turn, probe, send


class _State(NamedTuple):
    channel: int
    lowest_rate: float


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    if turn.probes:
        return send(state.channel, max(turn.reading, state.lowest_rate))
    return probe(state.channel)


class Rbar(RatePolicy):
    """Receiver-Based Auto Rate: probes before every send, and names the rate that it reads."""

    steps: ClassVar = Steps(_decide, names_rates=True)
    name: Literal["rbar"] = "rbar"

    @property
    def ignores_prices(self) -> bool:
        return False

    def state_on(self, radio: Radio, channel: int, mac: Mac | None) -> _State:
        return _State(channel, float(rates_to_name(radio, channel)[1]))
