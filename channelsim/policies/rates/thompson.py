"""Thompson sampling over the rates, as in ns-3's ThompsonSamplingWifiManager.

Each rate's successes s and failures f fade by exp(-D t). A send names the rate with the largest
product of itself and a draw of Beta(1 + s, 1 + f), with s and f rounded down.
"""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from channelsim.core.arrays import Floats, Record
from channelsim.core.jit import step
from channelsim.policies.base import Steps
from channelsim.policies.rates import RatePolicy
from channelsim.radio.base import Radio, rates_to_name
from channelsim.radio.frames import Mac
from channelsim.radio.turn import Action, Turn, acknowledged, send


class _Latest(Record):
    rung: int = 0
    time_s: float = 0.0


class _State(NamedTuple):
    channel: int
    decay_per_s: float
    rates: Floats
    successes: Floats
    failures: Floats
    latest: _Latest


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    channel, decay_per_s, rates, successes, failures, latest = state
    remains, highest = math.exp(decay_per_s * (latest.time_s - turn.time_s)), 0.0
    latest.time_s = turn.time_s
    for rung in range(len(rates) - 1, -1, -1):
        successes[rung] *= remains
        failures[rung] *= remains
        if rates[rung] > highest:  # Else no draw could win.
            chance = radio.rng.beta(1.0 + int(successes[rung]), 1.0 + int(failures[rung]))
            if chance * rates[rung] > highest:
                latest.rung, highest = rung, chance * rates[rung]
    return send(channel, rates[latest.rung])


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    counts = state.successes if acknowledged(turn) else state.failures
    counts[state.latest.rung] += 1


class ThompsonRate(RatePolicy):
    """Thompson sampling over the rates, with counts that fade."""

    steps: ClassVar = Steps(_decide, _observe, names_rates=True)
    name: Literal["thompson-rate"] = "thompson-rate"
    decay_per_s: float = Field(1, ge=0, le=1e9, description="D: counts fade by exp(-D t).")

    def state_on(self, radio: Radio, channel: int, mac: Mac | None) -> _State:
        rates = rates_to_name(radio, channel)[1:]
        successes, failures = np.zeros((2, len(rates)))
        return _State(channel, self.decay_per_s, rates, successes, failures, _Latest())
