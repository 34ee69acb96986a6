"""What every channel model provides."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from pydantic import Field

from channelsim.channels.distributions import Distribution
from channelsim.core import limits
from channelsim.core.arrays import Floats
from channelsim.core.errors import BadKeyError
from channelsim.core.section import Section
from channelsim.core.streams import Purpose, stream


@dataclass(frozen=True)
class Timing:
    """When channels are read: slot t, from 1, at (t - 1) x `slot_s`; a probe `age_s` earlier."""

    slot_s: float
    age_s: float = 0.0
    slots: int = limits.SLOTS

    @property
    def age_slots(self) -> float:
        """Without the rounding that would take it past a whole number."""
        return round(self.age_s / self.slot_s, 9)


@dataclass(frozen=True)
class Realisation:
    """Whose fading is drawn. With the entry and the time, this decides every sample."""

    seed: int
    replication: int = 0
    transmitter: int = 0
    first_channel: int = 0
    """Where the entry starts among the scenario's channels."""

    def stream(self, purpose: Purpose, channel: int = 0) -> np.random.Generator:
        """The stream of the entry's `channel`-th channel."""
        index = self.first_channel + channel
        return stream(self.seed, purpose, self.replication, self.transmitter, index)


class Source(Protocol):
    """One transmitter's view of an entry's channels, in consecutive blocks of slots."""

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        """Write the next slots' linear SNR into `snr`, C-contiguous (channels, slots).

        `stale_snr`, given only if the age is above 0, gets the SNR that much earlier.
        No value depends on how the slots are cut into blocks, and `snr` not on the age.
        """


class ChannelModel(Section):
    """One `[[channels]]` entry, which makes one channel or several."""

    gives_rates: ClassVar[bool] = False
    """Its values are rates in Mbit/s that bypass the link, not SNRs."""

    model: str
    name: str | None = Field(
        None, min_length=1, description="The channel's name; several are numbered: b0, b1, ..."
    )

    @property
    @abstractmethod
    def size(self) -> int:
        """How many channels the entry makes."""

    @abstractmethod
    def mean_snr(self, timing: Timing) -> Floats:
        """Each channel's mean linear SNR, offset included. The entry must be deployed."""

    @abstractmethod
    def open(self, timing: Timing, draw: Realisation) -> Source:
        """Start at the first slot. The entry must be deployed."""

    @abstractmethod
    def distributions(self, timing: Timing, draw: Realisation) -> Iterator[Distribution]:
        """Laws that cover the channels in order; samples come from `Purpose.ORACLE_FIT`."""

    @property
    def is_joint(self) -> bool:
        """Whether its channels depend on each other."""
        return False

    @property
    def has_memory(self) -> bool:
        """Whether a slot's value says something of the next one's."""
        return False

    @property
    def is_defined_between_slots(self) -> bool:
        """Whether a reading can have an age."""
        return False

    @property
    def is_random_deployment(self) -> bool:
        """Whether `deploy` draws anything."""
        return False

    def follows_clock(self, timing: Timing) -> bool:
        """Whether its law changes with the time, which ties it to all entries whose laws do."""
        return False

    def is_played_in_part(self, timing: Timing) -> bool:
        """Whether a run's distribution is not the long run's; see `played_distributions`."""
        return False

    def played_distributions(
        self, timing: Timing, draw: Realisation, run: Realisation
    ) -> Iterator[Distribution]:
        """`laws`, over what one run plays."""
        return self.distributions(timing, draw)

    def deploy(self, draw: Realisation) -> Self:
        """The entry as one replication finds it, with its random mean SNRs drawn."""
        return self

    def names(self, first_channel: int) -> list[str]:
        """Its channels' names."""
        if self.name is None:
            return [f"ch{first_channel + index}" for index in range(self.size)]
        return [self.name] if self.size == 1 else [f"{self.name}{i}" for i in range(self.size)]

    def check(self, timing: Timing, slots: int) -> None:
        """Raise `BadKeyError` if the entry does not suit the run."""
        if timing.age_s > 0 and not self.is_defined_between_slots:
            raise BadKeyError(
                "model",
                "probe.age_us needs a channel that is defined between slots: "
                "one with doppler_hz, or a trace replayed by time",
            )

    def direct_rates(self) -> list[float]:
        """The rates that it gives without the link."""
        return []

    def content_digest(self) -> str:
        """A digest of what the entry reads from outside the scenario."""
        return ""

    def facts(self) -> list[dict[str, Any]]:
        """For each channel, what `analyze` shows besides its statistics."""
        return [{} for _ in range(self.size)]

    def notes(self, timing: Timing, slots: int, replications: int) -> list[str]:
        """Sentences that a reader of the results must know."""
        return []
