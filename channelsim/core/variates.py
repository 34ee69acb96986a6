"""Normal and gamma variates in bulk, in about half of NumPy's time.

A call to the maths library would keep a loop off vector instructions, so the logarithm, the sine
and the cosine are power series here. A normal value is exact to about 10⁻⁶.
"""

import math
from typing import Any

import numpy as np

from channelsim.core.arrays import Floats, Singles
from channelsim.core.jit import step

_LANES = 8  # Of a vector instruction.
_HALF, _ONE, _TWO, _PI, _LN_2, _TINY = map(np.float32, (0.5, 1, 2, math.pi, math.log(2), 1e-9))
_ROOT_HALF_BITS = np.float32(math.sqrt(0.5)).view(np.int32)
# The series in x² of artanh(x) / x, sin(x) / x and cos(x).
_ARTANH = tuple(np.float32(1 / (2 * n + 1)) for n in range(6))
_SINE = tuple(np.float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(6))
_COSINE = tuple(np.float32((-1) ** n / math.factorial(2 * n)) for n in range(6))


@step
def box_muller(first: Singles, second: Singles) -> None:
    """Turn uniform u and v in (0, 1] into standard normals, sqrt(-2 ln u) x (cos 2πv, sin 2πv)."""
    for index in range(len(first)):
        radius = np.sqrt(_TINY - _TWO * _log(first[index]))  # Never 0, though u can round to 1.
        x = _PI * (second[index] - _HALF)  # 2πv = 2x + π, with x where the series are quick.
        sine, cosine = x * _even_series(_SINE, x), _even_series(_COSINE, x)
        first[index] = radius * (sine * sine - cosine * cosine)
        second[index] = radius * (-_TWO * sine * cosine)


@step
def _log(value: Any) -> Any:
    """ln(2^e m) = e ln 2 + 2 artanh((m - 1) / (m + 1)), with m within a factor of √2 of 1."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(bits - _ROOT_HALF_BITS) >> 23
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    x = (mantissa - _ONE) / (mantissa + _ONE)
    return np.float32(np.int32(exponent)) * _LN_2 + _TWO * x * _even_series(_ARTANH, x)


@step
def _even_series(coefficients: tuple[Any, ...], x: Any) -> Any:
    (a, b, c, d, e, f), square = coefficients, x * x
    return a + square * (b + square * (c + square * (d + square * (e + square * f))))


def gamma_scratch(variates: int) -> Singles:
    """Room for `draw_gammas` to draw up to so many."""
    return np.zeros((2, variates + 2 * _LANES), np.float32)


@step
def draw_gammas(rng: np.random.Generator, shapes: Floats, scratch: Singles, out: Floats) -> None:
    """Draw a gamma variate of each shape a ≥ 1, by Marsaglia and Tsang's method (2000).

    With d = a - 1/3 and y normal of variance 1 / (9 d), it proposes d (1 + y)³.
    """
    variates, deviations, bounds = len(shapes), scratch[0], scratch[1]
    pairs = min((variates // (2 * _LANES) + 1) * _LANES, len(out))
    _draw_normals(rng, deviations[:pairs], deviations[pairs:], out)
    for index in range(variates):
        d = np.float32(shapes[index] - 1 / 3)
        deviations[index] = y = deviations[index] / np.sqrt(np.float32(9) * d)
        bounds[index] = np.float32(0.75) * d * (y * y) * (y * y) / min(max(_ONE + y, _TINY), _ONE)
    for index in range(variates):
        out[index] = (shapes[index] - 1 / 3) * (1 + np.float64(deviations[index])) ** 3
    _redraw_rejected(rng, shapes, deviations, bounds, out)


@step
def _redraw_rejected(
    rng: np.random.Generator, shapes: Floats, deviations: Singles, bounds: Singles, out: Floats
) -> None:
    """A proposal stands if an exponential draw, the *luck*, exceeds 3 d ∫ t³ / (1 + t) dt to y.

    That is at most its bound, 0.75 d y⁴ / min(1 + y, 1). Luck that is left over after a bound is
    exponential again, and serves the next proposal.
    """
    index = 0
    while index < len(shapes):
        luck = rng.standard_exponential()
        while index < len(shapes) and luck > bounds[np.uint64(index)]:
            luck -= np.float64(bounds[np.uint64(index)])
            index += 1
        if index < len(shapes):
            shape, y = shapes[index], np.float64(deviations[index])
            if y <= -1 or luck <= (3 * shape - 1) * (y * (1 - y / 2 + y * y / 3) - math.log1p(y)):
                out[index] = rng.standard_gamma(shape)
        index += 1


@step
def _draw_normals(rng: np.random.Generator, first: Singles, second: Singles, draws: Floats) -> None:
    """Fill `first`, and as many of `second`. `draws` is scratch."""
    for index in range(len(first)):
        draws[index] = rng.random()
    for index in range(len(first)):  # Of a draw's 53 bits, the angle takes 24.
        angle = np.floor(draws[index] * 2**24)
        first[index], second[index] = draws[index] * 2**24 - angle + 2.0**-30, angle / 2**24
    box_muller(first, second)
