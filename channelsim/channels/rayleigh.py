"""Rayleigh fading: many scattered paths and no line of sight."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.fading.flat import GammaCdf, Scattering, gamma_chunks
from channelsim.channels.fading.sampling import Chunk


class Rayleigh(Scattering):
    """The SNR is exponential: P(SNR ≤ g x mean) = 1 - exp(-g).

    The power gain is |h|², with h complex Gaussian of mean power 1. With a Doppler shift f, h has
    Clarke's autocorrelation J0(2π f τ), and the power has the correlation J0(2π f τ)².
    """

    model: Literal["rayleigh"] = Field("rayleigh", description="Fading with no line of sight")

    @property
    def _k_factor(self) -> float:
        return 0.0

    @property
    def _fading_cdf(self) -> GammaCdf:
        return GammaCdf(1.0)

    def _fading_chunks(self, timing: Timing, realisation: Realisation) -> Iterator[Chunk]:
        if self.max_doppler_hz is None and not self.is_joint:
            return gamma_chunks(self._path_streams(realisation), 1.0)
        return super()._fading_chunks(timing, realisation)
