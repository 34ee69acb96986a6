"""What Rayleigh, Rician and Nakagami channels share: a closed-form law, and shadowing."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.distributions import ContinuousDistribution, Distribution
from channelsim.channels.fading.chunks import Chunk
from channelsim.channels.fading.multipath import Multipath
from channelsim.channels.fading.shadowing import MAX_AGE_SLOTS, ShadowedCdf, Shadowing
from channelsim.core.arrays import Floats
from channelsim.core.errors import BadKeyError
from channelsim.core.streams import Purpose


class FlatFading(Multipath):
    """Channels with one gain across their band: fading, times shadowing if there is any."""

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

    def distributions(self, timing: Timing, draw: Realisation) -> Iterator[Distribution]:
        if self.is_joint or timing.age_s:
            return super().distributions(timing, draw)
        cdf = self._fading_cdf
        if self.shadowing_db:
            cdf = ShadowedCdf(cdf, self.shadowing_db)
        return (ContinuousDistribution(cdf, mean) for mean in self._mean_snr.tolist())

    @property
    @abstractmethod
    def _fading_cdf(self) -> Callable[[Floats], Floats]:
        """The CDF of the power gain, shadowing aside."""

    @property
    def _shadowing(self) -> Shadowing | None:
        if self.shadowing_db and self.shadowing_time_s:
            return Shadowing(self.shadowing_db, self.shadowing_time_s)
        return None

    def _fading_chunks(self, timing: Timing, draw: Realisation) -> Iterator[Chunk]:
        """The power gains of a run, shadowing aside."""
        return super()._chunks(timing, draw)

    def _chunks(self, timing: Timing, draw: Realisation) -> Iterator[Chunk]:
        fading = self._fading_chunks(timing, draw)
        if self._shadowing is None:
            return fading
        shadows = self._shadowing.chunks(self._streams(draw, Purpose.SHADOWING), timing)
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
