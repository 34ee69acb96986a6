"""Flat fading: what the Rayleigh, Rician and Nakagami models share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.distributions import ContinuousDistribution, Distribution
from channelsim.channels.fading.multipath import Multipath
from channelsim.channels.fading.sampling import CHUNK_SLOTS, Chunk, Singles
from channelsim.channels.fading.shadowing import MAX_AGE_SLOTS, ShadowedCdf, Shadowing
from channelsim.core.arrays import Floats
from channelsim.core.errors import BadKeyError
from channelsim.core.streams import Purpose


class FlatFading(Multipath):
    """Channels with one gain across their bandwidth: SNR = mean x fading x shadowing."""

    shadowing_db: float | None = Field(
        None, ge=0, le=20, description="Standard deviation of log-normal shadowing, in dB"
    )
    shadowing_time_s: float | None = Field(
        None,
        ge=1e-9,
        le=1e9,
        description="The time in which the shadowing's correlation falls to 1/e, in seconds",
    )

    @model_validator(mode="after")
    def _check_shadowing(self) -> Self:
        if self.shadowing_db and self.shadowing_time_s is None:
            raise BadKeyError(
                "shadowing_db",
                "needs shadowing_time_s; add it (the correlation distance over the speed)",
            )
        if self.shadowing_db is None and self.shadowing_time_s is not None:
            raise BadKeyError(
                "shadowing_time_s", "does nothing without shadowing_db; add that or remove it"
            )
        return self

    @property
    def has_memory(self) -> bool:
        return super().has_memory or self._shadowing is not None

    def check(self, timing: Timing, slots: int) -> None:
        super().check(timing, slots)
        if self._shadowing and timing.age_s > MAX_AGE_SLOTS * timing.slot_s:
            raise BadKeyError(
                "shadowing_db",
                f"allows readings at most {MAX_AGE_SLOTS} slots old; lower probe.age_us",
            )

    def distributions(self, timing: Timing, realisation: Realisation) -> Iterator[Distribution]:
        if self.is_joint or timing.age_s:
            return super().distributions(timing, realisation)
        cdf = self._fading_cdf
        if self.shadowing_db:
            cdf = ShadowedCdf(cdf, self.shadowing_db)
        return (ContinuousDistribution(cdf, mean) for mean in self._mean_snr.tolist())

    @property
    @abstractmethod
    def _fading_cdf(self) -> Callable[[Floats], Floats]:
        """The CDF of the power gain, without shadowing."""

    @property
    def _shadowing(self) -> Shadowing | None:
        if self.shadowing_db and self.shadowing_time_s:
            return Shadowing(self.shadowing_db, self.shadowing_time_s)
        return None

    def _fading_chunks(self, timing: Timing, realisation: Realisation) -> Iterator[Chunk]:
        """The power gains of a run, without shadowing."""
        return super()._chunks(timing, realisation)

    def _chunks(self, timing: Timing, realisation: Realisation) -> Iterator[Chunk]:
        fading = self._fading_chunks(timing, realisation)
        if self._shadowing is None:
            return fading
        shadows = self._shadowing.chunks(self._streams(realisation, Purpose.SHADOWING), timing)
        return map(_product, fading, shadows)

    def _snapshots(self, generator: np.random.Generator, age_s: float) -> Iterator[Chunk]:
        fading = super()._snapshots(generator, age_s)
        if self._shadowing is None:
            return fading
        return map(_product, fading, self._shadowing.snapshots(generator, self.size, age_s))


def _product(fading: Chunk, shadow: Chunk) -> Chunk:
    if fading.stale is None or shadow.stale is None:
        return Chunk(fading.fresh * shadow.fresh, None)
    return Chunk(fading.fresh * shadow.fresh, fading.stale * shadow.stale)


class Scattering(FlatFading):
    """Rayleigh or Rician fading, with the power gain |sqrt(K) + h|² / (K + 1).

    h is complex Gaussian of mean power 1. With a `correlation` ρ, channel i has
    h = sqrt(1 - ρ) h_i + sqrt(ρ) h_0, where the path h_0 is shared by the entry's channels.
    """

    correlation: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Correlation coefficient of the scattered complex gains of any two channels",
    )

    @model_validator(mode="after")
    def _check_correlation(self) -> Self:
        if self.correlation is not None and self.size == 1:
            raise BadKeyError(
                "correlation", "needs several channels in the entry; set count, or remove it"
            )
        return self

    @property
    def is_joint(self) -> bool:
        return bool(self.correlation)

    @property
    @abstractmethod
    def _k_factor(self) -> float:
        """K, the line of sight's power over the scattered power, as a ratio."""

    @property
    def _path_shape(self) -> tuple[int, int]:
        return self.size + self.is_joint, 1

    def _path_streams(self, realisation: Realisation) -> list[np.random.Generator]:
        shared = [realisation.stream(Purpose.SHARED_FADING)] if self.is_joint else []
        return super()._path_streams(realisation) + shared

    def _power_gain(self, parts: Singles, times_s: Floats) -> Singles:
        real, imaginary = parts[:, 0], parts[:, 1]
        if self.correlation:
            mixed = math.sqrt(1 - self.correlation) * parts[:-1]
            mixed += math.sqrt(self.correlation) * parts[-1]
            real, imaginary = mixed[:, 0], mixed[:, 1]
        k_factor = self._k_factor
        power: Singles = np.square(real + math.sqrt(2 * k_factor) if k_factor else real)
        power += np.square(imaginary)
        power *= 0.5 / (k_factor + 1)
        return power


@dataclass(frozen=True)
class GammaCdf:
    """The CDF of a gamma gain g of mean 1: the regularised incomplete gamma function P(m, m g)."""

    m: float

    def __call__(self, gain: Floats) -> Floats:
        if self.m == 1:
            return -np.expm1(-gain)
        from scipy.special import gammainc

        return np.asarray(gammainc(self.m, self.m * gain), dtype=np.float64)


def gamma_chunks(streams: list[np.random.Generator], m: float) -> Iterator[Chunk]:
    """Gamma power gains of shape parameter `m` and mean 1, independent from slot to slot."""
    while True:
        # In single precision one draw in eight million would be exactly 0.
        gains = np.empty((len(streams), CHUNK_SLOTS))
        for stream, row in zip(streams, gains, strict=True):
            if m == 1:
                stream.standard_exponential(out=row)
            else:
                stream.standard_gamma(m, out=row)
        yield Chunk(np.multiply(gains, 1 / m, dtype=np.float32), None)
