"""The results that users get: the stored tables, and figures and tables of their own choosing."""

import os
from collections.abc import Mapping
from typing import Any, Literal

from channelsim.report.selection import Names, Selection
from channelsim.results import stored
lazy from channelsim.report.grid import Grid
lazy from channelsim.report.latex import latex_table
lazy from channelsim.report.plots.chosen import plot
lazy from channelsim.report.plots.style import PaperFigure


class Results(stored.Results):
    """A study's tables, each a data frame. One that does not apply is empty."""

    def plot(
        self,
        y: Names,
        x: str | None = None,
        *,
        by: Names | None = None,
        panels: Names | None = None,
        where: Mapping[str, Any] | None = None,
        xscale: Literal["linear", "log"] | None = None,
        yscale: Literal["linear", "log"] | None = None,
    ) -> PaperFigure:
        """Plot a column of any table against `x`, with its 95% intervals, in the report's style.

        There is a line for each value of `by`, and a panel for each of `panels` and each `y`.
        `where` keeps the rows that have a value, or one of a list, in each column that it names.
        By default `x` is the sweep's main key, `by` the policy, and `panels` the next key. Rows
        are never averaged: if they are not told apart, an `InputError` names the key that would.
        """
        selection = Selection(self, y, where, x, by, panels)
        return plot(selection, x, by, panels, xscale, yscale)

    def to_latex(
        self, column: Names, *, by: Names | None = None, where: Mapping[str, Any] | None = None
    ) -> str:
        """A booktabs `tabular` of a column, with 95% intervals and each point's best in bold.

        The values of `by` run across the table, and all other keys down. `where` is as in `plot`.
        """
        return latex_table(Grid(Selection(self, column, where, by), by))


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read a complete study back from its folder."""
    return Results(**vars(stored.load_results(folder)))
