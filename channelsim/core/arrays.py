"""Array types, and the decibel conversions that the whole package shares."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]


def from_db(decibels: ArrayLike) -> Floats:
    """Power ratios from decibels."""
    return np.exp(np.asarray(decibels, dtype=np.float64) * (math.log(10) / 10))


def to_db(ratio: ArrayLike) -> Floats:
    """Decibels from power ratios; 0 gives -inf."""
    with np.errstate(divide="ignore"):
        return np.asarray(10 * np.log10(np.asarray(ratio, dtype=np.float64)))


def new_record(**fields: float) -> Any:
    """Named scalars that a kernel can change, each of the type of its first value."""
    layout = [(name, type(value)) for name, value in fields.items()]
    return np.array(tuple(fields.values()), dtype=layout)
