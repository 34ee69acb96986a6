"""The channels as the transmitters face them: their SINR, a block of slots at a time."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from channelsim.channels.base import Realisation, Source
from channelsim.core.arrays import Floats, from_db
from channelsim.core.streams import Purpose, stream
from channelsim.oracle.setting import Placed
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


class Propagation(ABC):
    """One replication's channels. Each medium derives from their SINR what its turns meet.

    Arrays have the shape (transmitters, channels, slots).
    """

    def __init__(self, scenario: Scenario, replication: int) -> None:
        self.setting = setting = scenario.setting(replication)
        seed, transmitters = scenario.run.seed, range(scenario.network.transmitters)
        channels = len(scenario.channel_names)
        self.now = Effects(channels)
        is_stale = any(placed.timing.age_s for placed in setting.placed)
        self.at_reading = Effects(channels) if is_stale else self.now
        self.changes = 0
        self.offsets, self._placed_by_channel = scenario.network.gains, scenario.placed_by_channel
        self._sources = [
            (one, n, one.entry.open(one.timing, Realisation(seed, replication, n, one.rows.start)))
            for one, n in itertools.product(setting.placed, transmitters)
        ]
        self._interferers = list(self._open_interferers(scenario, replication))
        self._snr = self._stale_snr = np.empty((len(transmitters), channels, 0))

    def _open_interferers(
        self, scenario: Scenario, replication: int
    ) -> Iterator[tuple[Effects, list[int], Floats, _Interferer]]:
        """Each interferer's states, with its channels and INR: in the slots, and at each age."""
        for index, source in enumerate(scenario.interferers):
            streams = partial(stream, scenario.run.seed, replication=replication, index=index)
            hit = list(map(scenario.channel_names.index, source.channel))
            timings = {channel: self._placed_by_channel[channel].timing for channel in hit}
            inr = from_db(source.inr_db)
            fresh = InterfererSource(source, timings[hit[0]].slot_s, streams(Purpose.INTERFERER))
            yield self.now, hit, inr, fresh
            for timing in dict.fromkeys(timing for timing in timings.values() if timing.age_s):
                alike = [channel for channel in hit if timings[channel] == timing]
                yield self.at_reading, alike, inr, StaleInterfererSource(source, timing, streams)

    @cached_property
    def first_mean_snr(self) -> Floats:
        return self.setting.mean_snr()

    def publish(self, slots: int) -> None:
        """Draw the next block."""
        if slots != self._snr.shape[2]:
            self._allocate((*self._snr.shape[:2], slots))
        self.now.noise_rise, self.at_reading.noise_rise = {}, {}
        for effects, channels, inr, interferer in self._interferers:
            added = inr * interferer.next_states(slots)
            for channel in channels:
                effects.noise_rise[channel] = effects.noise_rise.get(channel, 1.0) + added
        self._draw_errors(slots)
        for placed, n, source in self._sources:
            rows = placed.rows
            if placed.entry.gives_rates:
                self._take_rates(source, n, rows)
            else:
                stale = self._stale_snr[n, rows] if placed.timing.age_s else None
                source.fill(self._snr[n, rows], stale)
                self._derive(placed, n, rows)

    def set_gain(self, effects: Effects, channel: int, gain: float) -> None:
        """Multiply a channel's original SNR by `gain` in all slots that are still to be played."""
        if gain != effects.gains[channel]:
            effects.gains[channel] = gain
            self.changes += 1
            for n in range(len(self._snr) if self._snr.size else 0):
                self._derive(self._placed_by_channel[channel], n, slice(channel, channel + 1))

    def sinr(self, n: int) -> Floats:
        """A transmitter's linear SINR in the block, of shape (channels, slots)."""
        rows = slice(0, self._snr.shape[1])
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

    def _both_sinrs(
        self, placed: Placed, n: int, rows: slice, out: Floats, out_if_stale: Floats
    ) -> tuple[Floats, Floats]:
        """Some of an entry's SINRs in the slots, and at their readings."""
        sinr = self._received(self.now, self._snr, n, rows, out[n, rows])
        if not placed.timing.age_s:
            return sinr, sinr
        stale = self._received(self.at_reading, self._stale_snr, n, rows, out_if_stale[n, rows])
        return sinr, stale

    def _allocate(self, shape: tuple[int, ...]) -> None:
        # Pages that are never written cost nothing.
        self._snr, self._stale_snr = np.empty(shape), np.empty(shape)

    def _draw_errors(self, slots: int) -> None:  # noqa: B027
        """Draw the block's errors of frames and readings, if they belong to its slots."""

    @abstractmethod
    def _take_rates(self, source: Source, n: int, rows: slice) -> None:
        """Fill in the block of an entry that gives rates, and has no SNR."""

    @abstractmethod
    def _derive(self, placed: Placed, n: int, rows: slice) -> None:
        """Fill in the block of some of an entry's channels from their SNR."""
