"""UCBP (Elumar, Tekin and Yağan, "Multi-Armed Bandits with Probing", ISIT 2024).

It sends on each channel once, and then plays the action with the highest index. After a probe of i
with the backup j, it keeps i if f x reading > g U_j. `index.py` has the paper's formulas, which
`pair_sums.py` and the searches (see `search.py`) only make fast. `plain.py` has the class that
users start from.
"""

from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from channelsim.core.jit import nonnegative, step
from channelsim.policies import ucb
from channelsim.policies.base import Learner, Steps, observe_with
from channelsim.policies.baselines import ucb1
from channelsim.policies.ucbp.envelope import Envelope, new_envelope
from channelsim.policies.ucbp.index import TIE_BREAK, Estimates
from channelsim.policies.ucbp.pair_sums import add_rate, new_pair_sums
from channelsim.policies.ucbp.search import Search, best_pair, new_search, note_change
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, keep_or_fall_back, probe, send


class State(NamedTuple):
    estimates: Estimates
    search: Search
    envelope: Envelope | None


@step
def _decide(state: State, radio: Radio, turn: Turn) -> Action:
    estimates, search, envelope = state
    if turn.probes:
        learn_rate(state, radio, turn.probed, turn.reading)
        backup_bound = ucb.upper_bound(estimates.arms, search.status.scale, turn.backup)
        return send(keep_or_fall_back(radio, turn, turn.reading, backup_bound))
    untried = ucb.untried_arm(estimates.arms)
    if untried != ucb.NO_ARM:
        return send(untried)
    scale = ucb.bonus_scale(estimates.arms, radio, turn.slot)
    i, j = best_pair(search, envelope, estimates, radio, scale, turn.tuned)
    return send(i) if i == j else probe(i, j)


@step
def learn_rate(state: State, radio: Radio, channel: int, rate: float) -> None:
    (arms, pairs, _), channel = state.estimates, nonnegative(channel)
    before = arms.mean[channel], arms.uncertainty[channel]
    ucb.add_observation(arms, radio, channel, rate)
    add_rate(pairs, radio, channel, rate, arms.mean[channel], arms.counts[channel])
    note_change(state.search, state.envelope, state.estimates, radio, channel, before)


_STEPS = Steps(_decide, observe_with(learn_rate))


class Ucbp(Learner):
    """The paper's algorithm, as published."""

    probing_keys: ClassVar[frozenset[str]] = frozenset({"ties"})

    name: Literal["ucbp"] = "ucbp"
    exploration: float = Field(3, ge=0, le=1e6, description="α in the bonus R sqrt(α ln t / N).")
    ties: Literal["stronger", "weaker"] = Field(
        "stronger", description="Of two probes with one index, which channel it probes."
    )

    @property
    def steps(self) -> Steps:  # type: ignore[override]
        return _STEPS if self.probing else ucb1.Ucb1.steps

    def new_state(self, radio: Radio) -> State | ucb1.State:
        arms = ucb.new_arms(radio, radio.channels, self.exploration)
        if not self.probing:
            return ucb1.State(arms, counts_hops=radio.pays_hops)
        backup_bias = TIE_BREAK if self.ties == "weaker" else -TIE_BREAK
        estimates = Estimates(arms, new_pair_sums(radio), backup_bias)
        return State(estimates, new_search(radio), new_envelope(radio))
