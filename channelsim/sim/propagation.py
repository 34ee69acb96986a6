"""The channels as the transmitters face them: a block of slots at a time, as rates and readings."""

from functools import cached_property, partial

import numpy as np

from channelsim.channels.base import Realisation
from channelsim.core.arrays import Floats, from_db
from channelsim.core.streams import Purpose, stream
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

    `rate` is the true rate, `reading` what a slot's first probe finds, and `further_reading` what a
    probe of any other channel then finds. They are one array wherever they cannot differ.
    """

    def __init__(self, scenario: Scenario, replication: int) -> None:
        self.setting = setting = scenario.setting(replication)
        seed, transmitters = scenario.run.seed, range(scenario.network.transmitters)
        channels = len(scenario.channel_names)
        self.now = Effects(channels)
        self.at_reading = Effects(channels) if setting.timing.age_s > 0 else self.now
        self.changes = 0
        self._shape = len(transmitters), channels
        self._placed = list(setting.placed_entries())
        self._sources = [
            [
                entry.open(setting.timing, Realisation(seed, replication, n, rows.start))
                for n in transmitters
            ]
            for entry, rows in self._placed
        ]
        self._interferers: list[tuple[Effects, int, Floats, _Interferer]] = []
        for index, source in enumerate(scenario.interferers):
            streams = partial(stream, seed, replication=replication, index=index)
            channel, inr = scenario.channel_names.index(source.channel), from_db(source.inr_db)
            fresh = InterfererSource(source, setting.timing.slot_s, streams(Purpose.INTERFERER))
            self._interferers.append((self.now, channel, inr, fresh))
            if self.at_reading is not self.now:
                stale = StaleInterfererSource(source, setting.timing, streams)
                self._interferers.append((self.at_reading, channel, inr, stale))
        # A slot has one first probe, so the channels share its draw. Further ones have their own.
        self._several_probes = scenario.probe.max_per_slot > 1
        noise_rows = (1 + channels * self._several_probes) if setting.noise_db else 0
        self._noise_streams = [
            [stream(seed, Purpose.PROBE_NOISE, replication, n, row) for row in range(noise_rows)]
            for n in transmitters
        ]
        self._allocate(0)

    def _allocate(self, slots: int) -> None:
        transmitters, channels = self._shape
        shape = transmitters, channels, slots
        self._snr, self.rate = np.empty(shape), np.empty(shape)
        self._stale_snr = np.empty(shape) if self.setting.timing.age_s > 0 else None
        noisy = self.setting.noise_db > 0
        self.reading = np.empty(shape) if noisy or self._stale_snr is not None else self.rate
        self.further_reading = np.empty(shape) if noisy and self._several_probes else self.reading

    @cached_property
    def first_mean_snr(self) -> Floats:
        return self.setting.mean_snr()

    def publish(self, slots: int) -> None:
        """Draw the next block."""
        if slots != self.rate.shape[2]:
            self._allocate(slots)
        self.now.noise_rise, self.at_reading.noise_rise = {}, {}
        for effects, channel, inr, interferer in self._interferers:
            added = inr * interferer.next_states(slots)
            effects.noise_rise[channel] = effects.noise_rise.get(channel, 1.0) + added
        if self.setting.noise_db:
            errors = [[rng.standard_normal(slots) for rng in row] for row in self._noise_streams]
            self._noise = from_db(self.setting.noise_db * np.array(errors))
        for (entry, rows), sources in zip(self._placed, self._sources, strict=True):
            for n, source in enumerate(sources):
                if entry.gives_rates:
                    source.fill(self.rate[n, rows], None)
                else:
                    stale = None if self._stale_snr is None else self._stale_snr[n, rows]
                    source.fill(self._snr[n, rows], stale)
                    self._derive(n, rows)

    def set_gain(self, effects: Effects, channel: int, gain: float) -> None:
        """Multiply a channel's original SNR by `gain` in all slots that are still to be played."""
        if gain != effects.gains[channel]:
            effects.gains[channel] = gain
            self.changes += 1
            for n in range(len(self.rate) if self.rate.size else 0):
                self._derive(n, slice(channel, channel + 1))

    def sinr(self, transmitter: int) -> Floats:
        """The block's linear SINR, of shape (channels, slots)."""
        snr = self._snr[transmitter]
        return self._received(self.now, snr, slice(0, len(snr)), np.empty_like(snr))

    def _received(self, effects: Effects, snr: Floats, rows: slice, scratch: Floats) -> Floats:
        """`snr` after the gains and interference of those channels, in `scratch` if it differs."""
        disturbed = [row for row in effects.noise_rise if rows.start <= row < rows.stop]
        if not disturbed and not (self.changes and (effects.gains[rows] != 1).any()):
            return snr
        np.multiply(snr, effects.gains[rows, None], out=scratch)
        for channel in disturbed:
            scratch[channel - rows.start] /= effects.noise_rise[channel]
        return scratch

    def _derive(self, n: int, rows: slice) -> None:
        """Compute the rates and the readings of some channels from their SNR."""
        link, rate = self.setting.link, self.rate[n, rows]
        link.write_rates(self._received(self.now, self._snr[n, rows], rows, rate), rate)
        if self.reading is not self.rate:
            self._read(n, rows, self.reading[n, rows], slice(0, 1))
        if self.further_reading is not self.reading:
            self._read(n, rows, self.further_reading[n, rows], slice(rows.start + 1, rows.stop + 1))

    def _read(self, n: int, rows: slice, reading: Floats, noise_rows: slice) -> None:
        snr = self._snr if self._stale_snr is None else self._stale_snr
        sinr = self._received(self.at_reading, snr[n, rows], rows, reading)
        if self.setting.noise_db:
            sinr = np.multiply(sinr, self._noise[n, noise_rows], out=reading)
        self.setting.link.write_rates(sinr, reading)
