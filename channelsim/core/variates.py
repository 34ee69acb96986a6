"""Normal variates in bulk, in about half of NumPy's time.

A call to the maths library would keep a loop off vector instructions, so the logarithm, the sine
and the cosine are power series here. A normal value is exact to about 10⁻⁶.
"""

import math
from typing import Any

import numpy as np

from channelsim.core.arrays import Ints, Singles
from channelsim.core.jit import step

_HALF, _ONE, _TWO, _PI, _LN_2, _TINY = map(np.float32, (0.5, 1, 2, math.pi, math.log(2), 1e-9))
_ROOT_HALF_BITS = np.float32(math.sqrt(0.5)).view(np.int32)
# The series in x² of artanh(x) / x, sin(x) / x and cos(x).
_ARTANH = tuple(np.float32(1 / (2 * n + 1)) for n in range(6))
_SINE = tuple(np.float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(6))
_COSINE = tuple(np.float32((-1) ** n / math.factorial(2 * n)) for n in range(6))


@step
def bits_to_uniforms(bits: Ints, uniforms: Singles) -> None:
    """Values in (0, 1], from 32 random bits each."""
    for index in range(len(uniforms)):
        uniforms[index] = (np.float32(bits[index]) + _HALF) * np.float32(2.0**-32)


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
