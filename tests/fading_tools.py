"""Drawing from channel models, and statistics with their standard errors."""

import numpy as np

from channelsim.channels.base import Realisation, Timing

SLOT_S = 1e-3
TIMING = Timing(SLOT_S)
STANDARD_ERRORS = 4.5
"""With 16 estimates, a right value is this far off once in 2,000 tries; with more, less often."""


def simulate(entry, blocks, age_s=0.0, realisation=None):
    """The SNRs and the stale ones (None without an age), in blocks of the given lengths."""
    source = entry.open(Timing(SLOT_S, age_s), realisation or Realisation(seed=1))
    fresh = [np.empty((entry.size, slots)) for slots in blocks]
    stale = [np.empty_like(block) if age_s else None for block in fresh]
    for block, stale_block in zip(fresh, stale, strict=True):
        source.fill(block, stale_block)
    return np.hstack(fresh), np.hstack(stale) if age_s else None


def trace(entry, slots, realisation=None):
    """The SNRs of one run, of shape (channels, slots)."""
    return simulate(entry, [slots], realisation=realisation)[0]


def distributions_of(entry, age_s=0.0):
    return list(entry.distributions(Timing(SLOT_S, age_s), Realisation(seed=1)))


def batches(values, count=32):
    """One long row as `count` rows, which are as good as independent."""
    return values[: len(values) // count * count].reshape(count, -1)


def row_correlations(first, second):
    return np.array([np.corrcoef(x, y)[0, 1] for x, y in zip(first, second, strict=True)])


def standard_error(estimates):
    return np.std(estimates, ddof=1) / np.sqrt(len(estimates))


def assert_estimates(estimates, expected, reference_error=0.0):
    """The mean of independent `estimates` is `expected`, within their own standard error."""
    tolerance = STANDARD_ERRORS * standard_error(estimates) + reference_error
    assert abs(np.mean(estimates) - expected) <= tolerance


def assert_same_mean(first, second):
    """Two sets of independent estimates are of one value."""
    error = np.hypot(standard_error(first), standard_error(second))
    assert abs(np.mean(first) - np.mean(second)) <= STANDARD_ERRORS * error
