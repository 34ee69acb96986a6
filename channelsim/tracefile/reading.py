"""Reading a file into a `Recording`: filter its rows, find the time, and split the channels.

A wide table has a column for each channel. A long one has a row for each sample, and `codes`
holds the index of each row's channel.
"""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints
from channelsim.core.errors import BadKeyError, suggest
from channelsim.tracefile import FileKeys, Recording
from channelsim.tracefile.columns import (
    as_track,
    find_channels,
    read_decibels,
    refuse_other_than_db,
    refuse_pooled,
)
from channelsim.tracefile.data import Data
from channelsim.tracefile.formats import read_table
from channelsim.tracefile.table import Table, as_number, is_value, normalised
from channelsim.tracefile.times import find_time, is_named_like_time, read_times, time_order


def read_recording(source: Path | Data, keys: FileKeys) -> Recording:
    """Read the file or the data as `keys` say, and detect what they leave unset."""
    table = _filter(read_table(source, keys), keys.where or {})
    if table.cells.empty:
        raise BadKeyError("file", "has no rows of numbers")
    if keys.transpose is None and not (keys.channel or keys.columns or keys.time):
        _refuse_row_per_channel(table)
    if not (keys.channel or keys.columns):  # Before any look at each. Three may be time and index.
        _limit_channels(len(table.names) - 3, "columns")
    time = find_time(table, keys)
    if time and table.cells[time[0]].hasnans:
        table = replace(table, cells=table.cells.dropna(how="all"))
    taken = {*time, *(table.find(name, "where") for name in keys.where or ())}
    columns, remarks = _value_columns(table, time, taken, keys)
    times_ns = read_times(table, time, keys) if time else None
    channels = [read_decibels(table, column, keys) for column in columns]
    names = [table.names[column] for column in columns]
    codes: Ints = np.zeros(len(table.cells), np.int64)
    if keys.channel:
        label = table.find(keys.channel, "channel")
        taken.add(label)
        names, codes, remarks = _channel_codes(table, label, channels[0])
    refuse_pooled(table, {*taken, *columns}, codes, time)
    if times_ns is not None and (np.diff(times_ns) < 0).any():
        order = time_order(table, time[0], times_ns, codes, keys)
        channels, codes, times_ns = [c[order] for c in channels], codes[order], times_ns[order]
    rows: list[Ints | None] = [None] * len(names)
    if keys.channel:
        channels = [channels[0][codes == code] for code in range(len(names))]
        if times_ns is not None:
            times_ns, rows = _instants(times_ns, codes, len(names))
    refuse_other_than_db(channels, " ".join(map(table.heading, columns)), keys)
    tracks = [as_track(*channel, keys.gaps) for channel in zip(names, channels, rows, strict=True)]
    description = f"a long table of {table.title(columns[0])}" if keys.channel else "a wide table"
    description += f", timed by {' and '.join(map(table.title, time))}" if time else ", untimed"
    has_names = table.has_header or keys.channel
    return Recording(names if has_names else None, tracks, times_ns, description, remarks)


def _refuse_row_per_channel(table: Table) -> None:
    """Refuse a table so much wider than long that its rows may be the channels."""
    rows, columns = table.cells.shape
    has_names = not is_value(table.first_cell(0))
    is_flat = columns > (1 if rows == 1 and not table.has_header else max(rows, 16))
    is_numbered = all(map(is_value, table.names[1:])) and not is_named_like_time(table.names[0])
    if is_flat and (has_names or is_numbered):
        shape = f"{'is a single line' if rows == 1 else f'has {rows} rows'} of {columns} cells"
        remedy = "set transpose = true if a row is a channel, or false if a column is"
        raise BadKeyError("transpose", f"{shape}; {remedy}")


def _filter(table: Table, where: dict[str, list[str]]) -> Table:
    """Keep the rows that `where` selects. Numbers match by value, and "*" matches all."""

    def meaning(label: str) -> str | float:
        number = as_number(normalised(label))
        return normalised(label) if number is None or abs(number) >= 2**53 else number

    for name, wanted in where.items():
        text = table.text(table.find(name, "where"))
        found = {label: meaning(label) for label in text.unique()}
        if absent := [label for label in wanted if meaning(label) not in (*found.values(), "*")]:
            hint = suggest(absent[0], sorted(found, key=_natural_order))
            raise BadKeyError("where", f"no row is left with {name} = {absent[0]!r}; {hint}")
        kept = [label for label in found if {found[label], "*"} & set(map(meaning, wanted))]
        table = replace(table, cells=table.cells[text.isin(kept)])
    return table


def _value_columns(
    table: Table, time: list[int], taken: set[int], keys: FileKeys
) -> tuple[list[int], list[str]]:
    """The columns that hold values, and a remark that lists any that detection left out."""
    key, left_out, used = "value" if keys.value else "columns", "", set(time)
    if keys.channel and keys.value:
        columns = [table.find(keys.value, key)]
        used.add(table.find(keys.channel, "channel"))
    elif keys.columns:
        columns = [column for name in keys.columns for column in table.find_range(name)]
    else:
        columns, others = find_channels(table, taken, bool(time))
        # Looking each up by its name refuses a name that two columns share.
        columns = [table.find(table.names[column], key) for column in columns]
        left_out = ", ".join(map(table.title, others))
    _limit_channels(len(columns), key)
    if twice := [column for column in columns if column in used or columns.count(column) > 1]:
        raise BadKeyError(key, f"{table.title(twice[0])} is used twice")
    return columns, [f"Not read as channels: {left_out}."] if left_out else []


def _instants(times_ns: Ints, codes: Ints, channels: int) -> tuple[Ints, list[Ints | None]]:
    """A long file's instants in ns, and each channel's rows among them; None if it has all."""
    # A channel's second sample of one instant starts a second row of that instant.
    instants = np.cumsum(np.diff(times_ns, prepend=0) > 0)
    repeats = pd.Series(codes).groupby(instants * (channels + 1) + codes).cumcount()
    cells = instants * len(codes) + repeats.to_numpy()
    _, firsts, rows = np.unique(cells, return_index=True, return_inverse=True)
    track_rows = [rows[codes == code] for code in range(channels)]
    return times_ns[firsts], [None if len(r) == len(firsts) else r for r in track_rows]


def _channel_codes(table: Table, column: int, values: Floats) -> tuple[list[str], Ints, list[str]]:
    """The channels' names in natural order, each row's index among them, and remarks."""
    labels = table.text(column)
    table.refuse(column, (labels == "") & ~np.isnan(values), "channel", "but a sample needs one")
    spellings: dict[str, list[str]] = {}
    counts = labels[labels != ""].value_counts()
    for label in sorted(counts.index, key=lambda label: (-counts[label], label)):
        spellings.setdefault(normalised(_tidy(label)), []).append(label)
        _limit_channels(len(spellings), "where")
    if not spellings:
        raise BadKeyError("channel", "no row names a channel")
    groups = sorted(spellings.values(), key=lambda group: _natural_order(_tidy(group[0])))
    code_of = {label: code for code, group in enumerate(groups) for label in group}
    codes = labels.map(code_of).fillna(len(groups)).to_numpy(np.int64)
    remarks = [f"Read as one channel: {', '.join(map(repr, g))}." for g in groups if len(g) > 1]
    return [_tidy(group[0]) for group in groups], codes, remarks


def _tidy(label: str) -> str:
    """A channel's label, with 11.0 as 11, since a column of floats spells it so."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", label))


def _natural_order(label: str) -> tuple[float, str]:
    """A sort key that orders numbers by value, and ch2 before ch10."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(24), normalised(label))
    return as_number(label) or 0, padded


def _limit_channels(count: int, key: str) -> None:
    if count > limits.JOINT_CHANNELS:
        raise BadKeyError(key, f"has over {limits.JOINT_CHANNELS} channels; choose some with {key}")
