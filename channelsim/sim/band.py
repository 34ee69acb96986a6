"""The channels as the transmitters face them: a block of slots at a time, as rates and readings."""

from functools import cached_property

import numpy as np

from channelsim.arrays import Floats, from_db
from channelsim.channels.base import Draw
from channelsim.scenario.schema import Scenario
from channelsim.sim.interferers import InterfererSource
from channelsim.streams import Purpose, stream


class Band:
    """`rate` and `reading` have the shape (transmitters, channels, slots of the block)."""

    def __init__(self, scenario: Scenario, replication: int) -> None:
        self.setting = setting = scenario.setting(replication)
        seed, transmitters = scenario.run.seed, range(scenario.network.transmitters)
        self.gains = np.ones(len(scenario.channel_names))
        """What events and users have done to each channel's SNR."""
        self.changes = 0
        self._shape = len(transmitters), len(self.gains)
        self._placed = list(setting.placed_entries())
        self._sources = [
            [
                entry.open(setting.timing, Draw(seed, replication, n, rows.start))
                for n in transmitters
            ]
            for entry, rows in self._placed
        ]
        self._interferers = [
            (
                scenario.channel_names.index(interferer.channel),
                InterfererSource(
                    interferer,
                    setting.timing.slot_s,
                    stream(seed, Purpose.INTERFERER, replication, index=index),
                ),
            )
            for index, interferer in enumerate(scenario.interferers)
        ]
        # With one probe a slot only one channel is read, so the channels can share a draw.
        read_rows = len(self.gains) if scenario.probe.max_per_slot > 1 else 1
        noisy_rows = read_rows if setting.noise_db else 0
        self._noise_streams = [
            [stream(seed, Purpose.PROBE_NOISE, replication, n, row) for row in range(noisy_rows)]
            for n in transmitters
        ]
        self._allocate(0)

    def _allocate(self, slots: int) -> None:
        shape = (*self._shape, slots)
        self._snr, self.rate = np.empty(shape), np.empty(shape)
        self._stale_snr = np.empty(shape) if self.setting.timing.age_s > 0 else None
        exact = self._stale_snr is None and not self.setting.noise_db
        self.reading = self.rate if exact else np.empty(shape)

    @cached_property
    def first_mean_snr(self) -> Floats:
        return self.setting.mean_snr()

    def publish(self, slots: int) -> None:
        """Draw the next block."""
        if slots != self.rate.shape[2]:
            self._allocate(slots)
        self._noise_rise: dict[int, Floats | float] = {}
        for channel, interferer in self._interferers:
            inr = interferer.next_inr(slots)
            self._noise_rise[channel] = self._noise_rise.get(channel, 1.0) + inr
        if self.setting.noise_db:
            errors = [[rng.standard_normal(slots) for rng in own] for own in self._noise_streams]
            noise = from_db(self.setting.noise_db * np.array(errors))
            self._noise = np.broadcast_to(noise, self.rate.shape)
        for (entry, rows), sources in zip(self._placed, self._sources, strict=True):
            for n, source in enumerate(sources):
                if entry.gives_rates:
                    source.fill(self.rate[n, rows], None)
                else:
                    stale = None if self._stale_snr is None else self._stale_snr[n, rows]
                    source.fill(self._snr[n, rows], stale)
                    self._derive(n, rows)

    def set_gain(self, channel: int, gain: float) -> None:
        """Multiply a channel's original SNR by `gain` in all slots that are still to be played."""
        if gain != self.gains[channel]:
            self.gains[channel] = gain
            self.changes += 1
            for n in range(len(self.rate) if self.rate.size else 0):
                self._derive(n, slice(channel, channel + 1))

    def sinr(self, transmitter: int) -> Floats:
        """The block's linear SINR, of shape (channels, slots)."""
        snr = self._snr[transmitter]
        return self._received(snr, slice(0, len(snr)), np.empty_like(snr))

    def _received(self, snr: Floats, rows: slice, scratch: Floats) -> Floats:
        """`snr` after the gains and interference of those channels, in `scratch` if it differs."""
        disturbed = [channel for channel in self._noise_rise if rows.start <= channel < rows.stop]
        if not disturbed and not (self.changes and (self.gains[rows] != 1).any()):
            return snr
        np.multiply(snr, self.gains[rows, None], out=scratch)
        for channel in disturbed:
            scratch[channel - rows.start] /= self._noise_rise[channel]
        return scratch

    def _derive(self, n: int, rows: slice) -> None:
        link, rate, reading = self.setting.link, self.rate[n, rows], self.reading[n, rows]
        link.write_rates(self._received(self._snr[n, rows], rows, rate), rate)
        if self.reading is not self.rate:
            at_probe = self._snr if self._stale_snr is None else self._stale_snr
            sinr = self._received(at_probe[n, rows], rows, reading)
            if self.setting.noise_db:
                sinr = np.multiply(sinr, self._noise[n, rows], out=reading)
            link.write_rates(sinr, reading)
