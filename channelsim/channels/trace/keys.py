"""The keys that decide what is read from a trace's file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from channelsim.errors import BadKeyError
from channelsim.section import Section


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Words = Annotated[list[str], BeforeValidator(_listed)]
TimeUnit = Literal["ns", "us", "ms", "s", "min", "h", "d"]


class FileKeys(Section):
    """Entries that agree on these keys share one reading of the file."""

    file: str = Field(
        min_length=1,
        description="CSV or text, also gzipped, or Parquet; relative to the scenario",
    )
    columns: Words | None = Field(
        None, description="A wide file's columns of dB, one a channel (default: all but time)"
    )
    channel: str | None = Field(None, description="A long file's column of channel names")
    value: str | None = Field(None, description="A long file's column of dB")
    where: dict[str, Words] | None = Field(
        None, description="Keeps the rows with these values, such as { src = 0, dst = [1, 2] }"
    )
    time: Literal[False] | str | list[str] | None = Field(
        None,
        description="The time column, a [date, time] pair, or false for none "
        "(default: the only one named like a time or date)",
    )
    time_unit: TimeUnit | None = Field(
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
        None,
        ge=0,
        description="The line of column names, from 1; 0 for none (default: as the head shows)",
    )
    encoding: str | None = Field(
        None, description="A text file's encoding, such as cp1252 or utf-16 (default: UTF-8)"
    )
    missing: Words | None = Field(None, description="Marks of a missing value, such as 127")

    @model_validator(mode="after")
    def _is_wide_or_long(self) -> Self:
        if (self.channel is None) != (self.value is None):
            raise BadKeyError(
                "value" if self.value is None else "channel",
                "a long file needs both channel and value; a wide one takes columns",
            )
        if self.channel is not None and self.columns is not None:
            raise BadKeyError("columns", "is for wide files; filter a long one with where")
        if self.columns == []:
            raise BadKeyError("columns", "names no column")
        if isinstance(self.time, list) and len(self.time) not in (1, 2):
            raise BadKeyError("time", "takes one column, or a date's and a time of day's")
        return self
