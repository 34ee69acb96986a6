"""Random streams: each is a function of the seed and of what it is for, and of nothing else."""

from enum import IntEnum
from typing import Any

import numpy as np

from channelsim.core.arrays import Ints
from channelsim.core.jit import disjoint_step, kernel, step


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


def word_state(rng: np.random.Generator) -> Ints:
    """A copy of a `stream`'s state, from which `write_words` goes on."""
    state: Ints = rng.bit_generator.state["state"]["state"]
    return state


@kernel
def write_words(state: Ints, words: Ints) -> None:
    """A stream's `random_raw`, in a third of NumPy's time."""
    a, b, c, counter = state[0], state[1], state[2], state[3]
    for index in range(len(words)):
        words[index], a, b, c, counter = _next_word(a, b, c, counter)
    state[0], state[1], state[2], state[3] = a, b, c, counter


@disjoint_step
def write_one_word_each(a: Ints, b: Ints, c: Ints, counters: Ints, words: Ints) -> None:
    """The same for many streams side by side, which runs on vector instructions."""
    for n in range(len(words)):
        words[n], a[n], b[n], c[n], counters[n] = _next_word(a[n], b[n], c[n], counters[n])


@step
def _next_word(a: Any, b: Any, c: Any, counter: Any) -> tuple[Any, ...]:
    """Doty-Humphrey's SFC64: a word, and the next state. Uncompiled, + would warn of overflow."""
    word, turned = np.add(np.add(a, b), counter), (c << 24) | (c >> 40)
    return word, b ^ (b >> 11), np.add(c, c << 3), np.add(turned, word), counter + np.uint64(1)


class RandomBits:
    """Uniform unsigned integers from a stream, the same however many are drawn at once."""

    def __init__(self, rng: np.random.Generator, dtype: type[np.unsignedinteger[Any]]) -> None:
        self._state, self._spare = word_state(rng), np.empty(0, dtype)

    def draw(self, count: int) -> Ints:
        # A 64-bit word serves several, and what is left of it waits for the next call.
        words = np.empty(-((len(self._spare) - count) * self._spare.itemsize // 8), np.uint64)
        write_words(self._state, words)
        draws: Ints = words.view(self._spare.dtype)
        if len(self._spare):
            draws = np.concatenate([self._spare, draws])
        self._spare = draws[count:].copy()
        return draws[:count]
