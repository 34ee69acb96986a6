"""Rayleigh fading: many scattered paths and no line of sight."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.fading.chunks import Chunk
from channelsim.channels.fading.gamma import GammaCdf, gamma_chunks
from channelsim.channels.fading.scattering import Scattering


class Rayleigh(Scattering):
    """The SNR is exponential: P(SNR ≤ g x mean) = 1 - exp(-g)."""

    model: Literal["rayleigh"] = Field("rayleigh", description="Fading with no line of sight")

    @property
    def _k_factor(self) -> float:
        return 0.0

    @property
    def _fading_cdf(self) -> GammaCdf:
        return GammaCdf(1.0)

    def _fading_chunks(self, timing: Timing, draw: Realisation) -> Iterator[Chunk]:
        if self.max_doppler_hz is None and not self.is_joint:
            return gamma_chunks(self._path_streams(draw), 1.0)
        return super()._fading_chunks(timing, draw)
