"""Every kind of law as one thing: weighted outcomes of a slot, each a true rate and a reading."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from channelsim.channels.distributions import (
    ContinuousDistribution,
    DiscreteDistribution,
    Distribution,
    SampledDistribution,
    sample_size,
)
from channelsim.core.arrays import Floats, Ints, from_db
from channelsim.oracle.held_out import FOLDS
from channelsim.radio.catalogue import Link

# Gains in cells of 0.02 dB, whose midpoints give a Shannon mean to about 1e-6.
_GAIN_EDGES = from_db(np.r_[np.arange(-160, -50, 0.5), np.arange(-50, 40, 0.02), 40:80:0.5])
_NOISY_OUTCOMES = 2**18


@dataclass(frozen=True)
class Outcomes:
    """The joint law of one channel or several."""

    rates: Floats
    """Of shape (channels, outcomes)."""
    readings: Floats | None
    """The same shape; None if a reading is the rate."""
    weights: Floats
    smooth: bool = False
    """Each outcome is the middle of a narrow cell of continuous rates."""
    samples: float = np.inf
    """How many independent draws they rest on."""
    stretches: Ints | None = None
    """As in `SampledDistribution`; None for a closed form."""
    replayed: bool = False
    """Runs play these very samples."""


class GainDistribution(NamedTuple):
    """The factors on a channel's SNR in a slot and at its reading, and each pair's probability."""

    now: Floats
    at_reading: Floats
    probabilities: Floats


def snr_outcomes(
    law: Distribution,
    gains: Sequence[GainDistribution],
    link: Link,
    noise_db: float,
    rng: np.random.Generator,
) -> Outcomes:
    """The outcomes of channels whose SNR is multiplied by independent `gains`, one law each."""
    if isinstance(law, SampledDistribution):
        if law.stretches is None:  # Long ones, since the halves of a stratified block are opposed.
            size = law.snr.shape[1]
            law = replace(law, stretches=np.arange(size) * FOLDS // size)
        sample, samples = _scale_sample(law, gains, rng)
    else:
        sample, samples = _atoms(law, gains[0], link, fine=link.continuous or noise_db > 0), np.inf
    if noise_db > 0:
        sample = _add_noise(sample, noise_db, rng)
        samples = min(samples, sample.snr.shape[1])
    readings = None if sample.stale_snr is None else link.rates(sample.stale_snr)
    smooth = isinstance(law, ContinuousDistribution) and link.continuous
    rates, weights = link.rates(sample.snr), _weights(sample)
    return Outcomes(rates, readings, weights, smooth, samples, sample.stretches, sample.exhaustive)


def _weights(law: SampledDistribution) -> Floats:
    size = law.snr.shape[1]
    return np.full(size, 1 / size) if law.weights is None else law.weights


@lru_cache(maxsize=64)
def _tabulate(gain_cdf: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """The cell edges between which a gain's CDF rises, and its values there."""
    cdf = gain_cdf(_GAIN_EDGES)
    first, last = np.searchsorted(cdf, [1e-13, 1 - 1e-13])
    rising = slice(max(first - 1, 0), last + 1)
    return _GAIN_EDGES[rising], cdf[rising]


def _cells(
    law: ContinuousDistribution, gain: float, link: Link, fine: bool
) -> DiscreteDistribution:
    """Cells that never straddle a breakpoint, so that a stepped link's law is exact."""
    mean_snr = law.mean_snr * gain
    edges = link.breakpoints / mean_snr
    cdf = law.gain_cdf(edges)
    if fine:
        fine_edges, fine_cdf = _tabulate(law.gain_cdf)
        edges, first = np.unique(np.r_[edges, fine_edges], return_index=True)
        cdf = np.r_[cdf, fine_cdf][first]
    middles = np.r_[edges[0] / 2, np.sqrt(edges[:-1] * edges[1:]), edges[-1] * 2]
    return DiscreteDistribution(mean_snr * middles, np.maximum(np.diff(np.r_[0, cdf, 1]), 0))


def _atoms(
    law: ContinuousDistribution | DiscreteDistribution,
    gains: GainDistribution,
    link: Link,
    fine: bool,
) -> SampledDistribution:
    parts = [
        _cells(law, gain, link, fine)
        if isinstance(law, ContinuousDistribution)
        else DiscreteDistribution(law.values * gain, law.probabilities)
        for gain in gains.now
    ]
    shares = zip(parts, gains.probabilities, strict=True)
    weights = np.concatenate([part.probabilities * share for part, share in shares])
    return SampledDistribution(
        np.concatenate([part.values for part in parts])[None], weights=weights
    )


def _repeat(law: SampledDistribution, size: int) -> tuple[SampledDistribution, int]:
    """Each sample as many times as make about `size`, and that number of times."""
    copies = max(1, size // law.snr.shape[1])
    stale = None if law.stale_snr is None else law.stale_snr.repeat(copies, axis=1)
    weights = _weights(law).repeat(copies) / copies
    stretches = None if law.stretches is None else law.stretches.repeat(copies)
    snr = law.snr.repeat(copies, axis=1)
    return SampledDistribution(snr, stale, weights, law.exhaustive, stretches=stretches), copies


def _scale_sample(
    law: SampledDistribution, gains: Sequence[GainDistribution], rng: np.random.Generator
) -> tuple[SampledDistribution, float]:
    samples = np.inf if law.exhaustive else law.snr.shape[1]
    size = 1
    if any(len(gain.now) > 1 for gain in gains):
        law, _ = _repeat(law, sample_size(len(gains)))
        size = law.snr.shape[1]
        samples = min(samples, size)
    snr, stale = law.snr.copy(), None if law.stale_snr is None else law.stale_snr.copy()
    for channel, gain in enumerate(gains):
        drawn = rng.choice(len(gain.now), size, p=gain.probabilities) if size > 1 else 0
        snr[channel] *= gain.now[drawn]
        if stale is not None:
            stale[channel] *= gain.at_reading[drawn]
    return replace(law, snr=snr, stale_snr=stale), samples


def _add_noise(
    law: SampledDistribution, noise_db: float, rng: np.random.Generator
) -> SampledDistribution:
    """Spread each sample's copies evenly over the noise's quantiles."""
    from scipy.special import ndtri

    jitter = rng.random((law.snr.shape[1], 1))
    law, copies = _repeat(law, _NOISY_OUTCOMES)
    # The oracle reads one channel a slot, so the channels can share a draw.
    noise = from_db(noise_db * ndtri((np.arange(copies) + jitter) / copies).ravel())
    return replace(law, stale_snr=noise * (law.snr if law.stale_snr is None else law.stale_snr))
