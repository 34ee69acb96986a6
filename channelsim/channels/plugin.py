"""A channel model from a user's class, whose distribution is estimated by playing it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import ChannelModel, Chunk, ChunkedSource, Realisation, Timing
from channelsim.channels.distributions import (
    SEGMENTS,
    Distribution,
    SampledDistribution,
    spread_slots,
)
from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints, from_db
from channelsim.core.errors import RunError
from channelsim.core.section import Decibels
from channelsim.core.streams import Purpose
from channelsim.plugins.plugin import PluginField, PluginSection, describe

# The plug-in always gets chunks of this length, so its draws cannot depend on the block's.
_CHUNK_SLOTS = 4096
# The fit plays whole runs, since a model may drift, and many, for what it draws once and keeps.
_FEWEST_RUNS, _MOST_RUNS = 8, 256
_FIT_SLOTS = 2**25
_FIT_SAMPLES = 2**20
# A correlation below this changes a probe's gain by under 0.5%.
_INDEPENDENT_BELOW = 0.005


class PluginChannel(ChannelModel, PluginSection):
    """Channels of a user's class with `__init__(self, rng, **keys)` and `snr_db(self, times_s)`."""

    model: PluginField  # type: ignore[assignment]
    count: int = Field(1, ge=1, le=limits.CHANNELS, description="How many such channels.")
    offset_db: Decibels = Field(0, description="Added to the SNR, in dB.")

    @model_validator(mode="after")
    def _check_class(self) -> Self:
        if not hasattr(self.model.load(), "snr_db"):
            raise ValueError(f"{self.model.name} needs a method snr_db(self, times_s)")
        self.check_keys()
        return self

    def __hash__(self) -> int:
        return hash((self.model.digest, str(self.resolved())))

    @property
    def size(self) -> int:
        return self.count

    @property
    def has_memory(self) -> bool:
        return bool(getattr(self.model.load(), "has_memory", True))

    def mean_snr(self, timing: Timing) -> Floats:
        """The mean linear SNR over the first chunk of slots, however long the run is."""
        first_chunk = _marginal_sample(self, replace(timing, slots=_CHUNK_SLOTS))
        return np.full(self.size, first_chunk.mean())

    def follows_clock(self, timing: Timing) -> bool:
        return _correlation_of_runs(self, timing) > _INDEPENDENT_BELOW

    def open(self, timing: Timing, realisation: Realisation) -> ChunkedSource:
        instances = list(map(self.new_instance, realisation.streams(Purpose.FADING, self.size)))
        return ChunkedSource(_chunks(self, timing, instances), np.ones(self.size))

    def distributions(self, timing: Timing, realisation: Realisation) -> Iterator[Distribution]:
        if self.follows_clock(timing):
            return iter([_joint_sample(self, timing, realisation)])
        return iter([_distribution(_marginal_sample(self, timing)[None])] * self.size)


def _runs(slots: int, channels: int) -> int:
    """How many runs the fit plays: a power of two, as many as `_FIT_SLOTS` allows."""
    allowed = _FIT_SLOTS // (max(slots, _CHUNK_SLOTS) * channels)
    return 1 << min(max(allowed, _FEWEST_RUNS), _MOST_RUNS).bit_length() - 1


def _distribution(sample: Floats) -> SampledDistribution:
    """The distribution of SNRs of shape (channels, runs, slots), with each run in one segment."""
    channels, runs, slots = sample.shape
    segments = np.arange(runs).repeat(slots) * min(SEGMENTS, runs) // runs
    return SampledDistribution(sample.reshape(channels, -1), segments=segments)


@lru_cache(maxsize=8)
def _marginal_sample(entry: PluginChannel, timing: Timing) -> Floats:
    """One channel's SNR, of shape (runs, slots), in the same slots of each run."""
    runs = _runs(timing.slots, 1)
    kept = _FIT_SAMPLES // runs
    slots = np.arange(timing.slots) if timing.slots <= kept else spread_slots(timing.slots, kept)
    return np.asarray(_sample(entry, timing, Realisation(seed=0), 1, np.tile(slots, (runs, 1)))[0])


@lru_cache(maxsize=64)
def _correlation_of_runs(entry: PluginChannel, timing: Timing) -> float:
    """The correlation between independent instances, which is above 0 if the model drifts."""
    level = np.log1p(_marginal_sample(entry, timing))
    level -= level.mean(axis=1, keepdims=True)
    if (variance := level.var()) < 1e-18:
        return 0.0
    return float(len(level) * level.mean(axis=0).var() / variance - 1) / (len(level) - 1)


@lru_cache(maxsize=8)
def _joint_sample(entry: PluginChannel, timing: Timing, realisation: Realisation) -> Distribution:
    """The joint distribution at `spread_slots`, aligned with all else that follows the clock."""
    slots = spread_slots(timing.slots).reshape(_runs(timing.slots, entry.size), -1)
    sample = _sample(entry, timing, realisation, entry.size, slots)
    return replace(_distribution(sample), clock="as played")


def _sample(
    entry: PluginChannel, timing: Timing, realisation: Realisation, channels: int, slots: Ints
) -> Floats:
    """The SNR in each run's `slots`, of shape (channels, runs, slots)."""
    rng = realisation.stream(Purpose.ORACLE_FIT)
    sample = np.empty((channels, *slots.shape))
    ends = np.arange(_CHUNK_SLOTS, timing.slots, _CHUNK_SLOTS)
    for run, wanted in enumerate(slots):
        chunks = _chunks(entry, timing, list(map(entry.new_instance, rng.spawn(channels))))
        order = np.argsort(wanted)
        for inside in np.split(order, np.searchsorted(wanted[order], ends)):
            sample[:, run, inside] = next(chunks).fresh[:, wanted[inside] % _CHUNK_SLOTS]
    return sample


def _chunks(entry: PluginChannel, timing: Timing, instances: list[Any]) -> Iterator[Chunk]:
    """The linear SNRs of instances of the user's class, one for each channel."""
    for first in itertools.count(1, _CHUNK_SLOTS):
        snr = [from_db(_snr_db(entry, timing, instance, first)) for instance in instances]
        yield Chunk(np.array(snr))


def _snr_db(entry: PluginChannel, timing: Timing, instance: Any, first: int) -> Floats:
    """An instance's checked SNR in the chunk that starts at slot `first`, offset included."""
    name, slots = entry.model.name, f"slots {first} to {first + _CHUNK_SLOTS - 1}"
    times_s = (first - 1 + np.arange(_CHUNK_SLOTS)) * timing.slot_s
    try:
        snr_db = np.asarray(instance.snr_db(times_s), dtype=np.float64)
    except Exception as error:
        raise RunError(f"{name} failed in {slots}: {describe(error)}") from error
    if (shape := snr_db.shape) != times_s.shape:
        raise RunError(f"{name} returned the shape {shape} for {slots}, not one value for each")
    if not (valid := snr_db <= limits.DECIBELS).all():
        bad = int(valid.argmin())
        raise RunError(f"{name} returned {snr_db[bad]} in slot {first + bad}, not an SNR in dB")
    return snr_db + entry.offset_db
