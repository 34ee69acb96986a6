"""Replaying a recording: which row each slot plays, and the distribution that results."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.distributions import (
    PLAYED_SAMPLES,
    SEGMENTS,
    SampledDistribution,
    sample_size,
    spread_slots,
)
from channelsim.core.arrays import Floats, Ints, from_db
from channelsim.core.jit import kernel, step
from channelsim.core.streams import Purpose
from channelsim.tracefile import Recording

_GOLDEN = (math.sqrt(5) - 1) / 2
_PRIME = 2**31 - 1
_EVEN_STRIDES = np.sqrt([2.0, 5.0]) % 1


@dataclass(frozen=True)
class Outcomes:
    """The rows that make up a distribution; the other fields are as in `SampledDistribution`."""

    rows: Ints
    clock: Hashable = None
    stale_rows: Ints | None = None
    weights: Floats | None = None


class Replay(ABC):
    """A rule that picks a row of the recording for each slot."""

    takes_turns = False  # Whether row n is each channel's n-th value, wrapping, whatever its time.

    def __init__(self, recording: Recording, timing: Timing) -> None:
        self.recording = recording
        self.timing = timing
        self.counted_slots = timing.slots - timing.warmup_slots
        self.lengths = [len(track.values_db) for track in recording.tracks]

    @abstractmethod
    def rows(self, player: Player, slots: int, is_stale: bool) -> Ints:
        """The rows of the player's next `slots`, or of their readings if `is_stale`."""

    @abstractmethod
    def outcomes(self) -> Outcomes | None:
        """The rows of the long run: all, or an even sample if they would dwarf the recording.

        None if a run is too short to show the long run.
        """

    @abstractmethod
    def played(self, start_shares: Floats, slots: Ints, draws: Floats) -> Outcomes:
        """The row of each of many players, given where it started and how many slots it played.

        `start_shares` are shares of a lap. `draws` are uniform on [0, 1), and serve a shuffle.
        """

    @property
    def lap_slots(self) -> float:
        """How many slots one pass over the recording takes."""
        return max(self.lengths)

    def write(self, rows: Ints, offset_db: float, snr: Floats) -> None:
        """Write the linear SNR at `rows` into `snr`, of shape (channels, len(rows))."""
        wrapped = {n: rows % n for n in set(self.lengths)} if self.takes_turns else {}
        for track, channel_snr in zip(self.recording.tracks, snr, strict=True):
            values_db = track.values_db
            if track.rows is None or self.takes_turns:
                held_db = values_db.take(wrapped.get(len(values_db), rows))
            else:
                held_db = np.empty(len(rows))
                # Arrays may come read-only off the network, which would compile a second kernel.
                track_rows = np.require(track.rows, None, "W")
                _hold(track_rows, np.require(values_db, None, "W"), rows, held_db)
            held_db += offset_db
            channel_snr[:] = from_db(held_db)

    def distribution(
        self, offset_db: float, start_share: float | None = None
    ) -> SampledDistribution:
        """The channels' joint distribution in a slot: of the run with this start, or of all."""
        as_played = partial(self._as_played, offset_db, start_share)
        outcomes = self.outcomes() if start_share is None else self._of_one_run(start_share)
        if outcomes is None:
            return as_played()
        clock = (type(self).__name__, outcomes.clock, len(outcomes.rows))
        return replace(self._distribution_of(outcomes, offset_db, clock, True), as_played=as_played)

    def _of_one_run(self, start_share: float) -> Outcomes:
        """The distinct rows, or pairs with stale rows, of one run, weighted by counted slots."""
        slots = self.timing.warmup_slots + self._spread(self.counted_slots)
        played = self.played(np.full(len(slots), start_share), slots, np.zeros(len(slots)))
        rows, stale = played.rows, played.stale_rows
        pairs = rows if stale is None else rows * (stale.max() + 1) + stale
        _, first, counts = np.unique(pairs, return_index=True, return_counts=True)
        stale = None if stale is None else stale[first]
        return Outcomes(rows[first], object(), stale, counts / len(slots))

    def _as_played(self, offset_db: float, start_share: float | None) -> SampledDistribution:
        """Sample evenly over the counted slots, a shuffle's draws and, unless given, the start."""
        starts, draws = np.arange(PLAYED_SAMPLES) * _EVEN_STRIDES[:, None] % 1
        if start_share is not None:
            starts[:] = start_share
        slots = spread_slots(self.timing.warmup_slots, self.timing.slots)
        outcomes = self.played(starts, slots, draws)
        return self._distribution_of(outcomes, offset_db, "as played", start_share is not None)

    def _distribution_of(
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
        segments = rank * min(SEGMENTS, len(distinct)) // len(distinct)
        snr = snr_at(outcomes.rows)
        return SampledDistribution(
            snr, stale_snr, outcomes.weights, exhaustive, clock, segments=segments
        )

    @cached_property
    def mean_snr(self) -> Floats:
        """Each channel's mean linear SNR, with no offset."""
        samples = self.distribution(0.0)
        return np.asarray(np.average(samples.snr, axis=1, weights=samples.weights))

    @property
    def _most_outcomes(self) -> int:
        """The cap on a distribution's samples. It fits any wide file, whose rows an age splits."""
        return max(sample_size(len(self.lengths)), 2 * sum(self.lengths) // len(self.lengths))

    def _spread(self, count: int) -> Ints:
        """Up to `_most_outcomes` of the numbers below `count`, spread by the golden ratio."""
        if count <= self._most_outcomes:
            return np.arange(count)
        return np.sort((np.arange(self._most_outcomes) * _GOLDEN % 1 * count).astype(np.int64))


class Player:
    """The `Source` of a trace: one transmitter's position in a replay."""

    def __init__(self, replay: Replay, offset_db: float, realisation: Realisation) -> None:
        self.replay = replay
        self.offset_db = offset_db
        # No entry index in the stream, so that two entries from one file stay aligned.
        self.random = replace(realisation, first_channel=0).stream(Purpose.REPLAY)
        is_first = realisation.replication == 0 and realisation.transmitter == 0
        self.start_share = 0.0 if is_first else self.random.random()
        self.slots_played = 0

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        slots = snr.shape[1]
        self.replay.write(self.replay.rows(self, slots, False), self.offset_db, snr)
        if stale_snr is not None:
            self.replay.write(self.replay.rows(self, slots, True), self.offset_db, stale_snr)
        self.slots_played += slots


class ByRows(Replay):
    """Plays each channel's next sample in every slot."""

    takes_turns = True

    def rows(self, player: Player, slots: int, is_stale: bool) -> Ints:
        first = int(player.start_share * max(self.lengths)) + player.slots_played
        return np.arange(first, first + slots)

    def played(self, start_shares: Floats, slots: Ints, draws: Floats) -> Outcomes:
        return Outcomes((start_shares * max(self.lengths)).astype(np.int64) + slots)

    def outcomes(self) -> Outcomes | None:
        # Channels of nearly one length drift apart only slowly, and stay correlated meanwhile.
        if math.lcm(*self.lengths) > max(self.counted_slots, *self.lengths):
            return None
        return self._all_turns()

    def _all_turns(self) -> Outcomes:
        period = math.lcm(*self.lengths)
        count = max(self._most_outcomes, *self.lengths)
        # A prime stride visits each channel's samples equally often, and mixes the channels.
        rows = np.arange(period) if period <= count else np.arange(count) * _PRIME
        return Outcomes(rows, period)


class Shuffled(ByRows):
    """Plays a row drawn at random in every slot."""

    def __init__(self, recording: Recording, timing: Timing) -> None:
        super().__init__(recording, timing)
        times_ns = recording.times_ns
        self.takes_turns = times_ns is None and len(set(self.lengths)) > 1
        self.row_count = min(math.lcm(*self.lengths), 2**53) if times_ns is None else len(times_ns)

    def rows(self, player: Player, slots: int, is_stale: bool) -> Ints:
        # One draw a slot, whatever the block; `integers` buffers half-words within a call.
        return (player.random.random(slots) * self.row_count).astype(np.int64)

    def played(self, start_shares: Floats, slots: Ints, draws: Floats) -> Outcomes:
        return Outcomes((draws * self.row_count).astype(np.int64))

    def outcomes(self) -> Outcomes:
        if self.takes_turns:
            return self._all_turns()
        return Outcomes(self._spread(self.row_count), self.row_count)


@step
def latest_index(marks: Ints, point: int, guess: int) -> int:
    """The index of the last of the ascending `marks` up to `point`, or 0; tried near `guess`."""
    last = len(marks) - 1
    for _ in range(4):
        if guess > 0 and marks[guess] > point:
            guess -= 1
        elif guess < last and marks[guess + 1] <= point:
            guess += 1
        else:
            return guess
    return max(int(np.searchsorted(marks, point, side="right")) - 1, 0)


@kernel
def _hold(track_rows: Ints, values: Floats, rows: Ints, held: Floats) -> None:
    """Write a channel's latest value at each of `rows`, given its `values` at `track_rows`."""
    last = len(track_rows) - 1
    samples_per_row = last / max(int(track_rows[last]), 1)
    sample = row = 0
    for slot in range(len(rows)):
        # Across a jump, as in a shuffle, guess that the channel was measured at an even pace.
        leap = int((rows[slot] - row) * samples_per_row)
        row = int(rows[slot])
        sample = latest_index(track_rows, row, min(max(sample + leap, 0), last))
        held[slot] = values[sample]
