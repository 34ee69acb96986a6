"""Random streams: each is a function of the seed and of what it is for, and of nothing else."""

from enum import IntEnum

import numpy as np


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


def stream(
    seed: int, purpose: Purpose, replication: int = 0, transmitter: int = 0, index: int = 0
) -> np.random.Generator:
    """An independent generator; `index` counts channels or interferers."""
    # A spawn key of fixed length: as entropy, [1, 2] and [1, 2, 0] would give one stream.
    key = (int(purpose), replication, transmitter, index)
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))
