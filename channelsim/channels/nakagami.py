"""Nakagami-m fading, for any real m from 1/2."""

import math
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
lazy from scipy.special import gammainc, gammaincc, gammainccinv, gammaincinv

from channelsim.channels.fading.flat import FlatFading, GammaCdf
from channelsim.core.arrays import Floats, Singles
from channelsim.core.jit import kernel

MAX_SQUARES = 8
# A float's bits rise with its value, so their upper half indexes a table of 128 points an octave.
FRACTION_BITS = 16
LEAST_BITS, GREATEST_BITS = np.array([2.0**-60, 2.0**7], np.float32).view(np.int32).tolist()


class Nakagami(FlatFading):
    """The SNR is gamma distributed with shape m.

    The power gain g has the density m^m g^(m - 1) exp(-m g) / Γ(m), of mean 1 and variance 1 / m.
    With Doppler, g is the mean square of 2m real Clarke processes, as in the classical model. If
    2m is not a whole number up to 8, the nearest such number is taken, and each gain is moved to
    the same quantile of the gamma distribution; deep fades then come at another rate.
    """

    model: Literal["nakagami"] = Field("nakagami", description="Fading with gamma-distributed SNR")
    m: float = Field(
        ge=0.5, le=1e5, description="Shape, with no unit: 1 is Rayleigh, and more is steadier"
    )

    @property
    def _squares(self) -> int:
        """How many squared Gaussian processes add up to the power."""
        return min(round(2 * self.m), MAX_SQUARES)

    @property
    def _path_shape(self) -> tuple[int, int]:
        return self.size, math.ceil(self._squares / 2)

    @property
    def _fading_cdf(self) -> GammaCdf:
        return GammaCdf(self.m)

    def _power_gain(self, parts: Singles, times_s: Floats) -> Singles:
        power: Singles = np.square(parts[:, 0], order="C")
        for part in range(1, self._squares):
            power += np.square(parts[:, part])
        if self._squares == 2 * self.m:
            power /= self._squares
        else:
            flat = power.reshape(-1)
            _look_up(_quantile_map(self._squares, self.m), flat.view(np.int32), flat)
        return power


@lru_cache(maxsize=64)
def _quantile_map(squares: int, m: float) -> Singles:
    """The gain at the quantile of each tabulated sum of `squares` squared normal values."""
    bits = np.arange(LEAST_BITS, GREATEST_BITS + 1, 1 << FRACTION_BITS, dtype=np.int32)
    halves = bits.view(np.float32).astype(np.float64) / 2
    # Each tail from its own side: a probability near 1 has no digits left.
    lower, upper = np.split(halves, [halves.searchsorted(squares / 2)])
    low = gammaincinv(m, gammainc(squares / 2, lower))
    high = gammainccinv(m, gammaincc(squares / 2, upper))
    return np.asarray(np.concatenate([low, high]) / m, dtype=np.float32)


@kernel
def _look_up(table: Singles, bits: NDArray[np.int32], gains: Singles) -> None:
    """Interpolate `table` linearly at the single-precision floats that have these `bits`."""
    for index in range(len(bits)):
        place = min(max(bits[index], LEAST_BITS), GREATEST_BITS - 1) - LEAST_BITS
        row = place >> FRACTION_BITS
        fraction = np.float32(place - (row << FRACTION_BITS)) / np.float32(1 << FRACTION_BITS)
        gains[index] = table[row] + fraction * (table[row + 1] - table[row])
