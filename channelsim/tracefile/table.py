"""A file's cells under their column names, and the spellings of numbers, dates and names."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from channelsim.core import limits
from channelsim.core.arrays import Floats
from channelsim.core.errors import BadKeyError, suggest

NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+|\.)?|[.,]\d+)([eE][-+]?\d+)?")
COMPLEX = re.compile(r"\(?(?:[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?(?=[-+ij])){1,2}[ij]\)?")
DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{4}")
TIME_OF_DAY = re.compile(r"\d+:\d\d(:\d\d([.,]\d+)?)?")
MEASURES = frozenset({"snr", "sinr", "rssi", "rss", "rsrp", "rsrq"})
NO_VALUE = ("", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "-")
MISSING_REMEDY = "if it marks a missing value, list it in missing"
COMPLEX_REMEDY = 'for the magnitude set unit = "amplitude"'


@dataclass(frozen=True)
class Table:
    """The cells of a file. Columns go by position, since names may be blank or repeated."""

    cells: pd.DataFrame  # The cells, indexed by each row's place in the file, from 1.
    names: list[str]  # The columns' names; "1", "2" and so on without a header.
    has_header: bool = True
    units: list[str] = field(default_factory=list)
    decimal: str = "."
    row_word: str = "row"  # What a message calls a row: a row, a line or, if transposed, a column.

    def find(self, name: str, key: str) -> int:
        """The position of the column `name`. A refusal names the scenario's `key`."""
        found = positions(self.names, name)
        if len(found) > 1:
            raise BadKeyError(key, f"{len(found)} columns are named {name!r}; check header_row")
        if not found:
            hint = suggest(name, filter(None, self.names))
            numbered = "" if self.has_header else " (no header was found, so they are numbered)"
            raise BadKeyError(key, f"has no column {name!r}; {hint}{numbered}")
        return found[0]

    def find_range(self, name: str) -> range:
        """The position of the column `name`, or those of a range such as `a..d` or `2-9`."""
        for mark in ("..", ":", "-") if not positions(self.names, name) else ():
            first, last = (positions(self.names, end) for end in name.partition(mark)[::2])
            if len(first) == len(last) == 1 and first <= last:
                return range(first[0], last[0] + 1)
        column = self.find(name, "columns")
        return range(column, column + 1)

    def first_cell(self, column: int) -> str:
        """The column's first cell that is not empty, as text."""
        line = self.cells[column].first_valid_index()
        return "" if line is None else str(self.cells[column].loc[line]).strip()

    def heading(self, column: int) -> str:
        """The column's name, followed by its cell in the row of units."""
        return " ".join([self.names[column], *self.units[column : column + 1]])

    def title(self, column: int) -> str:
        """The column as a message names it: `column 'snr'`, or `column 3`."""
        name = self.names[column]
        return f"column {name!r}" if name and self.has_header else f"column {column + 1}"

    def refuse(self, column: int, is_bad: Any, key: str, why: str) -> None:
        """Raise `BadKeyError` if the mask `is_bad` marks any cell, quoting the first."""
        for line, cell in self.cells[column].iloc[np.flatnonzero(is_bad)[:1]].items():
            shown = "nothing" if pd.isna(cell) else repr(str(cell)[:60])
            where = f"{self.row_word} {line} has {shown} in {self.title(column)}"
            raise BadKeyError(key, f"{where}, {why}")

    def is_numeric(self, column: int) -> bool:
        """Whether all of the column's cells were parsed as numbers."""
        return bool(self.cells[column].dtype.kind in "biuf")

    def text(self, column: int) -> pd.Series[str]:
        """The column's cells as stripped text; "" where empty."""
        return self.cells[column].astype("string").fillna("").str.strip()

    def numbers(self, column: int, marks: list[str], key: str, unit: str | None = None) -> Floats:
        """The column as floats: NaN where empty or among `marks`. Other words are refused."""
        if self.is_numeric(column):
            return self.cells[column].to_numpy(np.float64, na_value=np.nan)
        text = self.text(column)
        is_empty = text.str.casefold().isin([normalised(mark) for mark in (*NO_VALUE, *marks)])
        # Comma and point are swapped, so that a point, which may group thousands, is refused.
        spelling = {"−": "-"} | ({",": ".", ".": ","} if self.decimal == "," else {})
        text = text.mask(is_empty).str.translate(str.maketrans(spelling))
        if unit == "amplitude":
            text = text.str.replace(r"i(?=\)?$)", "j", regex=True)
            text = text.str.replace(COMPLEX, lambda cell: str(abs(complex(cell[0]))), regex=True)
        values: Floats = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        is_bad = np.isnan(values) & ~is_empty.to_numpy(bool)
        why = f"not a number; {MISSING_REMEDY}" if key == "missing" else "not a number"
        first_bad = "".join(text[is_bad].iloc[:1])
        if re.fullmatch(r"-?[\d.]*,[\d.,]+", first_bad):
            key, why = "decimal", f"not a number with the decimal mark {self.decimal!r}"
        elif COMPLEX.fullmatch(first_bad):
            key, why = "unit", f"a complex number; {COMPLEX_REMEDY}"
        self.refuse(column, is_bad, key, f"which is {why}")
        return values


def limit_size(size_bytes: int = 0, cells: int = 0) -> None:
    if size_bytes > limits.TRACE_BYTES:
        raise BadKeyError("file", f"holds over {limits.TRACE_BYTES:,} bytes; save a part of it")
    if cells > limits.TRACE_CELLS:
        raise BadKeyError("file", f"has over {limits.TRACE_CELLS:,} cells; save a part of it")


def pick(names: list[str], wanted: str | None, key: str) -> str:
    """Of a file's arrays or sheets, the one that `key` names as `wanted`, or else the only one."""
    if not names:
        raise BadKeyError("file", "has no rows of numbers")
    found = names if wanted is None else [names[place] for place in positions(names, wanted)]
    if len(found) != 1:
        problem = f"has several {key}s" if found else f"has no {key} {wanted!r} with values"
        raise BadKeyError(key, f"{problem}; set {key} to one of {', '.join(map(repr, names))}")
    return found[0]


def positions(names: list[str], wanted: str) -> list[int]:
    """The positions of `wanted` among `names`: as typed, or else in another case or spacing."""
    exact = [column for column, name in enumerate(names) if name == wanted]
    bare = [re.sub(r"[\s_()\[\]]", "", normalised(name)) for name in (wanted, *names)]
    return exact or [column for column, name in enumerate(bare[1:]) if name and name == bare[0]]


def normalised(text: str) -> str:
    """`text` in one case and Unicode form, without stray spaces or a final full stop."""
    return unicodedata.normalize("NFKC", text).casefold().strip().rstrip(".")


def words(name: str) -> list[str]:
    """The lower-case words of a column's name: `rxTime (ms)` has rx, time and ms."""
    return re.findall(r"[^\W\d_]+|\d+", normalised(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)))


def is_value(cell: str) -> bool:
    """Whether `cell` spells a number, a date or a time of day."""
    is_number = NUMBER.fullmatch(cell) or COMPLEX.fullmatch(cell) or cell.lower() == "-inf"
    return bool(is_number or DATE.match(cell) or TIME_OF_DAY.fullmatch(cell))


def as_number(cell: str) -> float | None:
    """The number that `cell` spells with either decimal mark, if it spells one."""
    return float(cell.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(cell) else None
