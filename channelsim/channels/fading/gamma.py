"""The gamma law of mean 1, which is the power of Rayleigh (m = 1) and Nakagami fading."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from channelsim.channels.fading.chunks import CHUNK_SLOTS, Chunk
from channelsim.core.arrays import Floats


@dataclass(frozen=True)
class GammaCdf:
    """P(m, m g), the regularised lower incomplete gamma function; 1 - exp(-g) if m = 1."""

    m: float

    def __call__(self, gain: Floats) -> Floats:
        if self.m == 1:
            return -np.expm1(-gain)
        from scipy.special import gammainc

        return np.asarray(gammainc(self.m, self.m * gain), dtype=np.float64)


def gamma_chunks(streams: list[np.random.Generator], m: float) -> Iterator[Chunk]:
    """Power gains of independent slots, drawn directly."""
    while True:
        # In single precision one draw in eight million would be exactly 0.
        gains = np.empty((len(streams), CHUNK_SLOTS))
        for stream, row in zip(streams, gains, strict=True):
            if m == 1:
                stream.standard_exponential(out=row)
            else:
                stream.standard_gamma(m, out=row)
        yield Chunk(np.multiply(gains, 1 / m, dtype=np.float32), None)
