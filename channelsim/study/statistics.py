"""Means with 95% Student intervals."""

import numpy as np
from scipy.special import stdtrit

from channelsim.arrays import Floats

_ROWS_AT_ONCE = 32


class Moments:
    """Sums over replications, added in order, so that no digit depends on how they were batched.

    NaN marks a figure that one replication lacks, and is left out.
    """

    def __init__(self, samples: Floats) -> None:
        # Sums about the first sample do not cancel, and give a constant back exactly.
        self._origin = np.nan_to_num(samples[0])
        self._sums = np.zeros((1, 3, *samples.shape[1:]))
        self.add(samples)

    def add(self, samples: Floats) -> None:
        """`samples` has a replication in each row."""
        for first in range(0, len(samples), _ROWS_AT_ONCE):
            offsets = np.ascontiguousarray(samples[first : first + _ROWS_AT_ONCE]) - self._origin
            present = ~np.isnan(offsets)
            offsets[~present] = 0
            terms = np.concatenate([self._sums, np.stack([present, offsets, offsets**2], axis=1)])
            # NumPy adds along the outer axis row by row; only along the inner one does it pair up.
            self._sums = terms.sum(axis=0, keepdims=True)

    def mean_and_interval(self) -> tuple[Floats, Floats]:
        """The mean and the interval's half-width, which is NaN with one replication."""
        count, total, squares = self._sums[0]
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = np.maximum(squares - total**2 / count, 0) / (count - 1)
            counts, which = np.unique(count, return_inverse=True)
            quantile = stdtrit(counts - 1, 0.975)[which].reshape(count.shape)
            return self._origin + total / count, quantile * np.sqrt(variance / count)
