"""UCB1 (Auer, Cesa-Bianchi and Fischer), which never probes."""

from typing import Literal

import numpy as np
from pydantic import Field

from channelsim.core.jit import step
from channelsim.policies.base import Action, Steps, UninformedPolicy, send
from channelsim.policies.ucb import Means, add_observation, bonus_scale, new_means, untried_arm
from channelsim.radio.base import Radio


@step
def _decide(means: Means, radio: Radio, slot: int) -> Action:
    best = untried_arm(means)
    if best < 0:
        scale, highest = bonus_scale(means, radio, slot), -np.inf
        for channel in range(radio.channels):
            index = means.mean[channel] + scale * means.weight[channel]
            if index > highest:
                best, highest = channel, index
    return send(best)


@step
def _observe(
    means: Means, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    add_observation(means, radio, channel, rate)


BLIND_STEPS = Steps(_decide, _observe)


class Ucb1(UninformedPolicy):
    """Sends on the largest m_i + R sqrt(α ln t / N_i)."""

    name: Literal["ucb1"] = "ucb1"
    exploration: float = Field(2, ge=0, le=1e6, description="α.")
    probing: Literal[False] = Field(False, description="It never probes.")

    @property
    def steps(self) -> Steps:
        return BLIND_STEPS

    def new_state(self, radio: Radio) -> Means:
        return new_means(radio, radio.channels, self.exploration)
