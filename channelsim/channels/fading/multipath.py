"""What all multipath models share: mean SNRs, motion, and the Gaussian gains behind the SNR."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, ValidationError, field_validator, model_validator

from channelsim.channels.base import ChannelGroup, Chunk, ChunkedSource, Realisation, Timing
from channelsim.channels.distributions import Distribution, SampledDistribution, sample_size
from channelsim.channels.fading import clarke, gaussian
from channelsim.channels.fading.aliased import aliased_chunks
from channelsim.channels.fading.gaussian import CHUNK_SLOTS, Streams
from channelsim.core import limits
from channelsim.core.arrays import Floats, Singles, from_db
from channelsim.core.errors import BadKeyError
from channelsim.core.section import Decibels, Section
from channelsim.core.streams import Purpose

SPEED_OF_LIGHT_KMH = 299_792_458 * 3.6
MAX_PERIODS_PER_SLOT = 100  # Here two slots correlate by 0.001.

Reader = Callable[[Floats], Singles]  # From times in seconds to power gains.
Means = Annotated[list[Decibels], Field(min_length=1, max_length=limits.CHANNELS)]


class UniformDb(Section):
    """A mean SNR that each replication draws anew for each channel."""

    uniform: list[Decibels] = Field(
        min_length=2, max_length=2, description="The least and the greatest mean SNR, in dB"
    )


class Multipath(ChannelGroup):
    """Channels whose power gain is a function of independent complex Gaussian gains, the paths.

    A model gives that function, `_power_gain`. Both a run's samples (`_chunks`) and the oracle's
    (`_snapshots`) go through it, so the two cannot disagree.
    """

    is_stationary: ClassVar[bool] = True

    mean_snr_db: Decibels | Means | UniformDb = Field(
        description="10 log10 of the mean linear SNR, in dB: a number, a list with one for each "
        "channel, or { uniform = [low, high] } to draw them for each replication"
    )
    doppler_hz: float | None = Field(
        None,
        ge=0,
        le=1e7,
        description="The greatest Doppler shift, in Hz; 0 freezes the fading, and without it "
        "slots are independent",
    )
    speed_kmh: float | None = Field(
        None, ge=0, le=1e5, description="Speed in km/h, which with carrier_ghz gives the Doppler"
    )
    carrier_ghz: float | None = Field(
        None, gt=0, description="Carrier frequency in GHz, from 0.001 to 330, for speed_kmh"
    )

    @field_validator("mean_snr_db", mode="wrap")
    @classmethod
    def _refuse_in_one_message(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(
                f"must be a number of dB within ±{limits.DECIBELS:g}, a list of 1 to "
                f"{limits.CHANNELS} of them, or {{ uniform = [low, high] }}"
            ) from None

    @model_validator(mode="after")
    def _check_channels(self) -> Self:
        means = self.mean_snr_db
        if isinstance(means, UniformDb):
            if means.uniform[0] > means.uniform[1]:
                raise BadKeyError("mean_snr_db", "uniform takes [low, high]; swap the two")
            means = means.uniform
        elif isinstance(means, list) and self.count not in (None, len(means)):
            raise BadKeyError("count", f"differs from the {len(means)} in mean_snr_db; remove it")
        self._check_offset(means if isinstance(means, list) else [means])
        if self.is_joint and self.size > limits.JOINT_CHANNELS:
            key = "count" if self.count else "mean_snr_db"
            raise BadKeyError(key, f"at most {limits.JOINT_CHANNELS} channels can be correlated")
        return self

    @model_validator(mode="after")
    def _check_motion(self) -> Self:
        if self.speed_kmh is not None and self.doppler_hz is not None:
            raise BadKeyError("speed_kmh", "says the same as doppler_hz; remove one of them")
        if self.speed_kmh is not None and self.carrier_ghz is None:
            raise BadKeyError("speed_kmh", "needs carrier_ghz; add it, or give doppler_hz instead")
        if self.speed_kmh is None and self.carrier_ghz is not None:
            raise BadKeyError("carrier_ghz", "needs speed_kmh; add that, or remove this")
        # Radios end at 330 GHz, so 433, 868 and 915 are MHz.
        if self.carrier_ghz is not None and not 1e-3 <= self.carrier_ghz <= 330:
            raise BadKeyError(
                "carrier_ghz",
                f"{self.carrier_ghz:g} looks like another unit; give GHz, from 0.001 to 330",
            )
        return self

    @property
    def max_doppler_hz(self) -> float | None:
        """The greatest Doppler shift, given or speed x carrier / c; None for independent slots."""
        if self.speed_kmh is None or self.carrier_ghz is None:
            return self.doppler_hz
        return self.speed_kmh / SPEED_OF_LIGHT_KMH * self.carrier_ghz * 1e9

    @property
    def size(self) -> int:
        return len(self.mean_snr_db) if isinstance(self.mean_snr_db, list) else super().size

    @property
    def has_memory(self) -> bool:
        return self.max_doppler_hz is not None

    @property
    def is_random_deployment(self) -> bool:
        return isinstance(self.mean_snr_db, UniformDb)

    def deploy(self, realisation: Realisation) -> Self:
        if not isinstance(self.mean_snr_db, UniformDb):
            return self
        low, high = self.mean_snr_db.uniform
        streams = realisation.streams(Purpose.DEPLOYMENT, self.size)
        means = [stream.uniform(low, high) for stream in streams]
        return self.model_copy(update={"mean_snr_db": means})

    def check(self, timing: Timing) -> None:
        if self.max_doppler_hz is None:
            super().check(timing)
        elif (periods := self.max_doppler_hz * timing.slot_s) > MAX_PERIODS_PER_SLOT:
            raise BadKeyError(
                "speed_kmh" if self.doppler_hz is None else "doppler_hz",
                f"Doppler x slot is {periods:.4g}, above the limit of {MAX_PERIODS_PER_SLOT}; "
                "such slots are as good as independent, so remove this or shorten run.slot_us",
            )

    def notes(self, timing: Timing, replications: int) -> list[str]:
        if self.max_doppler_hz != 0:
            return []
        return [
            "With no Doppler shift the fading is frozen: each replication keeps one draw, "
            "while the oracle knows only the distribution of all draws."
        ]

    def mean_snr(self, timing: Timing) -> Floats:
        return self._mean_snr

    def open(self, timing: Timing, realisation: Realisation) -> ChunkedSource:
        return ChunkedSource(self._chunks(timing, realisation), self._mean_snr)

    def distributions(self, timing: Timing, realisation: Realisation) -> Iterator[Distribution]:
        # Independent channels differ only in their means, so one channel's sample serves all.
        entry = self
        if self.size > 1 and not self.is_joint:
            entry = self.model_copy(update={"count": 1, "mean_snr_db": 0.0})
        chunks = math.ceil(sample_size(entry.size) / CHUNK_SLOTS)
        gains = np.empty((1 + (timing.age_s > 0), entry.size, chunks * CHUNK_SLOTS), np.float32)
        snapshots = entry._snapshots(realisation.stream(Purpose.ORACLE_FIT), timing.age_s)
        for part in np.split(gains, chunks, axis=-1):
            part[:] = next(snapshots)[: len(gains)]
        for means in self._mean_snr.reshape(-1, entry.size, 1):
            yield SampledDistribution(gains[0] * means, gains[1] * means if timing.age_s else None)

    @property
    def _has_shared_path(self) -> bool:
        return False

    @property
    def _path_shape(self) -> tuple[int, int]:
        """How many streams of paths there are, and how many paths each has."""
        return self.size + self._has_shared_path, 1

    @abstractmethod
    def _power_gain(self, parts: Singles, times_s: Floats) -> Singles:
        """Each channel's SNR over its mean, of shape (channels, times).

        `parts` are the paths' real and imaginary parts in turn, each standard normal, of shape
        (streams, 2 x paths, times).
        """

    def _reader(self, process: clarke.ClarkeProcess, periods: float) -> Reader:
        """`_power_gain` of a process at Doppler x slot = `periods`. It may take a shortcut."""
        return lambda times_s: self._power_gain(process.read(times_s), times_s)

    def _path_streams(self, realisation: Realisation) -> Streams:
        """A stream for each channel and, if they share a path, one for that."""
        shared = [realisation.stream(Purpose.SHARED_FADING)] if self._has_shared_path else []
        return realisation.streams(Purpose.FADING, self.size) + shared

    @property
    def _mean_snr(self) -> Floats:
        if isinstance(self.mean_snr_db, UniformDb):
            raise RuntimeError("the entry has no mean SNR until it is deployed")
        return from_db(np.full(self.size, self.offset_db) + self.mean_snr_db)

    def _chunks(self, timing: Timing, realisation: Realisation) -> Iterator[Chunk]:
        """The power gains of a run, slot after slot."""
        streams, (_, paths) = self._path_streams(realisation), self._path_shape
        if self.max_doppler_hz is None:
            noise = gaussian.Noise(streams, paths, CHUNK_SLOTS)
            return (Chunk(self._power_gain(noise.block(n), np.zeros(1))) for n in itertools.count())
        periods, process = self.max_doppler_hz * timing.slot_s, None
        if periods * clarke.POINTS_PER_PERIOD < 1:  # Else it would have more points than slots.
            readers = 1 + (timing.age_s > 0)
            process = clarke.ClarkeProcess(streams, paths, self.max_doppler_hz, readers)

        def gains(clock: Timing) -> Iterator[Singles]:
            times_s = _chunk_times_s(clock)
            if process:
                return map(self._reader(process, periods), times_s)
            parts = aliased_chunks(streams, paths, periods, clock.age_slots)
            return map(self._power_gain, parts, times_s, strict=False)

        stale = gains(timing) if timing.age_s else itertools.repeat(None)
        return map(Chunk, gains(Timing(timing.slot_s)), stale, strict=False)

    def _snapshots(self, generator: np.random.Generator, age_s: float) -> Iterator[Chunk]:
        """The power gains at independent instants, and at the readings `age_s` before them.

        A path h was r h + sqrt(1 - r²) w at the reading, with r = J0(2π f age) and new noise w.
        """
        renewals = gaussian.stratified(generator, *self._path_shape)
        for parts in gaussian.stratified(generator, *self._path_shape):
            stale = None
            if age_s:
                kept = float(clarke.autocorrelation((self.max_doppler_hz or 0) * age_s))
                earlier = kept * parts + math.sqrt(max(1 - kept**2, 0)) * next(renewals)
                stale = self._power_gain(earlier, np.array([-age_s]))
            yield Chunk(self._power_gain(parts, np.zeros(1)), stale)


def _chunk_times_s(timing: Timing) -> Iterator[Floats]:
    """The instants `timing.age_s` before the slots, a chunk at a time."""
    slots = np.arange(CHUNK_SLOTS, dtype=np.float64)
    for first in itertools.count(0, CHUNK_SLOTS):
        yield (first + slots) * timing.slot_s - timing.age_s
