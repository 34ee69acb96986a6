"""What a frame meets under CSMA: the SINR of the slot in which it starts, and errors of its own."""

import math
from typing import NamedTuple

import numpy as np

from channelsim.channels.base import Source
from channelsim.core.arrays import Floats, Record, Records
from channelsim.core.jit import step
from channelsim.oracle.setting import Placed
from channelsim.radio.links import luck
from channelsim.scenario.schema import Scenario
from channelsim.sim.csma.draws import Draws, draw
from channelsim.sim.propagation import Propagation


class FrameSinr(Propagation):
    """The linear SINR `at_frames` and `at_readings`; of a discrete channel, its rates."""

    def _allocate(self, shape: tuple[int, ...]) -> None:
        super()._allocate(shape)
        self.at_frames = np.empty(shape)
        self.at_readings = self.at_frames if self.at_reading is self.now else np.empty(shape)

    def _take_rates(self, source: Source, n: int, rows: slice) -> None:
        source.fill(self.at_frames[n, rows], None)
        self.at_readings[n, rows] = self.at_frames[n, rows]

    def _derive(self, placed: Placed, n: int, rows: slice) -> None:
        # NumPy copies nothing onto itself.
        self.at_frames[n, rows], self.at_readings[n, rows] = self._both_sinrs(
            placed, n, rows, self.at_frames, self.at_readings
        )


class _Receiver(Record):
    """One channel's errors, and the span of its steps in `thresholds` and `rates`."""

    first: int = 0
    stop: int = 0
    waterfall_db: float = 0.0
    noise_db: float = 0.0


class Reception(NamedTuple):
    receivers: Records[_Receiver]
    thresholds: Floats  # Linear SINRs. Each link's ascend from -inf.
    rates: Floats
    slot_us: float
    slots_before: int
    """The slots before the block whose `FrameSinr` arrays are the next two."""
    at_frames: Floats
    at_readings: Floats


def new_reception(scenario: Scenario) -> Reception:
    """Before the first block."""
    receivers, spans = _Receiver.array(len(scenario.channel_names)), {}
    # A discrete channel's rate stands for its SINR, and so is its own threshold.
    thresholds, rates = [-np.inf, *scenario.possible_rates], [0.0, *scenario.possible_rates]
    receivers["stop"][:] = len(rates)
    for link in scenario.links:
        spans[link] = len(rates), len(rates) + 1 + len(link.breakpoints)
        thresholds += [-np.inf, *link.breakpoints]
        rates += [0.0, *link.rates(link.breakpoints)]
    for entry, rows, link, noise_db, *_ in scenario.placed:
        if not entry.gives_rates:
            width_db = link.waterfall.width_db if link.waterfall else 0.0
            receivers[rows][:] = *spans[link], width_db, noise_db
    steps, no_block = (np.array(thresholds), np.array(rates)), np.empty((0, 0, 0))
    return Reception(receivers, *steps, scenario.run.slot_us, 0, no_block, no_block)


@step
def slot_at(reception: Reception, time_us: float) -> int:
    """How many slots have ended by a time."""
    # A little high, so that no rounding puts a slot's start into the slot before.
    return int(time_us * ((1 + 1e-15) / reception.slot_us))


@step
def found_rate(reception: Reception, draws: Draws, n: int, channel: int, time_us: float) -> float:
    """The fastest rate at which a frame that starts now would get through."""
    receiver = reception.receivers[channel]
    sinr = reception.at_frames[n, channel, slot_at(reception, time_us) - reception.slots_before]
    if receiver.waterfall_db:
        sinr *= luck(receiver.waterfall_db, draw(draws))
    return _rate(reception, receiver, sinr)


@step
def reading(reception: Reception, draws: Draws, n: int, channel: int, time_us: float) -> float:
    """The rate that a probe which starts now reads, if it is answered."""
    receiver = reception.receivers[channel]
    sinr = reception.at_readings[n, channel, slot_at(reception, time_us) - reception.slots_before]
    if receiver.noise_db:  # A normal draw, by Box and Muller's method.
        error = math.sqrt(-2 * math.log1p(-draw(draws))) * math.cos(2 * math.pi * draw(draws))
        sinr *= 10 ** (receiver.noise_db * error / 10)
    return _rate(reception, receiver, sinr)


@step
def _rate(reception: Reception, receiver: _Receiver, sinr: float) -> float:
    """The rate of the highest threshold that is reached, by bisection."""
    reached, beyond = receiver.first, receiver.stop
    while beyond - reached > 1:
        middle = (reached + beyond) >> 1
        is_reached = reception.thresholds[middle] <= sinr
        reached, beyond = (middle, beyond) if is_reached else (reached, middle)
    return float(reception.rates[reached])
