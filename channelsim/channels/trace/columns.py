"""Which columns of a wide file are channels, when the scenario does not say."""

import re
from typing import Any

import numpy as np
import pandas as pd

from channelsim.arrays import Floats, Ints
from channelsim.channels.trace.cells import MEASURES, words
from channelsim.channels.trace.table import Table
from channelsim.channels.trace.times import is_named_like_time
from channelsim.errors import BadKeyError

_INDEX = re.compile(
    r"(unnamed \d+|level 0|index|idx|(row|sample|slot|step|frame|packet|pkt|seq|sequence)"
    r"( (id|index|idx|no|nr|num|number))?|counter)"
)
_MAYBE_INDEX = re.compile(r"|i|n|id|no|nr|num|number|count")
_LABEL = re.compile(
    r"(.* )?id|(ch|chan|channel|freq|frequency|band|subband|subcarrier|carrier|link|node|src|dst"
    r"|source|gateway|device|sensor|antenna|station|ap|tx|rx)"
    r"( (index|idx|no|nr|num|number|name|[kmg]?hz))?"
)
_OTHER_QUANTITY = re.compile(
    r"\b(temp|temperature|hum|humidity|pressure|rain|lat|latitude|lon|longitude|altitude"
    r"|distance|speed|battery|voltage|noise|pdr|lqi|mcs|sf|count|mbps)\b"
)
_LIST = "list the channels in columns"
_LONG = f"for a long file set channel and value, or else {_LIST}"


def find_channels(
    table: Table, taken: set[int], times_ns: Ints | None
) -> tuple[list[int], list[int]]:
    """The columns outside `taken` that are channels, and those that plainly are not.

    A column that may be either is refused.
    """
    free = [column for column in range(len(table.names)) if column not in taken]
    left_out = [column for column in free if _is_no_channel(table, column)]
    channels = [column for column in free if column not in left_out]
    has_repeats = times_ns is not None and 3 * len(pd.unique(times_ns)) <= 2 * len(times_ns)
    for column in free:
        cells = table.cells[column]
        if _LABEL.fullmatch(_name(table, column)) and (
            _repeats(cells) or (column in channels and (_is_whole(cells) or cells.nunique() == 1))
        ):
            raise BadKeyError("columns", f"{table.title(column)} seems to hold labels; {_LONG}")
        may_label = has_repeats or (column in left_out and len(channels) == 1)
        if may_label and _is_label(table, column, times_ns if has_repeats else None):
            raise BadKeyError(
                "columns", f"{table.title(column)} may name each row's channel; {_LONG}"
            )
    measures = {column: MEASURES.intersection(words(table.names[column])) for column in channels}
    if len(set(map(frozenset, measures.values()))) > 1:
        odd = next(column for column in channels if measures[column] != measures[channels[-1]])
        titles = f"{table.title(odd)} and {table.title(channels[-1])}"
        raise BadKeyError("columns", f"{titles} seem to measure different things; {_LIST}")
    for column in channels:
        if not measures[column] and (doubt := _doubt(table, column, channels, times_ns is None)):
            raise BadKeyError("columns", f"{table.title(column)} {doubt}")
    if not channels:
        raise BadKeyError("columns", "has no column of dB")
    return channels, [c for c in left_out if table.names[c] or table.cells[c].notna().any()]


def _name(table: Table, column: int) -> str:
    return " ".join(words(table.names[column]))


def _is_whole(cells: "pd.Series[Any]") -> bool:
    return cells.dtype.kind in "iuf" and bool((cells.dropna() % 1 == 0).all())


def _repeats(cells: "pd.Series[Any]") -> bool:
    return 1 < cells.nunique() <= cells.count() / 2


def _is_no_channel(table: Table, column: int) -> bool:
    """It is empty, another time, an index, or words."""
    cells, name = table.cells[column].dropna(), _name(table, column)
    if cells.empty or is_named_like_time(table.names[column]) or _INDEX.fullmatch(name):
        return True
    if not table.is_numeric(column):
        return not table.text(column).str.match(r"\W*\d").any()
    if not _MAYBE_INDEX.fullmatch(name):
        return False
    is_sorted = cells.is_monotonic_increasing or cells.is_monotonic_decreasing
    return _is_whole(cells) and cells.is_unique and (is_sorted or not name)


def _is_label(table: Table, column: int, repeated_times_ns: Ints | None) -> bool:
    """A few words or whole numbers, which tell apart the rows of one instant."""
    cells = table.cells[column]
    if table.is_numeric(column) and not _is_whole(cells):
        return False
    if repeated_times_ns is None or not table.is_numeric(column):
        return _repeats(cells)
    pairs = pd.DataFrame({"time": repeated_times_ns, "label": cells.to_numpy()})
    rows_an_instant = len(pairs) / pairs["time"].nunique()
    return cells.nunique() <= 2 * rows_an_instant and not pairs.duplicated().any()


def _doubt(table: Table, column: int, channels: list[int], lacks_time: bool) -> str | None:
    """Why a column that would be a channel may be none."""
    name = _name(table, column)
    if not table.names[column]:
        return f"has no name; {_LIST}, or check header_row"
    if _OTHER_QUANTITY.search(name):
        return f"is named like another quantity; {_LIST}"
    if not table.is_numeric(column) or re.search(r"\bdbm?\b|^ch(annel)? \d", name):
        return None
    cells = table.cells[column].dropna()
    values = cells.to_numpy(np.float64)
    is_first = lacks_time and column == 0 and len(channels) > 1
    # Slow fading may keep one direction for long, but not in whole or equal steps.
    if _is_monotonic(values, steps=3 if is_first else 15) and (
        lacks_time or _is_whole(cells) or np.ptp(np.diff(values)) < 1e-9
    ):
        return f"runs one way like a time or a counter; set time, or {_LIST}"
    others = [table.cells[other] for other in channels if table.is_numeric(other)]
    if _cycles(values) and not all(_cycles(other.to_numpy(np.float64)) for other in others):
        return f"cycles like channel numbers; {_LONG}"
    if cells.dtype.kind in "iu" and _repeats(cells) and not all(map(_is_whole, others)):
        return f"repeats a few whole numbers, unlike the other columns; {_LONG}"
    return None


def _is_monotonic(values: Floats, steps: int) -> bool:
    rises, falls = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return bool(min(rises, falls) == 0 and max(rises, falls) >= steps)


def _cycles(values: Floats) -> bool:
    """Distinct whole numbers that come round in one order, at least three times."""
    if len(values) < 8 or not (np.rint(values) == values).all():
        return False
    period = int(np.argmax(values[1:] == values[0])) + 1
    is_periodic = 1 < period <= len(values) / 3 and (values[period:] == values[:-period]).all()
    return bool(is_periodic and len(set(values[:period])) == period)
