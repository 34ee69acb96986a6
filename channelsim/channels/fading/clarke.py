"""Fading with Clarke's Doppler spectrum, which can be read at any instant."""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.fft import ifft
lazy from scipy.special import j0

from channelsim.channels.fading.gaussian import Noise, Streams
from channelsim.core.arrays import Floats, Singles
from channelsim.core.jit import kernel, step
from channelsim.core.lanes import LANES

POINTS_PER_PERIOD = 4
BLOCK_POINTS = 1024
SEGMENT_POINTS = BLOCK_POINTS // 2
DOPPLER_BINS = BLOCK_POINTS // POINTS_PER_PERIOD
WINDOW = np.sin(np.pi * (np.arange(BLOCK_POINTS) + 0.5) / BLOCK_POINTS).astype(np.float32)
TAPS = 8
PHASES = 4096
TILE_INSTANTS = 64
ORIGIN_POINT = 32  # Time 0 is inside a segment, so early readings seldom need the one before.


def autocorrelation(periods: ArrayLike) -> Floats:
    """Clarke's autocorrelation J0(2π f τ) of a scattered gain, at a lag of f τ `periods`."""
    return np.asarray(j0(2 * np.pi * np.asarray(periods, dtype=np.float64)))


def spectrum_shares(doppler_bins: float) -> Floats:
    """Each FFT bin's share of the spectrum 1 / (π sqrt(f_d² - f²)), with f = 0 in the middle.

    A frequency is split between its two nearest bins, which keeps the spectrum's width: the
    share is then the second difference of the spectrum's second integral.
    """
    reach = math.ceil(doppler_bins) + 1
    frequency = np.arange(-reach, reach + 1) / doppler_bins
    inside = frequency.clip(-1, 1)
    second_integral = (frequency * np.arcsin(inside) + np.sqrt(1 - inside**2)) / np.pi
    return np.asarray(np.diff(second_integral, 2).clip(min=0) * doppler_bins)


class ClarkeProcess:
    """Independent real processes of variance 1: for each stream, the parts of `paths` gains.

    Noise is shaped by inverse FFTs on a grid of four points a Doppler period. Independent blocks
    overlap by half under a sine window, whose squares add up to 1, so the variance is constant. An
    8-tap filter reads between the points. A value depends on its instant alone, so nothing drifts.
    `readers` is how many sequences of instants are read in turn, and only sizes the caches.
    """

    def __init__(self, streams: Streams, paths: int, doppler_hz: float, readers: int) -> None:
        self._shape = (len(streams), 2 * paths)
        self._points_per_s = POINTS_PER_PERIOD * doppler_hz
        self._segment = _segments(Noise(streams, paths, 2 * DOPPLER_BINS + 1), readers)

    def read(self, times_s: Floats) -> Singles:
        """The values at rising `times_s`, of shape (streams, 2 x paths, times)."""
        values = np.empty((math.prod(self._shape), len(times_s)), np.float32)
        tile = np.empty((TILE_INSTANTS, _filled_up(len(values))), np.float32)
        for start, points, grid in self.spans(times_s, SEGMENT_POINTS):
            _interpolate(grid, filters(), points, tile, values, start)
        return values.reshape(*self._shape, -1)

    def spans(self, times_s: Floats, most_points: int) -> Iterator[tuple[int, Floats, Singles]]:
        """Cut `times_s` into spans: each one's first index, its places on its grid, and that."""
        points = times_s * self._points_per_s + ORIGIN_POINT
        start = 0
        while start < len(points):
            first = math.floor(points[start])
            stop = int(points.searchsorted(float(first + most_points - TAPS), "right"))
            grid = self._grid(first, math.floor(points[stop - 1]) + TAPS)
            yield start, points[start:stop] - first, grid
            start = stop

    def _grid(self, first: int, stop: int) -> Singles:
        """The grid's points from `first` up to `stop`, of shape (points, processes)."""
        parts = [
            self._segment(start // SEGMENT_POINTS)[max(first - start, 0) : stop - start]
            for start in range(first - first % SEGMENT_POINTS, stop, SEGMENT_POINTS)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _segments(noise: Noise, readers: int) -> Callable[[int], Singles]:
    """A function from a segment's number to its grid points, where two blocks overlap."""

    @lru_cache(maxsize=1 if readers == 1 else 2 * readers)
    def block(index: int) -> Singles:
        normals = noise.block(index).reshape(-1, 2 * DOPPLER_BINS + 1)
        spectrum = np.zeros((BLOCK_POINTS, len(normals)), np.float32)
        _shape_spectrum(normals, _amplitudes(), spectrum)
        gains = ifft(spectrum.view(np.complex64), axis=0, norm="forward", overwrite_x=True)
        return np.ascontiguousarray(gains).view(np.float32)

    @lru_cache(maxsize=2 * readers)
    def segment(index: int) -> Singles:
        ending, starting = block(index), block(index + 1)
        overlap = np.zeros((SEGMENT_POINTS, _filled_up(ending.shape[1])), np.float32)
        _cross_fade(ending, starting, WINDOW, overlap)
        return overlap

    return segment


def _filled_up(processes: int) -> int:
    """With the zeros that make whole vectors of them."""
    return processes + -processes % LANES


@cache
def _amplitudes() -> Singles:
    return np.sqrt(spectrum_shares(DOPPLER_BINS)).astype(np.float32)


@cache
def filters() -> Singles:
    """Wiener's interpolation filters between the middle two taps, of shape (PHASES + 1, TAPS)."""
    taps = np.arange(TAPS)[:, None]
    instants = TAPS // 2 - 1 + np.arange(PHASES + 1) / PHASES
    among_taps = autocorrelation((taps - taps.T) / POINTS_PER_PERIOD)
    with_instant = autocorrelation((taps - instants) / POINTS_PER_PERIOD)
    return np.linalg.solve(among_taps, with_instant).T.astype(np.float32, order="C")


@step
def phase(point: float) -> np.uint64:
    """Which of the `filters` weighs the grid's points from the whole part of `point` on."""
    return np.uint64((point - np.uint64(point)) * PHASES + 0.5)


@kernel
def _shape_spectrum(normals: Singles, amplitudes: Singles, spectrum: Singles) -> None:
    for index in range(len(amplitudes)):
        row, amplitude = spectrum[index - DOPPLER_BINS], amplitudes[index]
        for process in range(len(row)):
            row[process] = amplitude * normals[process, index]


@kernel
def _cross_fade(ending: Singles, starting: Singles, window: Singles, overlap: Singles) -> None:
    for point in range(SEGMENT_POINTS):
        late = point + SEGMENT_POINTS
        fall, rise = window[late], window[point]
        for process in range(ending.shape[1]):
            overlap[point, process] = fall * ending[late, process] + rise * starting[point, process]


@kernel
def _interpolate(
    grid: Singles, filters: Singles, points: Floats, tile: Singles, values: Singles, start: int
) -> None:
    """Write the grid's values at the fractional `points` into `values`, from column `start`."""
    # All processes share an instant's taps, so the loop over them runs on vector instructions.
    # It fills a tile small enough for the CPU's cache, which is then transposed into `values`.
    for done in range(0, len(points), len(tile)):
        tile_points = points[done : done + len(tile)]
        for index in range(len(tile_points)):
            rows = grid[np.uint64(tile_points[index]) :]
            w = filters[phase(tile_points[index])]
            taps = (w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7])  # A tuple stays in registers.
            for process in range(tile.shape[1]):
                total = taps[0] * rows[0, process]
                for tap in range(1, TAPS):
                    total += taps[tap] * rows[tap, process]
                tile[index, process] = total
        for process in range(len(values)):
            target = values[process, start + done :]
            for index in range(len(tile_points)):
                target[index] = tile[index, process]
