"""A correlation matrix C: its checks, and the gains h = L w that have it, where L Lᵀ = C."""

from functools import lru_cache

import numpy as np

from channelsim.core.arrays import Singles
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import kernel

Matrix = tuple[tuple[float, ...], ...]

_ROUNDING = 1e-6  # A computed matrix is symmetric, and 1 on its diagonal, only this nearly.
# The first shift admits singular matrices, and the last is the error of rounding to two decimals.
_SHIFTS = 1e-12, *(5e-3 / 2**halvings for halvings in range(10, -1, -1))
_NEGLIGIBLE = 1e-5  # Such a weight carries 1e-10 of the power, and a subnormal one is slow.
_TILE_COLUMNS = 512


def check_matrix(matrix: Matrix, channels: int) -> None:
    """Raise `BadKeyError` unless it is square, symmetric, within ±1, and 1 on its diagonal."""
    lengths = sorted({len(row) for row in matrix})
    if len(lengths) > 1:
        raise BadKeyError(
            "correlation",
            f"has rows of {lengths[0]} to {lengths[-1]} entries; give each {channels}",
        )
    if len(matrix) != channels or lengths != [channels]:
        raise BadKeyError(
            "correlation",
            f"is {len(matrix)} x {max(lengths, default=0)}, but the entry has {channels} channels; "
            "give a row and a column for each",
        )
    entries = np.array(matrix)
    excesses = {
        "must have 1 on its diagonal": np.diag(abs(entries.diagonal() - 1)),
        "must lie between -1 and 1": abs(entries) - 1,
        "must be symmetric": abs(entries / 2 - entries.T / 2),
    }
    for rule, excess in excesses.items():
        for row, column in np.argwhere(excess > _ROUNDING)[:1]:
            place = f"row {row + 1}, column {column + 1}"
            raise BadKeyError("correlation", f"{rule}, but has {matrix[row][column]} in {place}")


@lru_cache(maxsize=16)
def cholesky_factor(matrix: Matrix) -> Singles:
    """The lower triangular L with L Lᵀ = (C + s I) / (1 + s), for the first shift s that has one.

    The shift keeps the diagonal at 1, and moves no other entry by more than s. LAPACK is not used,
    since its rounding can depend on its threads.
    """
    for shift in _SHIFTS:
        lower = (np.array(matrix) + shift * np.eye(len(matrix))) / (1 + shift)
        for done in range(len(lower)):
            rest = lower[done:, done:]
            if rest[0, 0] < shift * _ROUNDING:
                break
            rest[:, 0] /= np.sqrt(rest[0, 0])
            rest[1:, 1:] -= rest[1:, :1] * rest[1:, 0]
        else:
            return np.array(np.tril(lower * (abs(lower) > _NEGLIGIBLE)), np.float32)
    raise BadKeyError(
        "correlation",
        "is not positive semidefinite, so no channels can have it: its least eigenvalue is "
        f"{np.linalg.eigvalsh(matrix)[0]:.2g}; weaken the correlations, or give more decimals",
    )


def correlate(matrix: Matrix, parts: Singles) -> Singles:
    """L w, for independent standard normal `parts` w of shape (channels, 2, times)."""
    white = parts.reshape(len(parts), -1)
    mixed = np.zeros_like(white)
    _add_product(cholesky_factor(matrix), white, mixed)
    return mixed.reshape(parts.shape)


@kernel
def _add_product(lower: Singles, white: Singles, mixed: Singles) -> None:
    # Not a BLAS product: its threads would compete with the workers, and could change the rounding.
    # Tiles stay in the CPU's cache, and four terms at a time save loads and stores of the sum.
    for start in range(0, white.shape[1], _TILE_COLUMNS):
        for row in range(len(lower)):
            weights, total = lower[row], mixed[row, start : start + _TILE_COLUMNS]
            singly = (row + 1) % 4
            for term in range(singly):
                a, w = weights[term], white[term, start:]
                for t in range(len(total)):
                    total[t] += a * w[t]
            for term in range(singly, row + 1, 4):
                a, b, c, d = weights[term], weights[term + 1], weights[term + 2], weights[term + 3]
                w, x = white[term, start:], white[term + 1, start:]
                y, z = white[term + 2, start:], white[term + 3, start:]
                for t in range(len(total)):
                    total[t] += (a * w[t] + b * x[t]) + (c * y[t] + d * z[t])
