"""The three ways to play a recording, and the law of what each plays in the long run."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.distributions import (
    PLAYED_SAMPLES,
    STRETCHES,
    SampledDistribution,
    sample_size,
    spread_slots,
)
from channelsim.channels.trace.lookup import hold, rows_on_clock
from channelsim.core.arrays import Floats, Ints, from_db
from channelsim.core.streams import Purpose, stream
from channelsim.tracefile.recording import Recording

_GOLDEN = (math.sqrt(5) - 1) / 2
_PRIME = 2**31 - 1
_EVEN_STRIDES = np.sqrt([2.0, 5.0]) % 1


@dataclass(frozen=True)
class Outcomes:
    """The rows that a replay plays in the long run."""

    rows: Ints
    clock: Hashable = None
    stale_rows: Ints | None = None
    weights: Floats | None = None


class Replay(ABC):
    """A rule that picks a row for each slot."""

    takes_turns = False
    """Row n means each channel's n-th value, wrapping around, whatever its time."""

    def __init__(self, recording: Recording, timing: Timing) -> None:
        self.recording = recording
        self.timing = timing
        self.lengths = [len(track.values_db) for track in recording.tracks]

    @abstractmethod
    def rows(self, source: "Player", slots: int, is_stale: bool) -> Ints:
        """The rows of the player's next `slots`, or of the readings before them."""

    @abstractmethod
    def outcomes(self) -> Outcomes | None:
        """Every row that is played, or an even sample if they would dwarf the recording.

        None if a run is too short to show the long run.
        """

    @abstractmethod
    def played(self, start_shares: Floats, slots: Ints, draws: Floats) -> Outcomes:
        """The rows that players with these starts and random draws have after so many slots."""

    @property
    def lap_slots(self) -> float:
        """How many slots one pass over the recording takes."""
        return max(self.lengths)

    def write(self, rows: Ints, offset_db: float, snr: Floats) -> None:
        """Write each channel's linear SNR at `rows`."""
        wrapped = {n: rows % n for n in set(self.lengths)} if self.takes_turns else {}
        for track, channel_snr in zip(self.recording.tracks, snr, strict=True):
            values_db = track.values_db
            if track.rows is None or self.takes_turns:
                held_db = values_db.take(wrapped.get(len(values_db), rows))
            else:
                held_db = np.empty(len(rows))
                # Arrays may come read-only off the network, which would compile a second kernel.
                hold(
                    np.require(track.rows, None, "W"),
                    np.require(values_db, None, "W"),
                    rows,
                    held_db,
                )
            held_db += offset_db
            channel_snr[:] = from_db(held_db)

    def law(self, offset_db: float, start_share: float | None = None) -> SampledDistribution:
        """The joint law of the channels in one slot: of the run with this start, or of all runs."""
        as_played = partial(self._law_as_played, offset_db, start_share)
        outcomes = self.outcomes() if start_share is None else self._of_one_run(start_share)
        if outcomes is None:
            return as_played()
        clock = (type(self).__name__, outcomes.clock, len(outcomes.rows))
        return replace(self._law_of(outcomes, offset_db, clock, True), as_played=as_played)

    def _of_one_run(self, start_share: float) -> Outcomes:
        slots = self._spread(self.timing.slots)
        played = self.played(np.full(len(slots), start_share), slots, np.zeros(len(slots)))
        rows, stale = played.rows, played.stale_rows
        pairs = rows if stale is None else rows * (stale.max() + 1) + stale
        _, first, counts = np.unique(pairs, return_index=True, return_counts=True)
        stale = None if stale is None else stale[first]
        return Outcomes(rows[first], object(), stale, counts / len(slots))

    def _law_as_played(self, offset_db: float, start_share: float | None) -> SampledDistribution:
        """Sampled evenly over a run's slots, a shuffle's draws and, if not given, the start."""
        starts, draws = np.arange(PLAYED_SAMPLES) * _EVEN_STRIDES[:, None] % 1
        if start_share is not None:
            starts[:] = start_share
        outcomes = self.played(starts, spread_slots(self.timing.slots), draws)
        return self._law_of(outcomes, offset_db, "as played", start_share is not None)

    def _law_of(
        self, outcomes: Outcomes, offset_db: float, clock: Hashable, exhaustive: bool
    ) -> SampledDistribution:
        def snr_at(rows: Ints) -> Floats:
            snr = np.empty((len(self.lengths), len(rows)))
            self.write(rows, offset_db, snr)
            return snr

        stale_snr = None if outcomes.stale_rows is None else snr_at(outcomes.stale_rows)
        times_ns = self.recording.times_ns
        lap_rows = max(self.lengths) if self.takes_turns or times_ns is None else len(times_ns)
        distinct, rank = np.unique(outcomes.rows % lap_rows, return_inverse=True)
        stretches = rank * min(STRETCHES, len(distinct)) // len(distinct)
        snr = snr_at(outcomes.rows)
        return SampledDistribution(
            snr, stale_snr, outcomes.weights, exhaustive, clock, stretches=stretches
        )

    @cached_property
    def mean_snr(self) -> Floats:
        """Each channel's mean linear SNR, with no offset."""
        law = self.law(0.0)
        return np.asarray(np.average(law.snr, axis=1, weights=law.weights))

    @property
    def _most_outcomes(self) -> int:
        """Enough for any wide file, where an age splits each row in two."""
        return max(sample_size(len(self.lengths)), 2 * sum(self.lengths) // len(self.lengths))

    def _spread(self, count: int) -> Ints:
        """As many of `count` places as a law may hold, evenly and in step with no pattern."""
        if count <= self._most_outcomes:
            return np.arange(count)
        return np.sort((np.arange(self._most_outcomes) * _GOLDEN % 1 * count).astype(np.int64))


class Player:
    """One transmitter's place in a replay: the entry's `Source`."""

    def __init__(self, replay: Replay, offset_db: float, draw: Realisation) -> None:
        self.replay = replay
        self.offset_db = offset_db
        # No entry index in the stream, so that two entries from one file stay aligned.
        self.random = stream(draw.seed, Purpose.REPLAY, draw.replication, draw.transmitter)
        is_first = draw.replication == 0 and draw.transmitter == 0
        self.start_share = 0.0 if is_first else self.random.random()
        self.slots_played = 0

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        """Write the next slots."""
        slots = snr.shape[1]
        self.replay.write(self.replay.rows(self, slots, False), self.offset_db, snr)
        if stale_snr is not None:
            self.replay.write(self.replay.rows(self, slots, True), self.offset_db, stale_snr)
        self.slots_played += slots


class ByRows(Replay):
    """Each channel's next sample every slot."""

    takes_turns = True

    def rows(self, source: Player, slots: int, is_stale: bool) -> Ints:
        first = int(source.start_share * max(self.lengths)) + source.slots_played
        return np.arange(first, first + slots)

    def played(self, start_shares: Floats, slots: Ints, draws: Floats) -> Outcomes:
        return Outcomes((start_shares * max(self.lengths)).astype(np.int64) + slots)

    def outcomes(self) -> Outcomes | None:
        # Channels of nearly one length drift apart only slowly, and stay correlated meanwhile.
        if math.lcm(*self.lengths) > max(self.timing.slots, *self.lengths):
            return None
        return self._all_turns()

    def _all_turns(self) -> Outcomes:
        period = math.lcm(*self.lengths)
        count = max(self._most_outcomes, *self.lengths)
        # A prime stride visits each channel's samples equally often, and mixes the channels.
        rows = np.arange(period) if period <= count else np.arange(count) * _PRIME
        return Outcomes(rows, period)


class Shuffled(ByRows):
    """A random row every slot."""

    def __init__(self, recording: Recording, timing: Timing) -> None:
        super().__init__(recording, timing)
        times_ns = recording.times_ns
        self.takes_turns = times_ns is None and len(set(self.lengths)) > 1
        self.row_count = min(math.lcm(*self.lengths), 2**53) if times_ns is None else len(times_ns)

    def rows(self, source: Player, slots: int, is_stale: bool) -> Ints:
        # One draw a slot, whatever the block; `integers` buffers half-words within a call.
        return (source.random.random(slots) * self.row_count).astype(np.int64)

    def played(self, start_shares: Floats, slots: Ints, draws: Floats) -> Outcomes:
        return Outcomes((draws * self.row_count).astype(np.int64))

    def outcomes(self) -> Outcomes:
        if self.takes_turns:
            return self._all_turns()
        return Outcomes(self._spread(self.row_count), self.row_count)


class ByTime(Replay):
    """Each sample is held until the next. The clock counts whole ticks of about a nanosecond."""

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
        """Rounded up to the grid, which reads the same sample."""

    def _ticks(self, times_ns: Ints) -> Ints:
        """Where a slot is no whole number of nanoseconds, stretch time until it is."""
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

    def rows(self, source: Player, slots: int, is_stale: bool) -> Ints:
        start = int(source.start_share * (self.period // self.grid)) * self.grid
        position = start + source.slots_played * self.slot - is_stale * self.age
        rows = np.empty(slots, np.int64)
        ticks = np.require(self.ticks, None, "W")
        rows_on_clock(ticks, self.period, position % self.period, self.slot % self.period, rows)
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
        return Outcomes(self._row_at(positions), self.recording.timeline, stale_rows, weights)

    def _row_at(self, positions: Ints) -> Ints:
        return np.searchsorted(self.ticks, positions, side="right") - 1

    def samples_seen(self, slots: int) -> int:
        """The most samples of one channel that a run from the beginning sees, or a bound on it."""
        stride = self.slot if slots <= self.lap_slots + 1 else math.gcd(self.slot, self.period)
        last = min((slots - 1) * self.slot, (self.period - 1) // stride * stride)
        rows_reached = int(np.searchsorted(self.ticks, last, side="right"))
        seen = 1
        for rows in {id(track.rows): track.rows for track in self.recording.tracks}.values():
            ticks = (
                self.ticks[:rows_reached] if rows is None else self.ticks[rows[rows < rows_reached]]
            )
            first_slots = -(-ticks // stride)
            seen = max(seen, 1 + int(np.count_nonzero(np.diff(first_slots))))
        return min(seen, slots)

    @cached_property
    def hidden_samples(self) -> int:
        """How many samples are never played, since a later one has the same time."""
        own_ticks = (
            self.ticks if t.rows is None else self.ticks[t.rows] for t in self.recording.tracks
        )
        return sum(int(np.count_nonzero(np.diff(ticks) == 0)) for ticks in own_ticks)

    @cached_property
    def longest_hold_share(self) -> float:
        """The share of a lap that the longest gap between two rows takes."""
        return float(np.diff(self.ticks, append=self.period).max() / self.period)
