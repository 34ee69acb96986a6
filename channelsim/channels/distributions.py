"""What a channel model tells the oracle: the distribution of its SNR in one slot."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from channelsim.core.arrays import Floats, Ints

SEGMENTS = 32
PLAYED_SAMPLES = 2**17


@dataclass(frozen=True)
class ContinuousDistribution:
    """One independent channel, whose linear SNR is `mean_snr` times a gain of mean 1."""

    gain_cdf: Callable[[Floats], Floats]  # Hashed and compared by value, to be tabulated once.
    mean_snr: float


@dataclass(frozen=True)
class DiscreteDistribution:
    """One independent channel with finitely many linear SNRs, or rates if it gives rates."""

    values: Floats
    probabilities: Floats


@dataclass(frozen=True)
class SampledDistribution:
    """Samples of one channel, or of several dependent ones, where no closed form exists."""

    snr: Floats  # The linear SNR, of shape (channels, samples).
    stale_snr: Floats | None = None  # The SNR `age_s` earlier; None if readings have no age.
    weights: Floats | None = None  # Each sample's probability; None if all are equal.
    exhaustive: bool = False  # Whether they are the whole distribution, with no sampling error.
    clock: Hashable | None = None  # Equal clocks, other than None, align sample by sample.
    as_played: Callable[[], SampledDistribution] | None = None
    """Resamples at `spread_slots`, to align unequal clocks; None if the samples are from there."""
    segments: Ints | None = None
    """Which of up to `SEGMENTS` segments each sample is in; None for eight equal ones in order.

    Samples that depend on each other, such as a trace's neighbouring rows, share a segment.
    """


Distribution = ContinuousDistribution | DiscreteDistribution | SampledDistribution


def sample_size(channels: int) -> int:
    """How many independent samples to draw of `channels` that depend on each other."""
    return max(2**16, min(2**20, 2**23 // channels))


def spread_slots(first: int, stop: int, samples: int = PLAYED_SAMPLES) -> Ints:
    """Slots from `first` up to `stop`, at an irrational stride: any few in a row spread evenly."""
    shares: Floats = np.arange(samples) * (np.sqrt(3) % 1) % 1
    return first + (shares * (stop - first)).astype(np.int64)
