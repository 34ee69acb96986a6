"""Reads a file or `Data` into a `Recording`, as its `FileKeys` say, by `reading.read_recording`.

A file that could be misread is refused, by a `BadKeyError` that names the key that settles the
doubt. Validating a scenario imports this module, so it must not import pandas.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from channelsim.core.arrays import Floats, Ints
from channelsim.core.errors import BadKeyError
from channelsim.core.section import Section

Words = Annotated[list[str], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]
Unit = Literal["db", "power", "amplitude", "flag"]


class FileKeys(Section):
    """The keys that say how to read a file. None means unset: a set key settles a doubt."""

    file: str | None = Field(None, min_length=1, description="The file, relative to the scenario")
    array: str | None = Field(None, description="Which array of a .npz or .mat file to read")
    sheet: str | None = Field(None, description="Which sheet of a workbook to read")
    columns: Words | None = Field(None, description="A wide file's channels: names, or first..last")
    channel: str | None = Field(None, description="A long file's column of channel names")
    value: str | None = Field(None, description="A long file's column of values")
    unit: Unit | None = Field(None, description="What the values are (default: db)")
    transpose: bool | None = Field(None, description="Whether a row is a channel (default: false)")
    where: dict[str, Words] | None = Field(
        None, description='Keeps the rows with these values, as in { src = [1, 2], dst = "*" }'
    )
    time: Literal[False] | str | list[str] | None = Field(
        None, description="The time column, a [date, time] pair, or false (default: by its name)"
    )
    sort_by_time: Literal[True] | None = Field(None, description="Sorts a clock that falls back")
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d"] | None = Field(
        None, description="The unit of numeric times (default: the name's suffix, else seconds)"
    )
    day_first: bool | None = Field(
        None, description="Whether 01/02/2024 is 1 February (default: as the dates show)"
    )
    separator: Literal[",", ";", "|", "\t", " "] | None = Field(
        None, description="What separates a text file's cells (default: as its head shows)"
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="A text file's decimal mark (default: as its head shows)"
    )
    header_row: int | None = Field(
        None, ge=0, description="The line of column names, or 0 (default: as the head shows)"
    )
    encoding: str | None = Field(None, description="Such as cp1252 or utf-16 (default: UTF-8)")
    missing: Words | None = Field(None, description="Marks of a missing value, such as 127")
    gaps: Literal["hold", "outage"] | None = Field(
        None, description="What a missing value plays: the one before, or no signal (default: hold)"
    )
    last_line: Literal["keep", "drop"] | None = Field(
        None, description="Whether to read a last line that looks cut off"
    )

    @model_validator(mode="after")
    def _is_wide_or_long(self) -> Self:
        if (self.channel is None) != (self.value is None):
            key = "value" if self.value is None else "channel"
            raise BadKeyError(key, "a long file needs channel and value; a wide one takes columns")
        if self.channel is not None and self.columns is not None:
            raise BadKeyError("columns", "is for wide files; filter a long one with where")
        if self.columns == []:
            raise BadKeyError("columns", "names no column")
        if isinstance(self.time, list) and len(self.time) not in (1, 2):
            raise BadKeyError("time", "takes one column, or a date's and a time of day's")
        return self


@dataclass(frozen=True, eq=False)
class Track:
    """One channel's samples, in order."""

    values_db: Floats  # The values, with the missing ones filled in. An outage is -inf.
    rows: Ints | None  # The recording's row of each value; None if value n is in row n.
    samples: int  # How many cells were not missing.
    mean_db: float | None  # Their mean, outages aside; None if the channel was never heard.


@dataclass(frozen=True, eq=False)
class Recording:
    """Channels that were measured together. Two recordings are equal if their data are."""

    names: list[str] | None  # The channels' names; None if the file gives none.
    tracks: list[Track]
    times_ns: Ints | None  # Each row's time, rising from 0. A long file has a row an instant.
    description: str  # How the file was read, as in "a wide table, untimed".
    remarks: list[str]

    @cached_property
    def digest(self) -> str:
        """A digest of the names, times and values."""
        sizes = [(len(track.values_db), track.samples, track.rows is None) for track in self.tracks]
        digest = hashlib.sha256(repr((self.names, sizes, self.timeline)).encode())
        for track in self.tracks:
            for array in (track.values_db, track.rows):
                if array is not None:
                    digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    @cached_property
    def timeline(self) -> str:
        """A digest of the times alone."""
        return "" if self.times_ns is None else hashlib.sha256(self.times_ns.tobytes()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recording) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)
