"""From the gains of delay taps to each sub-band's SNR of equal capacity.

A tone δ above the band's centre has the response H = A - jB, where A and B are the sums of the
taps' gains times cos 2πδτ and sin 2πδτ. The tone δ below has A + jB. So one real matrix product
serves a sub-band and its mirror image.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from channelsim.channels.fading.gaussian import CHUNK_SLOTS
from channelsim.core.arrays import Floats, Singles
from channelsim.core.jit import kernel

TONES_PER_CYCLE = 12  # Tones of a sub-band for each unit of its width x the RMS delay spread.
MIN_TONES, MAX_TONES = 8, 256
# Matrix products this small stay in the CPU's cache, and BLAS gives them no threads.
GROUP_TONES, TILE_SLOTS = 24, CHUNK_SLOTS // 25
_LARGEST_EXPONENT = 300  # Of a float, in decades, with room to spare.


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


def equivalent_gains(band: Band, taps: Singles, mean_snr: Floats) -> Singles:
    """(exp(mean of ln(1 + s |H(f)|²)) - 1) / s for each `mean_snr` s, of shape (sub-bands, slots).

    `taps` are the real and imaginary parts in the first sub-band, of shape (taps, 2, slots).
    """
    fitting = int(_LARGEST_EXPONENT / math.log10(10 + 1000 * mean_snr.max()))
    to_centre, responses = _responses(band, math.ceil(band.tones / min(GROUP_TONES, fitting)))
    centred = (to_centre @ taps).reshape(len(taps), 2, -1, TILE_SLOTS)
    tiles = centred.transpose(2, 0, 1, 3).reshape(-1, len(taps), 2 * TILE_SLOTS)
    gains = np.empty((band.subbands, taps.shape[-1]), np.float32)
    excess = np.empty((responses.shape[1], 2, taps.shape[-1]))
    for subband, groups in enumerate(responses):
        mirrored = [subband, -1 - subband]
        for group, rows in zip(groups, excess, strict=True):
            _products_less_one(group @ tiles, mean_snr[mirrored], rows)
        mean_log = np.log1p(excess, out=excess).sum(axis=0) / band.tones
        gains[mirrored] = np.expm1(mean_log) / mean_snr[mirrored, None]
    return gains


@lru_cache(maxsize=16)
def _responses(band: Band, groups: int) -> tuple[Singles, Singles]:
    """Each tap's rotation to the band's centre, of shape (taps, 2, 2), and its cosines and sines.

    Those have the shape (lower sub-bands, groups, 2 x tones, taps). Zeros fill the last group.
    """
    radians_per_mhz = 2 * np.pi * band.spread_us * np.array(band.delays)
    centre_mhz = (band.subbands - 1) / 2 * band.spacing_mhz
    cosine, sine = np.cos(centre_mhz * radians_per_mhz), np.sin(centre_mhz * radians_per_mhz)
    to_centre = (np.array([[cosine, sine], [-sine, cosine]]) * band.amplitudes).transpose(2, 0, 1)
    lower_mhz = np.arange(math.ceil(band.subbands / 2)) * band.spacing_mhz - centre_mhz
    within_mhz = ((np.arange(band.tones) + 0.5) / band.tones - 0.5) * band.width_mhz
    angles = np.add.outer(lower_mhz, within_mhz)[..., None] * radians_per_mhz
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=2)
    waves = np.pad(waves, [(0, 0), (0, -band.tones % groups), (0, 0), (0, 0)])
    waves = waves.reshape(len(waves), groups, -1, len(band.delays))
    return to_centre.astype(np.float32, order="C"), waves.astype(np.float32)


@kernel
def _products_less_one(sums: Singles, mean_snr: Floats, excess: Floats) -> None:
    """Write Π (1 + s |H(f)|²) - 1 over a group's tones, which so need only one logarithm.

    `sums` has A and B in turn, of shape (tiles, 2 x tones, real and then imaginary parts).
    `mean_snr` and `excess` have a row for the sub-band, and one for its mirror image.
    """
    own_mean, mirror_mean = mean_snr[0], mean_snr[1]
    for tile in range(len(sums)):
        own, mirror = excess[0, tile * TILE_SLOTS :], excess[1, tile * TILE_SLOTS :]
        own[:TILE_SLOTS] = mirror[:TILE_SLOTS] = 0.0
        for row in range(0, sums.shape[1], 2):
            a, b = sums[tile, row], sums[tile, row + 1]
            for slot in range(TILE_SLOTS):
                late = slot + TILE_SLOTS
                x, y = a[slot] + b[late], a[late] - b[slot]
                own[slot] += own_mean * np.float64(x * x + y * y) * (1 + own[slot])
                x, y = a[slot] - b[late], a[late] + b[slot]
                mirror[slot] += mirror_mean * np.float64(x * x + y * y) * (1 + mirror[slot])
