"""The interface of a channel model: a scenario's entry, and the source of SNRs it opens."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from channelsim.channels.distributions import Distribution
from channelsim.core import limits
from channelsim.core.arrays import Floats
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import kernel
from channelsim.core.section import Decibels, Section
from channelsim.core.streams import Purpose, stream


@dataclass(frozen=True)
class Timing:
    """A run's clock: slot t, from 1, is at (t - 1) x `slot_s`, and its probe `age_s` earlier."""

    slot_s: float
    age_s: float = 0.0
    slots: int = limits.SLOTS  # All that are played. The first `warmup_slots` are not counted.
    warmup_slots: int = 0

    @property
    def age_slots(self) -> float:
        """A reading's age in slots, rounded so that a whole number stays whole."""
        return round(self.age_s / self.slot_s, 9)


@dataclass(frozen=True)
class Realisation:
    """The indices of one draw of the fading. With the entry and the time they fix each sample."""

    seed: int
    replication: int = 0
    transmitter: int = 0
    first_channel: int = 0  # The index of the entry's first channel among the scenario's channels.

    def stream(self, purpose: Purpose, channel: int = 0) -> np.random.Generator:
        """The random stream of the entry's `channel`-th channel."""
        index = self.first_channel + channel
        return stream(self.seed, purpose, self.replication, self.transmitter, index)

    def streams(self, purpose: Purpose, channels: int) -> list[np.random.Generator]:
        """A random stream for each of the entry's channels."""
        return [self.stream(purpose, channel) for channel in range(channels)]


class Source(Protocol):
    """The SNRs of an entry's channels at one transmitter, in consecutive blocks of slots."""

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        """Write the next slots' linear SNR into `snr`, C-contiguous (channels, slots).

        `stale_snr`, given only if the age is above 0, gets the SNR that much earlier.
        No value depends on how the slots are cut into blocks, and `snr` not on the age.
        """


class Chunk(NamedTuple):
    """Power gains of shape (channels, slots): in the slots, and at their stale readings."""

    fresh: NDArray[Any]
    stale: NDArray[Any] | None = None


class ChunkedSource:
    """A `Source` of gains times `mean_snr`. The gains come in fixed chunks, whatever the blocks."""

    def __init__(self, chunks: Iterator[Chunk], mean_snr: Floats) -> None:
        self._chunks, self._mean_snr = chunks, mean_snr
        self._chunk = Chunk(np.empty((0, 0)))
        self._used = 0

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        done = 0
        while done < snr.shape[1]:
            if self._used == self._chunk.fresh.shape[1]:
                self._chunk, self._used = next(self._chunks), 0
            fresh, stale = self._chunk
            slots = min(snr.shape[1] - done, fresh.shape[1] - self._used)
            _scale(fresh, self._used, self._mean_snr, snr, done, slots)
            if stale is not None and stale_snr is not None:
                _scale(stale, self._used, self._mean_snr, stale_snr, done, slots)
            done += slots
            self._used += slots


@kernel
def _scale(gains: Floats, used: int, mean_snr: Floats, snr: Floats, done: int, slots: int) -> None:
    for channel in range(len(mean_snr)):
        source, target, mean = gains[channel, used:], snr[channel, done:], mean_snr[channel]
        for slot in range(slots):
            target[slot] = mean * source[slot]


class ChannelModel(Section):
    """One `[[channels]]` entry, which makes one channel or several.

    A model implements `size`, `mean_snr`, `open` and `distributions`. The last three are called on
    the entry that `deploy` returns. The other defaults suit independent, memoryless channels.
    """

    gives_rates: ClassVar[bool] = False  # Rates in Mbit/s, which bypass the link, in place of SNRs.
    is_stationary: ClassVar[bool] = False  # If so, one fit serves runs of any length.

    model: str
    name: str | None = Field(
        None,
        min_length=1,
        description="The channel's name (default: ch0, ch1, ...); several are numbered after it",
    )
    link: dict[str, Any] | None = Field(
        None, description="Keys that replace those of `[link]` for these channels, but `adaptation`"
    )
    probe: dict[str, Any] | None = Field(
        None, description="The same for `[probe]`, but `max_per_slot`"
    )

    @property
    @abstractmethod
    def size(self) -> int:
        """How many channels the entry makes."""

    @abstractmethod
    def mean_snr(self, timing: Timing) -> Floats:
        """Each channel's mean linear SNR, offset included, of shape (channels,)."""

    @abstractmethod
    def open(self, timing: Timing, realisation: Realisation) -> Source:
        """A source of the realisation's SNRs, starting at the first slot."""

    @abstractmethod
    def distributions(self, timing: Timing, realisation: Realisation) -> Iterator[Distribution]:
        """The channels' distributions in one slot, in order. Samples use `Purpose.ORACLE_FIT`."""

    @property
    def is_joint(self) -> bool:
        """Whether the entry's channels depend on each other."""
        return False

    @property
    def has_memory(self) -> bool:
        """Whether the values of successive slots depend on each other."""
        return False

    @property
    def is_random_deployment(self) -> bool:
        """Whether `deploy` draws the mean SNRs at random."""
        return False

    def follows_clock(self, timing: Timing) -> bool:
        """Whether the distribution varies with time. All such entries are fitted jointly."""
        return False

    def is_played_in_part(self, timing: Timing) -> bool:
        """Whether one run sees another distribution than the long run, as on part of a trace."""
        return False

    def played_distribution(self, timing: Timing, run: Realisation) -> Distribution | None:
        """The joint distribution over the slots that `run` plays, if not that of the long run."""
        return None

    def deploy(self, realisation: Realisation) -> Self:
        """The entry as one replication finds it, with its random mean SNRs drawn."""
        return self

    def names(self, first_channel: int) -> list[str]:
        """The channels' names: `name`, numbered if there are several, or else ch0, ch1, ..."""
        if self.name is None:
            return [f"ch{first_channel + index}" for index in range(self.size)]
        return [self.name] if self.size == 1 else [f"{self.name}{i}" for i in range(self.size)]

    def check(self, timing: Timing) -> None:
        """Raise `BadKeyError` if the entry does not suit the run. This default refuses any age."""
        if timing.age_s > 0:
            raise BadKeyError("model", "probe.age_us needs doppler_hz, or a trace replayed by time")

    def direct_rates(self) -> list[float]:
        """The rates in Mbit/s that the entry can give, if it `gives_rates`."""
        return []

    def facts(self) -> list[dict[str, Any]]:
        """For each channel, what `analyze` shows besides its statistics."""
        return [{} for _ in range(self.size)]

    def notes(self, timing: Timing, replications: int) -> list[str]:
        """Sentences that a reader of the results must know."""
        return []


class ChannelGroup(ChannelModel):
    """An entry that makes `count` channels, whose SNRs `offset_db` shifts together."""

    count: int | None = Field(
        None, ge=1, le=limits.CHANNELS, description="How many channels the entry makes (default 1)"
    )
    offset_db: Decibels = Field(0.0, description="Added to the SNR of every channel, in dB")

    @property
    def size(self) -> int:
        return self.count or 1

    def _check_offset(self, levels_db: list[float]) -> None:
        if max(abs(level + self.offset_db) for level in levels_db) > limits.DECIBELS:
            raise BadKeyError(
                "offset_db", f"takes an SNR beyond ±{limits.DECIBELS:g} dB; use a smaller offset"
            )
