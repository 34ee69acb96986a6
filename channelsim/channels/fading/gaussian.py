"""Gaussian processes: white noise, and fading with Clarke's Doppler spectrum."""

import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.fft import ifft
lazy from scipy.special import j0

from channelsim.core.arrays import Floats
from channelsim.core.jit import kernel

Singles = NDArray[np.float32]
Streams = list[np.random.Generator]

CHUNK_SLOTS = 2000  # Rows a power of two apart would compete for the same lines of the CPU's cache.
POINTS_PER_PERIOD = 4
BLOCK_POINTS = 1024
SEGMENT_POINTS = BLOCK_POINTS // 2
DOPPLER_BINS = BLOCK_POINTS // POINTS_PER_PERIOD
WINDOW = np.sin(np.pi * (np.arange(BLOCK_POINTS) + 0.5) / BLOCK_POINTS).astype(np.float32)
TAPS = 8
PHASES = 4096
TILE_INSTANTS = 64
ORIGIN_POINT = 32  # Time 0 is inside a segment, so early readings seldom need the one before.


class Noise:
    """White Gaussian noise in numbered blocks, which can be read in any order.

    Each block takes a fixed count of random bits, so a generator can jump to any of them, also to
    a negative one. NumPy's normals take a varying count, and three times as long.
    """

    def __init__(self, streams: Streams, pairs: int, length: int) -> None:
        seeds = (stream.bit_generator.seed_seq for stream in streams)
        self._generators = [np.random.PCG64(seed) for seed in seeds]  # type: ignore[arg-type]
        self._pairs, self._length = pairs, length
        self._next_block = 0

    def block(self, index: int) -> Singles:
        """The standard normal values of block `index`, of shape (streams, 2 x pairs, length)."""
        words = self._pairs * self._length
        uniforms = np.empty((len(self._generators), 2 * words), np.float32)
        for generator, row in zip(self._generators, uniforms, strict=True):
            if index != self._next_block:
                generator.advance((index - self._next_block) * words % 2**128)
            row[:] = generator.random_raw(words).view(np.uint32)
        self._next_block = index + 1
        uniforms += 0.5
        uniforms *= 2.0**-32
        return _box_muller(uniforms.reshape(len(uniforms), -1, self._length))


def stratified(generator: np.random.Generator, streams: int, pairs: int) -> Iterator[Singles]:
    """Chunks of standard normal values, shaped like `Noise`'s, whose means vary less.

    Each is one Latin hypercube under a new random shift, modulo 1 (Cranley and Patterson).
    """
    strata = np.arange(1, CHUNK_SLOTS + 1, dtype=np.float32) / CHUNK_SLOTS
    design = generator.permuted(np.tile(strata, (streams, 2 * pairs, 1)), axis=-1)
    while True:
        shift = generator.random((streams, 2 * pairs, 1), np.float32)
        uniforms = np.add(design, shift, dtype=np.float32)
        uniforms -= uniforms > 1
        yield _box_muller(uniforms)


def _box_muller(uniforms: Singles) -> Singles:
    """Turn pairs of rows u, v in (0, 1] into sqrt(-2 ln u) x (cos 2πv, sin 2πv), in place."""
    first, second = uniforms[:, 0::2], uniforms[:, 1::2]
    radius = np.sqrt(1e-9 - 2 * np.log(first))  # Never exactly 0, though u can round to 1.
    angle = 2 * np.pi * second
    np.multiply(np.cos(angle), radius, out=first)
    np.multiply(np.sin(angle), radius, out=second)
    return uniforms


def autocorrelation(periods: ArrayLike) -> Floats:
    """Clarke's autocorrelation J0(2π f τ) of a scattered gain, at a lag of f τ `periods`."""
    return np.asarray(j0(2 * np.pi * np.asarray(periods, dtype=np.float64)))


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
        points = times_s * self._points_per_s + ORIGIN_POINT
        values = np.empty((math.prod(self._shape), len(points)), np.float32)
        tile = np.empty((TILE_INSTANTS, len(values)), np.float32)
        start = 0
        while start < len(points):
            first = math.floor(points[start])
            stop = int(points.searchsorted(float(first + SEGMENT_POINTS - TAPS), "right"))
            grid = self._grid(first, math.floor(points[stop - 1]) + TAPS)
            _interpolate(grid, _filters(), points[start:stop] - first, tile, values, start)
            start = stop
        return values.reshape(*self._shape, -1)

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
        overlap = np.empty_like(ending[:SEGMENT_POINTS])
        _cross_fade(ending, starting, WINDOW, overlap)
        return overlap

    return segment


@cache
def _amplitudes() -> Singles:
    """The root of each FFT bin's share of the spectrum 1 / (π sqrt(f_d² - f²)), for |f| ≤ f_d.

    A frequency is split between its two nearest bins, which keeps the spectrum's width: the
    share is then the second difference of the spectrum's second integral.
    """
    frequency = np.arange(-DOPPLER_BINS - 1, DOPPLER_BINS + 2) / DOPPLER_BINS
    inside = frequency.clip(-1, 1)
    second_integral = (frequency * np.arcsin(inside) + np.sqrt(1 - inside**2)) / np.pi
    return np.asarray(np.sqrt(np.diff(second_integral, 2) * DOPPLER_BINS), dtype=np.float32)


@cache
def _filters() -> Singles:
    """Wiener's interpolation filters between the middle two taps, of shape (PHASES + 1, TAPS)."""
    taps = np.arange(TAPS)[:, None]
    instants = TAPS // 2 - 1 + np.arange(PHASES + 1) / PHASES
    among_taps = autocorrelation((taps - taps.T) / POINTS_PER_PERIOD)
    with_instant = autocorrelation((taps - instants) / POINTS_PER_PERIOD)
    return np.linalg.solve(among_taps, with_instant).T.astype(np.float32, order="C")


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
        for process in range(overlap.shape[1]):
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
            first = np.uint64(tile_points[index])
            rows = grid[first:]
            w = filters[np.uint64((tile_points[index] - first) * PHASES + 0.5)]
            taps = (w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7])  # A tuple stays in registers.
            for process in range(len(values)):
                total = taps[0] * rows[0, process]
                for tap in range(1, TAPS):
                    total += taps[tap] * rows[tap, process]
                tile[index, process] = total
        for process in range(len(values)):
            target = values[process, start + done :]
            for index in range(len(tile_points)):
                target[index] = tile[index, process]
