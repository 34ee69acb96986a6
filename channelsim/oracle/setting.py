"""From a scenario's channels to their statistics, fitted once for each setting."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from channelsim.arrays import Floats, Ints
from channelsim.channels.base import ChannelModel, Draw, Timing
from channelsim.channels.laws import AtomLaw, ContinuousLaw, Law, SampleLaw
from channelsim.links import Link
from channelsim.oracle.best import Oracle, Price
from channelsim.oracle.outcomes import Outcomes, snr_outcomes
from channelsim.oracle.statistics import ChannelStatistics, fit
from channelsim.streams import Purpose, stream

Interference = tuple[tuple[float, float], ...]
"""A channel's interferers: each one's linear INR, and the share of the time that it is on."""


@dataclass(frozen=True)
class Setting:
    """All that decides the channels' laws in one replication."""

    key: Hashable
    """Equal only for equal settings."""
    entries: list[ChannelModel] = field(compare=False)
    """Deployed."""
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
        return _oracle(self, price, tuple(ones if gains is None else gains.tolist()))


@lru_cache(maxsize=64)
def _oracle(setting: Setting, price: Price, gains: tuple[float, ...]) -> Oracle:
    return Oracle(_statistics(setting, gains), price, setting.link.adaptation == "measured")


@lru_cache(maxsize=64)
def _statistics(setting: Setting, gains: tuple[float, ...]) -> list[ChannelStatistics]:
    found: dict[int, ChannelStatistics] = {}
    for law, channels, gives_rates in _laws(setting):
        if gives_rates:
            assert isinstance(law, AtomLaw)
            outcomes = Outcomes(law.values[None], None, law.probabilities)
            fitted = fit(outcomes, channels, setting.link.adaptation == "measured")
        else:
            effects = tuple((gains[each], setting.interference[each]) for each in channels)
            if isinstance(law, ContinuousLaw):
                fitted = _fit_closed_form(law, effects, setting.link, setting.noise_db)
            else:
                fitted = _fit_snr(law, effects, setting.link, setting.noise_db, channels)
        found.update(zip(channels.tolist(), fitted, strict=True))
    return [found[channel] for channel in range(len(gains))]


def _laws(setting: Setting) -> Iterator[tuple[Law, Ints, bool]]:
    """Each law, its channels and whether it gives rates; those of one clock as one law."""
    by_clock: dict[Hashable, list[tuple[SampleLaw, Ints]]] = defaultdict(list)
    for entry, rows in setting.placed_entries():
        first = rows.start
        for law in entry.laws(setting.timing, Draw(seed=0, first_channel=first)):
            channels = first + np.arange(len(law.snr) if isinstance(law, SampleLaw) else 1)
            first += len(channels)
            if isinstance(law, SampleLaw) and law.clock is not None:
                by_clock[law.clock].append((law, channels))
            else:
                yield law, channels, entry.gives_rates
    for parts in by_clock.values():
        snr = np.concatenate([law.snr for law, _ in parts])
        stale = [law.stale_snr for law, _ in parts if law.stale_snr is not None]
        joined = replace(parts[0][0], snr=snr, stale_snr=np.concatenate(stale) if stale else None)
        yield joined, np.concatenate([channels for _, channels in parts]), False


def _fit_snr(
    law: Law,
    effects: tuple[tuple[float, Interference], ...],
    link: Link,
    noise_db: float,
    channels: Ints | None = None,
) -> list[ChannelStatistics]:
    gains = [_gain_law(*effect) for effect in effects]
    outcomes = snr_outcomes(law, gains, link, noise_db, stream(1, Purpose.ORACLE_FIT))
    return fit(outcomes, np.arange(1) if channels is None else channels, link.adaptation != "ideal")


_fit_closed_form = lru_cache(maxsize=2048)(_fit_snr)


def _gain_law(gain: float, interference: Interference) -> AtomLaw:
    """The law of gain / (1 + the sum of the INRs that are on)."""
    noise_rise, probability = np.ones(1), np.ones(1)
    for inr, duty in interference:
        noise_rise = np.r_[noise_rise, noise_rise + inr]
        probability = np.r_[probability * (1 - duty), probability * duty]
    return AtomLaw(gain / noise_rise, probability)
