"""UCBP as a plain class, for users to subclass. It plays on the built-in policy's state and steps.

A user's bonus b enters the paper's indices as an uncertainty of b at a scale of 1. The fast search
rests on the paper's bonus, so here it only proposes a pair, and every other is tried against that.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from channelsim.core.arrays import Floats
from channelsim.core.boxes import Box, boxed
from channelsim.core.errors import RunError
from channelsim.core.jit import kernel
from channelsim.core.section import first_fault
from channelsim.policies import ucb
from channelsim.policies.baselines import ucb1
from channelsim.policies.ucbp import State, Ucbp, learn_rate
from channelsim.policies.ucbp.index import Estimates
from channelsim.policies.ucbp.search import best_of_all, best_pair
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, keep_or_fall_back, probe, send


class UCBP:
    """UCBP as a plug-in. Override `bonus` or `keep`; unchanged, it decides as `ucbp` does.

    `radio` is a plain plug-in's view, which holds the engine's `Radio` as `of`, and its `turn`.
    """

    def __init_subclass__(cls) -> None:
        if getattr(cls, "compiled", False):
            raise TypeError("a subclass of UCBP runs as plain Python; remove compiled = True")

    def __init__(
        self,
        radio: Any,
        exploration: float = Ucbp.model_fields["exploration"].default,
        ties: str = Ucbp.model_fields["ties"].default,
        probing: bool = True,
    ) -> None:
        try:
            keys = Ucbp(exploration=exploration, ties=ties, probing=probing)
        except ValidationError as error:
            raise ValueError(first_fault(error)) from None
        self.exploration, self.probing = keys.exploration, keys.probing
        self._state: Any = Box(state := keys.new_state(radio.of))
        self._arms = state.estimates.arms if isinstance(state, State) else state.arms
        self._own_arms = boxed(self._arms._replace(uncertainty=np.zeros(radio.channels)))
        self._is_jittered = radio.transmitters > 1
        self._radio = Box(radio.of)

    @property
    def counts(self) -> Floats:
        """N, by channel. Among several transmitters each has the random part of `ucb.jitter`."""
        counts = self._arms.counts.copy()
        np.power(self._arms.uncertainty, -2, out=counts, where=(counts > 0) & self._is_jittered)
        return counts

    @property
    def means(self) -> Floats:
        """m, by channel, in Mbit/s."""
        return self._arms.mean.copy()

    @property
    def bounds(self) -> Floats:
        """m + b, by channel, with the bonuses of this slot's choice."""
        return self._arms.mean + self._own_arms.uncertainty

    def bonus(self, radio: Any, slot: int) -> ArrayLike:
        """b = R sqrt(α ln t / N), by channel, in Mbit/s. Every channel has been tried."""
        return ucb.bonus_scale(self._arms, radio, slot) * self._arms.uncertainty

    def keep(self, radio: Any, channel: int, backup: int, reading: float) -> bool | Action:
        """Whether to stay on the probed channel: f x reading > g (m + b) of the backup."""
        return keep_or_fall_back(radio, radio.turn, reading, self.bounds[backup]) == channel

    def choose(self, radio: Any, slot: int) -> Action:
        """Each channel once, and then the action with the highest index."""
        if (untried := ucb.untried_arm(self._arms)) != ucb.NO_ARM:
            return send(untried)
        bonus = np.asarray(given := self.bonus(radio, slot), dtype=float)
        if bonus.shape not in ((), (radio.channels,)) or not np.isfinite(bonus).all():
            raise RunError(f"bonus must give a finite number for each channel, not {given!r:.60}")
        self._own_arms.uncertainty[:] = bonus
        if not self.probing:
            own = self._state._replace(arms=self._own_arms)
            return send(ucb1.best_channel(own, radio, 1.0, radio.tuned))
        i, j = _best_own_pair(self._state, self._own_arms, self._boxed(radio), slot, radio.tuned)
        return send(i) if i == j else probe(i, j)

    def learn(self, radio: Any, channel: int, rate: float) -> None:
        """Add a reading, or the rate that a send found."""
        if not (0 <= channel < radio.channels and 0 <= rate <= radio.max_rate):
            given = f"channel {channel} and {rate} Mbit/s"  # The kernel would write out of bounds.
            raise RunError(f"learn takes a channel and a rate that the radio has, not {given}")
        if self.probing:
            _learn(self._state, self._boxed(radio), channel, float(rate))
        else:
            ucb.add_observation(self._arms, radio, channel, rate)

    def _boxed(self, radio: Any) -> Any:
        if self._radio.content is not radio.of:  # A user's process has changed the cost.
            self._radio = Box(radio.of)
        return self._radio


@kernel
def _learn(state: State, radio: Radio, channel: int, rate: float) -> None:
    learn_rate(state, radio, channel, rate)


@kernel
def _best_own_pair(
    state: State, own_arms: ucb.Arms, radio: Radio, slot: int, tuned: int
) -> tuple[int, int]:
    estimates, search, envelope = state
    scale = ucb.bonus_scale(estimates.arms, radio, slot)
    proposed = best_pair(search, envelope, estimates, radio, scale, tuned)
    own = Estimates(own_arms, estimates.pairs, estimates.backup_bias)
    return best_of_all(search.scratch, own, radio, 1.0, tuned, proposed)
