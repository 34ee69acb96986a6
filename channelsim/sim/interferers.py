"""An interferer's on and off states, in the slots and at their stale readings.

With a duty cycle d and λ = 1 / mean on + 1 / mean off, its state is drawn anew, on with
probability d, at the rate λ. The chain is the same forwards and backwards in time.
"""

import math
from collections.abc import Callable

import numpy as np

from channelsim.channels.base import Timing
from channelsim.core.arrays import Bools, Floats
from channelsim.core.streams import Purpose
from channelsim.scenario.sections import Interferer

# Even, so that each batch begins in the same state.
_SPELLS_A_BATCH = 1024
_LONGEST_SPELL = 2.0**42


class InterfererSource:
    """The state in each slot. Exponential on and off times give spells of geometric length."""

    def __init__(self, interferer: Interferer, slot_s: float, rng: np.random.Generator) -> None:
        forgets, duty = interferer.chance_to_forget(slot_s), interferer.duty_cycle
        self._is_on = (np.arange(_SPELLS_A_BATCH) + (rng.random() < duty)) % 2 == 1
        self.starts_on = bool(self._is_on[0])
        leaving = forgets * np.where(self._is_on, 1 - duty, duty)
        self._leaving = np.maximum(leaving, 1 / _LONGEST_SPELL)
        self._rng = rng
        self._ends = np.zeros(_SPELLS_A_BATCH, np.int64)
        self._slot = 0

    def next_states(self, slots: int) -> Bools:
        """Whether it is on in each of the next slots."""
        parts, stop = [self._is_on[:0]], self._slot + slots
        while self._slot < stop:
            if self._ends[-1] <= self._slot:
                self._ends = self._slot + np.cumsum(self._rng.geometric(self._leaving))
            ends = self._ends.clip(self._slot, stop)
            parts.append(self._is_on.repeat(np.diff(ends, prepend=self._slot)))
            self._slot = int(ends[-1])
        return np.concatenate(parts)


class StaleInterfererSource:
    """The same interferer's state a reading's age earlier. It draws the same spells again."""

    def __init__(
        self,
        interferer: Interferer,
        timing: Timing,
        stream: Callable[[Purpose], np.random.Generator],
    ) -> None:
        slot_s, age = timing.slot_s, timing.age_slots
        self._since_start = InterfererSource(interferer, slot_s, stream(Purpose.INTERFERER))
        self._long_ago = InterfererSource(interferer, slot_s, stream(Purpose.INTERFERER_PAST))
        self._rng = stream(Purpose.INTERFERER_BETWEEN)
        # Back to its last new draw the state is the first slot's, and before that independent.
        self._drawn_in = 1 - int(self._rng.geometric(interferer.chance_to_forget(slot_s)))
        self._slot = -math.ceil(age)
        self._latest = self._on_slots(1)
        since, until = (_transitions(interferer, share * slot_s) for share in (-age % 1, age % 1))
        self._chance_on = np.outer(since[:, 1], until[1]) / (since @ until) if age % 1 else None
        """Between two slots, given the state in each: a Markov bridge."""

    def _on_slots(self, slots: int) -> Bools:
        long_ago, before_start = (
            min(max(end - self._slot, 0), slots) for end in (self._drawn_in, 0)
        )
        self._slot += slots
        return np.concatenate(
            [
                self._long_ago.next_states(long_ago),
                np.full(before_start - long_ago, self._since_start.starts_on),
                self._since_start.next_states(slots - before_start),
            ]
        )

    def next_states(self, slots: int) -> Bools:
        """Whether it is on at the reading of each of the next slots."""
        states = np.concatenate([self._latest, self._on_slots(slots)])
        self._latest = states[-1:]
        if self._chance_on is None:
            return states[:-1]
        index = states.view(np.uint8)
        is_on: Bools = self._rng.random(slots) < self._chance_on[index[:-1], index[1:]]
        return is_on


def _transitions(interferer: Interferer, time_s: float) -> Floats:
    """The chance of (off, on) that much later, from off and from on."""
    forgets, duty = interferer.chance_to_forget(time_s), interferer.duty_cycle
    chances: Floats = (1 - forgets) * np.eye(2) + forgets * np.array([1 - duty, duty])
    return chances
