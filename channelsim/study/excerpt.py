"""The last slots of a run, with every channel's rate, for the report to draw."""

import numpy as np

from channelsim.sim.decisions import decisions
from channelsim.sim.transmitters import Transmitters

_SLOTS = 100


class Excerpt:
    """`table` has a row a slot of the first transmitter: slot, probed, used, then the rates."""

    def __init__(self, run: Transmitters) -> None:
        self._run = run
        slots = min(_SLOTS, run.scenario.run.slots)
        self._slots_before = run.scenario.run.slots - slots
        self.table = np.empty((slots, 3 + len(run.scenario.channel_names)))
        run.listeners.append(self._listen)

    def _listen(self, start: int, stop: int) -> None:
        world = self._run.world
        start = max(start, self._slots_before - world.slots_before_block)
        if start < stop:
            played = decisions(self._run, 0, start, stop)
            rates = world.propagation.rate[0, :, start:stop]
            rows = np.vstack([played.slot, played.probed, played.used, rates]).T
            self.table[played.slot - 1 - self._slots_before] = rows
