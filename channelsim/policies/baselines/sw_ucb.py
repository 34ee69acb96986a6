"""Sliding-window UCB (Garivier and Moulines, ALT 2011), for channels that change. It never probes.

It sends on the largest m + sqrt(ξ ln min(t, τ) / N), where m and N are over the last τ turns and
rates are scaled to [0, 1]. For Υ changes in T turns, the window is τ = 2 sqrt(T ln T / Υ).
"""

import math
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints, Record
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import step
from channelsim.policies import ucb
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, send


class _Clock(Record):
    turns: int = 0  # That have ended.


class _State(NamedTuple):
    arms: ucb.Arms  # One that has left the window has an infinite mean, and so goes first.
    channels: Ints  # (τ,): the window, as a ring, like the next.
    rewards: Floats
    clock: _Clock


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    arms, seen = state.arms, min(state.clock.turns + 1, len(state.rewards))
    scale, best, highest = math.sqrt(arms.exploration * math.log(seen)), 0, -np.inf
    for channel in arms.opening_order:
        bound = ucb.upper_bound(arms, scale, channel)
        if bound > highest:
            best, highest = channel, bound + ucb.TIE
    return send(best)


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    arms, channels, rewards, clock = state
    place = clock.turns % len(rewards)
    if clock.turns >= len(rewards):
        ucb.forget_observation(arms, radio, channels[place], rewards[place])
    channels[place], rewards[place] = turn.used, ucb.unit_reward(radio, turn.feedback)
    ucb.add_observation(arms, radio, turn.used, rewards[place])
    clock.turns += 1


class SwUcb(UninformedPolicy):
    """UCB on the last τ turns alone. It never probes."""

    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["sw-ucb"] = "sw-ucb"
    exploration: float = Field(
        0.6, ge=0, le=1e6, description="ξ, the factor under the bonus's root."
    )
    changes: int | None = Field(
        None, ge=1, le=limits.SLOTS, description="Υ, how many changes the run has. Unset, 1."
    )
    window: int | None = Field(
        None, ge=1, le=10**6, description="Instead: τ, in turns. Unset, 2 sqrt(T ln T / Υ)."
    )

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.window and self.changes:
            raise BadKeyError("window", "give either this or changes")
        return self

    def new_state(self, radio: Radio) -> _State:
        tuned = 2 * math.sqrt(radio.horizon * math.log(radio.horizon) / (self.changes or 1))
        window = self.window or max(round(tuned), 1)
        arms = ucb.new_arms(radio, radio.channels, self.exploration)
        arms.mean[:] = np.inf
        return _State(arms, np.zeros(window, np.int16), np.zeros(window), _Clock())
