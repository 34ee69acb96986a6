"""The `trace` entry of a scenario, which replays measured channels."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from channelsim.channels.base import ChannelModel, Realisation, Source, Timing
from channelsim.channels.distributions import Distribution
from channelsim.channels.trace.by_time import ByTime
from channelsim.channels.trace.notes import describe, duration, seems_dbm
from channelsim.channels.trace.replay import ByRows, Player, Replay, Shuffled
from channelsim.core.arrays import Floats, from_db
from channelsim.core.errors import BadKeyError
from channelsim.core.files import user_path
from channelsim.core.section import Decibels, scenario_folder
from channelsim.tracefile import FileKeys, Recording
from channelsim.tracefile.data import Data
lazy from channelsim.tracefile.reading import read_recording  # pandas is slow to import.

_FEWEST_SAMPLES = 10
_MANY_LAPS = 10  # From here on, an unfinished lap shifts at most 2.5% of the probability.
_REPLAYS: dict[str, type[Replay]] = {"time": ByTime, "rows": ByRows, "shuffle": Shuffled}
_DataField = Annotated[Data, PlainValidator(Data.of), PlainSerializer(repr)]


class Trace(FileKeys, ChannelModel):
    """Measured channels, replayed from a file or from data in memory.

    SNR = the file's value in dB + `offset_db`. Validation reads the file, so the entry holds its
    data and a worker needs no copy.
    """

    model: Literal["trace"] = Field("trace", description="Replays measurements")
    data: _DataField | None = Field(
        None, description="From Python, an array or a data frame in place of `file`"
    )
    offset_db: Decibels = Field(0.0, description="Added to every value in dB, to turn dBm into SNR")
    replay: Literal["time", "rows", "shuffle"] | None = Field(
        None,
        description="On the trace's clock, a sample a slot, or a random row a slot "
        "(default: time if there is a time column, else rows)",
    )

    _recording: Recording = PrivateAttr()

    @model_validator(mode="after")
    def _read_source(self, info: ValidationInfo) -> Self:
        if hasattr(self, "_recording"):  # Pydantic validates an entry again inside its parent.
            return self
        if self.file and self.data:
            raise BadKeyError("data", "takes the place of file; leave file out, or set it to None")
        if not (self.file or self.data):
            raise BadKeyError("file", "is missing; add it, or from Python give data")
        keys = self.model_dump_json(include=set(FileKeys.model_fields), exclude_none=True)
        try:
            if self.file:
                self._recording = _read_file(scenario_folder(info) / user_path(self.file), keys)
            else:
                self._recording = _read(self.data, keys)
            if self.replay == "time" and self._recording.times_ns is None:
                raise BadKeyError("replay", 'has no time column; set time, or replay = "rows"')
        except BadKeyError as error:
            key = "data" if self.data and error.key == "file" else error.key
            raise BadKeyError(key, f"{self._source}: {error.problem}") from None
        except OSError as error:
            raise BadKeyError("file", f"{self.file}: {error.strerror or error}") from None
        return self

    @property
    def _source(self) -> str:
        return self.file or repr(self.data)

    @property
    def _mode(self) -> str:
        return self.replay or ("rows" if self._recording.times_ns is None else "time")

    def _replay(self, timing: Timing) -> Replay:
        return _prepare(self._mode, self._recording, timing)

    @property
    def size(self) -> int:
        return len(self._recording.tracks)

    @property
    def is_joint(self) -> bool:
        return self.size > 1

    @property
    def has_memory(self) -> bool:
        return self._mode != "shuffle"

    def names(self, first_channel: int) -> list[str]:
        if self.name is None and self._recording.names is not None:
            return list(self._recording.names)
        return super().names(first_channel)

    def mean_snr(self, timing: Timing) -> Floats:
        return self._replay(Timing(timing.slot_s)).mean_snr * from_db(self.offset_db)

    def open(self, timing: Timing, realisation: Realisation) -> Source:
        return Player(self._replay(timing), self.offset_db, realisation)

    def distributions(self, timing: Timing, realisation: Realisation) -> Iterator[Distribution]:
        yield self._replay(timing).distribution(self.offset_db)

    def follows_clock(self, timing: Timing) -> bool:
        return True

    def is_played_in_part(self, timing: Timing) -> bool:
        replay = self._replay(timing)
        laps = replay.counted_slots / replay.lap_slots
        return self.has_memory and laps < _MANY_LAPS and laps % 1 > 0

    def played_distribution(self, timing: Timing, run: Realisation) -> Distribution | None:
        player = Player(self._replay(timing), self.offset_db, run)
        start_share = player.start_share if self.has_memory else None
        return player.replay.distribution(self.offset_db, start_share)

    def check(self, timing: Timing) -> None:
        if self._mode != "time":
            super().check(timing)
        if "offset_db" not in self.model_fields_set and seems_dbm(self._recording, 0.0):
            raise BadKeyError(
                "offset_db",
                f"{self._source}: the values seem to be dBm; set offset_db to minus the noise "
                "floor, such as 95, or to 0 if they are an SNR",
            )
        replay = self._replay(timing)
        is_long = (samples := max(replay.lengths)) > _FEWEST_SAMPLES
        if isinstance(replay, ByTime) and is_long and replay.samples_seen < _FEWEST_SAMPLES:
            run, lap = (duration(n * timing.slot_s) for n in (timing.slots, replay.lap_slots))
            raise BadKeyError(
                "replay",
                f"{self._source}: a run of {run} would see {replay.samples_seen} of a channel's "
                f'{samples:,} samples, which last {lap}; set replay = "rows" for a '
                "sample a slot, or change run.slot_us or run.slots",
            )

    def content_digest(self) -> str:
        return self._recording.digest

    def facts(self) -> list[dict[str, Any]]:
        tracks = self._recording.tracks
        return [{"trace_samples": t.samples, "trace_mean_db": t.mean_db} for t in tracks]

    def notes(self, timing: Timing, replications: int) -> list[str]:
        replay = self._replay(timing)
        return describe(self._source, self._mode, replay, self.offset_db, replications)


def _read_file(path: Path, keys_json: str) -> Recording:
    if not path.is_file():
        raise BadKeyError("file", f"there is no such file in {path.parent.resolve()}")
    status = path.stat()
    return _read(path.resolve(), keys_json, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=64)
def _read(source: Path | Data, keys_json: str, *version: int) -> Recording:
    """Read once for all points of a sweep. A file's `version` only keys the cache."""
    return read_recording(source, FileKeys.model_validate_json(keys_json))


@lru_cache(maxsize=16)
def _prepare(mode: str, recording: Recording, timing: Timing) -> Replay:
    return _REPLAYS[mode](recording, timing)
