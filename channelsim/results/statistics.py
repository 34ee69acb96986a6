"""Means and pooled ratios, with 95% Student intervals."""

import numpy as np
lazy from scipy.special import stdtrit

from channelsim.core.arrays import Floats

_ROWS_AT_ONCE = 32


class Moments:
    """Sums over replications, added in order, so that no digit depends on how they were batched.

    With wholes w, the mean is the pooled ratio R = Σx / Σw, and its standard error is
    sqrt(k / (k - 1) Σ(x - R w)²) / Σw over the k replications in which x or w is not 0 (the delta
    method). With every w = 1, that is the plain mean and its error.
    """

    def __init__(self, samples: Floats, wholes: Floats | None = None) -> None:
        # Sums about the first sample do not cancel, and give a constant back exactly.
        first = samples[0] if wholes is None else quotient(samples[0], wholes[0])
        self._origin = np.nan_to_num(first)
        self._sums = np.zeros((1, 3 if wholes is None else 6, *samples.shape[1:]))
        self.add(samples, wholes)

    def add(self, samples: Floats, wholes: Floats | None = None) -> None:
        """Add further replications, which run along the first axis of both arrays."""
        for first in range(0, len(samples), _ROWS_AT_ONCE):
            part = samples[first : first + _ROWS_AT_ONCE]
            whole = 1.0 if wholes is None else wholes[first : first + _ROWS_AT_ONCE]
            offsets = part - self._origin * whole
            terms = [(part != 0) | (whole != 0), offsets, offsets**2]
            terms += [] if wholes is None else [whole, offsets * whole, whole**2]
            rows = np.ascontiguousarray(np.stack(np.broadcast_arrays(*terms), axis=1))
            # NumPy adds along the outer axis row by row; only along the inner one does it pair up.
            self._sums = np.concatenate([self._sums, rows]).sum(axis=0, keepdims=True)

    def mean_and_interval(self) -> tuple[Floats, Floats]:
        """The mean and the interval's half-width, which is NaN with one replication."""
        count, total, squares, *weighted = self._sums[0]
        whole, products, whole_squares = weighted or (count, total, count)
        shift = quotient(total, whole)
        residual = np.maximum(squares - shift * (2 * products - shift * whole_squares), 0)
        counts, which = np.unique(count, return_inverse=True)
        quantile = stdtrit(counts - 1, 0.975)[which].reshape(count.shape)
        error = quotient(np.sqrt(residual * quotient(count, count - 1)), whole)
        return self._origin + shift, quantile * error


class OnlySample:
    """What `Moments` gives for one replication, with none of its work, which a long sweep feels."""

    def __init__(self, samples: Floats) -> None:
        self._mean = samples[0] + 0.0  # A copy, with 0 for -0.

    def mean_and_interval(self) -> tuple[Floats, Floats]:
        return self._mean, np.full(self._mean.shape, np.nan)


def quotient(part: Floats, whole: Floats) -> Floats:
    """part / whole, or NaN where the whole is 0."""
    return part / np.where(whole == 0, np.nan, whole)
