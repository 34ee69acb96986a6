"""Gaussian noise and power gains, made in chunks of one length whatever blocks a run asks for."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channelsim.core.arrays import Floats
from channelsim.core.jit import kernel

Singles = NDArray[np.float32]

CHUNK_SLOTS = 2000
"""Not a power of two: rows that far apart would compete for the same lines of the CPU's cache."""


class Chunk(NamedTuple):
    """Power gains of shape (channels, CHUNK_SLOTS): in the slots, and at their stale readings."""

    fresh: Singles
    stale: Singles | None


class ChunkedSource:
    """A `Source` of chunks of gains times `mean_snr`, so that no rounding depends on a block."""

    def __init__(self, gains: Iterator[Chunk], mean_snr: Floats) -> None:
        self._gains, self._mean_snr = gains, mean_snr
        self._chunk: Chunk
        self._used = CHUNK_SLOTS

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        """Write the next slots' linear SNR, and that of the readings."""
        done = 0
        while done < snr.shape[1]:
            if self._used == CHUNK_SLOTS:
                self._chunk, self._used = next(self._gains), 0
            slots = min(snr.shape[1] - done, CHUNK_SLOTS - self._used)
            fresh, stale = self._chunk
            _scale(fresh, self._used, self._mean_snr, snr, done, slots)
            if stale is not None and stale_snr is not None:
                _scale(stale, self._used, self._mean_snr, stale_snr, done, slots)
            done += slots
            self._used += slots


@kernel
def _scale(gains: Singles, used: int, mean_snr: Floats, snr: Floats, done: int, slots: int) -> None:
    for channel in range(len(mean_snr)):
        source, target, mean = gains[channel, used:], snr[channel, done:], mean_snr[channel]
        for slot in range(slots):
            target[slot] = mean * source[slot]


class Noise:
    """White Gaussian noise in numbered blocks, which can be read in any order.

    Each block takes a fixed count of random bits, so a generator can jump to any of them, also to
    a negative one. NumPy's normals take a varying count, and three times as long.
    """

    def __init__(self, streams: Iterable[np.random.Generator], pairs: int, length: int) -> None:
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


def stratified_blocks(
    generator: np.random.Generator, streams: int, pairs: int, length: int
) -> Iterator[Singles]:
    """Standard normal blocks of `Noise`'s shape, stratified to lower the variance of means.

    Each is one Latin hypercube under a new random shift, modulo 1 (Cranley and Patterson).
    """
    strata = np.arange(1, length + 1, dtype=np.float32) / length
    design = generator.permuted(np.tile(strata, (streams, 2 * pairs, 1)), axis=-1)
    while True:
        uniforms = design + generator.random((streams, 2 * pairs, 1), np.float32)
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
