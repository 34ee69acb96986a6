"""The paper's baseline: UCB whose arms are every send and every triple (probe, backup, threshold).

A triple (i, j, d) probes i, and keeps it if the reading is at least d. With L thresholds there are
K + K (K - 1) L arms, so the highest bound is found by a kinetic tournament.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints, Record
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import step
from channelsim.policies import ucb
from channelsim.policies.base import Learner, Steps
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, probe, send

_DEFAULT_THRESHOLDS = 16


class _Played(Record):
    arm: int = 0
    threshold: float = 0.0


class _Tournament(NamedTuple):
    """A binary tree: node 1 is the root, n has the children 2n and 2n + 1, and arms are leaves."""

    winner: Ints  # The arm with the highest bound in each node's subtree.
    expiry: Floats  # The least bonus scale at which some match in that subtree could turn.


class _State(NamedTuple):
    arms: ucb.Arms  # The sends first, then the triples in order.
    tournament: _Tournament
    thresholds: Floats
    played: _Played


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    arms, tournament, thresholds, played = state
    if turn.probes:
        return send(turn.probed if turn.reading >= played.threshold else turn.backup)
    arm = ucb.untried_arm(arms)
    if arm == ucb.NO_ARM:
        arm = _highest_arm(tournament, arms, ucb.bonus_scale(arms, radio, turn.slot))
    played.arm = arm
    if arm < radio.channels:
        return send(arm)
    pair, threshold = divmod(arm - radio.channels, len(thresholds))
    channel, other = divmod(pair, radio.channels - 1)
    played.threshold = thresholds[threshold]
    return probe(channel, other + (other >= channel))


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    reward = max(turn.share_left, 0.0) * turn.feedback - turn.paid
    ucb.add_observation(state.arms, radio, state.played.arm, reward)
    node = (len(state.arms.counts) + state.played.arm) >> 1
    while node:  # The matches on the arm's path to the root must be played again.
        state.tournament.expiry[node] = -np.inf
        node >>= 1


@step
def _highest_arm(tournament: _Tournament, arms: ucb.Arms, scale: float) -> int:
    """Play the matches that have expired, children first. `scale` never falls between calls."""
    node, expiry = 1, tournament.expiry
    while expiry[1] < scale:
        if expiry[2 * node] < scale:
            node = 2 * node
        elif expiry[2 * node + 1] < scale:
            node = 2 * node + 1
        else:
            _play_match(tournament, arms, node, scale)
            node >>= 1
    return int(tournament.winner[1])


@step
def _play_match(tournament: _Tournament, arms: ucb.Arms, node: int, scale: float) -> None:
    """Compare two bounds, which are lines in the scale, and note where they cross."""
    winners, expiry = tournament
    winner, loser = winners[2 * node], winners[2 * node + 1]
    lead = arms.mean[winner] - arms.mean[loser]
    closing = arms.uncertainty[loser] - arms.uncertainty[winner]
    if lead < scale * closing:
        winner, lead, closing = loser, -lead, -closing
    turns_at = max(lead / closing, scale) if closing > 0 else np.inf
    winners[node] = winner
    expiry[node] = min(turns_at, expiry[2 * node], expiry[2 * node + 1])


class UcbNaiveProbe(Learner):
    """Each arm is tried once, then ranked by mean reward + R sqrt(α ln t / N)."""

    probing_keys: ClassVar[frozenset[str]] = frozenset({"thresholds"})
    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["ucb-naive-probe"] = "ucb-naive-probe"
    exploration: float = Field(3, ge=0, le=1e6, description="α in the bonus R sqrt(α ln t / N).")
    thresholds: int | None = Field(
        None,
        ge=1,
        le=limits.RATES,
        description="On continuous rates, how many evenly spaced thresholds. Unset, 16.",
    )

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
        count = self._arms(radio)
        winner = np.arange(-count, count, dtype=np.int32).clip(0)
        tournament = _Tournament(winner, np.repeat([-np.inf, np.inf], count))
        arms = ucb.new_arms(radio, count, self.exploration)
        return _State(arms, tournament, self._thresholds(radio), _Played())
