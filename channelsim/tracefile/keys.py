"""The keys that decide what is read from a trace's file."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from channelsim.core.errors import BadKeyError
from channelsim.core.section import Section

Words = Annotated[list[str], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]
Unit = Literal["db", "power", "amplitude", "flag"]


class FileKeys(Section):
    """Entries that agree on these share one reading. Unset is None: a set key settles a doubt."""

    file: str = Field(min_length=1, description="The file, relative to the scenario")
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
    last_line: Literal["keep", "drop"] | None = Field(None, description="Settles a cut last line")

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
