"""The rows that a user asks to see: which table has them, and which keys tell them apart."""

import json
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import reduce
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like, is_string_dtype

from channelsim.core.errors import InputError
from channelsim.core.wording import swept_value
from channelsim.report.context import Context, has_values
from channelsim.report.paired import paired_lines, row_text, with_line_column
from channelsim.results.stored import Results
from channelsim.tracefile.data import Data

type Names = str | Sequence[str]

# In the order of the search, each with the columns that tell apart a policy's rows at one point.
_TABLE_KEYS = {
    "summary": [],
    "gains": [],
    "comparisons": ["versus"],
    "break_even": ["price"],
    "curves": ["slot"],
    "channels": ["channel"],
    "transmitters": ["transmitter"],
    "delays": ["delay_ms"],
    "replications": ["replication"],
    "break_even_search": ["price"],
    "excerpt": ["slot", "channel"],
    "timeline": ["start_s", "transmitter"],
}
# Swept keys that may say no more than the column `policy` does.
_POLICY_NAME = re.compile(r"policies(\.name|\.label)?", re.I)
_DIGITS = 12  # So that 0.3 selects a computed grid's 0.30000000000000004.


class Selection:
    """The `rows` that match `where`, of the first table that has `columns` and all `others`.

    `keys` are those that vary among the rows, the fittest for an axis first, and `held` has the
    value of those that `where` has fixed. Together they tell every row from every other.
    `swept` are the sweep's among the `keys`, and `policy_keys` say whose row it is. The `rows`
    also have a column for each paired line.
    """

    def __init__(
        self,
        results: Results,
        columns: Names,
        where: Mapping[str, Any] | None,
        *others: Names | None,
    ) -> None:
        self.context, self.columns, where = Context(results), listed(columns), where or {}
        if not self.columns:
            raise InputError(f"name a column; the results have {_all_columns(results)}")
        sweep = self.context.sweep
        placed = sweep.keys_named([name for names in others for name in listed(names)])
        needed = [*self.columns, *sweep.keys_named(list(where)), *placed]
        self.table = _table_with(results, listed(needed))
        table = getattr(results, self.table)
        whole = self.rows = reduce(with_line_column, sweep.paired_lines.values(), table)
        for key, wanted in where.items():
            self.rows = _rows_with(self.rows, key, wanted, key in sweep.paired_lines)
        for column in self.columns:
            if not has_values(self.rows, column):
                which = "the rows that were chosen" if has_values(whole, column) else "this study"
                raise InputError(f"{column} has no values in {which}")

        self.policy_keys = ["policy", "versus"] if self.table == "comparisons" else ["policy"]
        own, ranked = _TABLE_KEYS[self.table], sweep.keys_named(sweep.keys)
        keys = [
            *own,
            *sorted(results.sweep_keys, key=lambda key: [*ranked, key].index(key)),
            "policy",
        ]
        keys.sort(key=lambda key: key in ("versus", "price"))  # These come last.
        aliases = [key for key in results.sweep_keys if _POLICY_NAME.fullmatch(key)]
        aliases = [key for key in followers(whole, aliases, ["policy"]) if key not in placed]
        varying = [key for key in listed(keys) if whole[key].nunique() > 1 and key not in aliases]
        self.keys = [key for key in varying if self.rows[key].nunique(dropna=False) > 1]
        fixed = self.rows[[key for key in varying if key not in self.keys]].dropna(axis="columns")
        self.swept = [key for key in self.keys if key in results.sweep_keys]
        self.held: dict[str, Any] = {key: fixed[key].head(1).item() for key in fixed}

    def remark(self) -> str:
        """Whose metrics these are, where the report would show the first transmitter's."""
        is_total = all(f"own_{column}" in self.rows for column in self.columns)
        return "Of all transmitters together" if is_total else ""


def listed(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def followers(rows: pd.DataFrame, keys: Sequence[str], given: Sequence[str]) -> list[str]:
    """Those of the keys that tell no rows apart beyond the `given` ones, as a paired key."""

    def count(columns: set[str]) -> int:
        return len(rows[list(columns)].drop_duplicates()) if columns else 1

    settings = count({*given})
    return [key for key in keys if count({*given, key}) == settings]


def telling_keys(rows: pd.DataFrame, keys: Sequence[str], given: Sequence[str] = ()) -> list[str]:
    """Those of the keys that tell rows apart, each beyond the `given` ones and those before it."""
    found: list[str] = []
    for key in keys:
        if not followers(rows, [key], [*given, *found]):
            found.append(key)
    return found


def _table_with(results: Results, names: list[str]) -> str:
    """The name of the first table that has all these columns."""
    tables = {name: list(getattr(results, name)) for name in _TABLE_KEYS}
    homes = {name: [table for table in tables if name in tables[table]] for name in names}
    for name, found in homes.items():
        if not found:
            known = {column for columns in tables.values() for column in columns}
            near = get_close_matches(str(name), [*known, *paired_lines(results)], n=1)
            hint = f"did you mean {near[0]!r}? " if near else ""
            raise InputError(
                f"no column is {name!r}; {hint}the results have {_all_columns(results)}"
            )
    for table in tables:
        if all(table in found for found in homes.values()):
            return table
    shared = "policy", *results.sweep_keys
    places = (f"{name} is in {', '.join(homes[name])}" for name in names if name not in shared)
    raise InputError(f"no table has all of these columns: {'; '.join(places)}")


def _all_columns(results: Results) -> str:
    """List the columns that have values, each under the first table that has it."""
    seen, lines = set(), ""
    for name in _TABLE_KEYS:
        table = getattr(results, name)
        new = [c for c in table if c not in seen and not c.endswith("_ci") and has_values(table, c)]
        seen.update(new)
        lines += f"\n  in {name}: {', '.join(new)}" if new else ""
    return f"these:{lines}"


def _rows_with(rows: pd.DataFrame, key: str, wanted: Any, is_line: bool) -> pd.DataFrame:
    """Select the rows that have a value, or any of a list of values that is not one itself."""
    as_text = _line_as_text if is_line else _as_text
    wanted = _with_data_named(wanted) if key.lower().endswith(".data") else wanted
    values = {as_text(value): value for value in rows[key].dropna().unique().tolist()}
    is_several = is_list_like(wanted) and not isinstance(wanted, dict)
    texts = [as_text(wanted := list(wanted) if is_several else wanted)]
    if is_several and wanted and texts[0] not in values:
        is_one_row = is_line and not any(is_list_like(v) or as_text(v) in values for v in wanted)
        texts = texts if is_one_row else [as_text(value) for value in wanted]
    for text in texts:
        if text not in values:
            choices = ", ".join(list(values)[:24]) + ", ..." * (len(values) > 24)
            raise InputError(f"where: no row has {key} = {text}; choose from {choices or 'others'}")
    return rows[rows[key].isin([values[text] for text in texts])]


def _as_text(value: Any) -> str:
    """A value as text, so that 36 selects the label "36", and a list the cell that holds it."""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return swept_value(value, _DIGITS)


def _line_as_text(row: Any) -> str:
    """A paired line's row, given as a list or as its column's text, as in "[2, 1]"."""
    return f"[{row_text(row) if is_list_like(row) else row}]"


def _with_data_named(wanted: Any) -> Any:
    """Replace an array or a data frame by what a sweep's column calls it."""
    if isinstance(wanted, list):
        return list(map(_with_data_named, wanted))
    is_data = getattr(wanted, "shape", None) and not is_string_dtype(wanted)
    return repr(Data(wanted)) if is_data else wanted
