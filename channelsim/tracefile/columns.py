"""Telling a file's channels from its other columns, and noticing links that are pooled."""

import re
from typing import Any

import numpy as np
import pandas as pd

from channelsim.core.arrays import Ints
from channelsim.core.errors import BadKeyError
from channelsim.tracefile.table import MEASURES, Table, is_value, words
from channelsim.tracefile.times import is_clock

_INDEX = re.compile(
    r"|unnamed \d+|level 0|index|idx|counter|i|n|id|no|nr|num|number|count"
    r"|(row|sample|slot|step|frame|packet|pkt|seq|sequence)( (id|index|idx|no|nr|num|number))?"
)
_LABEL = re.compile(
    r"(.* )?id|(.* )?(ch|chan|channel|freq|frequency|band|subband|subcarrier|carrier|link|node|src"
    r"|dst|source|dest|destination|sender|receiver|gateway|device|sensor|antenna|station|ap|tx|rx"
    r"|mac|b?ssid|imsi|eui|cell|pci|e?arfcn|beam)( (index|idx|no|nr|num(ber)?|name|addr|[kmg]?hz))?"
)
_OTHER_QUANTITY = re.compile(
    r"\b(temp|temperature|hum|humidity|pressure|rain|lat|latitude|lon|longitude|altitude"
    r"|distance|speed|battery|voltage|noise|pdr|lqi|mcs|sf|count|mbps|phase|imag)\b"
)
_REMEDY = "list the channels in columns, or set time, or for a long file channel and value"


def find_channels(table: Table, taken: set[int], has_time: bool) -> tuple[list[int], list[int]]:
    """The columns outside `taken` that are channels, and those left out. Doubt is refused."""
    free = [column for column in range(len(table.names)) if column not in taken]
    left_out = [column for column in free if _is_no_channel(table, column)]
    channels = [column for column in free if column not in left_out]
    if not channels:
        raise BadKeyError("columns", "has no column of dB; if it holds flags, list them in columns")
    for column in channels:
        if doubt := _doubt(table, column, channels, has_time):
            raise BadKeyError("columns", f"{table.title(column)} {doubt}; {_REMEDY}")
    return channels, [c for c in left_out if table.names[c] or table.cells[c].notna().any()]


def refuse_pooled(table: Table, taken: set[int], codes: Ints, time: list[int]) -> None:
    """Refuse a column outside `taken` that seems to name several links within one channel.

    `codes` holds each row's channel, and `time` the time's columns.
    """
    for column in sorted(set(range(len(table.names))) - taken):
        cells, name, first = table.cells[column], _name(table, column), table.first_cell(column)
        is_named = _LABEL.fullmatch(name) and not _INDEX.fullmatch(name)
        is_data = cells.dtype.kind == "f" or first.startswith(("[", "{"))  # Parquet nests lists.
        if not is_named and (is_data or is_clock(table, column)):
            continue
        links = cells.groupby(codes).nunique()
        # What differs in every row of a channel counts packets, unless its name says otherwise.
        distinct = cells.nunique() if is_named and not name.endswith("id") else links.sum()
        if links.max() < 2 or 2 * distinct > cells.count():
            continue
        is_address = not is_value(first) and re.search(r"\d.*\d|[a-z]\W?\d", first)
        takes_turns = not _INDEX.fullmatch(name) and _cycles(cells[codes == links.idxmax()])
        instants = table.cells[time].assign(channel=codes)
        has_repeats = bool(time) and instants.duplicated().mean() > 0.3
        explains_repeats = has_repeats and not instants.assign(label=cells).duplicated().any()
        if is_named or is_address or takes_turns or explains_repeats:
            doubt = f"seems to name {links.max():,} links or frequencies that a channel would mix"
            remedy = f'set where = {{ "{table.names[column]}" = "{first}" }}, or "*" to mix them'
            raise BadKeyError("where", f"{table.title(column)} {doubt}; {remedy}, or set channel")


def _name(table: Table, column: int) -> str:
    return " ".join(words(table.names[column]))


def _is_no_channel(table: Table, column: int) -> bool:
    """Whether a column is plainly no channel: empty, boolean, a time, words or an index."""
    cells, name = table.cells[column].dropna(), _name(table, column)
    if cells.empty or cells.dtype == bool or is_clock(table, column):
        return True
    if not table.is_numeric(column):
        return not table.text(column).str.match(r"\W*(\d|inf$)").any()
    if not _INDEX.fullmatch(name) or (cells % 1).any():
        return False
    is_sorted = cells.is_monotonic_increasing or cells.is_monotonic_decreasing
    return len(name) > 2 or (cells.is_unique and (is_sorted or not name))


def _doubt(table: Table, column: int, channels: list[int], has_time: bool) -> str | None:
    """Why one of the candidate `channels` may be something else; None if nothing suggests it."""
    name, cells = _name(table, column), table.cells[column].dropna()
    measure, last_measure = (MEASURES & set(words(table.names[c])) for c in (column, channels[-1]))
    is_whole = cells.dtype.kind in "iu"
    repeats = 2 * cells.iloc[:256].nunique() <= len(cells[:256])
    if _LABEL.fullmatch(name) and not measure and (is_whole or repeats) and len(channels) > 1:
        return "seems to hold labels"
    if not measure and (not table.names[column] or _OTHER_QUANTITY.search(name)):
        return "is named like another quantity" if name else "has no name"
    if measure != last_measure:
        return f"and {table.title(channels[-1])} seem to measure different things"
    if measure or not table.is_numeric(column) or re.search(r"\bdbm?\b|^ch(annel)? \d", name):
        return None
    if _runs_one_way(cells, may_be_time=column == 0 and not has_time):
        return "runs one way like a time or a counter"
    if is_whole and repeats and 0 <= cells.min() < cells.max():
        others = [table.cells[c].iloc[:256] for c in channels if c != column]
        is_only_whole = others and all(c.dtype.kind == "f" and (c % 1).any() for c in others)
        may_be_markov = table.names[0] == "time_s" and cells.max() > 1  # As `export` writes it.
        is_only_cycle = _cycles(cells) and not all(map(_cycles, others))
        if (is_only_whole and not may_be_markov) or is_only_cycle:
            return "repeats like channel numbers or flags"
    return None


def _runs_one_way(cells: "pd.Series[Any]", may_be_time: bool) -> bool:
    """Whether numbers only rise or only fall, in a way that slow fading would not."""
    steps = np.diff(cells[np.isfinite(cells)].to_numpy(float))
    if not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    # Slow fading may keep one direction for long, but not from 0, or in whole or equal steps.
    is_regular = len(np.unique(steps.round(9))) == 1 or (may_be_time and not cells.iloc[0])
    if may_be_time:
        return bool(np.count_nonzero(steps) >= (3 if is_regular else 8))
    return bool(np.count_nonzero(steps) >= 15 and (is_regular or cells.dtype.kind in "iu"))


def _cycles(cells: "pd.Series[Any]") -> bool:
    """Whether the values recur in one fixed order, at least four times."""
    codes, distinct = pd.factorize(cells.iloc[:4096])
    return 1 < len(distinct) <= len(codes) / 4 and bool((np.diff(codes) % len(distinct) == 1).all())
