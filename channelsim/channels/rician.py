"""Rician fading: a steady line of sight among scattered paths."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from channelsim.channels.fading.flat import Scattering
from channelsim.core.arrays import Floats, from_db

GAUSSIAN_K_FACTOR = 2000
"""Above this the series for the exact CDF is slow, and a Gaussian envelope is within 1e-6."""


class Rician(Scattering):
    """The power gain is |sqrt(K) + h|² / (K + 1), with h complex Gaussian of mean power 1.

    K is `k_factor_db` as a ratio, and K = 0 is Rayleigh fading. The line of sight has no Doppler
    shift, and one phase on all of the entry's channels.
    """

    model: Literal["rician"] = Field("rician", description="Fading with a line of sight")
    k_factor_db: float = Field(
        ge=-100, le=80, description="The line of sight's power over the scattered power, in dB"
    )

    @property
    def _k_factor(self) -> float:
        return float(from_db(self.k_factor_db))

    @property
    def _fading_cdf(self) -> "RicianCdf":
        return RicianCdf(self._k_factor)


@dataclass(frozen=True)
class RicianCdf:
    """The CDF of the gain g: 2 (K + 1) g is chi-square of 2 degrees and non-centrality 2 K."""

    k_factor: float

    def __call__(self, gain: Floats) -> Floats:
        from scipy.special import chndtr, ndtr

        power = 2 * (self.k_factor + 1) * gain
        if self.k_factor > GAUSSIAN_K_FACTOR:
            spread = np.sqrt(1 - 1 / (4 * self.k_factor))
            return np.asarray(ndtr((np.sqrt(power) - np.sqrt(2 * self.k_factor + 1)) / spread))
        # The CDF is 1 long before this bound, and the series fails on huge arguments.
        return np.asarray(chndtr(np.minimum(power, 10 * GAUSSIAN_K_FACTOR), 2, 2 * self.k_factor))
