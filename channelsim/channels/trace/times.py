"""Which column tells the time, and its cells as whole nanoseconds."""

import math
import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from channelsim.arrays import Floats, Ints
from channelsim.channels.trace.cells import DATE, MEASURES, NUMBER, TIME_OF_DAY, words
from channelsim.channels.trace.keys import FileKeys
from channelsim.channels.trace.table import Table
from channelsim.errors import BadKeyError

_TIME_WORDS = {"time", "times", "timestamp", "date", "datetime", "epoch", "unixtime", "elapsed"}
_UNITS = {
    r"ns(ec)?|nanos(econds?)?": 1,
    r"[uμ]s(ec)?|micros(econds?)?": 10**3,
    r"ms(ec)?|millis(econds?)?": 10**6,
    r"s|secs?|seconds?": 10**9,
    r"mins?|minutes?": 60 * 10**9,
    r"h|hrs?|hours?": 3600 * 10**9,
    r"d|days?": 86_400 * 10**9,
}
_LONGEST_NS = 2**61
"""73 years: a position on the trace's clock plus a step must fit 64 bits."""
_AMOUNT = re.compile(NUMBER.pattern + r"( \w{1,3})*")
"""Loose, so that "1 000" and "5 ms" are refused as numbers and not as dates."""
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b,?"


def is_named_like_time(name: str) -> bool:
    """Whether a column's name says that it holds times or dates."""
    parts = words(name)
    is_short = parts[:1] in (["t"], ["ts"]) and all(map(_unit_ns, parts[1:]))
    is_unit = len(parts) == 1 and parts[0] not in ("s", "h", "d", "min") and _unit_ns(parts[0])
    is_signal = not {*MEASURES, "db", "dbm"}.isdisjoint(parts)
    return not is_signal and bool(is_short or is_unit or _TIME_WORDS.intersection(parts))


def find_time(table: Table, keys: FileKeys) -> list[int]:
    """The time's column, or a date's and a time of day's, or none."""
    if keys.time is False:
        return []
    if keys.time is not None:
        names = [keys.time] if isinstance(keys.time, str) else keys.time
        return [table.find(name, "time") for name in names]
    columns = range(len(table.names))
    first = {column: _first_cell(table, column) for column in columns}
    found = [column for column in columns if is_named_like_time(table.names[column])] or [
        column
        for column in columns
        if DATE.match(first[column]) or TIME_OF_DAY.fullmatch(first[column])
    ]
    found.sort(key=lambda column: not DATE.fullmatch(first[column]))
    is_pair = (
        len(found) == 2 and DATE.fullmatch(first[found[0]]) and TIME_OF_DAY.match(first[found[1]])
    )
    if len(found) > 1 and not is_pair:
        titles = " and ".join(map(table.title, found))
        raise BadKeyError("time", f"{titles} may each be the time; set time to one, or to false")
    return found


def read_times(table: Table, columns: list[int], keys: FileKeys) -> Ints:
    """Each row's nanoseconds since the earliest."""
    column = columns[0]
    if (is_empty := table.cells[column].isna()).any():
        raise BadKeyError("time", f"{table.quote(column, is_empty)}; every sample needs a time")
    some = table.cells[column].iloc[:9].astype(str).str.strip()
    if len(columns) == 1 and 2 * sum(bool(_AMOUNT.fullmatch(cell)) for cell in some) > len(some):
        if keys.day_first is not None:
            raise BadKeyError("day_first", f"{table.title(column)} holds numbers, not dates")
        return _from_numbers(table, column, keys.time_unit)
    if keys.time_unit is not None:
        raise BadKeyError("time_unit", f"{table.title(column)} holds dates, which have no unit")
    stamps = table.cells[column]
    if len(columns) > 1 or stamps.dtype.kind not in "Mm":
        stamps = _from_text(table, columns, keys.day_first)
    elapsed = stamps - stamps.min()
    _limit_span(elapsed.max().total_seconds() * 1e9, table.title(column))
    return np.asarray(elapsed.to_numpy("timedelta64[ns]")).astype(np.int64)


def _first_cell(table: Table, column: int) -> str:
    line = table.cells[column].first_valid_index()
    return "" if line is None else str(table.cells[column].loc[line]).strip()


def _unit_ns(word: str) -> int | None:
    return next((ns for spelling, ns in _UNITS.items() if re.fullmatch(spelling, word)), None)


def _limit_span(span_ns: float, title: str) -> None:
    if span_ns > _LONGEST_NS:
        raise BadKeyError("time", f"{title} spans over 73 years; check it, and time_unit")


def _first_grouped(values: Floats) -> int | None:
    """Where whole times such as 750 go on as 1.000 and 1.250, if they do."""
    (falls,) = np.nonzero(np.diff(values) < 0)
    if len(falls) != 1:
        return None
    before, after = np.split(values, falls + 1)
    is_grouped = 1 <= after[0] <= after[-1] < before[-1] < 1000 and not (before % 1).any()
    return len(before) if is_grouped and (after % 1).any() else None


def _from_numbers(table: Table, column: int, unit: str | None) -> Ints:
    values = table.numbers(column, (), "time", "every sample needs a time")
    if not (is_finite := np.isfinite(values)).all():
        raise BadKeyError("time", f"{table.quote(column, ~is_finite)}, which is not a time")
    if (row := _first_grouped(values)) is not None:
        cell = table.quote(column, np.arange(len(values)) == row)
        raise BadKeyError("decimal", f"{cell}, which seems to group thousands; save it ungrouped")
    name = words(" ".join([table.names[column], *table.units[column : column + 1]]))
    unit_ns = _unit_ns(unit or "".join(name[-1:]))
    if unit_ns is None:
        # Spreadsheets count days from 1900, and many loggers milliseconds from 1970.
        may_be_days = name != ["time"] and 30_000 < values.min() <= values.max() < 60_000
        if name == ["date"] or may_be_days or values.max() > 1e11:
            raise BadKeyError(
                "time_unit",
                f"{table.quote(column, is_finite)}, which may not be seconds; "
                'set time_unit ("ms" for milliseconds, "d" for a spreadsheet\'s days)',
            )
        unit_ns = 10**9
    _limit_span((float(values.max()) - float(values.min())) * unit_ns, table.title(column))
    cells = table.cells[column]
    if cells.dtype.kind in "iu":
        whole = cells.to_numpy(np.int64)
        return np.asarray((whole - whole.min()) * unit_ns)
    if cells.dtype == np.float32:
        values = cells.to_numpy().astype(str).astype(np.float64)
    # Keep only the digits that a float can hold, so that 1605520800.001 is a whole millisecond.
    error_ns = 2 * float(np.spacing(np.abs(values).max())) * unit_ns
    step_ns = 10 ** math.ceil(math.log10(min(max(error_ns, 1), 1e18)))
    return np.asarray(
        np.rint((values - values.min()) * (unit_ns / step_ns)).astype(np.int64) * step_ns
    )


def _from_text(
    table: Table, columns: list[int], day_first: bool | None
) -> "pd.Series[pd.Timestamp]":
    column = columns[0]
    text = table.text(column)
    if len(columns) > 1:
        text = text + " " + table.text(columns[1])
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    is_time_of_day = TIME_OF_DAY.match(text.iloc[0]) is not None
    if is_time_of_day:
        if (is_short := text.str.fullmatch(r"\d+:\d\d\.\d+")).any():
            text = text.mask(is_short, "00:" + text)
        text = "2000-01-01 " + text
    elif re.match(_DAY_AND_MONTH, text.iloc[0]):
        text = _year_first(text, table, column, day_first)
    stamps = _parse_dates(text)
    if (is_bad := stamps.isna()).any():
        quotes = " and ".join(table.quote(part, is_bad) for part in columns)
        order = "" if day_first is None else "; check day_first"
        raise BadKeyError("time", f"{quotes}, which is not a date or time{order}")
    if is_time_of_day and (is_leap := stamps.diff().abs() > pd.Timedelta(hours=12)).any():
        raise BadKeyError(
            "time",
            f"{table.quote(column, is_leap)}, which may be past midnight; give time a "
            "[date, time] pair of columns, or false to keep the file's order",
        )
    return stamps


def _year_first(
    text: "pd.Series[str]", table: Table, column: int, day_first: bool | None
) -> "pd.Series[str]":
    """Dates such as 31/01/2024, rewritten as 2024-01-31."""
    days = text.str.replace(r"[ T,].*", "", regex=True).unique()
    parts = [
        tuple(map(int, day.groups())) for cell in days if (day := re.match(_DAY_AND_MONTH, cell))
    ]
    has_short_year = parts[0][2] < 100
    if day_first is None:
        day_first = any(first > 12 for first, _, _ in parts)
        is_shown = day_first or any(second > 12 for _, second, _ in parts)
        # Within one day the order changes no interval. A short year may itself stand first.
        if len(set(parts)) > 1 and (has_short_year or not is_shown):
            raise BadKeyError(
                "day_first",
                f"{table.quote(column, [True])}, and the dates do not show which part is "
                "the day; set day_first to true or false",
            )
    century = "20" if has_short_year else ""
    order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    return text.str.replace(_DAY_AND_MONTH, century + order, regex=True)


def _parse_dates(text: "pd.Series[str]") -> "pd.Series[pd.Timestamp]":
    """ISO 8601, else the first cell's format, else cell by cell, which is slow. NaT if none."""
    text = text.where(text.str.contains(r"\d{4}.*\d|\d.*\d{4}"))  # Or "now" would be a date.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        guess = guess_datetime_format(text.fillna("").iloc[0])
        for date_format in ("ISO8601", guess or "mixed", "mixed"):
            stamps = pd.to_datetime(text, format=date_format, utc=True, errors="coerce")
            if (stamps.notna() | text.isna()).all():
                break
    return stamps
