"""White Gaussian noise, in blocks that can be read in any order."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]


class Noise:
    """Standard normal values of shape (streams, 2 x `pairs`, `length`) for every whole number.

    Each block takes a fixed count of random bits, so a generator can jump to any of them,
    before the first too. NumPy's own normals take a varying count, and three times as long.
    """

    def __init__(self, streams: Iterable[np.random.Generator], pairs: int, length: int) -> None:
        self._generators = [np.random.PCG64(each.bit_generator.seed_seq) for each in streams]  # type: ignore[arg-type]
        self._pairs = pairs
        self._length = length
        self._next_block = 0

    def block(self, index: int) -> Singles:
        """The block of that number, which may be negative."""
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
    """Blocks like those of `Noise`, whose means vary less than those of independent values.

    Each is one Latin hypercube under a new random shift, modulo 1 (Cranley and Patterson).
    """
    strata = np.arange(1, length + 1, dtype=np.float32) / length
    design = generator.permuted(np.tile(strata, (streams, 2 * pairs, 1)), axis=-1)
    while True:
        uniforms = design + generator.random((streams, 2 * pairs, 1), np.float32)
        uniforms -= uniforms > 1
        yield _box_muller(uniforms)


def _box_muller(uniforms: Singles) -> Singles:
    """Rows u, v in (0, 1] become sqrt(-2 ln u) x (cos 2πv, sin 2πv), in place."""
    first, second = uniforms[:, 0::2], uniforms[:, 1::2]
    radius = np.sqrt(1e-9 - 2 * np.log(first))  # Never exactly 0, though u can round to 1.
    angle = 2 * np.pi * second
    np.multiply(np.cos(angle), radius, out=first)
    np.multiply(np.sin(angle), radius, out=second)
    return uniforms
