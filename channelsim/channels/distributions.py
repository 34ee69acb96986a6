"""What a channel model tells the oracle: the law of its SNR in one slot."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np

from channelsim.core.arrays import Floats, Ints

STRETCHES = 32
PLAYED_SAMPLES = 2**17


@dataclass(frozen=True)
class ContinuousDistribution:
    """One independent channel, whose linear SNR is `mean_snr` times a gain of mean 1."""

    gain_cdf: Callable[[Floats], Floats]
    """Hashable, and equal for equal laws, so that it is tabulated once."""
    mean_snr: float


@dataclass(frozen=True)
class DiscreteDistribution:
    """One independent channel with finitely many linear SNRs, or rates if it gives rates."""

    values: Floats
    probabilities: Floats


@dataclass(frozen=True)
class SampledDistribution:
    """One channel or several that depend on each other, where no closed form exists."""

    snr: Floats
    """Linear, of shape (channels, samples)."""
    stale_snr: Floats | None = None
    """The same, `age_s` earlier; None if readings have no age."""
    weights: Floats | None = None
    """Each sample's probability; None if all are equal."""
    exhaustive: bool = False
    """The samples are the whole law, as a trace's are, so there is no sampling error."""
    clock: Hashable | None = None
    """Laws of one clock, other than None, belong together sample by sample."""
    as_played: "Callable[[], SampledDistribution] | None" = None
    """For a law with a clock: its samples in `spread_slots`; None if they are already."""
    stretches: Ints | None = None
    """Which of up to `STRETCHES` parts each sample is in; None for eight equal parts in order.

    Samples that depend on each other, such as a trace's neighbouring rows, share a part.
    """


Distribution = ContinuousDistribution | DiscreteDistribution | SampledDistribution


def sample_size(channels: int) -> int:
    """How many independent samples to draw of `channels` that depend on each other."""
    return max(2**16, min(2**20, 2**23 // channels))


def spread_slots(slots: int, samples: int = PLAYED_SAMPLES) -> Ints:
    """Slots of a run, from 0, in step with no pattern. Any few in a row cover the run evenly."""
    shares: Floats = np.arange(samples) * (np.sqrt(3) % 1) % 1
    return (shares * slots).astype(np.int64)
