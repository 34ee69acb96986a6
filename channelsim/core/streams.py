"""Random streams: each is a function of the seed and of what it is for, and of nothing else."""

from enum import IntEnum
from typing import Any

import numpy as np

from channelsim.core.arrays import Ints


class Purpose(IntEnum):
    """What a stream is for. The values are part of every seed, so they never change."""

    FADING = 0
    SHARED_FADING = 1
    SHADOWING = 2
    DEPLOYMENT = 4
    REPLAY = 5
    PROBE_NOISE = 6
    INTERFERER = 7
    TRAFFIC = 8
    POLICY = 9
    ORACLE_FIT = 11
    INTERFERER_PAST = 12
    INTERFERER_BETWEEN = 13
    FRAME_ERRORS = 14
    MEDIUM = 15


def stream(
    seed: int, purpose: Purpose, replication: int = 0, transmitter: int = 0, index: int = 0
) -> np.random.Generator:
    """An independent generator; `index` counts channels or interferers."""
    # A spawn key of fixed length: as entropy, [1, 2] and [1, 2, 0] would give one stream.
    key = (int(purpose), replication, transmitter, index)
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))


class RandomBits:
    """Uniform unsigned integers from a stream, the same however many are drawn at once."""

    def __init__(self, rng: np.random.Generator, dtype: type[np.unsignedinteger[Any]]) -> None:
        self._source, self._spare = rng.bit_generator, np.empty(0, dtype)

    def draw(self, count: int) -> Ints:
        # A 64-bit word serves several, and what is left of it waits for the next call.
        words = -((len(self._spare) - count) * self._spare.itemsize // 8)
        draws: Ints = self._source.random_raw(words).view(self._spare.dtype)
        if len(self._spare):
            draws = np.concatenate([self._spare, draws])
        self._spare = draws[count:].copy()
        return draws[:count]
