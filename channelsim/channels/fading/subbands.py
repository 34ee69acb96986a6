"""From the gains of delay taps to each sub-band's SNR of equal capacity.

A tone δ above the band's centre has the response H = A - jB, where A and B are the sums of the
taps' gains times cos 2πδτ and sin 2πδτ. The tone δ below has A + jB. So one real matrix product
serves a sub-band and its mirror image.
"""

import math
import operator
from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from channelsim.channels.fading.gaussian import CHUNK_SLOTS
from channelsim.channels.fading.vectors import aligned
from channelsim.core.arrays import Floats, Singles
from channelsim.core.jit import kernel, step

TONES_PER_CYCLE = 12  # Tones of a sub-band for each unit of its width x the RMS delay spread.
MIN_TONES, MAX_TONES = 8, 256
# Matrix products this small stay in the CPU's cache, and BLAS gives them no threads.
GROUP_TONES, TILE_SLOTS = 24, CHUNK_SLOTS // 25
_SINGLE_DECADES, _DOUBLE_DECADES = 38, 300  # Of the largest number in each precision, or fewer.
_ONE = np.float32(1)


class Band(NamedTuple):
    """Sub-bands side by side, and the taps that they all see."""

    subbands: int
    spacing_mhz: float
    width_mhz: float
    spread_us: float
    delays: tuple[float, ...]  # In units of the spread.
    amplitudes: tuple[float, ...]

    @property
    def tones(self) -> int:
        """How many a sub-band has."""
        wanted = math.ceil(TONES_PER_CYCLE * self.width_mhz * self.spread_us)
        return min(max(wanted, MIN_TONES), MAX_TONES) if self.width_mhz else 1

    @property
    def within_mhz(self) -> Floats:
        """The tones' distances from their sub-band's centre."""
        return ((np.arange(self.tones) + 0.5) / self.tones - 0.5) * self.width_mhz

    @property
    def radians_per_mhz(self) -> Floats:
        """How fast each tap's phase falls with the frequency."""
        return np.multiply(2 * np.pi * self.spread_us, self.delays)


def equivalent_gains(band: Band, taps: Singles, mean_snr: Floats) -> Singles:
    """(exp(mean of ln(1 + s |H(f)|²)) - 1) / s for each `mean_snr` s, of shape (sub-bands, slots).

    `taps` are the real and imaginary parts in the first sub-band, of shape (taps, 2, slots).
    """
    groups, single_tones = grouping(band, mean_snr)
    to_centre, responses = _responses(band, groups)
    tiles = aligned(taps.shape[-1] // TILE_SLOTS, len(taps), 2 * TILE_SLOTS)
    _rotate(to_centre, taps, tiles)
    sums = aligned(len(tiles), responses.shape[2], 2 * TILE_SLOTS)
    scratch = aligned(2 * TILE_SLOTS), np.empty(2 * TILE_SLOTS)

    def log_products(group: Singles) -> Floats:
        excess = np.empty((band.subbands, taps.shape[-1]))
        for subband, response in enumerate(group):
            np.matmul(response, tiles, out=sums)
            _products_less_one(sums, subband, mean_snr, single_tones, *scratch, excess)
        return np.log1p(excess, out=excess)

    return gains_from_logs(band, map(log_products, responses), mean_snr)


def grouping(band: Band, mean_snr: Floats) -> tuple[int, int]:
    """How many groups the tones' product needs, and how many tones fit single precision."""
    decades = math.log10(10 + 1000 * mean_snr.max())  # No tone's 1 + s |H(f)|² has more.
    group_tones = min(GROUP_TONES, int(_DOUBLE_DECADES / decades))
    return math.ceil(band.tones / group_tones), int(_SINGLE_DECADES / decades)


def gains_from_logs(band: Band, logs: Iterable[Floats], mean_snr: Floats) -> Singles:
    """The gains from each group's sums of ln(1 + s |H(f)|²), of shape (sub-bands, slots)."""
    gains: Singles = reduce(operator.iadd, logs).astype(np.float32)
    gains *= 1 / band.tones
    np.expm1(gains, out=gains)
    gains *= (1 / mean_snr[:, None]).astype(np.float32)
    return gains


@lru_cache(maxsize=16)
def _responses(band: Band, groups: int) -> tuple[Singles, Singles]:
    """Each tap's rotation to the band's centre, of shape (taps, 2), and its cosines and sines.

    Those have the shape (groups, lower sub-bands, 2 x tones, taps). Zeros fill the last group.
    """
    radians_per_mhz = band.radians_per_mhz
    centre_mhz = (band.subbands - 1) / 2 * band.spacing_mhz
    cosine, sine = np.cos(centre_mhz * radians_per_mhz), np.sin(centre_mhz * radians_per_mhz)
    to_centre = (np.array([cosine, sine]) * band.amplitudes).T
    lower_mhz = np.arange(math.ceil(band.subbands / 2)) * band.spacing_mhz - centre_mhz
    angles = np.add.outer(lower_mhz, band.within_mhz)[..., None] * radians_per_mhz
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    waves = np.pad(waves, [(0, 0), (0, -band.tones % groups), (0, 0), (0, 0)])
    waves = waves.reshape(len(waves), groups, -1, len(band.delays)).swapaxes(0, 1)
    return to_centre.astype(np.float32, order="C"), waves.astype(np.float32, order="C")


@kernel
def _rotate(to_centre: Singles, taps: Singles, tiles: Singles) -> None:
    """Write the taps' gains at the band's centre: a tile's real parts, then its imaginary ones."""
    for tap in range(len(taps)):
        cosine, sine = to_centre[tap, 0], to_centre[tap, 1]
        for tile in range(len(tiles)):
            real, imaginary = taps[tap, 0, tile * TILE_SLOTS :], taps[tap, 1, tile * TILE_SLOTS :]
            for slot in range(TILE_SLOTS):
                x, y = real[slot], imaginary[slot]
                tiles[tile, tap, slot] = cosine * x + sine * y
                tiles[tile, tap, slot + TILE_SLOTS] = cosine * y - sine * x


@kernel
def _products_less_one(
    sums: Singles,
    subband: int,
    mean_snr: Floats,
    single_tones: int,
    partial: Singles,
    total: Floats,
    excess: Floats,
) -> None:
    """Write Π (1 + s |H(f)|²) - 1 over a group's tones, which so need only one logarithm.

    `sums` has A and B in turn, of shape (tiles, 2 x tones, real and then imaginary parts). They
    give the `subband`'s row of `excess`, and its mirror image's. `partial` and `total` are scratch:
    a product of `single_tones` fits single precision, and the group's does not.
    """
    own_mean, mirror_mean = np.float32(mean_snr[subband]), np.float32(mean_snr[-1 - subband])
    for tile in range(len(sums)):
        total[: 2 * TILE_SLOTS] = 0.0
        for first in range(0, sums.shape[1], 2 * single_tones):
            tones = sums[tile, first : first + 2 * single_tones]
            _multiply_tones(tones, own_mean, mirror_mean, partial)
            for index in range(2 * TILE_SLOTS):
                total[index] += np.float64(partial[index]) * (1 + total[index])
        own, mirror = (
            excess[subband, tile * TILE_SLOTS :],
            excess[-1 - subband, tile * TILE_SLOTS :],
        )
        for slot in range(TILE_SLOTS):
            own[slot] = total[slot]
        for slot in range(TILE_SLOTS):
            mirror[slot] = total[slot + TILE_SLOTS]


@step
def _multiply_tones(sums: Singles, own_mean: Any, mirror_mean: Any, excess: Singles) -> None:
    """Write the product less 1 of these tones in a tile, and then of their mirror images."""
    excess[: 2 * TILE_SLOTS] = 0
    for tone in range(len(sums) // 2):
        a, b = sums[2 * tone], sums[2 * tone + 1]
        for slot in range(TILE_SLOTS):
            late = slot + TILE_SLOTS
            x, y = a[slot] + b[late], a[late] - b[slot]
            u, v = a[slot] - b[late], a[late] + b[slot]
            excess[slot] += own_mean * (x * x + y * y) * (_ONE + excess[slot])
            excess[late] += mirror_mean * (u * u + v * v) * (_ONE + excess[late])
