"""Gamma variates of many shapes at once, by Marsaglia and Tsang's method (2000).

For a shape a ≥ 1 let d = a - 1/3, and y be normal with the variance 1 / (9 d). The proposal
d (1 + y)³ stands if an exponential draw, the *luck*, exceeds 3 d ∫ t³ / (1 + t) dt from 0 to y.
That is at most its *bound*, 0.75 d y⁴ / min(1 + y, 1). Luck that is left over after a bound is
exponential again, and serves the next proposal.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record, Singles
from channelsim.core.jit import disjoint_step, nonnegative, rare_step, step
from channelsim.core.lanes import use_widest_vectors
from channelsim.core.streams import write_one_word_each
from channelsim.core.variates import bits_to_uniforms, box_muller

_BATCH_PAIRS = 256  # Of normal values, each from a stream of its own.
_LUCK_UNIT = 2.0**-26  # Whole numbers are quicker to count down. Under 32, a bound fits 31 bits.
_BOUNDS_AT_ONCE = 8
_ONE, _TINY, _MOST_BOUND = map(np.float32, (1, 1e-9, 31 / _LUCK_UNIT))


class _Supply(Record):
    normals: int = 0


class Gammas(NamedTuple):
    """A row of gamma distributions, and what it takes to draw from them."""

    d: Floats  # (distribution,), like the next two.
    spreads: Singles  # Of y.
    bounds: Ints
    word_states: Ints  # (4, stream).
    words: Ints
    bits: Ints  # The words' halves.
    normals: Singles
    unused: _Supply


def new_gammas(rng: np.random.Generator, count: int) -> Gammas:
    """So many distributions, each of which gives 0 until it gets a shape."""
    words = np.zeros(_BATCH_PAIRS, np.uint64)
    return Gammas(
        np.zeros(count),
        np.zeros(count, np.float32),
        np.zeros(count, np.int32),
        rng.bit_generator.random_raw((4, _BATCH_PAIRS)),
        words,
        words.view(np.uint32),
        np.zeros(count + 2 * _BATCH_PAIRS, np.float32),
        _Supply(),
    )


@step
def set_shape(gammas: Gammas, index: int, shape: float) -> None:
    gammas.d[index], gammas.spreads[index] = shape - 1 / 3, 1 / math.sqrt(9 * shape - 3)


@rare_step
def draw_gammas(rng: np.random.Generator, gammas: Gammas, out: Floats) -> None:
    """Fill `out` with a variate from each of the first distributions."""
    use_widest_vectors()
    while gammas.unused.normals < len(out):
        _add_normals(gammas)
    gammas.unused.normals -= len(out)
    deviations = gammas.normals[gammas.unused.normals :]
    _propose(gammas.d, gammas.spreads, deviations, gammas.bounds, out)
    _redraw_rejected(rng, gammas.d, deviations, gammas.bounds[: len(out)], out)


@step
def _add_normals(gammas: Gammas) -> None:
    states, normals = gammas.word_states, gammas.normals[gammas.unused.normals :]
    write_one_word_each(states[0], states[1], states[2], states[3], gammas.words)
    bits_to_uniforms(gammas.bits, normals[: 2 * _BATCH_PAIRS])
    box_muller(normals[:_BATCH_PAIRS], normals[_BATCH_PAIRS:])
    gammas.unused.normals += 2 * _BATCH_PAIRS


@disjoint_step
def _propose(d: Floats, spreads: Singles, deviations: Singles, bounds: Ints, out: Floats) -> None:
    """Scale each standard normal z to y, where 9 d y² = z². Write its bound and its proposal."""
    for index in range(len(out)):
        normal = deviations[index]
        deviations[index] = y = normal * spreads[index]
        bound = (normal * y) * (normal * y) * np.float32(0.75 / 9 / _LUCK_UNIT)
        bounds[index] = np.int32(min(bound / min(max(_ONE + y, _TINY), _ONE), _MOST_BOUND)) + 1
    for index in range(len(out)):
        out[index] = d[index] * (1 + np.float64(deviations[index])) ** 3


@step
def _redraw_rejected(
    rng: np.random.Generator, d: Floats, deviations: Singles, bounds: Ints, out: Floats
) -> None:
    index = -1
    while True:
        index, luck = _spend(bounds, index + 1, int(rng.standard_exponential() / _LUCK_UNIT))
        if index == len(bounds):
            return
        y = np.float64(deviations[index])
        if y <= -1 or luck * _LUCK_UNIT < 3 * d[index] * (
            y * (1 - y / 2 + y * y / 3) - math.log1p(y)
        ):
            out[index] = rng.standard_gamma(d[index] + 1 / 3)


@step
def _spend(bounds: Ints, index: int, luck: int) -> tuple[int, int]:
    """Pay the bounds from `index` on. Return where the luck falls short, and what is left of it."""
    while index + _BOUNDS_AT_ONCE <= len(bounds):
        total = 0
        for place in range(_BOUNDS_AT_ONCE):
            total += int(bounds[nonnegative(index + place)])
        if luck < total:
            break
        index, luck = index + _BOUNDS_AT_ONCE, luck - total
    while index < len(bounds) and luck >= int(bounds[nonnegative(index)]):
        index, luck = index + 1, luck - int(bounds[nonnegative(index)])
    return nonnegative(index), luck
