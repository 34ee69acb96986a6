"""A file's cells under their column names, and what they hold as numbers or labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from channelsim.arrays import Floats
from channelsim.channels.trace.cells import NO_VALUE, folded, words
from channelsim.errors import BadKeyError, suggest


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
    row_word: str = "line"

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

    def title(self, column: int) -> str:
        """The column, as a message calls it."""
        name = self.names[column]
        return f"column {name!r}" if name and self.has_header else f"column {column + 1}"

    def quote(self, column: int, is_bad: Any) -> str:
        """The first cell that the mask `is_bad` marks, and where it stands."""
        row = int(np.argmax(np.asarray(is_bad)))
        cell = self.cells[column].iloc[row]
        shown = "nothing" if pd.isna(cell) else repr(str(cell)[:60])
        return f"{self.row_word} {self.cells.index[row]} has {shown} in {self.title(column)}"

    def is_numeric(self, column: int) -> bool:
        """Whether all of its cells were parsed as numbers."""
        return bool(self.cells[column].dtype.kind in "iuf")

    def text(self, column: int) -> "pd.Series[str]":
        """Its cells without stray spaces; "" where empty."""
        return self.cells[column].astype("string").fillna("").str.strip()

    def numbers(self, column: int, marks: Iterable[str], key: str, mend: str) -> Floats:
        """Its cells, NaN where empty or a word among `marks`. Other words are refused."""
        if self.is_numeric(column):
            return self.cells[column].to_numpy(np.float64, na_value=np.nan)
        text = self.text(column)
        is_empty = text.str.casefold().isin([folded(mark) for mark in (*NO_VALUE, *marks)])
        # Swapped, so that the other mark is refused: it may group thousands.
        spelling = {"−": "-"} | ({",": ".", ".": ","} if self.decimal == "," else {})
        text = text.mask(is_empty).str.translate(str.maketrans(spelling))
        values: Floats = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        if (is_bad := np.isnan(values) & ~is_empty.to_numpy(bool)).any():
            if re.fullmatch(r"-?[\d.]*,[\d.,]+", text[is_bad].iloc[0]):
                key, mend = "decimal", f"the decimal mark was taken to be {self.decimal!r}"
            raise BadKeyError(key, f"{self.quote(column, is_bad)}, which is not a number; {mend}")
        return values


def matching(names: list[str], wanted: str) -> list[int]:
    """Where `wanted` stands among `names`: as typed, or else in another case or spacing."""
    exact = [column for column, name in enumerate(names) if name == wanted]
    letters = "".join(words(wanted))
    return exact or [
        i for i, name in enumerate(names) if letters and "".join(words(name)) == letters
    ]
