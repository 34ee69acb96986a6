"""What Rayleigh and Rician channels share: one scattered gain each, perhaps correlated."""

import math
from abc import abstractmethod
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import Realisation
from channelsim.channels.fading.flat import FlatFading
from channelsim.channels.fading.noise import Singles
from channelsim.core.arrays import Floats
from channelsim.core.errors import BadKeyError
from channelsim.core.streams import Purpose


class Scattering(FlatFading):
    """The power gain |sqrt(K) + h|² / (K + 1), with h complex Gaussian of mean power 1.

    With a `correlation` ρ, h = sqrt(1 - ρ) x the channel's own path + sqrt(ρ) x a shared one.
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
        """The line of sight's power over the scattered power."""

    @property
    def _path_shape(self) -> tuple[int, int]:
        return self.size + self.is_joint, 1

    def _path_streams(self, draw: Realisation) -> list[np.random.Generator]:
        shared = [draw.stream(Purpose.SHARED_FADING)] if self.is_joint else []
        return super()._path_streams(draw) + shared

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
