"""Builds the oracle of a replication's channels, and caches the fits that it rests on."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple, cast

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
from channelsim.oracle.outcomes import Interference, Outcomes, Reception, snr_outcomes
from channelsim.oracle.statistics import ChannelStatistics, Exposure, exposure, fit
from channelsim.radio.links import Link
from channelsim.radio.rewards import Prices

# Each random deployment is fitted anew, and their errors average out over the replications.
_DRAWN_SAMPLES = 128_000

_Gains = tuple[tuple[float, float], ...]  # Each channel's linear gain in the slot, and when read.


class Placed(NamedTuple):
    """A `[[channels]]` entry in its scenario, with the keys of `link` and `probe` that reach it."""

    entry: ChannelModel
    rows: slice  # The scenario's channels that it makes.
    link: Link
    noise_db: float
    timing: Timing
    drawn: bool  # Whether each replication draws its mean SNRs.

    @property
    def channels(self) -> range:
        return range(self.rows.start, self.rows.stop)

    @property
    def key(self) -> str:
        """Text that is equal for entries that give the same rates and readings."""
        timing = self.timing
        if self.entry.is_stationary:
            timing = Timing(timing.slot_s, timing.age_s)
        others = self._replace(timing=timing)[1:]
        return str([self.entry.resolved(), self.entry.content_digest(), *others])


@dataclass(frozen=True)
class Setting:
    """All that decides the distributions of one replication's rates and readings."""

    key: Hashable  # Stands for all the other fields when settings are compared or hashed.
    placed: list[Placed] = field(compare=False)  # With their random mean SNRs drawn.
    interference: list[tuple[Interference, ...]] = field(compare=False)  # By channel.
    run: Realisation | None = field(compare=False)
    """The run to whose rows of the traces the oracle is fitted; None for the whole traces."""

    @property
    def is_lasting(self) -> bool:
        """Whether other replications have the same, so that its fits are worth keeping."""
        return not (self.run or any(one.drawn for one in self.placed))

    @property
    def measured(self) -> bool:
        return self.placed[0].link.measured

    def mean_snr(self) -> Floats:
        """Each channel's linear mean SNR, before any event or interference."""
        return np.concatenate([one.entry.mean_snr(one.timing) for one in self.placed])

    def shared_interferers(self, channels: list[int]) -> int:
        """The `Interference.bit`s of some channels together."""
        return reduce(or_, (one.bit for i in channels for one in self.interference[i]), 0)

    def oracle(
        self, prices: Prices, gains: Floats | None = None, gains_at_reading: Floats | None = None
    ) -> Oracle:
        """The oracle while each channel's SNR is multiplied by its linear gain (by default 1).

        `gains_at_reading` differ from `gains` while stale readings predate a change.
        """
        now = [1.0] * len(self.interference) if gains is None else gains.tolist()
        then = now if gains_at_reading is None else gains_at_reading.tolist()
        build = _cached_oracle if self.is_lasting else _oracle
        arrays = np.array(prices[:-1]).tobytes()  # Arrays cannot be a cache's key.
        return build(self, arrays, prices.send_cost, tuple(zip(now, then, strict=True)))


def _oracle(setting: Setting, price_arrays: bytes, send_cost: float, gains: _Gains) -> Oracle:
    groups = {group: tuple(gains[i] for i in _channels(group)) for group in _groups(setting)}
    hit = [group for group in groups if group.shared_interferers(_channels(group))]
    exposed = tuple(one for group in hit for one in _exposures(group, groups[group]))
    fitted: dict[int, ChannelStatistics] = {}
    for group, its_gains in groups.items():
        fitted_with = hit if group in hit else [group]
        cached_fit = _lasting_fit if all(one.is_lasting for one in fitted_with) else _recent_fit
        statistics = cached_fit(group, its_gains, exposed if group in hit else ())
        fitted.update(zip(_channels(group), statistics, strict=True))
    costs, airtime, switch, hop = np.frombuffer(price_arrays).reshape(4, -1)
    prices = Prices(costs, airtime, switch, hop, send_cost)
    return Oracle([fitted[channel] for channel in sorted(fitted)], prices, setting.measured)


def _channels(group: Setting) -> list[int]:
    return [channel for one in group.placed for channel in one.channels]


def _groups(setting: Setting) -> Iterator[Setting]:
    """Split a setting into those that are fitted apart.

    A group is one entry, or all that follow the clock, as traces do. Its key leaves out the other
    groups, so an event or a swept value refits only the group that it changes.
    """
    members = defaultdict(list)
    for one in setting.placed:
        tie = "clock" if one.entry.follows_clock(one.timing) else one.rows.start
        members[tie, one.drawn].append(one)
    for (tie, _), placed in members.items():
        run = setting.run if tie == "clock" else None
        key = run, *((one.key, *setting.interference[one.rows]) for one in placed)
        yield Setting(key, placed, setting.interference, run)


def _blocks(
    group: Setting, gains: _Gains
) -> Iterator[tuple[Distribution, list[int], tuple[Reception, ...]]]:
    """Each of a group's independent distributions, with its channels and their receptions."""
    distributions = _distributions(group)
    if len(group.placed) > 1:
        distributions = iter([_joined(cast(list[SampledDistribution], list(distributions)))])
    elif group.placed[0].drawn:
        distributions = map(_shortened, distributions)
    channels, first = _channels(group), 0
    owners = [one for one in group.placed for _ in one.channels]
    receptions = tuple(
        Reception(owner.link, owner.noise_db, group.interference[channel], *gain)
        for owner, channel, gain in zip(owners, channels, gains, strict=True)
    )
    for distribution in distributions:
        size = len(distribution.snr) if isinstance(distribution, SampledDistribution) else 1
        yield distribution, channels[first : first + size], receptions[first : first + size]
        first += size


def _fit_group(
    group: Setting, gains: _Gains, exposed: tuple[Exposure, ...]
) -> list[ChannelStatistics]:
    """The statistics of a group's channels, in their order."""
    fitted: list[ChannelStatistics] = []
    last_alone: tuple[Distribution | None, tuple[Reception, ...]] = None, ()
    for distribution, channels, receptions in _blocks(group, gains):
        bits = group.shared_interferers(channels)
        others = [one for one in exposed if one.bits & bits and one.channel not in channels]
        is_alone = len(channels) == 1 and not others
        if isinstance(distribution, ContinuousDistribution) and is_alone:
            fitted += _fit_closed_form(distribution, receptions)
        elif isinstance(distribution, DiscreteDistribution) and group.placed[0].entry.gives_rates:
            outcomes = Outcomes(distribution.values[None], None, distribution.probabilities)
            fitted += fit(outcomes, channels, group.measured)
        elif is_alone and last_alone[0] is distribution and last_alone[1] == receptions:
            fitted.append(fitted[-1])  # The instances of a plug-in share one sample.
        else:
            outcomes = snr_outcomes(distribution, receptions)
            fitted += fit(outcomes, channels, group.measured, bits, others)
        last_alone = distribution if is_alone else None, receptions
    return fitted


@lru_cache(maxsize=512)
def _exposures(group: Setting, gains: _Gains) -> list[Exposure]:
    """Those of a group's channels that share an interferer."""
    found = []
    for distribution, channels, receptions in _blocks(group, gains):
        outcomes = snr_outcomes(distribution, receptions)
        for row, channel in enumerate(channels):
            if bits := group.shared_interferers([channel]):
                found.append(exposure(outcomes, row, channel, bits, group.measured))
    return found


def _distributions(group: Setting) -> Iterator[Distribution]:
    for entry, rows, _, _, timing, _ in group.placed:
        played = entry.played_distribution(timing, group.run) if group.run else None
        realisation = Realisation(seed=0, first_channel=rows.start)
        yield from [played] if played else entry.distributions(timing, realisation)


def _shortened(sample: Distribution) -> Distribution:
    if not isinstance(sample, SampledDistribution):
        return sample
    stale = None if sample.stale_snr is None else sample.stale_snr[:, :_DRAWN_SAMPLES]
    return SampledDistribution(sample.snr[:, :_DRAWN_SAMPLES], stale)


def _joined(samples: list[SampledDistribution]) -> SampledDistribution:
    """Stack several entries' samples, taken in the same slots if their clocks differ."""
    if len({sample.clock for sample in samples}) > 1:
        samples = [sample.as_played() if sample.as_played else sample for sample in samples]
    stale = None
    if any(one.stale_snr is not None for one in samples):
        stale = np.concatenate(
            [one.snr if one.stale_snr is None else one.stale_snr for one in samples]
        )
    return replace(samples[0], snr=np.concatenate([one.snr for one in samples]), stale_snr=stale)


@lru_cache(maxsize=256)
def _fit_closed_form(
    distribution: ContinuousDistribution, receptions: tuple[Reception, ...]
) -> list[ChannelStatistics]:
    return fit(snr_outcomes(distribution, receptions), [0], receptions[0].link.measured)


_cached_oracle = lru_cache(maxsize=32)(_oracle)
_lasting_fit = lru_cache(maxsize=2048)(_fit_group)
# What was drawn for one replication is of no use to the next, and would only fill the cache.
_recent_fit = lru_cache(maxsize=4)(_fit_group)
