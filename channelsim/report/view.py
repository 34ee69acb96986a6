"""A study's results, with the choices that every figure and sentence shares."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from channelsim.report.plots.styles import policy_looks
from channelsim.report.sweep import Sweep, rows_at
from channelsim.results.metrics import ROUNDING, column_title, key_title
from channelsim.results.stored import Results
from channelsim.results.wording import reward_unit


class View:
    def __init__(self, results: Results) -> None:
        self.results = replace(results, summary=results.own_summary)
        self.has_neighbours = "own_reward" in results.summary
        self.scenario: dict[str, Any] = results.manifest["scenario"]
        self.has_intervals: bool = self.scenario["run"]["replications"] > 1
        self.unit = reward_unit(results)
        self.sweep = Sweep(results)
        self.looks = policy_looks(results)

    def at_point(self, table: pd.DataFrame) -> pd.DataFrame:
        return rows_at(table, self.sweep.point)

    def by_policy(self, rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        """In the legend's order."""
        places: Any = rows.groupby("policy", sort=False).indices
        return ((name, rows.take(places[name])) for name in self.looks if name in places)

    def rounding(self, column: str) -> float:
        """The size below which a difference in a column of the summary is no finding."""
        return ROUNDING * float(self.results.summary[column].abs().max())

    def title(self, name: str) -> str:
        """Of a swept key or a column."""
        return (key_title if name in self.sweep.point else column_title)(name, self.unit)


def has(rows: pd.DataFrame, column: str) -> bool:
    return column in rows and bool(rows[column].notna().any())


def is_shared(benchmarks: "pd.Series[float]") -> bool:
    """Whether the policies have one benchmark; a user's process can give each its own."""
    return not benchmarks.max() - benchmarks.min() > ROUNDING * benchmarks.abs().max()
