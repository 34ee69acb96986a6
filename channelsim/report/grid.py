"""A selection as a table of text, for the terminal and for LaTeX."""

import math
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.types import is_numeric_dtype

from channelsim.core.wording import number, swept_value
from channelsim.report.context import has_values
from channelsim.report.ranking import Ranking, unranked
from channelsim.report.selection import Names, Selection, followers, listed
from channelsim.results import wording
from channelsim.results.metrics import DELAY_QUANTILES, ROUNDING, direction


class Cell(NamedTuple):
    text: str = ""
    is_best: bool = False
    is_number: bool = True


class Grid:
    """A row for each setting of the keys `down`: its `names`, and then its `cells`.

    A row has a cell for each of the `titles`, which are the selection's columns, and within that
    for each of the `headings`, which are the settings of the keys `across`.
    """

    def __init__(
        self, selection: Selection, across: Names | None = None, most_policies_across: float = 6
    ) -> None:
        context, rows, columns = selection.context, selection.rows, selection.columns
        self.selection = selection
        default = _default_across(selection, most_policies_across)
        self.across = default if across is None else context.sweep.keys_named(listed(across))
        self.across = listed([*self.across, *followers(rows, selection.swept, self.across)])
        shown = {*selection.keys, *selection.policy_keys} - {*self.across}
        self.down = [key for key in map(str, rows) if key in shown]

        by = ", ".join(context.plain_title(key) for key in self.across if key != "policy")
        self.titles = [context.title(name, rows) + f" by {by}" * bool(by) for name in columns]
        sides, lines = context.split(rows, self.across), context.split(rows, self.down)
        self.headings = [", ".join(map(_name, setting)) for setting in sides]
        self.names = [list(map(_name, setting)) for setting in lines]
        line_of, side_of = (
            {index: place for place, part in enumerate(parts.values()) for index in part.index}
            for parts in (lines, sides)
        )
        self.cells = [[Cell()] * (len(columns) * len(sides)) for _ in self.names]
        for place, column in enumerate(columns):
            for index, cell in zip(rows.index, _cells(selection, column), strict=True):
                self.cells[line_of[index]][place * len(sides) + side_of[index]] = cell


def _default_across(selection: Selection, most_policies: float) -> list[str]:
    """The policies, unless there are many of them or each row would have only one."""
    rows, others = selection.rows, [key for key in selection.keys if key != "policy"]
    if len(selection.columns) > 1 or len(selection.policy_keys) > 1 or not others:
        return []
    if "policy" in selection.keys and followers(rows, ["policy"], others):
        return []
    main = selection.context.sweep.first_line(others)
    most = max(most_policies, len(rows[main].drop_duplicates()))
    return ["policy"] if rows["policy"].nunique() <= most else main


def _name(value: Any) -> str:
    return "" if pd.isna(value) else swept_value(value)


def _cells(selection: Selection, column: str) -> list[Cell]:
    """A cell for each of the selection's rows."""
    rows = selection.rows
    if not is_numeric_dtype(rows[column]):
        return [Cell(_name(value), is_number=False) for value in rows[column]]
    texts = (_text(row, column) for row in rows.to_dict("records"))
    return list(map(Cell, texts, _best(selection, column).tolist(), strict=True))


def _text(row: wording.Row, column: str) -> str:
    """A mean with its interval, which for a break-even has two ends."""
    if math.isnan(low := row.get(f"{column}_low", math.nan)):
        return wording.cell(row, column)
    return f"{number(row[column], 3)} [{number(low, 3)}, {number(row[f'{column}_high'], 3)}]"


def _best(selection: Selection, column: str) -> pd.Series[bool]:
    """Whether each row has the best mean of the policies at its point, where they differ.

    The report's rules hold: an oracle does not compete, nor in delay one that loses its packets.
    """
    context, rows = selection.context, selection.rows
    scores = direction(column) * rows[column].astype(float)
    competes = ~rows["policy"].isin(unranked(context))
    is_delay = column.removeprefix("own_") in ("delay_mean_ms", *DELAY_QUANTILES)
    if is_delay and selection.table == "summary" and has_values(rows, "delay_mean_ms"):
        keys = [*context.results.sweep_keys, "policy"]
        contenders = Ranking(context, "delay_mean_ms").contenders
        competes &= rows[keys].merge(contenders, how="left")["unfit"].eq(False).to_numpy()
    others = [rows[key] for key in selection.keys if key not in selection.policy_keys]
    points = rows.groupby(others or (lambda _: 0), dropna=False).ngroup()
    top = scores.where(competes).groupby(points).transform("max") - ROUNDING * scores.abs().max()
    differ = (scores < top).groupby(points).transform("any")
    best: pd.Series[bool] = differ & competes & (scores >= top)
    return best
