"""The channels as the transmitters face them: a block of slots at a time, as rates and readings."""

import itertools
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial

import numpy as np

from channelsim.channels.base import Realisation
from channelsim.channels.fading.gaussian import Singles
from channelsim.core.arrays import Floats, Ints, from_db
from channelsim.core.jit import kernel
from channelsim.core.streams import Purpose, RandomBits, stream
from channelsim.oracle.setting import Placed
from channelsim.radio.links import Waterfall
from channelsim.scenario.schema import Scenario
from channelsim.sim.interferers import InterfererSource, StaleInterfererSource

_Interferer = InterfererSource | StaleInterfererSource


class Effects:
    """What acts on the channels' SNR besides their fading."""

    def __init__(self, channels: int) -> None:
        self.gains = np.ones(channels)
        """The factor by which events and users' processes have scaled each channel's SNR."""
        self.noise_rise: dict[int, Floats | float] = {}
        """1 + INR in each slot of the block, for the channels that have interferers."""


class Propagation:
    """One replication's channels, in Mbit/s. Arrays have the shape (transmitters, channels, slots).

    `rate` is what a send finds, `reading` what a slot's first probe does, and `further_reading`
    what a probe of any other then does. They are one array wherever they cannot differ.
    """

    def __init__(self, scenario: Scenario, replication: int) -> None:
        self.setting = setting = scenario.setting(replication)
        seed, transmitters = scenario.run.seed, range(scenario.network.transmitters)
        channels = len(scenario.channel_names)
        self.now = Effects(channels)
        is_stale = any(placed.timing.age_s for placed in setting.placed)
        self.at_reading = Effects(channels) if is_stale else self.now
        self.changes = 0
        self._shape = len(transmitters), channels
        self.offsets, self._placed_by_channel = scenario.network.gains, scenario.placed_by_channel
        self._sources, self._luck_sources = {}, {}
        for (entry, rows, link, _, timing, _), n in itertools.product(setting.placed, transmitters):
            realisation = Realisation(seed, replication, n, rows.start)
            self._sources[n, rows.start] = entry.open(timing, realisation)
            if link.waterfall and not entry.gives_rates:
                streams = realisation.streams(Purpose.FRAME_ERRORS, entry.size)
                for channel, rng in enumerate(streams, rows.start):
                    self._luck_sources[n, channel] = RandomBits(rng, np.uint16)
        self._interferers = list(self._open_interferers(scenario, replication))
        # A slot has one first probe, so the channels share its draw. Further ones have their own.
        self._several_probes = scenario.probe.max_per_slot > 1
        self._is_noisy = any(placed.noise_db for placed in setting.placed)
        noise_rows = (1 + channels * self._several_probes) * self._is_noisy
        self._noise_streams = [
            [stream(seed, Purpose.PROBE_NOISE, replication, n, row) for row in range(noise_rows)]
            for n in transmitters
        ]
        self._allocate(0)

    def _open_interferers(
        self, scenario: Scenario, replication: int
    ) -> Iterator[tuple[Effects, list[int], Floats, _Interferer]]:
        """Each interferer's states, with its channels and INR: in the slots, and at each age."""
        for index, source in enumerate(scenario.interferers):
            streams = partial(stream, scenario.run.seed, replication=replication, index=index)
            hit, inr = (
                list(map(scenario.channel_names.index, source.channel)),
                from_db(source.inr_db),
            )
            timings = [self._placed_by_channel[channel].timing for channel in hit]
            fresh = InterfererSource(source, timings[0].slot_s, streams(Purpose.INTERFERER))
            yield self.now, hit, inr, fresh
            for timing in dict.fromkeys(timing for timing in timings if timing.age_s):
                alike = [
                    channel for channel, its in zip(hit, timings, strict=True) if its == timing
                ]
                yield self.at_reading, alike, inr, StaleInterfererSource(source, timing, streams)

    def _allocate(self, slots: int) -> None:
        shape = (*self._shape, slots)
        # Pages that are never written cost nothing.
        self._snr, self._stale_snr, self.rate = (np.empty(shape) for _ in range(3))
        self._luck = np.empty(shape, np.uint16)
        differs = self._is_noisy or self.at_reading is not self.now or self._luck_sources
        self.reading = np.empty(shape) if differs else self.rate
        has_further = self._is_noisy and self._several_probes
        self.further_reading = np.empty(shape) if has_further else self.reading

    @cached_property
    def first_mean_snr(self) -> Floats:
        return self.setting.mean_snr()

    def publish(self, slots: int) -> None:
        """Draw the next block."""
        if slots != self.rate.shape[2]:
            self._allocate(slots)
        self.now.noise_rise, self.at_reading.noise_rise = {}, {}
        for effects, channels, inr, interferer in self._interferers:
            added = inr * interferer.next_states(slots)
            for channel in channels:
                effects.noise_rise[channel] = effects.noise_rise.get(channel, 1.0) + added
        if self._is_noisy:
            errors = [[rng.standard_normal(slots) for rng in row] for row in self._noise_streams]
            spreads_db = {placed.noise_db for placed in self.setting.placed}
            self._noise = {spread: from_db(spread * np.array(errors)) for spread in spreads_db}
        for path, bits in self._luck_sources.items():
            self._luck[path] = bits.draw(slots)
        for placed, n in itertools.product(self.setting.placed, range(len(self.rate))):
            rows, source = placed.rows, self._sources[n, placed.rows.start]
            if placed.entry.gives_rates:
                source.fill(self.rate[n, rows], None)
                if self.reading is not self.rate:
                    self.reading[n, rows] = self.further_reading[n, rows] = self.rate[n, rows]
                continue
            source.fill(
                self._snr[n, rows], self._stale_snr[n, rows] if placed.timing.age_s else None
            )
            self._derive(placed, n, rows)

    def set_gain(self, effects: Effects, channel: int, gain: float) -> None:
        """Multiply a channel's original SNR by `gain` in all slots that are still to be played."""
        if gain != effects.gains[channel]:
            effects.gains[channel] = gain
            self.changes += 1
            for n in range(len(self.rate) if self.rate.size else 0):
                self._derive(self._placed_by_channel[channel], n, slice(channel, channel + 1))

    def sinr(self, n: int) -> Floats:
        """A transmitter's linear SINR in the block, of shape (channels, slots)."""
        rows = slice(0, self._shape[1])
        return self._received(self.now, self._snr, n, rows, np.empty_like(self._snr[n]))

    def _received(self, effects: Effects, snr: Floats, n: int, rows: slice, out: Floats) -> Floats:
        """`snr[n, rows]` after its gains and interference, in `out` if it differs."""
        disturbed = [row for row in effects.noise_rise if rows.start <= row < rows.stop]
        scaled = self.offsets[n] != 1 or (self.changes and (effects.gains[rows] != 1).any())
        if not (disturbed or scaled):
            return snr[n, rows]
        np.multiply(snr[n, rows], self.offsets[n] * effects.gains[rows, None], out=out)
        for channel in disturbed:
            out[channel - rows.start] /= effects.noise_rise[channel]
        return out

    def _derive(self, placed: Placed, n: int, rows: slice) -> None:
        """Compute the rates and the readings of some of an entry's channels from their SNR."""
        rate = self.rate[n, rows]
        sinr = self._received(self.now, self._snr, n, rows, rate)
        read = sinr
        if placed.timing.age_s:
            read = self._received(self.at_reading, self._stale_snr, n, rows, self.reading[n, rows])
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
