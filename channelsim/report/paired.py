"""Keys that are swept together make one axis of a figure, for which one column stands."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd

from channelsim.core.wording import swept_value
from channelsim.results.stored import Results

_TABLES_ALONG_AXES = "summary", "comparisons", "gains", "break_even"


def paired_lines(results: Results) -> dict[str, list[str]]:
    """The keys of each line that has several, by the line, as in "probe.cost, probe.noise_db"."""
    return {", ".join(keys): keys for keys in results.sweep_axes if len(keys) > 1}


def axis_columns(results: Results) -> dict[str, list[str]]:
    """Each axis's keys by its column: the first key that tells its rows apart, or else its line."""
    columns = {}
    for keys in results.sweep_axes:
        rows = results.summary[keys].drop_duplicates()
        columns[next((key for key in keys if rows[key].is_unique), ", ".join(keys))] = keys
    return columns


def with_axis_columns(results: Results) -> Results:
    """Add those of the axes' columns that are no key."""
    for column, keys in axis_columns(results).items():
        for name in _TABLES_ALONG_AXES:
            if len(table := getattr(results, name)) and column not in table:
                changed: dict[str, Any] = {name: with_line_column(table, keys)}
                results = replace(results, **changed)
    return results


def with_line_column(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Add a column that is named after the keys' line, and holds the text of each row."""
    rows = table[keys].drop_duplicates()
    texts = list(map(row_text, rows.itertuples(index=False)))
    return table.merge(rows.assign(**{", ".join(keys): texts}), how="left")


def row_text(values: Iterable[Any]) -> str:
    """A row of a paired line, as in "2, 1"."""
    return ", ".join(swept_value(value, 15) for value in values)
