"""GLR-klUCB (Besson and Kaufmann, 2019): KL-UCB that restarts when it detects a change.

A share α of the turns goes round the channels, and the others play KL-UCB. With the n rewards that
the played channel has had since its restart, it detects a change if some split s < n has

    s kl(m[1..s], m[1..n]) + (n - s) kl(m[s+1..n], m[1..n]) >= ln(3 n^1.5 / δ).

The authors try every tenth split in every tenth turn. We test in every turn, and thin the splits
by their age: d rewards back they are at most d / 8 apart, so there are about 8 log2 n of them.
"""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from channelsim.core import limits
from channelsim.core.arrays import Floats
from channelsim.core.jit import rare_step, step
from channelsim.policies import kl, ucb
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, send

_RING = 8  # Ring j holds the latest splits that are odd multiples of 2^j.


class _State(NamedTuple):
    arms: kl.Arms
    period: int  # floor(K / α).
    risk: float  # δ.
    restarts_all: bool
    splits: Floats  # (channel, place): s, or 0 for none.
    totals: Floats  # The sum of the first s rewards.


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    arms = state.arms
    place = arms.clock.t % state.period
    kl.next_round(arms.clock)
    return send(arms.order[place] if place < radio.channels else kl.largest(arms))


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    arm, splits, totals = state.arms.each[turn.used], state.splits, state.totals
    kl.add_reward(arm, ucb.unit_reward(radio, turn.feedback), ucb.jitter(radio))
    ring, odd = 0, int(arm.rewards)
    while odd % 2 == 0 and (ring + 1) * _RING < splits.shape[1]:
        ring, odd = ring + 1, odd // 2
    place = ring * _RING + odd // 2 % _RING
    splits[turn.used, place], totals[turn.used, place] = arm.rewards, arm.total
    if has_changed(arm, splits[turn.used], totals[turn.used], state.risk):
        for channel in range(radio.channels):
            if state.restarts_all or channel == turn.used:
                arm = state.arms.each[channel]
                arm.rewards, arm.total, arm.restarted = 0, 0, state.arms.clock.t
                for place in range(splits.shape[1]):
                    splits[channel, place] = totals[channel, place] = 0


@rare_step
def has_changed(arm: kl.Arm, splits: Floats, totals: Floats, risk: float) -> bool:
    """The test above. Its left side is the entropy that a split saves."""
    n, mean = arm.rewards, arm.average
    threshold = math.log(3 * n * math.sqrt(n) / risk)
    # kl(p, m) <= (p - m)² / (m (1 - m)), which clears nearly every split without a logarithm.
    least = threshold * mean * (1 - mean) / n
    for place in range(len(splits)):
        s, total = splits[place], totals[place]
        excess = total - s * mean
        if excess * excess > least * s * (n - s) and 0 < s < n:
            apart = s * kl.entropy(total / s) + (n - s) * kl.entropy((arm.total - total) / (n - s))
            if n * arm.entropy - apart >= threshold:
                return True
    return False


class GlrKlUcb(UninformedPolicy):
    """KL-UCB that restarts when a likelihood ratio shows a change. It never probes."""

    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["glr-klucb"] = "glr-klucb"
    changes: int | None = Field(
        None,
        ge=1,
        le=limits.SLOTS,
        description="Υ, how many changes the run has, for the tuning of the authors' experiments. "
        "Unset, their tuning for an unknown number.",
    )
    restarts: Literal["local", "global"] = Field(
        "local", description="Whether a change restarts its own channel, or all."
    )

    def new_state(self, radio: Radio) -> _State:
        horizon, restarts_all = max(radio.horizon, 2), self.restarts == "global"
        changes = self.changes * (1 if restarts_all else radio.channels) if self.changes else 1
        share = (0.05 if self.changes else 1) * math.sqrt(changes * math.log(horizon) / horizon)
        period, risk = int(radio.channels / min(share, 1)), 1 / math.sqrt(changes * horizon)
        splits, totals = np.zeros((2, radio.channels, _RING * horizon.bit_length()))
        return _State(kl.new_arms(radio), period, risk, restarts_all, splits, totals)
