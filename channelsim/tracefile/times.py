"""Finding a table's time column, and reading it as whole nanoseconds."""

import math
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from channelsim.core.arrays import Floats, Ints
from channelsim.core.errors import BadKeyError
from channelsim.tracefile import FileKeys
from channelsim.tracefile.table import DATE, MEASURES, NUMBER, TIME_OF_DAY, Table, words

_TIME_WORDS = {"time", "times", "timestamp", "date", "datetime", "epoch", "unixtime", "elapsed"}
_UNITS_NS = {
    r"ns(ec)?|nanos(econds?)?": 1,
    r"[uμ]s(ec)?|micros(econds?)?": 10**3,
    r"ms(ec)?|millis(econds?)?": 10**6,
    r"s|secs?|seconds?": 10**9,
    r"mins?|minutes?": 60 * 10**9,
    r"h|hrs?|hours?": 3600 * 10**9,
    r"d|days?": 86_400 * 10**9,
}
_LONGEST_NS = 2**61  # A position on the trace's clock plus a step must fit 64 bits.
_TOO_LATE = "which is over 73 years after the earliest time; check both, and time_unit"
_AMOUNT = re.compile(NUMBER.pattern + r"( \w{1,3})*")
"""A number, loosely, so that "1 000" and "5 ms" are refused as numbers and not as dates."""
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b,?"
_CLOCK_SPELLINGS = {
    r"(:\d\d),(\d)": r"\1.\2",
    r"[_ T](\d\d)[-._:](\d\d)[-._:](\d\d)": r" \1:\2:\3",
    r"^(\d+:\d\d\.\d+)$": r"00:\1",
}


def is_named_like_time(name: str) -> bool:
    """Whether a column's name says that it holds times or dates."""
    parts = words(name)
    is_short = parts[:1] in (["t"], ["ts"]) and all(map(_unit_ns, parts[1:]))
    is_unit = len(parts) == 1 and parts[0] not in ("s", "h", "d", "min") and _unit_ns(parts[0])
    is_signal = not {*MEASURES, "db", "dbm"}.isdisjoint(parts)
    return not is_signal and bool(is_short or is_unit or _TIME_WORDS.intersection(parts))


def is_clock(table: Table, column: int) -> bool:
    """Whether a column is named like a time and, if as vaguely as `t` or `ms`, runs like one."""
    name, cells = table.names[column], table.cells[column]
    is_vague = len(name) <= 3 and table.is_numeric(column)
    return is_named_like_time(name) and not (is_vague and not _direction(cells.diff(), lead=9))


def find_time(table: Table, keys: FileKeys) -> list[int]:
    """The columns that tell the time: one, a date's and a time of day's, or none."""
    if keys.time is not None:
        names = [keys.time] if isinstance(keys.time, str) else keys.time or []
        return [table.find(name, "time") for name in names]
    columns = range(len(table.names))
    first = {column: table.first_cell(column) for column in columns}
    named = [column for column in columns if is_named_like_time(table.names[column])]
    found = [column for column in named if keys.channel or is_clock(table, column)]
    listed = {column for name in keys.columns or () for column in table.find_range(name)}
    if not found and set(named) - listed:
        remedy = "set time = false if it is a channel, or else name it in time"
        raise BadKeyError("time", f"{table.title(named[0])} does not run like a clock; {remedy}")
    found = found or [c for c in columns if DATE.match(first[c]) or TIME_OF_DAY.fullmatch(first[c])]
    found.sort(key=lambda column: not DATE.fullmatch(first[column]))
    is_dated = len(found) == 2 and DATE.fullmatch(first[found[0]])
    if len(found) > 1 and not (is_dated and TIME_OF_DAY.match(first[found[1]])):
        titles = " and ".join(map(table.title, found))
        raise BadKeyError("time", f"{titles} may each be the time; set time to one, or to false")
    if not found and (keys.time_unit or keys.sort_by_time or keys.day_first is not None):
        raise BadKeyError("time", "has no time column for the keys on time to apply to; set time")
    return found


def read_times(table: Table, columns: list[int], keys: FileKeys) -> Ints:
    """Each row's time, in nanoseconds since the earliest."""
    column = columns[0]
    table.refuse(column, table.cells[column].isna(), "time", "but every sample needs a time")
    head = table.cells[column].iloc[:9].astype(str).str.strip()
    if len(columns) == 1 and 2 * sum(bool(_AMOUNT.fullmatch(cell)) for cell in head) > len(head):
        if keys.day_first is not None:
            raise BadKeyError("day_first", f"{table.title(column)} holds numbers, not dates")
        return _from_numbers(table, column, keys.time_unit)
    if keys.time_unit is not None:
        raise BadKeyError("time_unit", f"{table.title(column)} holds dates, which have no unit")
    stamps = table.cells[column]
    if len(columns) > 1 or stamps.dtype.kind not in "Mm":
        stamps = _from_text(table, columns, keys.day_first)
    elapsed = stamps - stamps.min()
    table.refuse(column, elapsed > pd.Timedelta(_LONGEST_NS), "time", _TOO_LATE)
    return np.asarray(elapsed.to_numpy("timedelta64[ns]")).astype(np.int64)


def time_order(table: Table, column: int, times_ns: Ints, codes: Ints, keys: FileKeys) -> Ints:
    """The rows' indices in order of time. A channel's clock that wraps or restarts is refused."""
    rows = np.argsort(codes, kind="stable")
    direction = _direction(np.diff(times_ns[rows])[np.diff(codes[rows]) == 0], lead=2)
    if direction and not keys.sort_by_time:
        # Out of order without overlap, dates and seconds since 1970 are still right.
        is_counter = table.is_numeric(column) and table.cells[column].min() < 1e9
        is_restart = _restarts(times_ns[::direction], codes[::direction], is_counter)
        why = (
            "where the clock falls as if it wraps or restarts; set time = false to play the rows "
            "in the file's order, or sort_by_time = true if the times are right"
        )
        table.refuse(column, is_restart[::direction], "time", why)
    # In a file written newest first, the rows of one instant are newest first too.
    rows = np.arange(len(times_ns))[:: direction or 1]
    return rows[np.argsort(times_ns[rows], kind="stable")]


def _restarts(times_ns: Ints, codes: Ints, is_counter: bool) -> Any:
    """A mask of the rows at which a channel's clock falls and stays down, unlike a late row's."""
    clocks = pd.Series(times_ns).groupby(codes)
    steps, order = clocks.diff(), np.lexsort((times_ns, codes))
    falls_so_far = (steps < 0).groupby(codes).cumsum().to_numpy()
    # Sorted, the rows after a fall would take turns with those before it.
    turns = (np.diff(falls_so_far[order]) < 0) & (np.diff(codes[order]) == 0)
    if turns.sum() > (steps < 0).sum() + 2:
        return (steps == steps.min()).to_numpy()
    # A counter wraps if it falls over halfway to its least value, and stays for three rows.
    coming = np.fmax.reduce([clocks.shift(-ahead) for ahead in range(3)])
    return is_counter & ((clocks.shift() + clocks.transform("min")).to_numpy() / 2 > coming)


def _direction(steps: ArrayLike, lead: int) -> int:
    """1 if rises outnumber falls `lead` times, -1 if falls outnumber rises so, else 0."""
    rises, falls = np.sum(np.greater(steps, 0)), np.sum(np.less(steps, 0))
    return 1 if rises >= lead * falls else -1 if falls >= lead * rises else 0


def _unit_ns(word: str) -> int | None:
    return next((ns for spelling, ns in _UNITS_NS.items() if re.fullmatch(spelling, word)), None)


def _starts_grouping(values: Floats) -> Any:
    """A mask of the row at which whole times such as 750 go on as 1.000 and 1.250, if they do."""
    falls = np.diff(values, prepend=-np.inf) < 0
    if falls.sum() != 1:
        return False
    before, after = np.split(values, np.flatnonzero(falls))
    is_grouped = 1 <= after[0] <= after[-1] < before[-1] < 1000 and not (before % 1).any()
    return falls & (is_grouped and (after % 1).any())


def _from_numbers(table: Table, column: int, unit: str | None) -> Ints:
    """Numeric times as ns since the earliest, in `unit`, or else the heading's, or seconds."""
    values, name = table.numbers(column, [], "time"), words(table.heading(column))
    table.refuse(column, ~np.isfinite(values), "time", "which is not a time")
    grouped = "which seems to group thousands; save it ungrouped"
    table.refuse(column, _starts_grouping(values), "decimal", grouped)
    if (unit_ns := _unit_ns(unit or "".join(name[-1:]))) is None:
        # Spreadsheets count days from 1900, and many loggers milliseconds from 1970.
        may_be_days = name != ["time"] and 30_000 < values.min() <= values.max() < 60_000
        is_doubtful = (values > 1e11) | (name == ["date"] or may_be_days)
        remedy = 'set time_unit ("ms" for milliseconds, "d" for a spreadsheet\'s days)'
        table.refuse(column, is_doubtful, "time_unit", f"which may not be seconds; {remedy}")
        unit_ns = 10**9
    table.refuse(column, values - values.min() > _LONGEST_NS / unit_ns, "time", _TOO_LATE)
    if (cells := table.cells[column]).dtype.kind in "iu":
        return np.asarray((cells.to_numpy(np.int64) - int(cells.min())) * unit_ns)
    if cells.dtype == np.float32:
        values = cells.to_numpy().astype(str).astype(np.float64)
    # Keep only the digits that a float can hold, so that 1605520800.001 is a whole millisecond.
    error_ns = 2 * float(np.spacing(np.abs(values).max())) * unit_ns
    step_ns = 10 ** math.ceil(math.log10(min(max(error_ns, 1), 1e18)))
    steps = np.rint((values - values.min()) * (unit_ns / step_ns)).astype(np.int64)
    return np.asarray(steps * step_ns)


def _from_text(table: Table, columns: list[int], day_first: bool | None) -> pd.Series[Any]:
    """Dates, or times of day, as time stamps; one column, or a date's and a time of day's."""
    column, text = columns[0], table.text(columns[0])
    if len(columns) > 1:
        text = text + " " + table.text(columns[1])
    for spelling, iso in _CLOCK_SPELLINGS.items():
        text = text.str.replace(spelling, iso, regex=True)
    if is_time_of_day := TIME_OF_DAY.match(text.iloc[0]):
        text = "2000-01-01 " + text
    elif re.match(_DAY_AND_MONTH, text.iloc[0]):
        text = _year_first(text, table.title(column), day_first)
    stamps = _parse_dates(text)
    why = "where the date or time is not valid" + "; check day_first" * (day_first is not None)
    table.refuse(columns[-1], stamps.isna(), "time", why)
    if is_time_of_day:
        remedy = "give time a [date, time] pair of columns, or false to keep the file's order"
        is_leap = stamps.diff().abs() > pd.Timedelta(hours=12)
        table.refuse(column, is_leap, "time", f"which may be past midnight; {remedy}")
    return stamps


def _year_first(text: pd.Series[str], title: str, day_first: bool | None) -> pd.Series[str]:
    """Rewrite dates such as 31/01/2024 as 2024-01-31. An unclear order is refused."""
    days = pd.Series(text.str.replace(r"[ T,].*", "", regex=True).unique())
    parts = days.str.extract(_DAY_AND_MONTH).dropna().astype(int).drop_duplicates()
    first, second, year = parts.max()
    # Within one day the order changes no interval. A short year may itself stand first.
    if day_first is None and len(parts) > 1 and (year < 100 or max(first, second) <= 12):
        doubt = f"the dates in {title}, such as {days[0]}, do not show which part is the day"
        raise BadKeyError("day_first", f"{doubt}; set day_first to true or false")
    order = r"\3-\2-\1" if day_first or (day_first is None and first > 12) else r"\3-\1-\2"
    return text.str.replace(_DAY_AND_MONTH, "20" * int(year < 100) + order, regex=True)


def _parse_dates(text: pd.Series[str]) -> pd.Series[pd.Timestamp]:
    """Parse as ISO 8601, else in the first cell's format, else slowly cell by cell; or NaT."""
    text = text.where(text.str.contains(r"\d{4}.*\d|\d.*\d{4}"))  # Or "now" would be a date.
    with warnings.catch_warnings(action="ignore"):
        for date_format in ("ISO8601", None, "mixed"):
            stamps = pd.to_datetime(text, format=date_format, utc=True, errors="coerce")
            if (stamps.notna() | text.isna()).all():
                break
    return stamps
