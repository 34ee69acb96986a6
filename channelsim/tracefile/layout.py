"""Detecting a text file's separator, decimal mark and header from its first lines."""

import csv
import re
from itertools import chain, compress, pairwise, zip_longest
from statistics import mode
from typing import NamedTuple

from channelsim.core.errors import BadKeyError
from channelsim.tracefile import FileKeys
from channelsim.tracefile.table import DATE, NO_VALUE, NUMBER, TIME_OF_DAY, as_number, is_value
from channelsim.tracefile.times import is_named_like_time

COMMENT = r"#(?!N/A|[A-Z/0]+[!?])"
"""The # that starts a comment, as that of a spreadsheet's #N/A or #DIV/0! does not."""
_COMMENT = re.compile(rf"^\s*({COMMENT}|%|//)+")
_UNIT = re.compile(r"(?i)[nuµμm]?s|sec|min|h|dBm?|utc|-|[\[(].*[\])]|")
Rows = list[list[str]]


class Layout(NamedTuple):
    """How a table is written. A separator of a space stands for any run of blanks."""

    separator: str
    decimal: str
    names: list[str]
    has_header: bool
    units: list[str]
    lines_above: int


def split(line: str, separator: str) -> list[str]:
    """The line's cells, up to the last that is not empty."""
    line = line.replace("\t", " ") if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    filled = max((column + 1 for column, cell in enumerate(cells) if cell.strip()), default=0)
    return [cell.strip() for cell in cells[:filled]]


def find_separator(lines: list[str], decimal: str | None) -> str:
    """The separator that cuts these lines of data into the most values."""

    def count_values(separator: str) -> int:
        rows = [split(line[:10_000], separator) for line in lines]
        if 2 * sum(separator in line.strip(" ") for line in lines) <= len(lines):
            return -1  # Most lines lack it.
        return sum(is_value(cell) and not DATE.match(cell) for row in rows for cell in row)

    best = max("\t;|,", key=count_values)
    if best != "," and count_values(best) >= 0:
        return best
    with_commas = [cell for line in lines for cell in line.split() if "," in cell]
    if all(map(NUMBER.fullmatch, with_commas)) and (decimal == "," or count_values(" ") > 0):
        return " " if count_values(" ") > 0 else ";"
    return "," if with_commas else ";"  # One column: any separator that it lacks will do.


def find_layout(head: list[str], keys: FileKeys) -> Layout:
    """The layout that `keys` give, completed from the file's first lines, `head`."""
    header = (keys.header_row or 0) - 1
    lines = [t for t in head[header + 1 :] if re.search(r"\d", t) and not _COMMENT.match(t)]
    lines = lines[len(lines) // 2 :][-100:]  # Titles come first, so the last are surely data.
    if not lines:
        raise BadKeyError("header_row" if keys.header_row else "file", "has no rows of numbers")
    separator = keys.separator or find_separator(lines, keys.decimal)
    sample = [split(line, separator) for line in lines]
    decimal = max(".,", key="".join(filter(NUMBER.fullmatch, chain(*sample))).count)
    marks = {mark for mark in (*NO_VALUE, *(keys.missing or ())) if not is_value(mark)}

    rows = [split(_COMMENT.sub("", line), separator) for line in head]  # A header may be a comment.
    uncommented = [n for n, row in enumerate(rows) if row and not _COMMENT.match(head[n])]
    if separator == " ":
        _name_dates(rows, sample[0])
    if keys.header_row is None:
        may_end_empty = separator != " " and separator in lines[0]
        header = _find_header(rows, uncommented, sample, marks, may_end_empty)
    below = [n for n in uncommented if n > header]
    data = [n for n in below if any(map(is_value, rows[n])) or set(rows[n]) <= marks] or below
    if header >= 0:
        units = [] if data[0] == below[0] else rows[below[0]]
        return Layout(separator, decimal, rows[header], True, units, below[0] + bool(units))

    # A short line that has a word where the rows have a number is a title, as "Rate,1000" is.
    least_cells = len(sample[0]) if is_value(sample[0][0]) else 0
    start = next(n for n in data if len(rows[n]) >= least_cells or not rows[n][0][:1].isalpha())
    width = max(len(rows[n]) for n in data if n >= start)
    may_be_one = width == 2 and not (keys.decimal or keys.separator)
    if may_be_one and all(NUMBER.fullmatch(line.strip()) for line in head[start:] if line.strip()):
        remedy = 'set decimal = "," or separator = ","'
        raise BadKeyError("decimal", f"{lines[0]!r} may be one number or two; {remedy}")
    return Layout(separator, decimal, [str(n + 1) for n in range(width)], False, [], start)


def _name_dates(rows: Rows, data_row: list[str]) -> None:
    """Where spaces split a time stamp in two cells under one name, add a name for the date."""
    for column, (date, time) in enumerate(pairwise(data_row)):
        if DATE.fullmatch(date) and TIME_OF_DAY.fullmatch(time):
            for row in (row for row in rows if len(row) == len(data_row) - 1):
                row.insert(column, f"{row[column]} (date)")


def _find_header(
    rows: Rows, uncommented: list[int], sample: Rows, marks: set[str], may_end_empty: bool
) -> int:
    """The index of the last line of names above the data, or -1. A doubtful line is refused.

    `sample` holds rows that are surely data, and `marks` the words for a missing value. If rows
    `may_end_empty`, the header may be longer than any of them.
    """
    width = mode(map(len, sample))
    columns = [[c for c in cells if c and c not in marks] for cells in zip_longest(*sample)]
    is_numeric = [2 * sum(map(is_value, cells)) > len(cells) for cells in columns]
    has_counter = {int(b) - int(a) for a, b in pairwise(filter(str.isdecimal, columns[0]))} == {1}

    def is_data(line: int) -> bool:
        cells = list(compress(rows[line], is_numeric))
        return line in uncommented and any(cells) and all(c in marks or is_value(c) for c in cells)

    def is_names(line: int) -> bool:
        row, below = rows[line], columns + [[]] * len(rows[line])
        may_be_longer = may_end_empty and line in uncommented
        fits = width <= len(row) and (may_be_longer or len(row) <= len(columns))
        names_index = is_named_like_time(row[0]) or (has_counter and row[0][:1].isalpha())
        return fits and (names_index or all(map(_is_name, row, below, strict=False)))

    lines = [line for line, row in enumerate(rows) if len(row) >= min(width, 2)]
    start = next(filter(is_data, lines), None)
    if start is None:
        raise BadKeyError("separator", f"has no rows of numbers, but cells like {sample[0][:4]}")
    above = lines[: lines.index(start)]
    if len(above) > 1 and all(map(_UNIT.fullmatch, rows[above[-1]])):
        above.pop()
    doubtful = [line for line in above if line in uncommented and len(rows[line]) > 1]
    if headers := list(filter(is_names, doubtful)) or list(filter(is_names, above)):
        # If only the line just above it names a time, either of the two may be the header.
        timed = [line for line in headers if any(map(is_named_like_time, rows[line]))]
        if timed[-1:] != [headers[-1] - 1] or timed[-1] not in uncommented:
            return headers[-1]
    elif not doubtful and not (width > 1 and is_names(start)):
        return -1
    line = max(doubtful, default=start)
    size = len(rows[line])
    doubt = "may be names or data" if size >= width else f"has {size} cells, and the rows {width}"
    remedy = "set header_row to the line of column names, or to 0 if there is none"
    raise BadKeyError("header_row", f"line {line + 1} {doubt}; {remedy}")


def _is_name(cell: str, column: list[str]) -> bool:
    """Whether a cell is a word, or a number unlike its column, as 36 is above 12.5 and 13.1."""
    values = [value for other in column if (value := as_number(other)) is not None]
    if not cell.isdecimal():
        return not is_value(cell)
    is_apart = len(values) >= 8 and not min(values) - 5 <= int(cell) <= max(values) + 5
    return is_apart or (bool(values) and all(value % 1 for value in values[:10]))
