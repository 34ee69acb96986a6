"""A user's own channel model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from channelsim.channels.base import ChannelModel, Realisation, Source, Timing
from channelsim.channels.distributions import (
    STRETCHES,
    Distribution,
    SampledDistribution,
    spread_slots,
)
from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints, from_db
from channelsim.core.errors import RunError
from channelsim.core.section import Decibels
from channelsim.core.streams import Purpose
from channelsim.plugins.plugin import PluginField, describe

# The plug-in always gets stretches of this length, so its draws cannot depend on the block's.
_STRETCH_SLOTS = 4096
# The fit plays whole runs, since a model may drift, and many, for what it draws once and keeps.
_FEWEST_RUNS, _MOST_RUNS = 8, 256
_FIT_SLOTS = 2**25
_FIT_SAMPLES = 2**20
# A correlation below this changes a probe's gain by under 0.5%.
_INDEPENDENT_BELOW = 0.005


class PluginChannel(ChannelModel):
    """A class with `__init__(self, rng, **keys)` and `snr_db(self, times_s)`."""

    model_config = ConfigDict(extra="allow")

    model: PluginField  # type: ignore[assignment]
    count: int = Field(1, ge=1, le=limits.CHANNELS, description="How many such channels.")
    offset_db: Decibels = Field(0, description="Added to the SNR, in dB.")

    @model_validator(mode="after")
    def _check_class(self) -> Self:
        if not hasattr(self.model.load(), "snr_db"):
            raise ValueError(f"{self.model.name} needs a method snr_db(self, times_s)")
        self.model.check_parameters(self.model_extra or {})
        return self

    def __hash__(self) -> int:
        return hash((self.model.digest, str(self.resolved())))

    @property
    def size(self) -> int:
        return self.count

    @property
    def has_memory(self) -> bool:
        return bool(getattr(self.model.load(), "has_memory", True))

    def content_digest(self) -> str:
        return self.model.digest

    def mean_snr(self, timing: Timing) -> Floats:
        """At the start, however long the run."""
        return np.full(self.size, _own_sample(self, replace(timing, slots=_STRETCH_SLOTS)).mean())

    def follows_clock(self, timing: Timing) -> bool:
        return _correlation_of_runs(self, timing) > _INDEPENDENT_BELOW

    def open(self, timing: Timing, draw: Realisation) -> Source:
        streams = [draw.stream(Purpose.FADING, channel) for channel in range(self.size)]
        return _PluginSource(self, timing, streams)

    def distributions(self, timing: Timing, draw: Realisation) -> Iterator[Distribution]:
        if self.follows_clock(timing):
            return iter([_joint_law(self, timing, draw)])
        return iter([_law(_own_sample(self, timing)[None])] * self.size)


def _runs(slots: int, channels: int) -> int:
    """As many as `_FIT_SLOTS` allow, and a power of two."""
    allowed = _FIT_SLOTS // (max(slots, _STRETCH_SLOTS) * channels)
    return 1 << min(max(allowed, _FEWEST_RUNS), _MOST_RUNS).bit_length() - 1


def _law(sample: Floats) -> SampledDistribution:
    """From SNRs of shape (channels, runs, slots)."""
    channels, runs, slots = sample.shape
    stretches = np.arange(runs).repeat(slots) * min(STRETCHES, runs) // runs
    return SampledDistribution(sample.reshape(channels, -1), stretches=stretches)


@lru_cache(maxsize=8)
def _own_sample(entry: PluginChannel, timing: Timing) -> Floats:
    """One channel's SNR, of shape (runs, slots), in the same slots of each run."""
    runs = _runs(timing.slots, 1)
    kept = _FIT_SAMPLES // runs
    slots = np.arange(timing.slots) if timing.slots <= kept else spread_slots(timing.slots, kept)
    sample: Floats = _sample(entry, timing, Realisation(seed=0), 1, np.tile(slots, (runs, 1)))[0]
    return sample


@lru_cache(maxsize=64)
def _correlation_of_runs(entry: PluginChannel, timing: Timing) -> float:
    """How far independent instances rise and fall together, as they do if the model drifts."""
    level = np.log1p(_own_sample(entry, timing))
    level -= level.mean(axis=1, keepdims=True)
    if (variance := level.var()) < 1e-18:
        return 0.0
    return float(len(level) * level.mean(axis=0).var() / variance - 1) / (len(level) - 1)


@lru_cache(maxsize=8)
def _joint_law(entry: PluginChannel, timing: Timing, draw: Realisation) -> SampledDistribution:
    """All its channels, in the slots in which whatever else follows the clock is sampled."""
    slots = spread_slots(timing.slots).reshape(_runs(timing.slots, entry.size), -1)
    return replace(_law(_sample(entry, timing, draw, entry.size, slots)), clock="as played")


def _sample(
    entry: PluginChannel, timing: Timing, draw: Realisation, channels: int, slots: Ints
) -> Floats:
    """The SNR in each run's `slots`, of shape (channels, runs, slots)."""
    rng = draw.stream(Purpose.ORACLE_FIT)
    sample, stretch = np.empty((channels, *slots.shape)), np.empty((channels, _STRETCH_SLOTS))
    ends = np.arange(_STRETCH_SLOTS, timing.slots, _STRETCH_SLOTS)
    for run, wanted in enumerate(slots):
        source = _PluginSource(entry, timing, rng.spawn(channels))
        order = np.argsort(wanted)
        for inside in np.split(order, np.searchsorted(wanted[order], ends)):
            source.fill(stretch, None)
            sample[:, run, inside] = stretch[:, wanted[inside] % _STRETCH_SLOTS]
    return sample


class _PluginSource:
    def __init__(
        self, entry: PluginChannel, timing: Timing, streams: list[np.random.Generator]
    ) -> None:
        self._entry, self._slot_s = entry, timing.slot_s
        try:
            self._channels = [
                entry.model.load()(rng, **entry.model.arguments(entry.model_extra or {}))
                for rng in streams
            ]
        except Exception as error:
            raise RunError(f"{entry.model.name} failed to start: {describe(error)}") from error
        self._drawn_slots = 0
        self._spare = np.empty((len(streams), 0))

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        filled = 0
        while filled < snr.shape[1]:
            if not self._spare.size:
                self._spare = np.array([self._stretch(channel) for channel in self._channels])
                self._drawn_slots += _STRETCH_SLOTS
            taken, self._spare = np.hsplit(self._spare, [snr.shape[1] - filled])
            snr[:, filled : filled + taken.shape[1]] = taken
            filled += taken.shape[1]

    def _stretch(self, channel: Any) -> Floats:
        name, first = self._entry.model.name, self._drawn_slots + 1
        slots = f"slots {first} to {first + _STRETCH_SLOTS - 1}"
        times_s = (self._drawn_slots + np.arange(_STRETCH_SLOTS)) * self._slot_s
        try:
            snr_db = np.asarray(channel.snr_db(times_s), dtype=np.float64)
        except Exception as error:
            raise RunError(f"{name} failed in {slots}: {describe(error)}") from error
        if snr_db.shape != times_s.shape:
            raise RunError(
                f"{name} returned the shape {snr_db.shape} for {slots}; "
                "snr_db must return one value for each time"
            )
        if not (valid := snr_db <= limits.DECIBELS).all():
            bad = int(valid.argmin())
            raise RunError(f"{name} returned {snr_db[bad]} in slot {first + bad}, not an SNR in dB")
        return from_db(snr_db + self._entry.offset_db)
