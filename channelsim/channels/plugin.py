"""A user's own channel model."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from channelsim import limits
from channelsim.arrays import Floats, from_db
from channelsim.channels.base import ChannelModel, Draw, Source, Timing
from channelsim.channels.laws import Law, SampleLaw
from channelsim.errors import RunError
from channelsim.plugins import PluginField, describe
from channelsim.section import Decibels
from channelsim.streams import Purpose

# The plug-in always gets stretches of this length, so its draws cannot depend on the block's.
_STRETCH_SLOTS = 4096
# Many short runs, not one long one, to cover what a model draws once and keeps.
_FIT_RUNS = 256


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
        return np.full(self.size, _sample(self, timing).mean())

    def open(self, timing: Timing, draw: Draw) -> Source:
        streams = [draw.stream(Purpose.FADING, channel) for channel in range(self.size)]
        return _PluginSource(self, timing, streams)

    def laws(self, timing: Timing, draw: Draw) -> Iterator[Law]:
        return iter([SampleLaw(_sample(self, timing))] * self.size)


@lru_cache(maxsize=8)
def _sample(entry: PluginChannel, timing: Timing) -> Floats:
    streams = Draw(seed=0).stream(Purpose.ORACLE_FIT).spawn(_FIT_RUNS)
    sample = np.empty((_FIT_RUNS, _STRETCH_SLOTS))
    _PluginSource(entry, timing, streams).fill(sample, None)
    return sample.reshape(1, -1)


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
