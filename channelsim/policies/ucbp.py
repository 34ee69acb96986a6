"""UCBP (Elumar, Tekin and Yağan, "Multi-Armed Bandits with Probing", ISIT 2024).

With b_i = R sqrt(α ln t / N_i), it plays the largest of

    U_i  = m_i + b_i
    P_ij = mean over i's observations x of max(f x, g m_j) + f b_i + g b_j - c

and after a probe keeps i if f x reading > g U_j.

Few of the K² indices are ever near the top, so it scans only a shortlist, and still finds the
exact maximum. An action is left off when its index is under `threshold`. An observation can
lift an index by no more than it lifts the channel's mean, so once a channel's mean has risen by
`margin` in all, its actions are checked again. No action off the list is therefore above
`threshold + 2 x margin`, plus the growth of its bonus. When the list's best falls below that, the
list is rebuilt.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from channelsim.arrays import Floats, Ints, new_record
from channelsim.jit import step
from channelsim.policies.base import Action, Learner, Steps, probe, send
from channelsim.policies.means import Means, add_observation, bonus_scale, new_means, untried_arm
from channelsim.policies.pair_sums import PairSums, add_to_sums, new_pair_sums
from channelsim.policies.turn import probe_then_keep, with_turn
from channelsim.policies.ucb1 import BLIND_STEPS
from channelsim.radio import Radio

# A send wins a tie, and indices this close, as a share of the top rate, are tied but for rounding.
_TIE = 1e-13


class _State(NamedTuple):
    means: Means
    sums: PairSums
    inverse_count: Floats
    headroom: Floats
    """How far each channel's mean may still rise before its actions are checked again."""
    listed: NDArray[np.bool_]
    """(i, j); the pair (i, i) stands for sending on i."""
    shortlist: Ints
    search: Any


@step
def _index(state: _State, radio: Radio, scale: float, i: int, j: int) -> float:
    means, sums = state.means, state.sums
    if i == j:
        index: float = means.mean[i] + scale * means.weight[i] + _TIE * radio.max_rate
    else:
        worth = (sums.below[i, j] * sums.fallback[j] + sums.above[i, j]) * state.inverse_count[i]
        weight = radio.keep_share * means.weight[i] + radio.backup_share * means.weight[j]
        index = worth + (scale * weight - radio.cost)
    return index


@step
def _enlist(state: _State, radio: Radio, i: int, j: int) -> None:
    search = state.search
    if _index(state, radio, search.scale, i, j) >= search.threshold and not state.listed[i, j]:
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
    search.margin *= 0.8 if search.scanned > 2 * channels**2 else 1.25
    search.margin = min(max(search.margin, 1e-12 * radio.max_rate), radio.max_rate)
    search.threshold = highest - 4 * search.margin
    search.listed_scale, search.listed_cost, search.top_weight = search.scale, radio.cost, 0.0
    for place in range(search.length):
        state.listed[state.shortlist[place, 0], state.shortlist[place, 1]] = False
    search.length = search.scanned = 0
    for i in range(channels):
        state.headroom[i] = search.margin
        search.top_weight = max(search.top_weight, state.means.weight[i])
        for j in range(channels):
            _enlist(state, radio, i, j)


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
        highest < search.threshold + 2 * search.margin + growth
        or search.scanned > 8 * radio.channels**2 + 64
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
    means, before = state.means, state.means.mean[channel]
    add_observation(means, radio, channel, rate)
    add_to_sums(state.sums, radio, channel, rate, means.mean[channel])
    state.inverse_count[channel] = inverse = 1 / means.count[channel]
    rise = max(0.0, means.mean[channel] - before + state.sums.rounding * inverse)
    state.headroom[channel] -= rise
    if state.headroom[channel] < 0:
        state.headroom[channel] = state.search.margin
        for other in range(radio.channels):
            _enlist(state, radio, channel, other)
            _enlist(state, radio, other, channel)


_STEPS = probe_then_keep("ucbp", _choose, _keep, _learn)


class Ucbp(Learner):
    """The paper's algorithm, as published."""

    name: Literal["ucbp"] = "ucbp"
    exploration: float = Field(3, ge=0, le=1e6, description="α.")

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
            threshold=np.inf,
            listed_scale=0.0,
            listed_cost=0.0,
            top_weight=0.0,
        )
        inverse_count, headroom = np.zeros((2, channels))
        listed = np.zeros((channels, channels), bool)
        shortlist = np.zeros((channels**2, 2), np.uint16)
        sums = new_pair_sums(radio)
        return with_turn(_State(means, sums, inverse_count, headroom, listed, shortlist, search))
