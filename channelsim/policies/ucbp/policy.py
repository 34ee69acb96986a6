"""UCBP (Elumar, Tekin and Yağan, "Multi-Armed Bandits with Probing", ISIT 2024).

With b_i = R sqrt(α ln t / N_i), it plays the largest of

    U_i  = m_i + b_i
    P_ij = mean over i's observations x of max(f x, g m_j) + f b_i + g b_j - c

and after a probe keeps i if f x reading > g U_j.

Few of the K² indices are ever near the top, so it scans only a shortlist, and still finds the
exact maximum. An observation lifts an index by no more than it lifts the channel's mean, which
uses up that channel's headroom as the probed one and as the backup. Every action off the list has

    index + headroom_i + headroom_j <= ceiling + what the bonuses have grown since

When a headroom runs out, that channel's actions are checked again. When the list's best falls
below the ceiling, the list is rebuilt.
"""

from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from channelsim.core.arrays import Floats, Ints, new_record
from channelsim.core.jit import step
from channelsim.policies.base import Action, Learner, Steps, probe, send
from channelsim.policies.baselines.ucb1 import BLIND_STEPS
from channelsim.policies.probe_then_keep import probe_then_keep, with_turn
from channelsim.policies.ucb import Means, add_observation, bonus_scale, new_means, untried_arm
from channelsim.policies.ucbp.pair_sums import PairSums, add_to_sums, new_pair_sums
from channelsim.radio.base import Radio

# Indices this close, as a share of the rates, are tied but for rounding. A send wins a tie. Ties
# between probes are common: where one channel always beats another, P_ij = P_ji.
_TIE = 1e-11
_PROBED, _BACKUP = 0, 1
# How many margins below the best index the ceiling lies. Like the budget, it affects only speed.
_DEPTH = 6


class _State(NamedTuple):
    means: Means
    sums: PairSums
    inverse_count: Floats
    headroom: Floats
    """(role, channel): how far its indices may still rise before they are checked again."""
    indices: Floats
    """Scratch."""
    listed: NDArray[np.bool_]
    """(i, j); the pair (i, i) stands for sending on i."""
    shortlist: Ints
    search: Any
    backup_bias: float


@step
def _index(state: _State, radio: Radio, scale: float, i: int, j: int) -> float:
    means, sums = state.means, state.sums
    if i == j:
        index: float = means.mean[i] + scale * means.weight[i] + 2 * _TIE * radio.max_rate
    else:
        worth = (sums.below[i, j] * sums.fallback[j] + sums.above[i, j]) * state.inverse_count[i]
        weight = radio.keep_share * means.weight[i] + radio.backup_share * means.weight[j]
        index = worth + (scale * weight - radio.cost + state.backup_bias * sums.fallback[j])
    return index


@step
def _enlist(state: _State, i: int, j: int) -> None:
    search = state.search
    state.listed[i, j] = True
    state.shortlist[search.length, 0], state.shortlist[search.length, 1] = i, j
    search.length += 1


@step
def _scan(state: _State, radio: Radio) -> tuple[int, float]:
    """The place and the index of the shortlist's best action."""
    best, highest, scale = 0, -np.inf, state.search.scale
    for place in range(state.search.length):
        index = _index(state, radio, scale, state.shortlist[place, 0], state.shortlist[place, 1])
        if index > highest:
            best, highest = place, index
    return best, highest


@step
def _rebuild(state: _State, radio: Radio, highest: float) -> None:
    """List the actions near `highest`, with a margin at which scans cost as much as rebuilds."""
    search, channels = state.search, radio.channels
    search.margin *= 0.8 if search.scanned > search.budget / 4 else 1.25
    search.margin = min(max(search.margin, 1e-12 * radio.max_rate), radio.max_rate)
    search.ceiling = highest - _DEPTH * search.margin
    search.listed_scale, search.listed_cost, search.top_weight = search.scale, radio.cost, 0.0
    for place in range(search.length):
        state.listed[state.shortlist[place, 0], state.shortlist[place, 1]] = False
    search.length = search.scanned = 0
    scale, threshold, indices = search.scale, search.ceiling - 2 * search.margin, state.indices
    for i in range(channels):
        state.headroom[_PROBED, i] = state.headroom[_BACKUP, i] = search.margin
        search.top_weight = max(search.top_weight, state.means.weight[i])
        found = 0
        for j in range(channels):  # Free of branches, so that it runs on vector instructions.
            indices[j] = _index(state, radio, scale, i, j)
            found += indices[j] >= threshold
        for j in range(channels if found else 0):
            if indices[j] >= threshold:
                _enlist(state, i, j)


@step
def _recheck(state: _State, radio: Radio, role: int, channel: int) -> None:
    """Give a channel half the room that its unlisted actions leave, and list those with none."""
    search, room = state.search, radio.max_rate
    scale, limit = search.scale, search.ceiling - search.margin
    for other in range(radio.channels):
        i, j = (channel, other) if role == _PROBED else (other, channel)
        slack = limit - state.headroom[1 - role, other] - _index(state, radio, scale, i, j)
        if slack <= 0 and not state.listed[i, j]:
            _enlist(state, i, j)
        room = min(room, room if state.listed[i, j] else slack)
    state.headroom[role, channel] = search.margin + room / 2


@step
def _use_headroom(state: _State, radio: Radio, role: int, channel: int, rise: float) -> None:
    state.headroom[role, channel] -= rise
    if state.headroom[role, channel] < 0:
        _recheck(state, radio, role, channel)


@step
def _choose(state: _State, radio: Radio, slot: int) -> Action:
    untried = untried_arm(state.means)
    if untried >= 0:
        return send(untried)
    search = state.search
    search.scale = bonus_scale(state.means, radio, slot)
    best, highest = _scan(state, radio)
    search.scanned += search.length
    growth = 2 * (search.scale - search.listed_scale) * search.top_weight
    if (
        highest < search.ceiling + growth
        or search.scanned > search.budget
        or search.listed_cost != radio.cost
    ):
        _rebuild(state, radio, highest)
        best, highest = _scan(state, radio)
    i, j = np.intp(state.shortlist[best, 0]), np.intp(state.shortlist[best, 1])
    return send(i) if i == j else probe(i, j)  # type: ignore[arg-type]


@step
def _keep(state: _State, radio: Radio, channel: int, backup: int, reading: float) -> bool:
    optimistic: float = state.means.mean[backup] + state.search.scale * state.means.weight[backup]
    return radio.keep_share * reading > radio.backup_share * optimistic


@step
def _learn(state: _State, radio: Radio, channel: int, rate: float) -> None:
    means = state.means
    old_mean, old_weight = means.mean[channel], means.weight[channel]
    add_observation(means, radio, channel, rate)
    add_to_sums(state.sums, radio, channel, rate, means.mean[channel])
    state.inverse_count[channel] = inverse = 1 / means.counts[channel]
    rise = max(0.0, means.mean[channel] - old_mean + state.sums.rounding * inverse)
    rise -= state.search.listed_scale * radio.backup_share * (old_weight - means.weight[channel])
    _use_headroom(state, radio, _PROBED, channel, rise)
    _use_headroom(state, radio, _BACKUP, channel, rise)


_STEPS = probe_then_keep(_choose, _keep, _learn)


class Ucbp(Learner):
    """The paper's algorithm, as published."""

    twin_drops: ClassVar[frozenset[str]] = frozenset({"ties"})

    name: Literal["ucbp"] = "ucbp"
    exploration: float = Field(3, ge=0, le=1e6, description="α.")
    ties: Literal["stronger", "weaker"] = Field(
        "stronger", description="Of two probes with one index, which channel it probes."
    )

    @property
    def steps(self) -> Steps:
        return _STEPS if self.probing else BLIND_STEPS

    def new_state(self, radio: Radio) -> Any:
        channels = radio.channels
        means = new_means(radio, channels, self.exploration)
        if not self.probing:
            return means
        search = new_record(
            scale=0.0,
            length=0,
            scanned=0,
            margin=radio.max_rate / 64,
            ceiling=np.inf,
            budget=channels**2 + 8000,
            listed_scale=0.0,
            listed_cost=0.0,
            top_weight=0.0,
        )
        inverse_count, indices = np.zeros((2, channels))
        headroom = np.full((2, channels), np.inf)
        listed = np.zeros((channels, channels), bool)
        shortlist = np.zeros((channels**2, 2), np.uint16)
        sums, bias = new_pair_sums(radio), _TIE if self.ties == "weaker" else -_TIE
        return with_turn(
            _State(means, sums, inverse_count, headroom, indices, listed, shortlist, search, bias)
        )
