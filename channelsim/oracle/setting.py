"""Builds the oracle of a replication's channels, and caches the fits that it rests on."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import cast

import numpy as np

from channelsim.channels.base import ChannelModel, Realisation, Timing
from channelsim.channels.distributions import (
    ContinuousDistribution,
    DiscreteDistribution,
    Distribution,
    SampledDistribution,
)
from channelsim.core.arrays import Floats
from channelsim.core.streams import Purpose, stream
from channelsim.oracle.best import Oracle
from channelsim.oracle.outcomes import GainDistribution, Outcomes, snr_outcomes
from channelsim.oracle.statistics import ChannelStatistics, fit
from channelsim.radio.links import Link
from channelsim.radio.rewards import Price

Interference = tuple[tuple[float, float, float], ...]
"""A channel's interferers: each one's linear INR, its duty cycle, and the chance that its state is
drawn anew between a reading and the slot."""
_Effect = tuple[float, float, Interference]
"""What scales a channel's SNR: its linear gain in the slot and when read, and its interferers."""

# Each random deployment is fitted anew, and their errors average out over the replications.
_DRAWN_SAMPLES = 128_000


@dataclass(frozen=True)
class Setting:
    """All that decides the distributions of one replication's rates and readings."""

    key: Hashable  # Stands for all the other fields when settings are compared or hashed.
    entries: list[ChannelModel] = field(compare=False)
    """The scenario's channel entries, with their random mean SNRs drawn."""
    drawn: list[bool] = field(compare=False)
    """For each entry, whether its mean SNRs were drawn for this replication alone."""
    interference: list[Interference] = field(compare=False)
    timing: Timing = field(compare=False)
    link: Link = field(compare=False)
    noise_db: float = field(compare=False)
    run: Realisation | None = field(compare=False)
    """The run to whose rows of the traces the oracle is fitted; None for the whole traces."""

    def placed_entries(self) -> Iterator[tuple[ChannelModel, slice]]:
        """Each entry, with the slice of the scenario's channels that it makes."""
        first = 0
        for entry in self.entries:
            yield entry, slice(first, first + entry.size)
            first += entry.size

    def mean_snr(self) -> Floats:
        """Each channel's linear mean SNR, before any event or interference."""
        return np.concatenate([entry.mean_snr(self.timing) for entry in self.entries])

    def oracle(
        self, price: Price, gains: Floats | None = None, gains_at_reading: Floats | None = None
    ) -> Oracle:
        """The oracle while each channel's SNR is multiplied by its linear gain (by default 1).

        `gains_at_reading` differ from `gains` while stale readings predate a change.
        """
        now = [1.0] * len(self.interference) if gains is None else gains.tolist()
        then = now if gains_at_reading is None else gains_at_reading.tolist()
        build = _oracle if any(self.drawn) or self.run else _cached_oracle
        return build(self, price, tuple(zip(now, then, self.interference, strict=True)))


@dataclass(frozen=True)
class _Group:
    """Entries that are fitted together: one alone, or all that follow the clock, as traces do.

    A group is the key of its cached fit, so an event refits only the group that it changes.
    """

    entries_key: str
    effects: tuple[_Effect, ...]
    channels: tuple[int, ...]
    timing: Timing
    link: Link
    noise_db: float
    drawn: bool
    run: Realisation | None
    entries: list[ChannelModel] = field(compare=False)


def _oracle(setting: Setting, price: Price, effects: tuple[_Effect, ...]) -> Oracle:
    fitted: dict[int, ChannelStatistics] = {}
    for group in _groups(setting, effects):
        cached_fit = _recent_fit if group.drawn or group.run else _lasting_fit
        fitted.update(zip(group.channels, cached_fit(group), strict=True))
    return Oracle([fitted[channel] for channel in sorted(fitted)], price, setting.link.measured)


def _groups(setting: Setting, effects: tuple[_Effect, ...]) -> Iterator[_Group]:
    members = defaultdict(list)
    for (entry, rows), drawn in zip(setting.placed_entries(), setting.drawn, strict=True):
        tie = "clock" if entry.follows_clock(setting.timing) else rows.start
        members[tie, drawn].append((entry, rows))
    for (tie, drawn), placed in members.items():
        entries = [entry for entry, _ in placed]
        channels = tuple(channel for _, rows in placed for channel in range(rows.start, rows.stop))
        yield _Group(
            str([(entry.resolved(), entry.content_digest()) for entry in entries]),
            tuple(effects[channel] for channel in channels),
            channels,
            setting.timing,
            setting.link,
            setting.noise_db,
            drawn,
            setting.run if tie == "clock" else None,
            entries,
        )


def _fit_group(group: _Group) -> list[ChannelStatistics]:
    """The statistics of a group's channels, in their order."""
    distributions = _distributions(group)
    if len(group.entries) > 1:
        distributions = iter([_joined(cast(list[SampledDistribution], list(distributions)))])
    link, noise_db = group.link, group.noise_db
    fitted: list[ChannelStatistics] = []
    for distribution in distributions:
        size = len(distribution.snr) if isinstance(distribution, SampledDistribution) else 1
        rows = slice(len(fitted), len(fitted) + size)
        effects, channels = group.effects[rows], group.channels[rows]
        if isinstance(distribution, ContinuousDistribution):
            fitted += _fit_closed_form(distribution, effects, link, noise_db)
        elif isinstance(distribution, DiscreteDistribution) and group.entries[0].gives_rates:
            outcomes = Outcomes(distribution.values[None], None, distribution.probabilities)
            fitted += fit(outcomes, np.arange(1), link.measured)
        else:
            fitted += _fit_snr(distribution, effects, link, noise_db, channels)
    return fitted


def _distributions(group: _Group) -> Iterator[Distribution]:
    """The distributions that cover a group's channels in order; a random deployment's are cut."""
    first = 0
    for entry in group.entries:
        realisation = Realisation(seed=0, first_channel=group.channels[first])
        played = entry.played_distribution(group.timing, group.run) if group.run else None
        found = [played] if played else entry.distributions(group.timing, realisation)
        yield from map(_shortened, found) if group.drawn and len(group.entries) == 1 else found
        first += entry.size


def _shortened(sample: Distribution) -> Distribution:
    if not isinstance(sample, SampledDistribution):
        return sample
    stale = None if sample.stale_snr is None else sample.stale_snr[:, :_DRAWN_SAMPLES]
    return SampledDistribution(sample.snr[:, :_DRAWN_SAMPLES], stale)


def _joined(samples: list[SampledDistribution]) -> SampledDistribution:
    """Stack several entries' samples, taken in the same slots if their clocks differ."""
    if len({sample.clock for sample in samples}) > 1:
        samples = [sample.as_played() if sample.as_played else sample for sample in samples]
    stale = [sample.stale_snr for sample in samples if sample.stale_snr is not None]
    snr = np.concatenate([sample.snr for sample in samples])
    return replace(samples[0], snr=snr, stale_snr=np.concatenate(stale) if stale else None)


def _fit_snr(
    distribution: Distribution,
    effects: tuple[_Effect, ...],
    link: Link,
    noise_db: float,
    channels: tuple[int, ...] = (0,),
) -> list[ChannelStatistics]:
    gains = [_sinr_gains(*effect) for effect in effects]
    outcomes = snr_outcomes(distribution, gains, link, noise_db, stream(1, Purpose.ORACLE_FIT))
    return fit(outcomes, np.array(channels), link.measured)


def _sinr_gains(now: float, at_reading: float, interferers: Interference) -> GainDistribution:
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
    return GainDistribution(now / rise, at_reading / rise_at_reading, probability)


_cached_oracle = lru_cache(maxsize=32)(_oracle)
_fit_closed_form = lru_cache(maxsize=256)(_fit_snr)
_lasting_fit = lru_cache(maxsize=2048)(_fit_group)
# What was drawn for one replication is of no use to the next, and would only fill the cache.
_recent_fit = lru_cache(maxsize=4)(_fit_group)
