"""What a loop needs to multiply as fast as BLAS does: aligned arrays and fused multiply-adds."""

import math
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features
from numba.extending import lower_builtin, type_callable

from channelsim.core.arrays import Singles

HAS_FMA = get_host_cpu_features().get("fma", True)  # Only x86 names it, and can lack it.
_CACHE_LINE_BYTES = 64


def aligned(*shape: int) -> Singles:
    """An empty array that starts on a line of the CPU's cache, so that no vector spans two."""
    spare = np.empty(4 * math.prod(shape) + _CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, np.float32, spare, -spare.ctypes.data % _CACHE_LINE_BYTES)


def fma(a: Any, b: Any, c: Any) -> Any:
    """a b + c in single precision, rounded once. In a kernel it is one instruction."""
    product = float(a) * float(b)
    total = product + float(c)
    # An inexact sum must be odd in double precision, or it could be rounded twice.
    if (lost := math.fsum((product, c, -total))) and not np.float64(total).view(np.int64) % 2:
        total = math.nextafter(total, lost * math.inf)
    return np.float32(total)


type_callable(fma)(lambda _: lambda a, b, c: numba.float32)


@lower_builtin(fma, numba.float32, numba.float32, numba.float32)  # type: ignore[untyped-decorator]
def _fma(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.fma(*arguments)
