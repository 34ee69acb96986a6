"""Which of a table's columns are channels, and their values in dB. Doubtful ones are refused."""

import re
from typing import Any

import numpy as np
import pandas as pd

from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints, to_db
from channelsim.core.errors import BadKeyError
from channelsim.tracefile import FileKeys, Track
from channelsim.tracefile.table import MEASURES, MISSING_REMEDY, Table, is_value, positions, words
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
_LINEAR_WORDS = {"linear", "lin", "mw", "watt", "watts", "amplitude", "magnitude", "abs"}
_LOWEST_DB = -3 * limits.DECIBELS  # An export's events and fades go below a scenario's levels.
_MARK_APART_DB = 20
_NESTED = "[", "{"  # How a cell starts that holds a list or a record, as in Parquet or a frame.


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
        is_data = cells.dtype.kind == "f" or first.startswith(_NESTED)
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
    """Whether a column is plainly no channel: empty, boolean, a time, words, lists or an index."""
    cells, name = table.cells[column].dropna(), _name(table, column)
    if cells.empty or cells.dtype == bool or is_clock(table, column):
        return True
    if not table.is_numeric(column):
        is_nested = table.first_cell(column).startswith(_NESTED)
        return is_nested or not table.text(column).str.match(r"\W*(\d|inf$)").any()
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


def _runs_one_way(cells: pd.Series[Any], may_be_time: bool) -> bool:
    """Whether numbers only rise or only fall, in a way that slow fading would not."""
    steps = np.diff(cells[np.isfinite(cells)].to_numpy(float))
    if not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    # Slow fading may keep one direction for long, but not from 0, or in whole or equal steps.
    is_regular = len(np.unique(steps.round(9))) == 1 or (may_be_time and not cells.iloc[0])
    if may_be_time:
        return bool(np.count_nonzero(steps) >= (3 if is_regular else 8))
    return bool(np.count_nonzero(steps) >= 15 and (is_regular or cells.dtype.kind in "iu"))


def _cycles(cells: pd.Series[Any]) -> bool:
    """Whether the values recur in one fixed order, at least four times."""
    codes, distinct = pd.factorize(cells.iloc[:4096])
    return 1 < len(distinct) <= len(codes) / 4 and bool((np.diff(codes) % len(distinct) == 1).all())


def read_decibels(table: Table, column: int, keys: FileKeys) -> Floats:
    """A column's values in dB: NaN where missing, and -inf in an outage."""
    values = table.numbers(column, keys.missing or [], "missing", keys.unit)
    if marks := [mark.replace(",", ".") for mark in keys.missing or ()]:
        precision = np.float32 if table.cells[column].dtype == np.float32 else np.float64
        numbers = pd.to_numeric(pd.Series(marks), errors="coerce").to_numpy(precision)
        values = np.where(np.isin(values, numbers), np.nan, values)
    if keys.unit not in (None, "db"):
        is_bad = (values != 0) & (abs(values - 1) > 0) if keys.unit == "flag" else values < 0
        table.refuse(column, is_bad, "unit", f"which is no {keys.unit}; {MISSING_REMEDY}")
        values = to_db(values) * (2 if keys.unit == "amplitude" else 1)
    is_wild = (values > limits.DECIBELS) | (values < _LOWEST_DB) & (values > -np.inf)
    key = "unit" if len(set(values[is_wild][:99])) > 2 else "missing"
    remedy = f"{MISSING_REMEDY}; if the values are linear, set unit; or else check columns or value"
    table.refuse(column, is_wild, key, f"which cannot be dB; {remedy}")
    if keys.gaps != "hold" and (pdr := positions(table.names, "pdr")):
        # The K7 format's lost link: nothing was delivered, so there is no RSSI.
        is_lost = table.text(pdr[0]).str.fullmatch(r"0([.,]0*)?%?").to_numpy(bool)
        return np.where(is_lost & np.isnan(values), -np.inf, values)
    return values


def _heard(values_db: Floats) -> Floats:
    """The values that are neither missing nor an outage."""
    return values_db if np.isfinite(values_db.sum()) else values_db[np.isfinite(values_db)]


def refuse_other_than_db(channels: list[Floats], heading: str, keys: FileKeys) -> None:
    """Refuse values that seem to be flags, linear or marks, unless a key or `heading` says dB."""
    heard = [values for values in map(_heard, channels) if values.size]
    heading_words = set(words(heading))
    if not (keys.unit or heading_words & {"db", "dbm"}) and heard and min(map(np.min, heard)) >= 0:
        if max(map(np.max, heard)) == 1 and not any((values % 1).any() for values in heard):
            remedy = 'set unit = "flag" if 1 is a channel at offset_db and 0 an outage'
            doubt = "holds only 0 and 1, so flags and not dB"
            raise BadKeyError("unit", f'{doubt}; {remedy}, or else "db"')
        if heading_words & _LINEAR_WORDS or _seem_linear(heard):
            remedy = 'set unit to "power" or "amplitude", or to "db" if they are dB'
            raise BadKeyError("unit", f"the values seem to be linear, and not dB; {remedy}")
    if keys.missing is None and keys.unit in (None, "db"):
        ends = ((end, values) for values in heard for end in (values.min(), values.max()))
        found = {end for end, values in ends if _is_mark(end, values, heard)}
        if marks := ", ".join(f"{mark:g}" for mark in sorted(found)):
            doubt = f'holds {marks}, which seems to mark "not heard"'
            remedy = f"set missing = [{marks}], or missing = [] if it is a level"
            raise BadKeyError("missing", f"{doubt}; {remedy}")


def _seem_linear(channels: list[Floats]) -> bool:
    """Whether values crowd against 0 with a tail upwards, as linear fading does and dB do not."""
    samples = [values[:: len(values) // 10_000 + 1] for values in channels]
    # A Markov chain's few levels may have any shape, as may whole dB that are clipped at 0.
    varied = [values for values in samples if len(np.unique(values[values % 1 > 0])) >= 8]
    if 2 * len(varied) <= len(samples):
        return False
    ratios = np.concatenate([values / np.median(values[values > 0]) for values in varied])
    low, top = np.quantile(ratios, 0.1), max(map(np.max, samples))
    skew = float(np.mean((ratios - ratios.mean()) ** 3) / ratios.std() ** 3)
    is_skewed = low < 0.5 and skew > 0.4 + 2.5 / len(ratios) ** 0.5
    return bool(is_skewed or top < 0.1 or (top <= 1 and low < 0.6))


def _is_mark(end: float, values_db: Floats, channels_db: list[Floats]) -> bool:
    """Whether a channel's least or greatest value is a logger's mark, such as 127, -99 or 0."""
    if end not in (0, -1) and (abs(end) < 99 or round(end, 2) != end):
        return False
    # A channel that was never heard holds the mark alone, above the others' dBm.
    levels = values_db if np.ptp(values_db) else np.concatenate([c[c < end] for c in channels_db])
    if (abs((levels := levels[levels != end]) - end) <= _MARK_APART_DB).any():
        return False
    # A Markov chain's levels lie far apart too, and one deep fade may be alone down there.
    is_measured = (np.diff(np.unique(levels)) <= 1).any()
    is_fade = np.count_nonzero(values_db == end) == 1 and (levels > end).all()
    return bool(abs(end) in (127, 128) or end < -limits.DECIBELS or (is_measured and not is_fade))


def as_track(name: str, values_db: Floats, rows: Ints | None, gaps: str | None) -> Track:
    """A channel's `Track`, with missing values held or as outages. Too many need `gaps` set."""
    is_gap, heard = np.isnan(values_db), _heard(values_db)
    missing, cells = int(np.count_nonzero(is_gap)), len(values_db)
    if gaps != "outage" and (missing == cells or (gaps is None and missing > max(1, cells / 5))):
        other = '"hold" if it was not measured' if missing < cells else "leave it out"
        remedy = f'set gaps = "outage" if it was not heard then, or {other}'
        problem = f"channel {name!r} lacks {missing:,} of {cells:,} values"
        raise BadKeyError("gaps", f"{problem}; {remedy}")
    if missing:
        held_db = np.array(pd.Series(values_db).ffill().bfill())
        values_db = np.where(is_gap, -np.inf, values_db) if gaps == "outage" else held_db
    return Track(values_db, rows, cells - missing, float(heard.mean()) if heard.size else None)
