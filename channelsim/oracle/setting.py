"""From a scenario's channels to their statistics, fitted once for each setting."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import cast

import numpy as np

from channelsim.arrays import Floats
from channelsim.channels.base import ChannelModel, Draw, Timing
from channelsim.channels.laws import AtomLaw, ContinuousLaw, Law, SampleLaw
from channelsim.channels.trace import Trace
from channelsim.links import Link
from channelsim.oracle.best import Oracle, Price
from channelsim.oracle.outcomes import Outcomes, snr_outcomes
from channelsim.oracle.statistics import ChannelStatistics, fit
from channelsim.streams import Purpose, stream

Interference = tuple[tuple[float, float], ...]
"""A channel's interferers: each one's linear INR, and the share of the time that it is on."""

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

    def placed_entries(self) -> Iterator[tuple[ChannelModel, slice]]:
        """Each entry, and where its channels stand among all."""
        first = 0
        for entry in self.entries:
            yield entry, slice(first, first + entry.size)
            first += entry.size

    def mean_snr(self) -> Floats:
        """Each channel's, linear, before any change or interference."""
        return np.concatenate([entry.mean_snr(self.timing) for entry in self.entries])

    def oracle(self, price: Price, gains: Floats | None = None) -> Oracle:
        """The oracle while each channel's SNR is multiplied by its gain."""
        ones = [1.0] * len(self.interference)
        find = _oracle if any(self.drawn) else _kept_oracle
        return find(self, price, tuple(ones if gains is None else gains.tolist()))


@dataclass(frozen=True)
class _Group:
    """Entries that are fitted together: one, or all the traces, which play on one clock."""

    key: str
    effects: tuple[tuple[float, Interference], ...]
    """Each channel's gain and interferers."""
    channels: tuple[int, ...]
    timing: Timing
    link: Link
    noise_db: float
    drawn: bool
    entries: list[ChannelModel] = field(compare=False)


def _oracle(setting: Setting, price: Price, gains: tuple[float, ...]) -> Oracle:
    members = defaultdict(list)
    for (entry, rows), drawn in zip(setting.placed_entries(), setting.drawn, strict=True):
        members["traces" if isinstance(entry, Trace) else rows.start, drawn].append((entry, rows))
    found: dict[int, ChannelStatistics] = {}
    for (_, drawn), placed in members.items():
        entries = [entry for entry, _ in placed]
        channels = tuple(each for _, rows in placed for each in range(rows.start, rows.stop))
        group = _Group(
            str([(entry.resolved(), entry.content_digest()) for entry in entries]),
            tuple((gains[each], setting.interference[each]) for each in channels),
            channels,
            setting.timing,
            setting.link,
            setting.noise_db,
            drawn,
            entries,
        )
        found.update(zip(channels, (_recent_fit if drawn else _kept_fit)(group), strict=True))
    statistics = [found[channel] for channel in range(len(gains))]
    return Oracle(statistics, price, setting.link.measured)


def _fit_group(group: _Group) -> list[ChannelStatistics]:
    fitted: list[ChannelStatistics] = []
    for law in _laws(group):
        own = slice(len(fitted), len(fitted) + (len(law.snr) if isinstance(law, SampleLaw) else 1))
        if isinstance(law, ContinuousLaw):
            fitted += _fit_closed_form(law, group.effects[own], group.link, group.noise_db)
        elif isinstance(law, AtomLaw) and group.entries[0].gives_rates:
            outcomes = Outcomes(law.values[None], None, law.probabilities)
            fitted += fit(outcomes, np.arange(1), group.link.measured)
        else:
            effects, channels = group.effects[own], group.channels[own]
            fitted += _fit_snr(law, effects, group.link, group.noise_db, channels)
    return fitted


def _laws(group: _Group) -> Iterator[Law]:
    draw = Draw(seed=0, first_channel=group.channels[0])
    laws = (law for entry in group.entries for law in entry.laws(group.timing, draw))
    if len(group.entries) > 1:
        yield _joined(cast(list[SampleLaw], list(laws)))
        return
    for law in laws:
        if group.drawn and isinstance(law, SampleLaw):
            stale = None if law.stale_snr is None else law.stale_snr[:, :_DRAWN_SAMPLES]
            law = SampleLaw(law.snr[:, :_DRAWN_SAMPLES], stale)
        yield law


def _joined(laws: list[SampleLaw]) -> SampleLaw:
    if len({law.clock for law in laws}) > 1:
        laws = [law.as_played() for law in laws if law.as_played]
    stale = [law.stale_snr for law in laws if law.stale_snr is not None]
    snr = np.concatenate([law.snr for law in laws])
    return replace(laws[0], snr=snr, stale_snr=np.concatenate(stale) if stale else None)


def _fit_snr(
    law: Law,
    effects: tuple[tuple[float, Interference], ...],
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


def _gain_law(gain: float, interference: Interference) -> AtomLaw:
    """The law of gain / (1 + the sum of the INRs that are on)."""
    noise_rise, probability = np.ones(1), np.ones(1)
    for inr, duty in interference:
        noise_rise = np.r_[noise_rise, noise_rise + inr]
        probability = np.r_[probability * (1 - duty), probability * duty]
    return AtomLaw(gain / noise_rise, probability)
