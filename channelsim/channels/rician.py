"""Rician fading, which is scattered paths and a line of sight, and Rayleigh's, which has none."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, field_validator, model_validator
lazy from scipy.special import chndtr, ndtr

from channelsim.channels.fading.correlation import Matrix, check_matrix, cholesky_factor, correlate
from channelsim.channels.fading.flat import FlatFading, GammaCdf
from channelsim.core.arrays import Floats, Singles, from_db
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import kernel

GAUSSIAN_K_FACTOR = 2000  # Above it the exact CDF is slow, and a Gaussian envelope is within 1e-6.


class Scattering(FlatFading):
    """Rayleigh or Rician fading, with the power gain |sqrt(K) + h|² / (K + 1).

    h is complex Gaussian of mean power 1. With a `correlation` ρ, channel i has
    h = sqrt(1 - ρ) h_i + sqrt(ρ) h_0, where the path h_0 is shared by the entry's channels.
    With a matrix C, h = L w for independent paths w and L Lᵀ = C, so that E[h_i h_j*] = C_ij.
    """

    correlation: Annotated[float, Field(ge=0, le=1)] | Matrix | None = Field(
        None,
        description="Correlation of the channels' scattered complex gains: a number from 0 to 1 "
        "for any two, or a matrix with a row for each channel",
    )

    @field_validator("correlation", mode="wrap")
    @classmethod
    def _refuse_other_forms(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(
                "must be a number from 0 to 1, or a matrix such as [[1, -0.5], [-0.5, 1]]"
            ) from None

    @model_validator(mode="after")
    def _check_correlation(self) -> Self:
        if isinstance(self.correlation, tuple):
            if self.count is None and not isinstance(self.mean_snr_db, list):
                raise BadKeyError(
                    "correlation",
                    "is a matrix, but nothing says how many channels there are; "
                    "set count, or give mean_snr_db as a list",
                )
            check_matrix(self.correlation, self.size)
            if self.is_joint:
                cholesky_factor(self.correlation)
        if self.correlation is not None and self.size == 1:
            raise BadKeyError("correlation", "needs several channels; set count, or remove it")
        return self

    @property
    def is_joint(self) -> bool:
        if isinstance(self.correlation, tuple):
            return any(len(row) - row.count(0) > 1 for row in self.correlation)
        return bool(self.correlation)

    @property
    def _has_shared_path(self) -> bool:
        return isinstance(self.correlation, float) and self.is_joint

    @property
    def _k_factor(self) -> float:
        return 0.0

    @property
    def _fading_cdf(self) -> RicianCdf | GammaCdf:
        return RicianCdf(self._k_factor) if self._k_factor else GammaCdf(1.0)

    def _power_gain(self, parts: Singles, times_s: Floats) -> Singles:
        if isinstance(self.correlation, tuple):
            parts = correlate(self.correlation, parts) if self.is_joint else parts
        elif self.correlation:
            mixed = math.sqrt(1 - self.correlation) * parts[:-1]
            mixed += math.sqrt(self.correlation) * parts[-1]
            parts = mixed
        k_factor, power = self._k_factor, np.empty((len(parts), parts.shape[-1]), np.float32)
        _power(parts, np.float32(math.sqrt(2 * k_factor)), np.float32(0.5 / (k_factor + 1)), power)
        return power


@kernel
def _power(parts: Singles, line_of_sight: np.float32, scale: np.float32, power: Singles) -> None:
    for channel in range(len(power)):
        for time in range(power.shape[1]):
            real, imaginary = parts[channel, 0, time] + line_of_sight, parts[channel, 1, time]
            power[channel, time] = (real * real + imaginary * imaginary) * scale


class Rayleigh(Scattering):
    """The SNR is exponential: P(SNR ≤ g x mean) = 1 - exp(-g).

    With a Doppler shift f, h has Clarke's autocorrelation J0(2π f τ), and the power J0(2π f τ)².
    """

    model: Literal["rayleigh"] = Field("rayleigh", description="Fading with no line of sight")


class Rician(Scattering):
    """The power gain is |sqrt(K) + h|² / (K + 1), with h complex Gaussian of mean power 1.

    K is `k_factor_db` as a ratio. The line of sight has no Doppler shift, and one phase on all of
    the entry's channels.
    """

    model: Literal["rician"] = Field("rician", description="Fading with a line of sight")
    k_factor_db: float = Field(
        ge=-100, le=80, description="The line of sight's power over the scattered power, in dB"
    )

    @property
    def _k_factor(self) -> float:
        return float(from_db(self.k_factor_db))


@dataclass(frozen=True)
class RicianCdf:
    """The CDF of the gain g: 2 (K + 1) g is chi-square of 2 degrees and non-centrality 2 K."""

    k_factor: float

    def __call__(self, gain: Floats) -> Floats:
        power = 2 * (self.k_factor + 1) * gain
        if self.k_factor > GAUSSIAN_K_FACTOR:
            spread = np.sqrt(1 - 1 / (4 * self.k_factor))
            return np.asarray(ndtr((np.sqrt(power) - np.sqrt(2 * self.k_factor + 1)) / spread))
        # The CDF is 1 long before this bound, and the series fails on huge arguments.
        return np.asarray(chndtr(np.minimum(power, 10 * GAUSSIAN_K_FACTOR), 2, 2 * self.k_factor))
