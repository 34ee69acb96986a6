"""Turns any SNR distribution into weighted outcomes of a slot, each a true rate and a reading."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import ndtri

from channelsim.channels.distributions import (
    ContinuousDistribution,
    DiscreteDistribution,
    Distribution,
    SampledDistribution,
    sample_size,
)
from channelsim.core.arrays import Bools, Floats, Ints, from_db, to_db
from channelsim.core.streams import Purpose, stream
from channelsim.oracle.held_out import FOLDS
from channelsim.radio.links import Link

# Gains in cells of 0.02 dB, whose midpoints give a Shannon mean to about 1e-6.
_GAIN_EDGES = from_db(np.r_[np.arange(-160, -50, 0.5), np.arange(-50, 40, 0.02), 40:80:0.5])
_NOISY_OUTCOMES = 2**18
_LISTED_FRAME_ERRORS = 2**22  # With more pairs of an SNR and a rate, frame errors are drawn.


class Interference(NamedTuple):
    """An interferer, as one of the channels that it hits meets it."""

    inr: float  # Linear.
    duty_cycle: float
    forgets: float  # The chance that its state is drawn anew between a reading and the slot.
    bit: int  # Its own power of 2 if it hits several channels, else 0.


class Reception(NamedTuple):
    """All that lies between one channel's fading and its rates and readings."""

    link: Link
    noise_db: float
    interferers: tuple[Interference, ...]
    gain: float = 1.0  # The factor on the SNR in the slot.
    gain_at_reading: float = 1.0


class Outcomes(NamedTuple):
    """The joint distribution of the rates and readings of one or more channels in a slot."""

    rates: Floats  # Shape (channels, outcomes), in Mbit/s.
    readings: Floats | None  # Shape (channels, outcomes), in Mbit/s; None if readings are exact.
    weights: Floats  # The probability of each outcome.
    smooth: bool = False  # Whether each outcome is the middle of a narrow cell of continuous rates.
    samples: float = np.inf  # The number of random draws behind them; inf if they are exact.
    segments: Ints | None = None  # Each one's segment, which dependent samples share, if sampled.
    replayed: bool = False  # Whether runs play these very samples, as they do a trace's.
    interferers_on: Ints | None = None  # The sum of the `Interference.bit`s that are on in each.


class _Cases(NamedTuple):
    """Outcomes before the link. The last axis of each array runs over them."""

    snr: Floats  # (channels, cases), linear, like the next two.
    read_snr: Floats | None
    seen_snr: Floats | None  # What a send sees, where frames are lost.
    weights: Floats
    interferers_on: Ints
    segments: Ints | None = None

    def pick(self, places: Ints, weights: Floats) -> _Cases:
        """The cases at some places, which may repeat, with new weights."""
        picked: list[Any] = [None if array is None else array.take(places, -1) for array in self]
        return _Cases(*picked)._replace(weights=weights)

    def split(self, copies: int) -> _Cases:
        """The same distribution, with each case split into `copies` of equal weight."""
        places = np.arange(len(self.weights)).repeat(copies)
        return self.pick(places, self.weights[places] / copies) if copies > 1 else self


def snr_outcomes(distribution: Distribution, receptions: Sequence[Reception]) -> Outcomes:
    """Put each channel's SNR through its interferers, the probe's noise, frame errors and its link.

    The reading is link(stale SINR x 10^(n / 10)), where n is Gaussian with a standard deviation of
    `noise_db`, and the rate is what a send finds at the SINR of the slot.
    """
    rng, links = stream(1, Purpose.ORACLE_FIT), [reception.link for reception in receptions]
    noise_db = np.array([reception.noise_db for reception in receptions])
    replayed = isinstance(distribution, SampledDistribution) and distribution.exhaustive
    if isinstance(distribution, SampledDistribution):
        cases, draws = _scale_sample(distribution, receptions, rng)
    else:
        cases, draws = _scale_closed_form(distribution, receptions[0]), np.inf
    if any(link.waterfall for link in links):
        if cases.segments is None and cases.snr.size * len(links[0].levels) < _LISTED_FRAME_ERRORS:
            cases = _list_frame_errors(cases, links[0])
        else:
            cases = _draw_frame_errors(cases, links, rng)
            draws = min(draws, len(cases.weights))
    if noise_db.any():
        cases = _add_noise(cases, noise_db, rng)
        draws = min(draws, len(cases.weights))

    def through_links(snr: Floats) -> Floats:
        rates = np.empty(snr.shape)
        for link, row, own in zip(links, snr, rates, strict=True):
            link.write_rates(np.ascontiguousarray(row, np.float64), own)
        return rates

    rates = own_rates = through_links(cases.snr)
    readings = None if cases.read_snr is None else through_links(cases.read_snr)
    if cases.seen_snr is not None:
        rates, readings = cases.seen_snr.copy(), own_rates if readings is None else readings
        for link, row, own in zip(links, rates, own_rates, strict=True):
            link.write_send_rates(row, own, row)
    smooth = isinstance(distribution, ContinuousDistribution) and links[0].continuous
    return Outcomes(
        rates,
        readings,
        cases.weights,
        smooth,
        draws,
        cases.segments,
        replayed,
        cases.interferers_on,
    )


def _scale_closed_form(
    form: ContinuousDistribution | DiscreteDistribution, reception: Reception
) -> _Cases:
    """One channel's SINR: the mixture of its distribution in each state of its interferers."""
    link, (rise, probability), bits = reception.link, np.ones((2, 1)), np.zeros(1, int)
    for inr, duty, _, bit in reception.interferers:
        probability = np.outer([1 - duty, duty], probability).ravel()
        rise, bits = np.add.outer([0, inr], rise).ravel(), np.add.outer([0, bit], bits).ravel()
    fine = bool(link.continuous or link.waterfall or reception.noise_db)
    snr, weights = [], []
    for gain, share in zip(reception.gain / rise, probability, strict=True):
        if isinstance(form, ContinuousDistribution):
            values, probabilities = _discretise(form, gain, link, fine)
        else:
            values, probabilities = form.values * gain, form.probabilities
        snr.append(values)
        weights.append(probabilities * share)
    bits = bits.repeat(list(map(len, snr)))
    return _Cases(np.concatenate(snr)[None], None, None, np.concatenate(weights), bits)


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
    sample: SampledDistribution, receptions: Sequence[Reception], rng: np.random.Generator
) -> tuple[_Cases, float]:
    """Each sample's SINR, with its interferers' states drawn; and `Outcomes.samples`."""
    size: int = sample.snr.shape[1]
    draws = np.inf if sample.exhaustive else size
    weights = np.full(size, 1 / size) if sample.weights is None else sample.weights
    # Long segments: the halves of a stratified block are opposed.
    segments = np.arange(size) * FOLDS // size if sample.segments is None else sample.segments
    cases = _Cases(sample.snr, sample.stale_snr, None, weights, np.zeros(size, int), segments)
    if any(reception.interferers for reception in receptions):
        cases = cases.split(sample_size(len(receptions)) // size)
        size = len(cases.weights)
        draws = min(draws, size)
    snr, stale = cases.snr.copy(), None if cases.read_snr is None else cases.read_snr.copy()
    shared: dict[int, Bools] = {}
    for row, reception in enumerate(receptions):
        rise = rise_at_reading = np.ones(1)
        for inr, duty, forgets, bit in reception.interferers:
            is_on = was_on = rng.random(size) < duty
            if bit:
                is_on = was_on = shared.setdefault(bit, is_on)
            if forgets:
                was_on = np.where(rng.random(size) < forgets, rng.random(size) < duty, is_on)
            rise, rise_at_reading = rise + inr * is_on, rise_at_reading + inr * was_on
        snr[row] *= reception.gain / rise
        if stale is not None:
            stale[row] *= reception.gain_at_reading / rise_at_reading
    bits = sum((bit * is_on for bit, is_on in shared.items()), cases.interferers_on)
    return cases._replace(snr=snr, read_snr=stale, interferers_on=bits), draws


def _list_frame_errors(cases: _Cases, link: Link) -> _Cases:
    """Split each case of one channel, exactly, by the highest threshold that a send reaches."""
    assert link.waterfall
    missed = link.waterfall.error_rate(to_db(cases.snr.T) - to_db(link.breakpoints))
    chances = np.diff(missed, prepend=0, append=1)
    places, reached = np.nonzero(chances > 1e-12)
    cases = cases.pick(places, cases.weights[places] * chances[places, reached])
    return cases._replace(seen_snr=np.r_[0, link.breakpoints][None, reached])


def _draw_frame_errors(cases: _Cases, links: Sequence[Link], rng: np.random.Generator) -> _Cases:
    cases = cases.split(sample_size(len(links)) // len(cases.weights))
    seen_snr = cases.snr.copy()
    for row, link in enumerate(links):
        if link.waterfall:
            seen_snr[row] *= link.waterfall.luck(rng.uniform(1e-15, 1, len(cases.weights)))
    return cases._replace(seen_snr=seen_snr)


def _add_noise(cases: _Cases, noise_db: Floats, rng: np.random.Generator) -> _Cases:
    """Repeat each case, and give its copies' readings evenly spaced quantiles of the noise."""
    size = len(cases.weights)
    copies = max(1, _NOISY_OUTCOMES // size)
    # The oracle reads one channel a slot, so the channels can share a draw.
    errors = ndtri((np.arange(copies) + rng.random((size, 1))) / copies).ravel()
    cases = cases.split(copies)
    read_snr = cases.snr if cases.read_snr is None else cases.read_snr
    return cases._replace(read_snr=from_db(np.outer(noise_db, errors)) * read_snr)
