"""A channel model from a user's class, whose distribution is estimated by playing it."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import ChannelModel, Chunk, ChunkedSource, Realisation, Timing
from channelsim.channels.distributions import (
    SEGMENTS,
    Distribution,
    SampledDistribution,
    sample_size,
    spread_slots,
)
from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints, from_db
from channelsim.core.errors import BadKeyError, RunError
from channelsim.core.section import Decibels
from channelsim.core.streams import Purpose
from channelsim.core.wording import counted
from channelsim.plugins.plugin import PluginField, PluginSection, describe
from channelsim.tracefile.data import Data

# The plug-in always gets chunks of this length, so its draws cannot depend on the block's.
_CHUNK_SLOTS = 4096
_PLACES = np.arange(_CHUNK_SLOTS, dtype=np.float64)
_TRIAL_SLOT_S = 1e-3  # An entry must know its size before it is told the run's slot length.
# The fit plays whole runs, since a model may drift, and many, for what it draws once and keeps.
_FEWEST_RUNS, _MOST_RUNS = 8, 256
_FIT_SLOTS = 2**25
# A correlation below this changes a probe's gain by under 0.5%.
_INDEPENDENT_BELOW = 0.005


class PluginChannel(ChannelModel, PluginSection):
    """Channels of a user's class with `__init__(self, rng, **keys)` and `snr_db(self, times_s)`.

    If `snr_db` returns the shape (times,), each channel is an independent instance. If it returns
    (times, n), one instance makes all n channels, which may depend on each other.
    """

    model: PluginField  # type: ignore[assignment]
    count: int | None = Field(
        None,
        ge=1,
        le=limits.CHANNELS,
        description="How many channels (default: 1, or as many as the class returns columns).",
    )
    offset_db: Decibels = Field(0, description="Added to the SNR, in dB.")

    @model_validator(mode="before")
    @classmethod
    def _data_as_list(cls, table: Any) -> Any:
        """An array that is set as `channels.data` comes ready for a trace. Plug-ins get lists."""
        if isinstance(table, dict) and isinstance(data := table.get("data"), Data):
            is_array = isinstance(data.cells, np.ndarray)
            return table | {"data": data.cells.tolist() if is_array else data.cells}
        return table

    @model_validator(mode="after")
    def _check_class(self) -> Self:
        if not hasattr(self.model.load(), "snr_db"):
            raise ValueError(f"{self.model.name} needs a method snr_db(self, times_s)")
        self.check_keys()
        if self._columns:
            returns = f"{self.model.name} returns {counted(self._columns, 'column')}"
            if self._columns > limits.JOINT_CHANNELS:
                raise BadKeyError("model", f"{returns}, over the limit of {limits.JOINT_CHANNELS}")
            if self.count not in (None, self._columns):
                raise BadKeyError("count", f"is {self.count}, but {returns}; remove it")
        return self

    def __hash__(self) -> int:
        return hash((self.model.digest, str(self.resolved())))

    @cached_property
    def _trial_shape(self) -> tuple[int, ...]:
        """The shape that a spare instance returns for one chunk, or () if it fails."""
        try:
            instance = self.new_instance(Realisation(seed=0).stream(Purpose.ORACLE_FIT))
            return tuple(np.shape(instance.snr_db(_PLACES * _TRIAL_SLOT_S)))
        except Exception:  # It may need the run's own slot length, which `check` gives it.
            return ()

    @property
    def _columns(self) -> int:
        """How many columns the class returns; 0 for one value an instant."""
        shape = self._trial_shape
        return shape[1] if shape[:-1] == (_CHUNK_SLOTS,) else 0

    @property
    def _instances(self) -> int:
        return 1 if self._columns else self.size

    @property
    def size(self) -> int:
        return self._columns or self.count or 1

    @property
    def is_joint(self) -> bool:
        return self._columns > 1

    @property
    def has_memory(self) -> bool:
        return bool(getattr(self.model.load(), "has_memory", True))

    def check(self, timing: Timing) -> None:
        super().check(timing)
        if not self._columns and self._trial_shape != (_CHUNK_SLOTS,):
            # Report the class's fault now, before a wrong size causes a misleading one.
            self.open(timing, Realisation(seed=0)).fill(np.empty((self.size, 1)), None)

    def mean_snr(self, timing: Timing) -> Floats:
        """Each channel's mean linear SNR over the first chunk of slots, whatever the run counts."""
        first_chunk = _instance_sample(self, Timing(timing.slot_s, slots=_CHUNK_SLOTS))
        return np.tile([column.mean() for column in first_chunk], self._instances)

    def follows_clock(self, timing: Timing) -> bool:
        return _drifts(self, timing)

    def open(self, timing: Timing, realisation: Realisation) -> ChunkedSource:
        streams = realisation.streams(Purpose.FADING, self._instances)
        instances = list(map(self.new_instance, streams))
        return ChunkedSource(_chunks(self, timing, instances), np.ones(self.size))

    def distributions(self, timing: Timing, realisation: Realisation) -> Iterator[Distribution]:
        if self.follows_clock(timing):
            return iter([_joint_sample(self, timing, realisation)])
        return iter([_distribution(_instance_sample(self, timing))] * self._instances)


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
def _instance_sample(entry: PluginChannel, timing: Timing) -> Floats:
    """One instance's SNRs, of shape (columns, runs, slots), in the same counted slots of all."""
    columns = entry._columns or 1
    runs, first, stop = _runs(timing.slots, columns), timing.warmup_slots, timing.slots
    kept = sample_size(columns) // runs
    slots = np.arange(first, stop) if stop - first <= kept else spread_slots(first, stop, kept)
    return _sample(entry, timing, Realisation(seed=0), 1, np.tile(slots, (runs, 1)))


@lru_cache(maxsize=64)
def _drifts(entry: PluginChannel, timing: Timing) -> bool:
    """Whether the distribution of any column changes in the course of the counted slots."""
    return max(map(_correlation_of_runs, _instance_sample(entry, timing))) > _INDEPENDENT_BELOW


def _correlation_of_runs(snr: Floats) -> float:
    """The correlation between independent runs, of shape (runs, slots): above 0 if they drift."""
    level = np.log1p(snr)
    level -= level.mean(axis=1, keepdims=True)
    if (variance := level.var()) < 1e-18:
        return 0.0
    return float(len(level) * level.mean(axis=0).var() / variance - 1) / (len(level) - 1)


@lru_cache(maxsize=8)
def _joint_sample(entry: PluginChannel, timing: Timing, realisation: Realisation) -> Distribution:
    """The joint distribution at `spread_slots`, aligned with all else that follows the clock."""
    slots = spread_slots(timing.warmup_slots, timing.slots)
    by_run = slots.reshape(_runs(timing.slots, entry.size), -1)
    sample = _sample(entry, timing, realisation, entry._instances, by_run)
    return replace(_distribution(sample), clock="as played")


def _sample(
    entry: PluginChannel, timing: Timing, realisation: Realisation, instances: int, slots: Ints
) -> Floats:
    """The SNRs of so many `instances` in each run's `slots`, of shape (channels, runs, slots)."""
    rng = realisation.stream(Purpose.ORACLE_FIT)
    sample = np.empty((entry._columns or instances, *slots.shape))
    snr_db = np.empty((slots.shape[1], len(sample)))
    ends = np.arange(_CHUNK_SLOTS, timing.slots, _CHUNK_SLOTS)
    for run, wanted in enumerate(slots):
        played = list(map(entry.new_instance, rng.spawn(instances)))
        order = np.argsort(wanted)
        by_chunk = np.split(wanted[order] % _CHUNK_SLOTS, np.searchsorted(wanted[order], ends))
        kept = [
            np.hstack([_snr_db(entry, timing, one, first).take(rows, axis=0) for one in played])
            for first, rows in zip(itertools.count(1, _CHUNK_SLOTS), by_chunk)
        ]
        snr_db[order] = np.concatenate(kept)
        sample[:, run] = _linear(entry, snr_db)
    return sample


def _chunks(entry: PluginChannel, timing: Timing, instances: list[Any]) -> Iterator[Chunk]:
    """The linear SNRs of instances of the user's class, with a row for each channel."""
    for first in itertools.count(1, _CHUNK_SLOTS):
        yield Chunk(
            np.concatenate(
                [_linear(entry, _snr_db(entry, timing, one, first)) for one in instances]
            )
        )


def _linear(entry: PluginChannel, snr_db: Floats) -> Floats:
    """SNRs in dB, (slots, channels), as linear ones with the offset, (channels, slots)."""
    return from_db(np.add(snr_db.T, entry.offset_db, order="C"))


def _snr_db(entry: PluginChannel, timing: Timing, instance: Any, first: int) -> Floats:
    """An instance's checked SNRs, (slots, columns), from slot `first` on."""
    name, slots = entry.model.name, f"slots {first} to {first + _CHUNK_SLOTS - 1}"
    times_s = (first - 1 + _PLACES) * timing.slot_s
    try:
        snr_db = np.asarray(instance.snr_db(times_s), dtype=np.float64)
    except Exception as error:
        raise RunError(f"{name} failed in {slots}: {describe(error)}") from error
    expected = (_CHUNK_SLOTS, entry._columns) if entry._columns else (_CHUNK_SLOTS,)
    if (shape := snr_db.shape) != expected:
        raise RunError(f"{name} returned the shape {shape} for {slots}, {_misfit(entry, shape)}")
    snr_db = snr_db.reshape(_CHUNK_SLOTS, -1)
    if not snr_db.max() <= limits.DECIBELS:
        slot, column = np.argwhere(~(snr_db <= limits.DECIBELS))[0]
        place = f"slot {first + slot}" + (f", column {column}" if entry._columns else "")
        raise RunError(f"{name} returned {snr_db[slot, column]} in {place}, not an SNR in dB")
    return snr_db


def _misfit(entry: PluginChannel, shape: tuple[int, ...]) -> str:
    """What is wrong with a `shape` that the class returned, as the end of a sentence."""
    if shape[1:] == (_CHUNK_SLOTS,):
        return "with a row for each channel; transpose it"
    if shape[:1] != (_CHUNK_SLOTS,) or len(shape) > 2 or 0 in shape:
        return "not one value for each, or one row with a column for each channel"
    if entry._trial_shape:
        return f"but {entry._trial_shape} at first; the shape must not change"
    return "but failed on slots of 1 ms, on which its columns are counted; let it take those too"
