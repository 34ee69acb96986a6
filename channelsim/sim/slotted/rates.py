"""The channels in slotted time: each slot's rates and readings, with their errors."""

import itertools
from functools import lru_cache

import numpy as np

from channelsim.channels.base import Realisation, Source
from channelsim.core.arrays import Floats, Ints, Singles, from_db
from channelsim.core.jit import kernel
from channelsim.core.streams import Purpose, RandomBits, stream
from channelsim.oracle.setting import Placed
from channelsim.radio.links import Waterfall
from channelsim.scenario.schema import Scenario
from channelsim.sim.propagation import Propagation


class SlotRates(Propagation):
    """The channels in Mbit/s.

    `rate` is what a send finds, `reading` what a slot's first probe does, and `further_reading`
    what a probe of any other then does. They are one array wherever they cannot differ.
    """

    def __init__(self, scenario: Scenario, replication: int) -> None:
        super().__init__(scenario, replication)
        seed, transmitters = scenario.run.seed, range(scenario.network.transmitters)
        self._luck_sources = {}
        for (entry, rows, link, *_), n in itertools.product(scenario.placed, transmitters):
            if link.waterfall and not entry.gives_rates:
                realisation = Realisation(seed, replication, n, rows.start)
                streams = realisation.streams(Purpose.FRAME_ERRORS, entry.size)
                for channel, rng in enumerate(streams, rows.start):
                    self._luck_sources[n, channel] = RandomBits(rng, np.uint16)
        # A slot has one first probe, so the channels share its draw. Further ones have their own.
        self._several_probes = scenario.probe.max_per_slot > 1
        self._is_noisy = any(placed.noise_db for placed in scenario.placed)
        noise_rows = (1 + len(scenario.channel_names) * self._several_probes) * self._is_noisy
        self._noise_streams = [
            [stream(seed, Purpose.PROBE_NOISE, replication, n, row) for row in range(noise_rows)]
            for n in transmitters
        ]

    def _allocate(self, shape: tuple[int, ...]) -> None:
        super()._allocate(shape)
        self.rate, self._luck = np.empty(shape), np.empty(shape, np.uint16)
        differs = self._is_noisy or self.at_reading is not self.now or self._luck_sources
        self.reading = np.empty(shape) if differs else self.rate
        has_further = self._is_noisy and self._several_probes
        self.further_reading = np.empty(shape) if has_further else self.reading

    def _draw_errors(self, slots: int) -> None:
        if self._is_noisy:
            errors = [[rng.standard_normal(slots) for rng in row] for row in self._noise_streams]
            spreads_db = {placed.noise_db for placed in self.setting.placed}
            self._noise = {spread: from_db(spread * np.array(errors)) for spread in spreads_db}
        for path, bits in self._luck_sources.items():
            self._luck[path] = bits.draw(slots)

    def _take_rates(self, source: Source, n: int, rows: slice) -> None:
        source.fill(self.rate[n, rows], None)
        if self.reading is not self.rate:
            self.reading[n, rows] = self.further_reading[n, rows] = self.rate[n, rows]

    def _derive(self, placed: Placed, n: int, rows: slice) -> None:
        rate = self.rate[n, rows]
        sinr, read = self._both_sinrs(placed, n, rows, self.rate, self.reading)
        # Each array may be the one that the next is computed in, so the order matters.
        if self.further_reading is not self.reading:
            noise_rows = slice(rows.start + 1, rows.stop + 1)
            self._read(placed, read, n, noise_rows, self.further_reading[n, rows])
        if self.reading is not self.rate:
            self._read(placed, read, n, slice(0, 1), self.reading[n, rows])
        if waterfall := placed.link.waterfall:
            own = self.reading[n, rows]
            if (placed.noise_db or placed.timing.age_s) and not placed.link.measured:
                own = placed.link.rates(sinr)
            _times_luck(sinr, self._luck[n, rows], _luck_table(waterfall), rate)
            placed.link.write_send_rates(rate, own, rate)
        else:
            placed.link.write_rates(sinr, rate)

    def _read(self, placed: Placed, sinr: Floats, n: int, noise_rows: slice, out: Floats) -> None:
        if placed.noise_db:
            sinr = np.multiply(sinr, self._noise[placed.noise_db][n, noise_rows], out=out)
        placed.link.write_rates(sinr, out)


@lru_cache(maxsize=16)
def _luck_table(waterfall: Waterfall) -> Singles:
    """The factor on the SNR that a send sees, for each value of 16 random bits."""
    return waterfall.luck((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)


@kernel
def _times_luck(sinr: Floats, draws: Ints, luck: Singles, seen: Floats) -> None:
    for channel in range(len(sinr)):
        source, bits, target = sinr[channel], draws[channel], seen[channel]
        for slot in range(len(source)):
            target[slot] = source[slot] * np.float64(luck[bits[slot]])
