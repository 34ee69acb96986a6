"""UCB1 (Auer, Cesa-Bianchi and Fischer), which never probes."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from channelsim.core.jit import step
from channelsim.policies import ucb
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.radio.base import Radio
from channelsim.radio.rewards import send_share
from channelsim.radio.turn import Action, Turn, send


class State(NamedTuple):
    arms: ucb.Arms
    counts_hops: bool  # Whether a bound is times 1 - h, as it is for UCBP without probes.


@step
def best_channel(state: State, radio: Radio, scale: float, tuned: int) -> int:
    """The first of the channels with the highest bound."""
    arms, counts_hops = state
    best, highest = ucb.NO_ARM, -np.inf
    for channel in range(radio.channels):
        bound = ucb.upper_bound(arms, scale, channel)
        if counts_hops:
            bound *= send_share(radio, tuned, channel)
        if bound > highest:
            best, highest = channel, bound
    return best


@step
def _decide(state: State, radio: Radio, turn: Turn) -> Action:
    best = ucb.untried_arm(state.arms)
    if best == ucb.NO_ARM:
        best = best_channel(state, radio, ucb.bonus_scale(state.arms, radio, turn.slot), turn.tuned)
    return send(best)


@step
def _observe(state: State, radio: Radio, turn: Turn) -> None:
    ucb.add_observation(state.arms, radio, turn.used, turn.feedback)


class Ucb1(UninformedPolicy):
    """Sends on the largest m_i + R sqrt(α ln t / N_i)."""

    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["ucb1"] = "ucb1"
    exploration: float = Field(2, ge=0, le=1e6, description="α in the bonus R sqrt(α ln t / N).")
    probing: Literal[False] = Field(False, description="It never probes.")

    def new_state(self, radio: Radio) -> State:
        return State(ucb.new_arms(radio, radio.channels, self.exploration), counts_hops=False)
