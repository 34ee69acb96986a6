"""An interferer's comings and goings, as the slots see them."""

import math

import numpy as np

from channelsim.arrays import Floats, from_db
from channelsim.scenario.sections import Interferer

# Even, so that each batch begins in the same state.
_SPELLS_A_BATCH = 1024
_LONGEST_SPELL = 2.0**42


class InterfererSource:
    """Exponential on and off times, read once a slot, make spells of geometric length."""

    def __init__(self, interferer: Interferer, slot_s: float, rng: np.random.Generator) -> None:
        mixing_rate = 1e3 / interferer.mean_on_ms + 1e3 / interferer.mean_off_ms
        forgets = -math.expm1(-mixing_rate * slot_s)
        duty = interferer.duty_cycle
        is_on = (np.arange(_SPELLS_A_BATCH) + (rng.random() < duty)) % 2 == 1
        self._inr = np.where(is_on, from_db(interferer.inr_db), 0.0)
        self._leaving = np.maximum(forgets * np.where(is_on, 1 - duty, duty), 1 / _LONGEST_SPELL)
        self._rng = rng
        self._ends = np.zeros(_SPELLS_A_BATCH, np.int64)
        self._slot = 0

    def next_inr(self, slots: int) -> Floats:
        """The linear INR of the next slots: 0 while it is off."""
        parts, stop = [], self._slot + slots
        while self._slot < stop:
            if self._ends[-1] <= self._slot:
                self._ends = self._slot + np.cumsum(self._rng.geometric(self._leaving))
            ends = self._ends.clip(self._slot, stop)
            parts.append(self._inr.repeat(np.diff(ends, prepend=self._slot)))
            self._slot = int(ends[-1])
        return np.concatenate(parts)
