"""From a wide or long table to a `Recording`."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from channelsim import limits
from channelsim.arrays import Floats, Ints
from channelsim.channels.trace.cells import as_number, folded
from channelsim.channels.trace.columns import find_channels
from channelsim.channels.trace.formats import read_table
from channelsim.channels.trace.keys import FileKeys
from channelsim.channels.trace.recording import Recording, Track
from channelsim.channels.trace.table import Table
from channelsim.channels.trace.times import find_time, read_times
from channelsim.errors import BadKeyError, suggest


def read_recording(path: Path, keys: FileKeys) -> Recording:
    """Read the file as `keys` say, and as it shows where they do not."""
    table = _filter(read_table(path, keys), keys.where or {})
    if table.cells.empty:
        raise BadKeyError("file", "has no rows of numbers")
    time_columns = find_time(table, keys)
    times_ns = None
    if time_columns:
        table, times_ns = _in_time_order(table, time_columns, keys)
    for key in ("time_unit", "day_first"):
        if not time_columns and getattr(keys, key) is not None:
            raise BadKeyError(key, "has no time column for this key to apply to; set time")
    if keys.channel is None or keys.value is None:
        recording = _read_wide(table, times_ns, time_columns, keys)
    else:
        columns = table.find(keys.channel, "channel"), table.find(keys.value, "value")
        recording = _read_long(table, times_ns, *columns, keys.missing or [])
    clock = " and ".join(map(table.title, time_columns))
    timed = f"timed by {clock}" if clock else "with no time column"
    return replace(recording, description=f"{recording.description}, {timed}")


def _filter(table: Table, where: dict[str, list[str]]) -> Table:
    def meaning(label: str) -> str | float:
        number = as_number(folded(label))
        return folded(label) if number is None or abs(number) >= 2**53 else number

    for name, wanted in where.items():
        column = table.find(name, "where")
        text = table.text(column)
        found = {label: meaning(label) for label in text.unique()}
        meanings = list(map(meaning, wanted))
        for label in wanted:
            if meaning(label) not in found.values():
                hint = suggest(label, sorted(found, key=_natural_order))
                raise BadKeyError("where", f"no row is left with {name} = {label!r}; {hint}")
        kept = [label for label in found if found[label] in meanings]
        table = replace(table, cells=table.cells[text.isin(kept)])
    return table


def _in_time_order(table: Table, columns: list[int], keys: FileKeys) -> tuple[Table, Ints]:
    if table.cells[columns[0]].hasnans:
        table = replace(table, cells=table.cells.dropna(how="all"))
    times_ns = read_times(table, columns, keys)
    steps = np.diff(times_ns)
    if (steps >= 0).all():
        return table, times_ns
    # In a file written newest first, the rows of one instant are newest first too.
    order = np.arange(len(times_ns))[:: -1 if (steps < 0).sum() > (steps > 0).sum() else 1]
    order = order[np.argsort(times_ns[order], kind="stable")]
    return replace(table, cells=table.cells.iloc[order]), times_ns[order]


def _read_wide(
    table: Table, times_ns: Ints | None, time_columns: list[int], keys: FileKeys
) -> Recording:
    left_out: list[int] = []
    if keys.columns is None:
        _limit_channels(len(table.names) - len(time_columns) - 1, "columns")
        taken = {*time_columns, *(table.find(name, "where") for name in keys.where or ())}
        columns, left_out = find_channels(table, taken, times_ns)
        # Refuses a name that stands twice.
        columns = [table.find(table.names[column], "columns") for column in columns]
    else:
        columns = [table.find(name, "columns") for name in keys.columns]
        for position, column in enumerate(columns):
            if column in (*time_columns, *columns[:position]):
                raise BadKeyError("columns", f"{table.title(column)} is used twice")
    _limit_channels(len(columns), "columns")
    tracks = [
        _track(
            _decibels(table, column, keys.missing or [], "columns"),
            None,
            table.title(column),
            "columns",
        )
        for column in columns
    ]
    names = [table.names[column] for column in columns] if table.has_header else None
    remarks = (
        [f"Not read as channels: {', '.join(map(table.title, left_out))}."] if left_out else []
    )
    return Recording(names, tracks, times_ns, "a wide table", remarks)


def _read_long(
    table: Table, times_ns: Ints | None, channel: int, value: int, marks: list[str]
) -> Recording:
    if channel == value:
        raise BadKeyError("value", f"{table.title(value)} is used twice")
    values_db = _decibels(table, value, marks, "value")
    labels = table.text(channel)
    if (is_orphan := (labels == "").to_numpy(bool) & ~np.isnan(values_db)).any():
        raise BadKeyError("channel", f"{table.quote(channel, is_orphan)}; every sample needs one")
    names, codes, remarks = _channel_codes(labels)
    rows = None
    if times_ns is not None:
        # A channel's second sample of one instant starts a second row of that instant.
        instants = np.cumsum(np.diff(times_ns, prepend=0) > 0)
        repeats = pd.Series(codes).groupby(instants * (len(names) + 1) + codes).cumcount()
        cells = instants * len(codes) + repeats.to_numpy()
        _, firsts, rows = np.unique(cells, return_index=True, return_inverse=True)
        times_ns = times_ns[firsts]
    tracks = []
    for code, name in enumerate(names):
        own = codes == code
        is_everywhere = times_ns is not None and own.sum() == len(times_ns)
        own_rows = None if rows is None or is_everywhere else rows[own]
        tracks.append(_track(values_db[own], own_rows, f"channel {name!r}", "where"))
    return Recording(names, tracks, times_ns, f"a long table of {table.title(value)}", remarks)


def _channel_codes(labels: "pd.Series[str]") -> tuple[list[str], Ints, list[str]]:
    """The channels' names in natural order, each row's index among them, and remarks."""
    spellings: dict[str, list[str]] = {}
    counts = labels[labels != ""].value_counts()
    _limit_channels(len(counts) // 4, "where")
    for label in sorted(counts.index, key=lambda label: (-counts[label], label)):
        spellings.setdefault(folded(_tidy(label)), []).append(label)
    _limit_channels(len(spellings), "where")
    if not spellings:
        raise BadKeyError("channel", "no row names a channel")
    groups = sorted(spellings.values(), key=lambda group: _natural_order(_tidy(group[0])))
    code_of = {label: code for code, group in enumerate(groups) for label in group}
    codes = labels.map(code_of).fillna(len(groups)).to_numpy(np.int64)
    remarks = [
        f"Read as one channel: {', '.join(map(repr, group))}." for group in groups if len(group) > 1
    ]
    return [_tidy(group[0]) for group in groups], codes, remarks


def _tidy(label: str) -> str:
    """A column of floats spells channel 11 as 11.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", label))


def _natural_order(label: str) -> tuple[float, str]:
    """Numbers by value, and ch2 before ch10."""
    return as_number(label) or 0, re.sub(r"\d+", lambda digits: digits[0].zfill(24), folded(label))


def _limit_channels(count: int, key: str) -> None:
    if count > limits.JOINT_CHANNELS:
        raise BadKeyError(key, f"has over {limits.JOINT_CHANNELS} channels; choose some with {key}")


def _decibels(table: Table, column: int, marks: list[str], key: str) -> Floats:
    """A column's values, NaN where missing."""
    mend = f"if it marks a missing value, list it in missing; or else check {key}"
    values = table.numbers(column, marks, "missing", mend)
    mark_values = pd.to_numeric(pd.Series(marks, dtype=object), errors="coerce").to_numpy(float)
    if table.cells[column].dtype == np.float32:
        mark_values = mark_values.astype(np.float32).astype(float)
    values = np.asarray(np.where(np.isin(values, mark_values), np.nan, values), np.float64)
    if (is_wild := np.abs(values) > limits.DECIBELS).any():
        problem = f"which cannot be dB (beyond ±{limits.DECIBELS:g})"
        at_fault = "missing" if 2 * is_wild.sum() < len(values) else key
        raise BadKeyError(at_fault, f"{table.quote(column, is_wild)}, {problem}; {mend}")
    return values


def _track(values_db: Floats, rows: Ints | None, title: str, key: str) -> Track:
    read = values_db[~np.isnan(values_db)]
    if not read.size:
        raise BadKeyError(key, f"{title} has no values; leave it out with {key}")
    if read.size < values_db.size:
        values_db = np.array(pd.Series(values_db).ffill().bfill(), np.float64)
    return Track(values_db, rows, read.size, float(read.mean()))
