"""Turns any SNR distribution into weighted outcomes of a slot, each a true rate and a reading."""

from collections.abc import Callable, Sequence
from dataclasses import replace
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
from channelsim.core.streams import Purpose, stream
from channelsim.oracle.held_out import FOLDS
from channelsim.radio.links import Link

Interference = tuple[tuple[float, float, float], ...]
"""A channel's interferers: each one's linear INR, its duty cycle, and the chance that its state is
drawn anew between a reading and the slot."""
Effect = tuple[float, float, Interference]
"""What scales a channel's SNR: its linear gain in the slot and when read, and its interferers."""

# Gains in cells of 0.02 dB, whose midpoints give a Shannon mean to about 1e-6.
_GAIN_EDGES = from_db(np.r_[np.arange(-160, -50, 0.5), np.arange(-50, 40, 0.02), 40:80:0.5])
_NOISY_OUTCOMES = 2**18


class Outcomes(NamedTuple):
    """The joint distribution of the rates and readings of one or more channels in a slot."""

    rates: Floats  # Shape (channels, outcomes), in Mbit/s.
    readings: Floats | None  # Shape (channels, outcomes), in Mbit/s; None if readings are exact.
    weights: Floats  # The probability of each outcome.
    smooth: bool = False  # Whether each outcome is the middle of a narrow cell of continuous rates.
    samples: float = np.inf  # The number of random draws behind them; inf if they are exact.
    segments: Ints | None = None  # Each one's segment, which dependent samples share, if sampled.
    replayed: bool = False  # Whether runs play these very samples, as they do a trace's.


class _Gains(NamedTuple):
    """The joint distribution of the linear factors on a channel's SNR in a slot and when read."""

    now: Floats
    at_reading: Floats
    probabilities: Floats


def snr_outcomes(
    distribution: Distribution, effects: Sequence[Effect], link: Link, noise_db: float
) -> Outcomes:
    """Multiply each channel's SNR by its independent gain, add the probe's noise, map to rates.

    The rate is link(gain x SNR), and the reading is link(gain at reading x stale SNR x 10^(n/10)),
    where n is Gaussian with a standard deviation of `noise_db`.
    """
    gains, rng = [_sinr_gains(*effect) for effect in effects], stream(1, Purpose.ORACLE_FIT)
    if isinstance(distribution, SampledDistribution):
        sample, draws = _scale_sample(distribution, gains, rng)
    else:
        fine = link.continuous or noise_db > 0
        sample, draws = _scale_closed_form(distribution, gains[0], link, fine), np.inf
    if noise_db > 0:
        sample = _add_noise(sample, noise_db, rng)
        draws = min(draws, sample.snr.shape[1])
    readings = None if sample.stale_snr is None else link.rates(sample.stale_snr)
    smooth = isinstance(distribution, ContinuousDistribution) and link.continuous
    rates, weights = link.rates(sample.snr), _weights(sample)
    return Outcomes(rates, readings, weights, smooth, draws, sample.segments, sample.exhaustive)


def _sinr_gains(now: float, at_reading: float, interferers: Interference) -> _Gains:
    """The distribution of gain / (1 + the sum of the INRs that are on), in a slot and when read."""
    rise, rise_at_reading, probability = np.ones((3, 1))
    for inr, duty, forgets in interferers:
        # Four cases: off at both times, on at both, on only when read, on only in the slot.
        flips = forgets * duty * (1 - duty)
        probability = np.outer([1 - duty - flips, duty - flips, flips, flips], probability).ravel()
        possible = probability > 0
        rise = np.add.outer([0, inr, 0, inr], rise).ravel()[possible]
        rise_at_reading = np.add.outer([0, inr, inr, 0], rise_at_reading).ravel()[possible]
        probability = probability[possible]
    return _Gains(now / rise, at_reading / rise_at_reading, probability)


def _scale_closed_form(
    form: ContinuousDistribution | DiscreteDistribution, gains: _Gains, link: Link, fine: bool
) -> SampledDistribution:
    """One channel's SNR as weighted values: the mixture of its distribution under each gain."""
    snr, weights = [], []
    for gain, share in zip(gains.now, gains.probabilities, strict=True):
        if isinstance(form, ContinuousDistribution):
            values, probabilities = _discretise(form, gain, link, fine)
        else:
            values, probabilities = form.values * gain, form.probabilities
        snr.append(values)
        weights.append(probabilities * share)
    return SampledDistribution(np.concatenate(snr)[None], weights=np.concatenate(weights))


def _discretise(
    distribution: ContinuousDistribution, gain: float, link: Link, fine: bool
) -> tuple[Floats, Floats]:
    """Cut the SNR into cells, and return their geometric middles (linear) and probabilities.

    No cell straddles a threshold of the link, so a stepped link's rates are exact. With `fine`,
    the cells are also cut at `_GAIN_EDGES`.
    """
    mean_snr = distribution.mean_snr * gain
    edges = link.breakpoints / mean_snr
    cdf = distribution.gain_cdf(edges)
    if fine:
        fine_edges, fine_cdf = _tabulate(distribution.gain_cdf)
        edges, first = np.unique(np.r_[edges, fine_edges], return_index=True)
        cdf = np.r_[cdf, fine_cdf][first]
    middles = np.r_[edges[0] / 2, np.sqrt(edges[:-1] * edges[1:]), edges[-1] * 2]
    return mean_snr * middles, np.maximum(np.diff(np.r_[0, cdf, 1]), 0)


@lru_cache(maxsize=64)
def _tabulate(gain_cdf: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """The cell edges between which a gain's CDF rises, and its values there."""
    cdf = gain_cdf(_GAIN_EDGES)
    first, last = np.searchsorted(cdf, [1e-13, 1 - 1e-13])
    rising = slice(max(first - 1, 0), last + 1)
    return _GAIN_EDGES[rising], cdf[rising]


def _scale_sample(
    sample: SampledDistribution, gains: Sequence[_Gains], rng: np.random.Generator
) -> tuple[SampledDistribution, float]:
    """Multiply each sample by a draw of its channel's gain; also return `Outcomes.samples`."""
    size = sample.snr.shape[1]
    draws = np.inf if sample.exhaustive else size
    if sample.segments is None:  # Long segments: the halves of a stratified block are opposed.
        sample = replace(sample, segments=np.arange(size) * FOLDS // size)
    random_gains = any(len(gain.now) > 1 for gain in gains)
    if random_gains:
        sample = _repeat(sample, max(1, sample_size(len(gains)) // size))
        size = sample.snr.shape[1]
        draws = min(draws, size)
    snr, stale = sample.snr.copy(), None if sample.stale_snr is None else sample.stale_snr.copy()
    for channel, gain in enumerate(gains):
        drawn = rng.choice(len(gain.now), size, p=gain.probabilities) if random_gains else 0
        snr[channel] *= gain.now[drawn]
        if stale is not None:
            stale[channel] *= gain.at_reading[drawn]
    return replace(sample, snr=snr, stale_snr=stale), draws


def _add_noise(
    sample: SampledDistribution, noise_db: float, rng: np.random.Generator
) -> SampledDistribution:
    """Repeat each sample, and give its copies' readings evenly spaced quantiles of the noise."""
    from scipy.special import ndtri

    size = sample.snr.shape[1]
    copies = max(1, _NOISY_OUTCOMES // size)
    # The oracle reads one channel a slot, so the channels can share a draw.
    quantiles = (np.arange(copies) + rng.random((size, 1))) / copies
    sample = _repeat(sample, copies)
    snr_at_reading = sample.snr if sample.stale_snr is None else sample.stale_snr
    return replace(sample, stale_snr=from_db(noise_db * ndtri(quantiles).ravel()) * snr_at_reading)


def _repeat(sample: SampledDistribution, copies: int) -> SampledDistribution:
    """The same distribution, with each sample split into `copies` of equal weight."""
    snr, weights = sample.snr.repeat(copies, axis=1), _weights(sample).repeat(copies) / copies
    stale = None if sample.stale_snr is None else sample.stale_snr.repeat(copies, axis=1)
    segments = None if sample.segments is None else sample.segments.repeat(copies)
    return SampledDistribution(snr, stale, weights, sample.exhaustive, segments=segments)


def _weights(sample: SampledDistribution) -> Floats:
    size = sample.snr.shape[1]
    return np.full(size, 1 / size) if sample.weights is None else sample.weights
