"""A shortcut to `subbands.equivalent_gains`, for fading that is slow against the slots.

Summing the taps and interpolating in time are both linear, so they can swap places. The taps are
summed at the few points of Clarke's grid, and a slot then costs a tone 8 products, not one a tap.
"""

import math
from functools import lru_cache

import numpy as np

from channelsim.channels.fading.clarke import TAPS, ClarkeProcess, filters, phase
from channelsim.channels.fading.subbands import Band, gains_from_logs, grouping
from channelsim.channels.fading.vectors import HAS_FMA, aligned, fma
from channelsim.core.arrays import Floats, Singles
from channelsim.core.jit import disjoint_step, kernel, nonnegative
from channelsim.core.lanes import use_widest_vectors

# BLAS gives a product of so many points and columns no threads.
_SPAN_POINTS, _COLUMNS = 80, 64
_ONE = np.float32(1)


def is_faster(band: Band, periods: float) -> bool:
    """`periods` is Doppler x slot. A dense grid saves little, and few sub-bands fill no vector."""
    return HAS_FMA and periods <= 0.05 and band.subbands >= 8


class SlowSubbands:
    """Sub-bands whose taps are a Clarke `process`."""

    def __init__(self, band: Band, process: ClarkeProcess, mean_snr: Floats) -> None:
        self._band, self._process, self._mean_snr = band, process, mean_snr
        groups, self._single_tones = grouping(band, mean_snr)
        self._tones, self._matrices = _matrices(band, groups)
        lanes = self._matrices.shape[1] * _COLUMNS // 2
        self._responses, self._means = aligned(_SPAN_POINTS, 2, lanes), aligned(lanes)
        self._means[:] = np.resize(mean_snr, lanes)
        self._scratch = aligned(2, lanes), np.empty(band.subbands)

    def gains(self, times_s: Floats, specular: Singles) -> Singles:
        """The gains at `times_s`, with a line of sight whose parts have the shape (2, times)."""
        groups = zip(self._tones, self._matrices, strict=True)
        logs = (self._logs(times_s, specular, *group) for group in groups)
        return gains_from_logs(self._band, logs, self._mean_snr)

    def _logs(self, times_s: Floats, specular: Singles, tones: int, matrix: Singles) -> Floats:
        blocks = self._responses.reshape(_SPAN_POINTS, -1, _COLUMNS).swapaxes(0, 1)
        excess = np.empty((self._band.subbands, len(times_s)))
        alike = specular, self._means, tones, self._single_tones, *self._scratch, excess
        for start, points, grid in self._process.spans(times_s, _SPAN_POINTS):
            np.matmul(grid[:, : matrix.shape[1]], matrix, out=blocks[:, : len(grid)])
            _products_less_one(self._responses, filters(), points, start, *alike)
        return np.log1p(excess, out=excess)


@lru_cache(maxsize=16)
def _matrices(band: Band, groups: int) -> tuple[list[int], Singles]:
    """Each group's count of tones, and its matrix from the taps' parts to theirs, in blocks.

    The columns have the real parts, by tone and then by sub-band, and then the imaginary ones.
    """
    split = np.array_split(band.within_mhz, groups)
    blocks = math.ceil(2 * len(split[0]) * band.subbands / _COLUMNS)
    matrices = aligned(groups, blocks, 2 * len(band.delays), _COLUMNS)
    for within_mhz, matrix in zip(split, matrices, strict=True):
        mhz = np.add.outer(within_mhz, np.arange(band.subbands) * band.spacing_mhz)
        mhz = np.resize(mhz, blocks * _COLUMNS // 2)  # Repeats fill up the blocks.
        waves = (np.exp(-1j * np.outer(mhz, band.radians_per_mhz)) * band.amplitudes).T
        rows = np.stack([waves, 1j * waves], axis=1).reshape(-1, len(mhz))
        matrix[:] = np.split(np.hstack([rows.real, rows.imag]), blocks, axis=1)
    return list(map(len, split)), matrices


@kernel
def _products_less_one(
    responses: Singles,
    filters: Singles,
    points: Floats,
    start: int,
    specular: Singles,
    means: Singles,
    tones: int,
    single_tones: int,
    snr: Singles,
    total: Floats,
    excess: Floats,
) -> None:
    """Write Π (1 + s |H(f)|²) - 1 at the `points` into `excess`, from column `start`.

    `snr` and `total` are scratch. Tones are merged by halves for as long as single precision lasts.
    """
    use_widest_vectors()
    one = 0
    while one < len(points):
        first = math.floor(points[one])
        # Loading takes longer than multiplying, so two slots between the same points share it.
        other = one + 1 if one + 1 < len(points) and points[one + 1] < first + 1 else one
        weights = filters[phase(points[one])], filters[phase(points[other])]
        lines = specular[:, start + one], specular[:, start + other]
        _tone_snrs(responses[first:], *weights, *lines, means, snr[0], snr[1])
        for slot in range(one, other + 1):
            row, left, merged = snr[slot - one], tones, 2
            while merged <= single_tones and left > 1:
                stop, left, merged = left * len(total), left - left // 2, 2 * merged
                _merge(row, row[left * len(total) : stop])
            total[:] = 0.0
            for tone in range(left):
                _merge_widened(total, row[tone * len(total) :])
            for subband in range(len(total)):
                excess[subband, nonnegative(start + slot)] = total[subband]
        one = other + 1


@disjoint_step
def _tone_snrs(
    responses: Singles,
    weights: Singles,
    next_weights: Singles,
    line: Singles,
    next_line: Singles,
    means: Singles,
    snr: Singles,
    next_snr: Singles,
) -> None:
    for tone in range(len(snr)):
        x, y, next_x, next_y = line[0], line[1], next_line[0], next_line[1]
        for point in range(TAPS):
            real, imaginary = responses[point, 0, tone], responses[point, 1, tone]
            x, next_x = fma(weights[point], real, x), fma(next_weights[point], real, next_x)
            y = fma(weights[point], imaginary, y)
            next_y = fma(next_weights[point], imaginary, next_y)
        snr[tone] = means[tone] * fma(x, x, y * y)
        next_snr[tone] = means[tone] * fma(next_x, next_x, next_y * next_y)


@disjoint_step
def _merge(excess: Singles, others: Singles) -> None:
    for index in range(len(others)):
        excess[index] = fma(others[index], _ONE + excess[index], excess[index])


@disjoint_step
def _merge_widened(excess: Floats, others: Singles) -> None:
    for index in range(len(excess)):
        excess[index] += np.float64(others[index]) * (1 + excess[index])
