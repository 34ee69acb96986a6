"""From a scenario's channels to their statistics, fitted once for each setting."""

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
from channelsim.oracle.best import Oracle, Price
from channelsim.oracle.outcomes import GainDistribution, Outcomes, snr_outcomes
from channelsim.oracle.statistics import ChannelStatistics, fit
from channelsim.radio.catalogue import Link

Interference = tuple[tuple[float, float, float], ...]
"""A channel's interferers: each one's linear INR, the share of the time that it is on, and the
chance that its state is drawn anew between a reading and the slot."""
_Effect = tuple[float, float, Interference]
"""A channel's gain, its gain when it was read, and its interferers."""

# Each random deployment is fitted anew, and their errors average out over the replications.
_DRAWN_SAMPLES = 128_000


@dataclass(frozen=True)
class Setting:
    """All that decides the channels' laws in one replication."""

    key: Hashable
    """Equal only for equal settings."""
    entries: list[ChannelModel] = field(compare=False)
    """Deployed."""
    drawn: list[bool] = field(compare=False)
    """Which entries' mean SNRs were drawn for this replication alone."""
    interference: list[Interference] = field(compare=False)
    timing: Timing = field(compare=False)
    link: Link = field(compare=False)
    noise_db: float = field(compare=False)
    run: Realisation | None = field(compare=False)
    """The run whose own part of the traces counts; None for all of them."""

    def placed_entries(self) -> Iterator[tuple[ChannelModel, slice]]:
        """Each entry, and where its channels stand among all."""
        first = 0
        for entry in self.entries:
            yield entry, slice(first, first + entry.size)
            first += entry.size

    def mean_snr(self) -> Floats:
        """Each channel's, linear, before any change or interference."""
        return np.concatenate([entry.mean_snr(self.timing) for entry in self.entries])

    def oracle(
        self, price: Price, gains: Floats | None = None, gains_at_reading: Floats | None = None
    ) -> Oracle:
        """The oracle while each channel's SNR is multiplied by its gain.

        `gains_at_reading` differ from `gains` while stale readings predate a change.
        """
        now = [1.0] * len(self.interference) if gains is None else gains.tolist()
        then = now if gains_at_reading is None else gains_at_reading.tolist()
        find = _oracle if any(self.drawn) or self.run else _kept_oracle
        return find(self, price, tuple(zip(now, then, self.interference, strict=True)))


@dataclass(frozen=True)
class _Group:
    """Entries that are fitted together: one, or all that follow the clock, as traces do."""

    key: str
    effects: tuple[_Effect, ...]
    channels: tuple[int, ...]
    timing: Timing
    link: Link
    noise_db: float
    drawn: bool
    run: Realisation | None
    entries: list[ChannelModel] = field(compare=False)


def _oracle(setting: Setting, price: Price, effects: tuple[_Effect, ...]) -> Oracle:
    members = defaultdict(list)
    for (entry, rows), drawn in zip(setting.placed_entries(), setting.drawn, strict=True):
        clock = "clock" if entry.follows_clock(setting.timing) else rows.start
        members[clock, drawn].append((entry, rows))
    found: dict[int, ChannelStatistics] = {}
    for (clock, drawn), placed in members.items():
        entries = [entry for entry, _ in placed]
        channels = tuple(each for _, rows in placed for each in range(rows.start, rows.stop))
        group = _Group(
            str([(entry.resolved(), entry.content_digest()) for entry in entries]),
            tuple(effects[each] for each in channels),
            channels,
            setting.timing,
            setting.link,
            setting.noise_db,
            drawn,
            setting.run if clock == "clock" else None,
            entries,
        )
        fitted = (_recent_fit if drawn or group.run else _kept_fit)(group)
        found.update(zip(channels, fitted, strict=True))
    statistics = [found[channel] for channel in range(len(effects))]
    return Oracle(statistics, price, setting.link.measured)


def _fit_group(group: _Group) -> list[ChannelStatistics]:
    fitted: list[ChannelStatistics] = []
    for law in _laws(group):
        own = slice(
            len(fitted), len(fitted) + (len(law.snr) if isinstance(law, SampledDistribution) else 1)
        )
        if isinstance(law, ContinuousDistribution):
            fitted += _fit_closed_form(law, group.effects[own], group.link, group.noise_db)
        elif isinstance(law, DiscreteDistribution) and group.entries[0].gives_rates:
            outcomes = Outcomes(law.values[None], None, law.probabilities)
            fitted += fit(outcomes, np.arange(1), group.link.measured)
        else:
            effects, channels = group.effects[own], group.channels[own]
            fitted += _fit_snr(law, effects, group.link, group.noise_db, channels)
    return fitted


def _entry_laws(group: _Group) -> Iterator[Distribution]:
    first = 0
    for entry in group.entries:
        draw = Realisation(seed=0, first_channel=group.channels[first])
        if group.run:
            yield from entry.played_distributions(group.timing, draw, group.run)
        else:
            yield from entry.distributions(group.timing, draw)
        first += entry.size


def _laws(group: _Group) -> Iterator[Distribution]:
    laws = _entry_laws(group)
    if len(group.entries) > 1:
        yield _joined(cast(list[SampledDistribution], list(laws)))
        return
    for law in laws:
        if group.drawn and isinstance(law, SampledDistribution):
            stale = None if law.stale_snr is None else law.stale_snr[:, :_DRAWN_SAMPLES]
            law = SampledDistribution(law.snr[:, :_DRAWN_SAMPLES], stale)
        yield law


def _joined(laws: list[SampledDistribution]) -> SampledDistribution:
    if len({law.clock for law in laws}) > 1:
        laws = [law.as_played() if law.as_played else law for law in laws]
    stale = [law.stale_snr for law in laws if law.stale_snr is not None]
    snr = np.concatenate([law.snr for law in laws])
    return replace(laws[0], snr=snr, stale_snr=np.concatenate(stale) if stale else None)


def _fit_snr(
    law: Distribution,
    effects: tuple[_Effect, ...],
    link: Link,
    noise_db: float,
    channels: tuple[int, ...] = (0,),
) -> list[ChannelStatistics]:
    gains = [_gain_law(*effect) for effect in effects]
    outcomes = snr_outcomes(law, gains, link, noise_db, stream(1, Purpose.ORACLE_FIT))
    return fit(outcomes, np.array(channels), link.measured)


# What was drawn for one replication is of no use to the next, and would only fill the caches.
_kept_oracle = lru_cache(maxsize=32)(_oracle)
_kept_fit = lru_cache(maxsize=2048)(_fit_group)
_recent_fit = lru_cache(maxsize=4)(_fit_group)
_fit_closed_form = lru_cache(maxsize=256)(_fit_snr)


def _gain_law(gain: float, gain_at_reading: float, interference: Interference) -> GainDistribution:
    """The law of gain / (1 + the sum of the INRs that are on), in a slot and at its reading."""
    rise, rise_at_reading, probability = np.ones((3, 1))
    for inr, duty, forgets in interference:
        flips = forgets * duty * (1 - duty)
        rise = np.add.outer([0, inr, 0, inr], rise).ravel()
        rise_at_reading = np.add.outer([0, inr, inr, 0], rise_at_reading).ravel()
        probability = np.outer([1 - duty - flips, duty - flips, flips, flips], probability).ravel()
        possible = probability > 0
        rise, rise_at_reading, probability = np.array([rise, rise_at_reading, probability])[
            :, possible
        ]
    return GainDistribution(gain / rise, gain_at_reading / rise_at_reading, probability)
