"""Flat fading, one gain across a channel's bandwidth, and the log-normal shadowing over it."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from pydantic import Field, model_validator
lazy from scipy.fft import irfft, rfft, rfftfreq
lazy from scipy.special import gammainc

from channelsim.channels.base import Chunk, Realisation, Timing
from channelsim.channels.distributions import ContinuousDistribution, Distribution
from channelsim.channels.fading.gaussian import CHUNK_SLOTS, Noise, Streams, stratified
from channelsim.channels.fading.multipath import Multipath
from channelsim.core.arrays import Floats, Singles, from_db, to_db
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import kernel
from channelsim.core.streams import Purpose

NEPERS_PER_DB = math.log(10) / 10
MAX_AGE_SLOTS = 10_000  # The shadowing of the slots since a reading is held in memory.
CDF_POINTS = 2**15
CDF_TAIL = 1e-13
CDF_SPREADS = 8


class FlatFading(Multipath):
    """Channels with one gain across their bandwidth: SNR = mean x fading x shadowing."""

    shadowing_db: float | None = Field(
        None, ge=0, le=20, description="Standard deviation of log-normal shadowing, in dB"
    )
    shadowing_time_s: float | None = Field(
        None, ge=1e-9, le=1e9, description="Seconds in which shadowing's correlation falls to 1/e"
    )

    @model_validator(mode="after")
    def _check_shadowing(self) -> Self:
        if self.shadowing_db and self.shadowing_time_s is None:
            raise BadKeyError(
                "shadowing_db", "needs shadowing_time_s, the correlation distance over the speed"
            )
        if self.shadowing_db is None and self.shadowing_time_s is not None:
            raise BadKeyError("shadowing_time_s", "needs shadowing_db; add that, or remove this")
        return self

    @property
    def has_memory(self) -> bool:
        return super().has_memory or self._shadowing is not None

    def check(self, timing: Timing) -> None:
        super().check(timing)
        if self._shadowing and timing.age_s > MAX_AGE_SLOTS * timing.slot_s:
            raise BadKeyError("shadowing_db", f"needs probe.age_us within {MAX_AGE_SLOTS} slots")

    def distributions(self, timing: Timing, realisation: Realisation) -> Iterator[Distribution]:
        if self.is_joint or timing.age_s:
            return super().distributions(timing, realisation)
        cdf = self._fading_cdf
        if self.shadowing_db:
            cdf = ShadowedCdf(cdf, self.shadowing_db)
        return (ContinuousDistribution(cdf, mean) for mean in self._mean_snr.tolist())

    @property
    @abstractmethod
    def _fading_cdf(self) -> Callable[[Floats], Floats]:
        """The CDF of the power gain, without shadowing."""

    @property
    def _shadowing(self) -> Shadowing | None:
        if self.shadowing_db and self.shadowing_time_s:
            return Shadowing(self.shadowing_db, self.shadowing_time_s)
        return None

    def _chunks(self, timing: Timing, realisation: Realisation) -> Iterator[Chunk]:
        cdf = self._fading_cdf
        if isinstance(cdf, GammaCdf) and self.max_doppler_hz is None and not self.is_joint:
            fading = _gamma_chunks(self._path_streams(realisation), cdf.m)
        else:
            fading = super()._chunks(timing, realisation)
        if self._shadowing is None:
            return fading
        streams = realisation.streams(Purpose.SHADOWING, self.size)
        return map(_product, fading, self._shadowing.chunks(streams, timing), strict=False)

    def _snapshots(self, generator: np.random.Generator, age_s: float) -> Iterator[Chunk]:
        fading = super()._snapshots(generator, age_s)
        if self._shadowing is None:
            return fading
        return map(
            _product, fading, self._shadowing.snapshots(generator, self.size, age_s), strict=False
        )


def _product(fading: Chunk, shadow: Chunk) -> Chunk:
    if fading.stale is None or shadow.stale is None:
        return Chunk(fading.fresh * shadow.fresh)
    return Chunk(fading.fresh * shadow.fresh, fading.stale * shadow.stale)


@dataclass(frozen=True)
class GammaCdf:
    """The CDF of a gamma gain g of mean 1: the regularised incomplete gamma function P(m, m g)."""

    m: float

    def __call__(self, gain: Floats) -> Floats:
        if self.m == 1:
            return -np.expm1(-gain)

        return np.asarray(gammainc(self.m, self.m * gain), dtype=np.float64)


def _gamma_chunks(streams: Streams, m: float) -> Iterator[Chunk]:
    """Gamma power gains of shape parameter `m` and mean 1, independent from slot to slot."""
    while True:
        # In single precision one draw in eight million would be exactly 0.
        gains = np.empty((len(streams), CHUNK_SLOTS))
        for stream, row in zip(streams, gains, strict=True):
            if m == 1:
                stream.standard_exponential(out=row)
            else:
                stream.standard_gamma(m, out=row)
        yield Chunk(np.multiply(gains, 1 / m, dtype=np.float32))


@dataclass(frozen=True)
class Shadowing:
    """The power gain exp(s x - s² / 2), of mean 1, where s is `spread_db` x ln(10) / 10.

    The level x is standard normal, with the correlation exp(-τ / `time_s`) at a lag τ (Gudmundson).
    """

    spread_db: float
    time_s: float

    def chunks(self, streams: Streams, timing: Timing) -> Iterator[Chunk]:
        """The gains of a run, slot after slot, with a channel for each stream."""
        noise = Noise(streams, 1, CHUNK_SLOTS)
        lag = -int(-timing.age_s // timing.slot_s)  # Rounded up, to agree with % in `_between`.
        # The level is reversible in time, so the past is walked backwards from one common start.
        past = [noise.block(-1 - index)[:, 0] for index in range(lag // CHUNK_SLOTS + 1)]
        level = past[0][:, 0].astype(np.float64)
        earlier = self._walk(level.copy(), np.hstack(past)[:, 1 : lag + 1], timing.slot_s)
        history = np.hstack([earlier[:, ::-1], past[0][:, :1]])[:, 1:]
        del past, earlier
        for index in itertools.count():
            normals = noise.block(index)
            levels, stale = self._walk(level, normals[:, 0], timing.slot_s), None
            if lag:
                history = np.hstack([history[:, -lag:], levels])
                stale = self._gain(self._between(history, normals[:, 1], timing))
            yield Chunk(self._gain(levels), stale)

    def snapshots(self, rng: np.random.Generator, channels: int, age_s: float) -> Iterator[Chunk]:
        """The gains at independent instants, and at the readings `age_s` before them."""
        kept, renewed = self._step(age_s)
        for normals in stratified(rng, channels, 1):
            stale = self._gain(kept * normals[:, 0] + renewed * normals[:, 1]) if age_s else None
            yield Chunk(self._gain(normals[:, 0]), stale)

    def _gain(self, levels: Singles) -> Singles:
        spread = self.spread_db * NEPERS_PER_DB
        return np.exp(spread * levels - spread**2 / 2, dtype=np.float32)

    def _step(self, lag_s: float) -> tuple[float, float]:
        """The weights a and b in x(t + `lag_s`) = a x(t) + b w, where w is new standard noise."""
        return math.exp(-lag_s / self.time_s), math.sqrt(-math.expm1(-2 * lag_s / self.time_s))

    def _walk(self, level: Floats, normals: Singles, slot_s: float) -> Singles:
        """The levels of the next slots, of shape (channels, slots). `level` becomes the last."""
        levels = normals.copy()
        _autoregress(level, *self._step(slot_s), levels)
        return levels

    def _between(self, history: Singles, normals: Singles, timing: Timing) -> Singles:
        """The level at each reading, given those of the slots around it: a Gauss-Markov bridge."""
        since_s = -timing.age_s % timing.slot_s
        kept_since, renewed_since = self._step(since_s)
        kept_until, renewed_until = self._step(timing.slot_s - since_s)
        _, renewed = self._step(timing.slot_s)
        return np.asarray(
            kept_since * (renewed_until / renewed) ** 2 * history[:, :CHUNK_SLOTS]
            + kept_until * (renewed_since / renewed) ** 2 * history[:, 1 : CHUNK_SLOTS + 1]
            + renewed_since * renewed_until / renewed * normals
        )


@kernel
def _autoregress(level: Floats, kept: float, renewed: float, levels: Singles) -> None:
    for slot in range(levels.shape[1]):
        for channel in range(len(level)):
            # Uncompiled, a Python float times a single would be rounded to a single.
            level[channel] = kept * level[channel] + renewed * np.float64(levels[channel, slot])
            levels[channel, slot] = level[channel]


@dataclass(frozen=True)
class ShadowedCdf:
    """The CDF of a fading gain times a shadowing gain: in dB, a convolution with a Gaussian."""

    fading_cdf: Callable[[Floats], Floats]
    spread_db: float

    def __call__(self, gain: Floats) -> Floats:
        return np.interp(to_db(gain), *_tabulate(self), left=0.0, right=1.0)


@lru_cache(maxsize=64)
def _tabulate(shadowed: ShadowedCdf) -> tuple[Floats, Floats]:
    """A grid of gains in dB that just spans the distribution, and the CDF on it."""
    trial_db = np.sinh(np.linspace(-13.5, 11.5, 500)) / 1000
    low, high = shadowed.fading_cdf(from_db(trial_db)).searchsorted([CDF_TAIL, 1 - CDF_TAIL])
    margin_db = CDF_SPREADS * shadowed.spread_db
    grid_db, step_db = np.linspace(
        trial_db[low - 1] - margin_db, trial_db[high] + margin_db, CDF_POINTS, retstep=True
    )
    masses = np.diff(shadowed.fading_cdf(from_db(grid_db)), prepend=0.0)
    gaussian = np.exp(-2 * (np.pi * shadowed.spread_db * rfftfreq(CDF_POINTS, float(step_db))) ** 2)
    cdf = np.cumsum(irfft(rfft(masses) * gaussian).clip(min=0))
    return grid_db - shadowed.spread_db**2 * NEPERS_PER_DB / 2, cdf / cdf[-1]
