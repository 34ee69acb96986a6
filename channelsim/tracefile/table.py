"""A file's cells under their column names, and what they hold as numbers or labels."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from channelsim.core.arrays import Floats
from channelsim.core.errors import BadKeyError, suggest
from channelsim.tracefile.cells import COMPLEX, NO_VALUE, folded

IF_MISSING = "if it marks a missing value, list it in missing"


@dataclass(frozen=True)
class Table:
    """Columns are known by position, since names may be blank or repeated."""

    cells: pd.DataFrame
    """Indexed by where each row stands in the file, from 1."""
    names: list[str]
    """Without a header, "1", "2" and so on."""
    has_header: bool = True
    units: list[str] = field(default_factory=list)
    decimal: str = "."
    row_word: str = "row"

    def find(self, name: str, key: str) -> int:
        """The column that `key` calls `name`."""
        found = matching(self.names, name)
        if len(found) > 1:
            raise BadKeyError(key, f"{len(found)} columns are named {name!r}; check header_row")
        if not found:
            hint = suggest(name, filter(None, self.names))
            numbered = "" if self.has_header else " (no header was found, so they are numbered)"
            raise BadKeyError(key, f"has no column {name!r}; {hint}{numbered}")
        return found[0]

    def find_range(self, name: str) -> range:
        """The column that `name` calls, or those from one to another, as in `a..d` or `2-9`."""
        for mark in ("..", ":", "-") if not matching(self.names, name) else ():
            first, last = (matching(self.names, end) for end in name.partition(mark)[::2])
            if len(first) == len(last) == 1 and first <= last:
                return range(first[0], last[0] + 1)
        return range(column := self.find(name, "columns"), column + 1)

    def first_cell(self, column: int) -> str:
        """Its first cell that is not empty."""
        line = self.cells[column].first_valid_index()
        return "" if line is None else str(self.cells[column].loc[line]).strip()

    def heading(self, column: int) -> str:
        """Its name, and its cell in the row of units."""
        return " ".join([self.names[column], *self.units[column : column + 1]])

    def title(self, column: int) -> str:
        """The column, as a message calls it."""
        name = self.names[column]
        return f"column {name!r}" if name and self.has_header else f"column {column + 1}"

    def refuse(self, column: int, is_bad: Any, key: str, why: str) -> None:
        """If the mask `is_bad` marks any cell, quote the first and say where it stands."""
        for line, cell in self.cells[column].iloc[np.flatnonzero(is_bad)[:1]].items():
            shown = "nothing" if pd.isna(cell) else repr(str(cell)[:60])
            where = f"{self.row_word} {line} has {shown} in {self.title(column)}"
            raise BadKeyError(key, f"{where}, {why}")

    def is_numeric(self, column: int) -> bool:
        """Whether all of its cells were parsed as numbers."""
        return bool(self.cells[column].dtype.kind in "biuf")

    def text(self, column: int) -> "pd.Series[str]":
        """Its cells without stray spaces; "" where empty."""
        return self.cells[column].astype("string").fillna("").str.strip()

    def numbers(self, column: int, marks: list[str], key: str, unit: str | None = None) -> Floats:
        """Its cells, NaN where empty or a word among `marks`. Other words are refused."""
        if self.is_numeric(column):
            return self.cells[column].to_numpy(np.float64, na_value=np.nan)
        text = self.text(column)
        is_empty = text.str.casefold().isin([folded(mark) for mark in (*NO_VALUE, *marks)])
        # Swapped, so that the other mark is refused: it may group thousands.
        spelling = {"−": "-"} | ({",": ".", ".": ","} if self.decimal == "," else {})
        text = text.mask(is_empty).str.translate(str.maketrans(spelling))
        if unit == "amplitude":
            text = text.str.replace(r"i(?=\)?$)", "j", regex=True)
            text = text.str.replace(COMPLEX, lambda cell: str(abs(complex(cell[0]))), regex=True)
        values: Floats = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        is_bad = np.isnan(values) & ~is_empty.to_numpy(bool)
        why = f"not a number; {IF_MISSING}" if key == "missing" else "not a number"
        if re.fullmatch(r"-?[\d.]*,[\d.,]+", first := "".join(text[is_bad].iloc[:1])):
            key, why = "decimal", f"not a number with the decimal mark {self.decimal!r}"
        elif COMPLEX.fullmatch(first):
            key, why = "unit", 'a complex number; for its magnitude set unit = "amplitude"'
        self.refuse(column, is_bad, key, f"which is {why}")
        return values


def matching(names: list[str], wanted: str) -> list[int]:
    """Where `wanted` stands among `names`: as typed, or else in another case or spacing."""
    exact = [column for column, name in enumerate(names) if name == wanted]
    bare = [re.sub(r"[\s_()\[\]]", "", folded(name)) for name in (wanted, *names)]
    return exact or [column for column, name in enumerate(bare[1:]) if name and name == bare[0]]
