"""White Gaussian noise, from which all fading is made."""

from collections.abc import Iterator

import numpy as np

from channelsim.core.arrays import Ints, Singles
from channelsim.core.jit import kernel
from channelsim.core.variates import bits_to_uniforms, box_muller

Streams = list[np.random.Generator]

CHUNK_SLOTS = 2000  # Rows a power of two apart would compete for the same lines of the CPU's cache.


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
        normals = np.empty((len(self._generators), 2 * self._pairs, self._length), np.float32)
        for generator, rows in zip(self._generators, normals, strict=True):
            if index != self._next_block:
                generator.advance((index - self._next_block) * words % 2**128)
            _bits_to_normals(generator.random_raw(words).view(np.uint32), rows)
        self._next_block = index + 1
        return normals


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
        _to_normals(uniforms.reshape(-1, CHUNK_SLOTS))
        yield uniforms


@kernel
def _bits_to_normals(bits: Ints, normals: Singles) -> None:
    for row in range(len(normals)):
        bits_to_uniforms(bits[row * normals.shape[1] :], normals[row])
    _to_normals(normals)


@kernel
def _to_normals(uniforms: Singles) -> None:
    for row in range(0, len(uniforms), 2):
        box_muller(uniforms[row], uniforms[row + 1])
