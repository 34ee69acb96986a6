"""Replaying a recording on its clock, which also gives readings an age."""

import math
from functools import cached_property

import numpy as np

from channelsim.channels.base import Timing
from channelsim.channels.trace.replay import Outcomes, Player, Replay, latest_index
from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import kernel
from channelsim.tracefile import Recording


class ByTime(Replay):
    """Holds each sample until the next, and the last one for the median interval.

    Time counts whole ticks of about a nanosecond, so that nothing drifts: `ticks` holds each row's
    time, and `slot`, `period` and `age` are the lengths of a slot, a lap and a reading's age.
    """

    def __init__(self, recording: Recording, timing: Timing) -> None:
        super().__init__(recording, timing)
        times_ns = recording.times_ns
        assert times_ns is not None
        self.slot = max(round(timing.slot_s * 1e9), 1)
        intervals_ns = np.diff(times_ns)
        intervals_ns = np.sort(intervals_ns[intervals_ns > 0])
        typical_ns = intervals_ns[(len(intervals_ns) - 1) // 2] if intervals_ns.size else self.slot
        edges = self._ticks(np.append(times_ns, times_ns[-1] + typical_ns))
        self.ticks, self.period = edges[:-1], max(int(edges[-1]), 1)
        self.grid = math.gcd(self.slot, int(np.gcd.reduce(edges)), self.period)
        """Every sample, slot and starting offset lies on a multiple of this."""
        age = int(self._ticks(np.array([round(timing.age_s * 1e9)]))[0])
        self.age = -(-max(age, int(timing.age_s > 0)) // self.grid) * self.grid
        """The age is rounded up to the grid, where a reading sees the same sample."""

    def _ticks(self, times_ns: Ints) -> Ints:
        """Nanoseconds as ticks, which are scaled so that a slot is a whole number of them."""
        slot_ns = self.timing.slot_s * 1e9
        if math.isclose(slot_ns, self.slot, rel_tol=1e-14):
            return times_ns
        slots = np.rint(times_ns / slot_ns)
        rest_ns = times_ns - slots * slot_ns
        rest_ns[np.abs(rest_ns) < 2] = 0  # The rounding of a stamp that is on a slot's instant.
        ticks = slots.astype(np.int64) * self.slot + np.rint(rest_ns).astype(np.int64)
        return np.maximum.accumulate(ticks)

    @property
    def lap_slots(self) -> float:
        return self.period / self.slot

    def rows(self, player: Player, slots: int, is_stale: bool) -> Ints:
        start = int(player.start_share * (self.period // self.grid)) * self.grid
        position = start + player.slots_played * self.slot - is_stale * self.age
        rows = np.empty(slots, np.int64)
        ticks = np.require(self.ticks, None, "W")
        _rows_on_clock(ticks, self.period, position % self.period, self.slot % self.period, rows)
        return rows

    def outcomes(self) -> Outcomes:
        age = self.age % self.period
        # Between these positions, neither the sample nor the one that a reading sees changes.
        changes = np.sort(np.append(self.ticks, (self.ticks + age) % self.period))
        positions = changes[np.diff(changes, append=self.period) > 0]
        weights: Floats | None = np.diff(positions, append=self.period) / self.period
        if len(positions) > self._most_outcomes:
            positions, weights = self._spread(self.period // self.grid) * self.grid, None
        return self._at(positions, weights)

    def played(self, start_shares: Floats, slots: Ints, draws: Floats) -> Outcomes:
        starts = (start_shares * (self.period // self.grid)).astype(np.int64) * self.grid
        return self._at((starts + slots % (2**62 // self.slot) * self.slot) % self.period)

    def _at(self, positions: Ints, weights: Floats | None = None) -> Outcomes:
        stale_positions = (positions - self.age % self.period) % self.period
        stale_rows = self._row_at(stale_positions) if self.age else None
        clock = self.recording.timeline, positions.tobytes()  # The positions depend on the age.
        return Outcomes(self._row_at(positions), clock, stale_rows, weights)

    def _row_at(self, positions: Ints) -> Ints:
        return np.searchsorted(self.ticks, positions, side="right") - 1

    @cached_property
    def samples_seen(self) -> int:
        """The most samples of one channel that a run from the beginning sees, or a bound on it."""
        slots = self.timing.slots
        stride = self.slot if slots <= self.lap_slots + 1 else math.gcd(self.slot, self.period)
        last = min((slots - 1) * self.slot, (self.period - 1) // stride * stride)
        reached = int(np.searchsorted(self.ticks, last, side="right"))
        seen = 1
        for rows in {id(track.rows): track.rows for track in self.recording.tracks}.values():
            ticks = self.ticks[:reached] if rows is None else self.ticks[rows[rows < reached]]
            first_slots = -(-ticks // stride)
            seen = max(seen, 1 + int(np.count_nonzero(np.diff(first_slots))))
        return min(seen, slots)

    @cached_property
    def hidden_samples(self) -> int:
        """How many samples are never played, since a later one has the same time."""
        tracks = self.recording.tracks
        track_ticks = (self.ticks if t.rows is None else self.ticks[t.rows] for t in tracks)
        return sum(int(np.count_nonzero(np.diff(ticks) == 0)) for ticks in track_ticks)

    @cached_property
    def longest_hold_share(self) -> float:
        """The share of a lap that the longest gap between two rows takes."""
        return float(np.diff(self.ticks, append=self.period).max() / self.period)


@kernel
def _rows_on_clock(ticks: Ints, period: int, position: int, stride: int, rows: Ints) -> None:
    """Write the row in force at `position` and every `stride` after it; both under `period`."""
    row = 0
    for slot in range(len(rows)):
        row = latest_index(ticks, position, row)
        rows[slot] = row
        position += stride
        if position >= period:
            position -= period
