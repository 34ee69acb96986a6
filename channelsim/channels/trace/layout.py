"""The separator, decimal mark and header of a text file, from its first lines."""

import csv
import re
from dataclasses import dataclass
from statistics import mode

from channelsim.channels.trace.cells import DATE, NO_VALUE, NUMBER, TIME_OF_DAY, as_number
from channelsim.channels.trace.keys import FileKeys
from channelsim.channels.trace.times import is_named_like_time
from channelsim.errors import BadKeyError

HEAD_LINES = 1000
COMMENT = r"#(?!N/A|[A-Z/0]+[!?])"
"""Starts a comment, unlike a spreadsheet's #N/A or #DIV/0!."""
_SAMPLE_LINES = 100
_COMMENT = re.compile(rf"^\s*({COMMENT}|%|//)+")
_UNIT = re.compile(r"(?i)[nuµμm]?s|sec|min|h|dBm?|utc|-|[\[(].*[\])]|")
_SET_HEADER = "set header_row to the line of column names, or to 0 if there is none"


@dataclass(frozen=True)
class Layout:
    """How a table is written."""

    separator: str
    """A space stands for any run of blanks."""
    decimal: str | None
    """None if the head holds whole numbers only."""
    names: list[str] | None
    units: list[str]
    width: int
    first_line: int
    """Where the data start, from 1."""


def find_layout(head: list[str], keys: FileKeys) -> Layout:
    """What the lines of `head` show, where `keys` do not say."""
    below = keys.header_row or 0
    lines = [line for line in head[below:] if re.search(r"\d", line) and not _COMMENT.match(line)]
    # Titles come first, so the end of the head shows best what a row of data looks like.
    lines = lines[len(lines) // 2 :][-_SAMPLE_LINES:]
    if not lines:
        raise BadKeyError("header_row" if below else "file", "has no rows of numbers")
    separator = keys.separator or _separator(lines, keys.decimal)
    sample = [_split(line, separator) for line in lines]
    rows = [_split(_COMMENT.sub("", line), separator) for line in head]  # A header may be one.
    blanks = {*NO_VALUE, *(keys.missing or ())}
    value_columns = {
        column
        for column in range(max(map(len, sample)))
        if _mostly_values([row[column] for row in sample if column < len(row)], blanks)
    }

    def is_data(line: int) -> bool:
        cells = [cell for column, cell in enumerate(rows[line]) if column in value_columns]
        return any(cells) and all(cell in blanks or _is_value(cell) for cell in cells)

    filled = [line for line, row in enumerate(rows) if any(row)]
    plain = [line for line in filled if line >= below and not _COMMENT.match(head[line])]
    width = mode(len(_trimmed(row)) for row in sample)
    start = next((n for n in plain if is_data(n) and len(rows[n]) >= width), None)
    if start is None:
        raise BadKeyError("separator", f"has no rows of numbers, but lines like {lines[0][:60]!r}")
    above = [line for line in filled if line < start]
    while above and above[-1] in plain and is_data(above[-1]) and len(rows[above[-1]]) > 1:
        start = above.pop()  # A row without its last cells.

    units: list[str] = []
    if len(above) > 1 and above[-1] in plain:
        last = rows[above[-1]]
        is_second_header = above[-2] == below - 1 and len(last) > 1 and not _holds_value(last)
        if is_second_header or all(map(_UNIT.fullmatch, last)):
            units = rows[above.pop()]
    if keys.header_row is None:
        header = _header(head, rows, above, sample, separator)
        if header is None:
            _refuse_doubtful_first_row(head, rows, start, sample, keys)
    else:
        header = below - 1 if below else None

    names = None if header is None else _names(rows[header], sample[0], separator)
    if header is not None and not units:
        start = header + 1
    width = max(map(len, sample)) if names is None else len(names)
    decimal = keys.decimal or _decimal([cell for row in sample for cell in row])
    return Layout(separator, decimal, names, units, width, start + 1)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((column + 1 for column, cell in enumerate(row) if cell), default=0)]


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or DATE.match(cell) or TIME_OF_DAY.fullmatch(cell))


def _holds_value(row: list[str]) -> bool:
    return any(map(_is_value, row))


def _mostly_values(cells: list[str], blanks: set[str]) -> bool:
    given = [cell for cell in cells if cell not in blanks]
    return 2 * sum(map(_is_value, given)) > len(given)


def _separator(lines: list[str], decimal: str | None) -> str:
    def numbers(separator: str) -> int:
        rows = [_split(line, separator) for line in lines]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return -1
        return sum(bool(NUMBER.fullmatch(cell)) for row in rows for cell in row)

    best = max("\t;|,", key=numbers)
    if numbers(best) >= 0 and best != ",":
        return best
    with_commas = [cell for line in lines for cell in _split(line, " ") if "," in cell]
    if all(map(NUMBER.fullmatch, with_commas)) and (decimal == "," or numbers(" ") > 0):
        return " " if numbers(" ") > 0 else ";"
    return "," if with_commas else ";"  # One column: any separator that it lacks will do.


def _decimal(cells: list[str]) -> str | None:
    marks = "".join(filter(NUMBER.fullmatch, cells))
    return max(".,", key=marks.count) if "." in marks or "," in marks else None


def _names(header: list[str], row: list[str], separator: str) -> list[str]:
    """The header's cells, with one more where spaces have cut a time stamp in two."""
    if separator == " " and len(header) == len(row) - 1:
        for column in range(len(header)):
            if DATE.fullmatch(row[column]) and TIME_OF_DAY.fullmatch(row[column + 1]):
                return [*header[:column], f"{header[column]} (date)", *header[column:]]
    return header


def _header(
    head: list[str],
    rows: list[list[str]],
    above: list[int],
    sample: list[list[str]],
    separator: str,
) -> int | None:
    """Which of the lines `above` the data holds the column names."""
    least = mode(len(_trimmed(row)) for row in sample)
    most = max(map(len, sample))

    def fits(line: int) -> bool:
        width = len(_trimmed(_names(rows[line], sample[0], separator)))
        is_loose = separator != " " and not _COMMENT.match(head[line])
        return least <= width and (width <= most or (is_loose and least > 1))

    fitting = [line for line in above if fits(line)]
    plain = [line for line in above if not _COMMENT.match(head[line])]
    if plain and plain[-1] in fitting:
        fitting = [line for line in fitting if line in plain]
    elif plain and (fitting[-1:] or [-1])[0] < plain[-1] and len(_trimmed(rows[plain[-1]])) > 1:
        raise BadKeyError(
            "header_row",
            f"line {plain[-1] + 1} has {len(_trimmed(rows[plain[-1]]))} cells but the rows below "
            f"have {least}; {_SET_HEADER}, or set separator",
        )
    # Under a line of names, a line with numbers in it is data with a bad cell.
    while len(fitting) > 1 and _holds_value(rows[fitting[-1]]):
        if fitting[-2] != fitting[-1] - 1 or not all(rows[fitting[-2]][1:least]):
            break
        fitting.pop()
    if len(fitting) > 1 and fitting[-2] == fitting[-1] - 1 and fitting[-2] in plain:
        upper, lower = (any(map(is_named_like_time, rows[line])) for line in fitting[-2:])
        if upper and not lower and not _holds_value(rows[fitting[-2]]):
            lines = f"lines {fitting[-1]} and {fitting[-1] + 1}"
            raise BadKeyError("header_row", f"{lines} may each be the header; {_SET_HEADER}")
    return fitting[-1] if fitting else None


def _refuse_doubtful_first_row(
    head: list[str], rows: list[list[str]], start: int, sample: list[list[str]], keys: FileKeys
) -> None:
    """With no header in sight, the first row may be numbered channels, or "1,5" one number."""
    line = f"line {start + 1} ({head[start][:60]!r})"
    is_undecided = keys.decimal is None and keys.separator is None
    rest = [text.strip() for text in head[start:] if text.strip()]
    if is_undecided and len(sample[0]) == 2 and all(map(NUMBER.fullmatch, rest)):
        raise BadKeyError(
            "decimal", f'{line} may be one number or two; set decimal = "," or separator = ","'
        )
    labels = {column: as_number(cell) for column, cell in enumerate(rows[start]) if cell}
    values = [label for label in labels.values() if label is not None and label % 1 == 0]
    if len(values) < max(2, len(labels)) or values != sorted(set(values)) or values[0] < 0:
        return
    later = [row for row in rows[start + 1 :] if len(row) == len(rows[start])]

    def stands_out(column: int, label: float) -> bool:
        cells = [n for row in later if (n := as_number(row[column])) is not None]
        if 2 * sum(cell % 1 != 0 for cell in cells) > len(cells):
            return "." not in rows[start][column]
        return len(cells) >= 10 and not min(cells) <= label <= max(cells)

    if all(map(stands_out, labels, values)):
        raise BadKeyError("header_row", f"{line} may be channel numbers or data; {_SET_HEADER}")
