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
from channelsim.oracle.best import Oracle
from channelsim.oracle.outcomes import Effect, Interference, Outcomes, snr_outcomes
from channelsim.oracle.statistics import ChannelStatistics, fit
from channelsim.radio.links import Link
from channelsim.radio.rewards import Price

# Each random deployment is fitted anew, and their errors average out over the replications.
_DRAWN_SAMPLES = 128_000


@dataclass(frozen=True)
class Setting:
    """All that decides the distributions of one replication's rates and readings."""

    key: Hashable  # Stands for all the other fields when settings are compared or hashed.
    entries: list[ChannelModel] = field(compare=False)  # With their random mean SNRs drawn.
    drawn: list[bool] = field(compare=False)  # Whether each entry's mean SNRs were drawn.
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


def _oracle(setting: Setting, price: Price, effects: tuple[Effect, ...]) -> Oracle:
    fitted: dict[int, ChannelStatistics] = {}
    for group, channels in _groups(setting):
        cached_fit = _recent_fit if any(group.drawn) or group.run else _lasting_fit
        statistics = cached_fit(group, channels, tuple(effects[channel] for channel in channels))
        fitted.update(zip(channels, statistics, strict=True))
    return Oracle([fitted[channel] for channel in sorted(fitted)], price, setting.link.measured)


def _groups(setting: Setting) -> Iterator[tuple[Setting, tuple[int, ...]]]:
    """Split a setting into those that are fitted apart, each with the indices of its channels.

    A group is one entry, or all that follow the clock, as traces do. Its key leaves out the other
    groups, so an event or a swept value refits only the group that it changes.
    """
    members = defaultdict(list)
    shared = setting.timing, setting.link, setting.noise_db
    for (entry, rows), drawn in zip(setting.placed_entries(), setting.drawn, strict=True):
        tie = "clock" if entry.follows_clock(setting.timing) else rows.start
        members[tie, drawn].append((entry, rows))
    for (tie, drawn), placed in members.items():
        entries = [entry for entry, _ in placed]
        run = setting.run if tie == "clock" else None
        channels = tuple(channel for _, rows in placed for channel in range(rows.start, rows.stop))
        contents = str([(entry.resolved(), entry.content_digest()) for entry in entries])
        key = contents, drawn, run, *shared
        interference = [setting.interference[channel] for channel in channels]
        yield Setting(key, entries, [drawn] * len(entries), interference, *shared, run), channels


def _fit_group(
    group: Setting, channels: tuple[int, ...], effects: tuple[Effect, ...]
) -> list[ChannelStatistics]:
    """The statistics of a group's channels, in their order."""
    distributions = _distributions(group, channels)
    if len(group.entries) > 1:
        distributions = iter([_joined(cast(list[SampledDistribution], list(distributions)))])
    elif any(group.drawn):
        distributions = map(_shortened, distributions)
    link, noise_db = group.link, group.noise_db
    fitted: list[ChannelStatistics] = []
    for distribution in distributions:
        size = len(distribution.snr) if isinstance(distribution, SampledDistribution) else 1
        rows = slice(len(fitted), len(fitted) + size)
        if isinstance(distribution, ContinuousDistribution):
            fitted += _fit_closed_form(distribution, effects[rows], link, noise_db)
        elif isinstance(distribution, DiscreteDistribution) and group.entries[0].gives_rates:
            outcomes = Outcomes(distribution.values[None], None, distribution.probabilities)
            fitted += fit(outcomes, np.array(channels[rows]), link.measured)
        else:
            outcomes = snr_outcomes(distribution, effects[rows], link, noise_db)
            fitted += fit(outcomes, np.array(channels[rows]), link.measured)
    return fitted


def _distributions(group: Setting, channels: tuple[int, ...]) -> Iterator[Distribution]:
    for entry, rows in group.placed_entries():
        realisation = Realisation(seed=0, first_channel=channels[rows.start])
        played = entry.played_distribution(group.timing, group.run) if group.run else None
        yield from [played] if played else entry.distributions(group.timing, realisation)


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


@lru_cache(maxsize=256)
def _fit_closed_form(
    distribution: ContinuousDistribution, effects: tuple[Effect, ...], link: Link, noise_db: float
) -> list[ChannelStatistics]:
    return fit(snr_outcomes(distribution, effects, link, noise_db), np.arange(1), link.measured)


_cached_oracle = lru_cache(maxsize=32)(_oracle)
_lasting_fit = lru_cache(maxsize=2048)(_fit_group)
# What was drawn for one replication is of no use to the next, and would only fill the cache.
_recent_fit = lru_cache(maxsize=4)(_fit_group)
