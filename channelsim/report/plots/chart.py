"""Columns of a table against a key: as lines if its values are numbers, or else as rows of dots."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from channelsim.report.context import Context, Setting, interval, is_numeric
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import Canvas, height_inches
from channelsim.report.plots.style import GUIDE, PaperFigure, Style, level_styles, variant
from channelsim.results.metrics import DELAY_QUANTILES, ROUNDING, plain_metric

Scale = Literal["linear", "log"] | None  # None leaves the choice to the data.

_UNORDERED = "replication", "transmitter"
_TIMES = "slot", "time_s"
_SPAN_DECADES = (
    *("regret", "empirical_regret", "action_regret", "reference_regret"),
    *("delay_mean_ms", *DELAY_QUANTILES, "energy_nj_per_bit"),
)
_LEAST_SHARE = 1e-5
_FURTHER: Style = {"label": "_further", "marker": "|", "markersize": 3, "markevery": 1}


class Chart(Canvas):
    """A panel for each column and each setting of `panels`, with a line for each setting of `by`.

    A line joins its rows in the order of `along`, by default `x`, and also passes through the rows
    `further`, which it marks with ticks. The means are on the axis `direction`.
    """

    def __init__(
        self,
        context: Context,
        rows: pd.DataFrame,
        columns: Sequence[str],
        x: str,
        by: Sequence[str] = ("policy",),
        panels: Sequence[str] = (),
        *,
        along: str | None = None,
        further: pd.DataFrame | None = None,
        xscale: Scale = None,
        yscale: Scale = None,
    ) -> None:
        if "share_later" in columns:  # The tail's last row is 0, which its scale cannot show.
            rows = rows[rows["share_later"] > 0]
        self.x, self.by, self.values = x, list(by), context.levels(rows, x)
        self.has_lines = is_numeric(self.values) and x not in _UNORDERED
        self.direction: axes.Direction = "y" if self.has_lines else "x"
        is_ordered = is_numeric(context.levels(rows, along := along or x))
        self.rows = rows.sort_values(along, kind="stable") if is_ordered else rows
        parts = context.split(self.rows, panels)
        count = len(columns) * len(parts)
        self.across = len(parts) if len(columns) > 1 < len(parts) <= 4 else _across(count)
        super().__init__(context, math.ceil(count / self.across), self.across)
        for spare in self.panels[count:]:
            spare.remove()
        del self.panels[count:]
        self._lines = self._line_styles()
        self._inches = (self.width - 0.6) / self.across - 0.2  # A panel's width.

        for place, column in enumerate(columns):
            first, *others = siblings = self.panels[place * len(parts) :][: len(parts)]
            for ax in others:
                ax.sharex(first)
                ax.sharey(first)
            if self.has_lines:
                self._scale_key(first, column, xscale)
            for ax, (setting, part) in zip(siblings, parts.items(), strict=True):
                names = (context.label([k], (v,)) for k, v in zip(panels, setting, strict=True))
                ax.set_title("\n".join(self.text(name, self._inches) for name in names))
                if self.has_lines:
                    self._draw_lines(ax, part, column, further)
                else:
                    self._draw_dots(ax, part, column)
                if "gain" in column or column.endswith("_difference") or rows[column].min() < 0:
                    (ax.axhline if self.has_lines else ax.axvline)(0, **GUIDE)
            self._scale_means(first, column, yscale)
        self._label_axes([column for column in columns for _ in parts])

    def finish(self, caption: str, point: Mapping[str, Any], heading: str = "") -> PaperFigure:
        if any("symlog" in (ax.get_xscale(), ax.get_yscale()) for ax in self.panels):
            caption += " A logarithmic scale that reaches 0 is linear up to its first tick."
        return super().finish(caption, point, heading)

    def _line_styles(self) -> dict[Setting, Style]:
        """The first key of `by` gives a line its colour, and the others its dashes and marker."""
        first, *others = self.by
        levels = self.context.levels(self.rows, first)
        is_policy = first in ("policy", "versus")
        colours = self.styles if is_policy else level_styles(levels, is_numeric(levels))
        variants = list(self.context.split(self.rows, others))
        return {
            setting: colours[setting[0]]
            | (variant(variants.index(setting[1:])) if len(variants) > 1 else {})
            | ({} if self.has_lines else {"linestyle": "none"})
            | {"label": self.context.label(self.by, setting)}
            for setting in self.context.split(self.rows, self.by)
        }

    def _draw_lines(
        self, ax: Axes, rows: pd.DataFrame, column: str, further: pd.DataFrame | None
    ) -> None:
        x, split = self.x, self.context.split
        further_of = {} if further is None or further.empty else split(further, self.by)
        for setting, curve in split(rows, self.by).items():
            style = self._lines[setting]
            if (more := further_of.get(setting)) is None:
                axes.line(ax, curve, x, column, style)
            else:
                more = more[more[x] > 0] if ax.get_xscale() == "log" else more
                both = pd.concat([curve, more]).drop_duplicates(x).sort_values(x)
                axes.line(ax, both, x, column, style | _FURTHER)
                axes.dots(ax.yaxis, curve[x], curve[[column]], column, style)
        axes.pale_bands(ax)
        ax.grid(axis="y")

    def _draw_dots(self, ax: Axes, rows: pd.DataFrame, column: str) -> None:
        crowd = self.context.split(rows, [key for key in self.by if key != self.x])
        is_crowded = rows.duplicated(self.x).any()
        offsets = dict(zip(crowd, axes.side_by_side(len(crowd)) * is_crowded, strict=True))
        for setting, dots in self.context.split(rows, self.by).items():
            offset = offsets[tuple(v for k, v in zip(self.by, setting, strict=True) if k != self.x)]
            places = pd.Index(self.values).get_indexer(pd.Index(dots[self.x])) + offset
            axes.dots(ax.xaxis, places, dots, column, self._lines[setting])
        ax.grid(axis="x")

    def _scale_key(self, ax: Axes, column: str, scale: Scale) -> None:
        """Scale the x axis. A log scale of time starts where the first curve leaves 0."""
        x, rows, values = self.x, self.rows, self.rows[self.x]
        if scale is None and x in self.context.results.sweep_keys:
            return axes.swept_scale(ax, self.values)
        if x in _TIMES and (scale == "log" or (scale is None and self._spans_decades(column))):
            floor, last = self._sizes(column).min(), values.max()
            start = values[self._reach(column) >= floor / 100].min()
            first = max(values[values > 0].min(), np.fmin(start, last / 100))
            axes.log_scale(ax, "x", first, last)
            ax.set_xlim(first / 1.2, last * 1.3)
        elif scale == "log" or (scale is None and x == "delay_ms" and axes.differ_widely(values)):
            axes.any_log_scale(ax, "x", values, values)
        elif pd.api.types.is_integer_dtype(rows[x]):
            axes.integer_ticks(ax.xaxis, 6 if self.across < 3 else 4)
        else:
            ax.locator_params(axis="x", nbins=6 if self.across < 3 else 4)

    def _scale_means(self, ax: Axes, column: str, scale: Scale) -> None:
        """Scale the means' axis: linear, unless that would flatten some lines against it."""
        means, sizes, which = self.rows[column], self._sizes(column), self.direction
        axis = ax.yaxis if self.has_lines else ax.xaxis
        if column == "share_later" and scale != "linear":
            least = float(np.clip(means.min(), _LEAST_SHARE, 0.1))
            ax.set(**{f"{which}lim": (least / 1.5, 1.3)})
            axes.log_scale(ax, which, least, 1)
            axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        elif len(sizes) and (scale == "log" or (scale is None and self._spans_decades(column))):
            axes.any_log_scale(ax, which, means, sizes)
            if means.min() > 0:  # An interval that reaches below 0 would otherwise set the limit.
                low = max(means.min(), sizes.min() / 1000)
                ax.set(**{f"{which}lim": (low / 1.6, means.max() * 1.6)})
        else:
            bins = 6 if self.has_lines else 5 if self.across < 3 else 3
            ax.locator_params(axis=which, nbins=bins, steps=[1, 2, 2.5, 5, 10])
            if means.abs().max() >= 1e4:
                axes.short_ticks(axis)

    def _spans_decades(self, column: str) -> bool:
        return plain_metric(column) in _SPAN_DECADES and axes.differ_widely(self._sizes(column))

    def _reach(self, column: str) -> pd.Series[float]:
        """With its band, since a logarithmic scale would blow up a mean that is lost in noise."""
        low, high = interval(self.rows, column)
        return self.rows[column].astype(float).abs() + ((high - low) / 2).fillna(0)

    def _sizes(self, column: str) -> pd.Series[float]:
        """The magnitudes that a scale must keep apart: of each curve over time, its peak."""
        sizes = self.rows[column].astype(float).abs()
        if self.x in _TIMES:
            curves = [self.rows[key] for key in ("policy", *self.context.results.sweep_keys)]
            sizes = self._reach(column).groupby(curves).max()
        return sizes[sizes > ROUNDING * sizes.max()]  # Rounding leaves dust in sums that are 0.

    def _label_axes(self, columns: list[str]) -> None:
        """Label the lines, and each axis unless the panel to the left or below has the same."""
        context, across, height = self.context, self.across, 1.85 if self.across < 3 else 1.6
        has_legend = self.by != [self.x]
        crowd = len(self._lines) if has_legend and self.rows.duplicated(self.x).any() else 1
        for place, (ax, column) in enumerate(zip(self.panels, columns, strict=True)):
            title, key_title = context.title(column, self.rows), context.title(self.x, self.rows)
            if self.has_lines:
                x_title, y_title = key_title, title
            else:
                needed = axes.label_rows(self, ax, self.values, max(0.2, 0.085 * crowd), most=6)
                height = max(needed, 0.4 if self.x == "policy" else 1.3)
                x_title, y_title = title, key_title * (self.x != "policy")
            if place % across and (not self.has_lines or column == columns[place - 1]):
                ax.tick_params(labelleft=False)
            else:
                ax.set_ylabel(self.text(y_title, height))
            below = columns[place + across : place + across + 1]
            if not below or (not self.has_lines and below != [column]):
                ax.set_xlabel(self.text(x_title, self._inches))
        heads = max(height_inches(ax.get_title()) * bool(ax.get_title()) for ax in self.panels)
        down = math.ceil(len(self.panels) / across)
        gap = 0.15 if self.has_lines else 0.45
        self.height = 0.45 + down * (height + heads) + (down - 1) * gap
        for style in self._lines.values() if has_legend else ():
            self.add_to_legend(style["label"], style)


def _across(panels: int) -> int:
    """How many panels stand side by side."""
    return 2 if panels == 4 else min(3, panels)
