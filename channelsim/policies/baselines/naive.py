"""The paper's baseline: UCB over every send and every triple (probe, backup, threshold)."""

from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from channelsim.core import limits
from channelsim.core.arrays import Floats, new_record
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import step
from channelsim.policies.base import Action, Learner, Steps, probe, send
from channelsim.policies.baselines.tournament import (
    Tournament,
    highest_arm,
    mark_changed,
    new_tournament,
)
from channelsim.policies.ucb import Means, add_observation, bonus_scale, new_means, untried_arm
from channelsim.radio.base import Radio

_DEFAULT_THRESHOLDS = 16


class _State(NamedTuple):
    means: Means
    """The sends first, then the triples in order."""
    tree: Tournament
    thresholds: Floats
    turn: Any


@step
def _decide(state: _State, radio: Radio, slot: int) -> Action:
    turn = state.turn
    if turn.slot == slot:
        return send(turn.channel if turn.reading >= turn.threshold else turn.backup)
    arm = untried_arm(state.means)
    if arm < 0:
        arm = highest_arm(state.tree, state.means, bonus_scale(state.means, radio, slot))
    turn.arm = arm
    if arm < radio.channels:
        return send(arm)
    pair, threshold = divmod(arm - radio.channels, len(state.thresholds))
    channel, other = divmod(pair, radio.channels - 1)
    turn.slot, turn.threshold = slot, state.thresholds[threshold]
    turn.channel, turn.backup = channel, other + (other >= channel)
    return probe(channel, turn.backup)


@step
def _observe(
    state: _State, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    turn = state.turn
    if is_reading:
        turn.reading = rate
        return
    if turn.slot == slot:
        share = radio.keep_share if channel == turn.channel else radio.backup_share
        rate = share * rate - radio.cost
    add_observation(state.means, radio, turn.arm, rate)
    mark_changed(state.tree, turn.arm)


_STEPS = Steps(_decide, _observe)


class UcbNaiveProbe(Learner):
    """Each arm is tried once, then ranked by mean reward + R sqrt(α ln t / N)."""

    twin_drops: ClassVar[frozenset[str]] = frozenset({"thresholds"})

    name: Literal["ucb-naive-probe"] = "ucb-naive-probe"
    exploration: float = Field(3, ge=0, le=1e6, description="α.")
    thresholds: int | None = Field(
        None,
        ge=1,
        le=limits.RATES,
        description="On continuous rates, how many evenly spaced thresholds. Unset, 16.",
    )

    @property
    def steps(self) -> Steps:
        return _STEPS

    def _thresholds(self, radio: Radio) -> Floats:
        if not radio.continuous:
            return radio.levels[1:].copy()
        return np.linspace(0, radio.max_rate, (self.thresholds or _DEFAULT_THRESHOLDS) + 1)[1:]

    def _arms(self, radio: Radio) -> int:
        triples = radio.channels * (radio.channels - 1) * len(self._thresholds(radio))
        return radio.channels + self.probing * triples

    def check(self, radio: Radio, channel_names: list[str]) -> None:
        if self.thresholds is not None and not radio.continuous:
            raise BadKeyError("thresholds", "applies only to a shannon link; remove it")
        if (arms := self._arms(radio) * radio.transmitters) > limits.NAIVE_ARMS:
            raise BadKeyError(
                "name",
                f"ucb-naive-probe would have {arms:,} arms, over the limit of "
                f"{limits.NAIVE_ARMS:,}; use fewer channels or rates",
            )

    def new_state(self, radio: Radio) -> _State:
        arms = self._arms(radio)
        turn = new_record(slot=0, arm=0, channel=0, backup=0, threshold=0.0, reading=0.0)
        means = new_means(radio, arms, self.exploration)
        return _State(means, new_tournament(arms), self._thresholds(radio), turn)
