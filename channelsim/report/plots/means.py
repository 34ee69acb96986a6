"""Each policy's mean of a metric: as lines against a swept number, or else as rows of dots."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from channelsim.report.context import Context, has_values, is_numeric, is_shared
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import SUMMED_CAPTION, Canvas
from channelsim.report.plots.style import BENCHMARKS, DASHED_GUIDE, GUIDE, PaperFigure, Style
from channelsim.results.metrics import METRICS
from channelsim.results.wording import named_rival

_BREAK_EVEN: Style = {"marker": "v", "linestyle": "none", "markersize": 5}
_SEARCHED: Style = {"label": "_searched", "marker": "|", "markersize": 3, "markevery": 1}


class _Chart(Canvas):
    """Panels of means along one swept key or none. The means are on the axis `along`."""

    def __init__(self, context: Context, rows: pd.DataFrame, key: str | None, panels: int = 1):
        self.key, self.values = key, context.sweep.values[key] if key else []
        self.has_lines = bool(key) and is_numeric(self.values)
        self.along: axes.Direction = "y" if self.has_lines else "x"
        self.rows = rows.sort_values(key, kind="stable") if key and self.has_lines else rows
        super().__init__(context, columns=panels, sharey=not self.has_lines)
        self.ax = self.panels[0]

    def draw(self, ax: Axes, column: str, searched: pd.DataFrame | None = None) -> None:
        """Draw a column. Its lines also pass through the break-even search's rows, `searched`."""
        ax.set(**{f"{self.along}label": self.context.title(column)})
        if self.key is None or not self.has_lines:
            return self._draw_dots(ax, column)
        key = self.key
        axes.swept_scale(ax, self.values)
        if searched is None or searched.empty:
            axes.policy_lines(self, ax, self.rows, key, column)
        else:
            searched = searched[searched[key] > 0] if ax.get_xscale() == "log" else searched
            both = pd.concat([self.rows, searched]).drop_duplicates(["policy", key])
            axes.policy_lines(self, ax, both.sort_values(key), key, column, **_SEARCHED)
            for name, rows in self.context.by_policy(self.rows).items():
                axes.dots(ax.yaxis, rows[key], rows[["policy", column]], column, self.styles[name])
        ax.set_xlabel(self.text(self.context.title(key), 2.7))
        ax.locator_params(axis="y", nbins=6)

    def _draw_dots(self, ax: Axes, column: str) -> None:
        policies = self.context.by_policy(self.rows)
        names, key = (self.values, self.key) if self.key else (list(policies), "policy")
        crowd = self.rows.groupby(key).size().max()
        offsets = axes.side_by_side(len(policies)) * (crowd > 1)
        for offset, (name, rows) in zip(offsets, policies.items(), strict=True):
            places = pd.Index(names).get_indexer(pd.Index(rows[key])) + offset
            axes.dots(ax.xaxis, places, rows, column, self.styles[name])
            if self.key:
                self.add_to_legend(name, self.styles[name] | {"linestyle": "none"})
        height = axes.label_rows(self, ax, names, max(0.2, 0.085 * crowd), most=6)
        self.height = 0.5 + max(height, 0.4)
        ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        ax.grid(axis="x")
        if self.key and ax is self.ax:
            ax.set_ylabel(self.text(self.context.title(self.key), max(height, 1.3)))
            self.height = max(self.height, 1.8)

    def add_benchmark(self, column: str, label: str, style: Style) -> None:
        """Draw a benchmark's column, unless the policies have different values of it."""
        by_point = self.rows.groupby(self.key or (lambda _: 0))
        if not has_values(self.rows, column) or not by_point[column].agg(is_shared).all():
            return
        means, places = by_point[column].first().reindex(self.values), np.arange(len(self.values))
        if self.key is None:
            self.ax.axvline(self.rows[column].iloc[0], label=label, **style)
        elif self.has_lines:
            self.ax.plot(self.values, means, label=label, **style)
        else:
            self.ax.vlines(means, places - 0.45, places + 0.45, label=label, **style)
        self.add_to_legend(label, style)

    def add_oracle_break_even(self) -> None:
        """Mark the oracle's break-even, if the x axis is its price and reaches it."""
        rows = self.context.at_price(self.context.results.break_even, self.key)
        if len(rows) and self.ax.dataLim.containsx(price := rows["oracle_break_even"].iloc[0]):
            label = METRICS["oracle_break_even"].title
            self.ax.axvline(price, label=label, **DASHED_GUIDE)
            self.add_to_legend(label, DASHED_GUIDE)

    def finish_metric(self, caption: str, is_total: bool = False) -> PaperFigure:
        """Finish the figure, saying whose metric it shows if there are several transmitters."""
        if self.context.has_neighbours:
            caption += " Of the first transmitter."
        elif is_total and self.context.has_several_transmitters:
            caption += SUMMED_CAPTION
        return self.finish(caption, self.context.sweep.held(self.key))


def reward(context: Context) -> PaperFigure | None:
    axis = context.sweep.axis
    if not has_values(rows := context.at_point(context.results.summary, axis), "reward"):
        return None
    chart = _Chart(context, rows, axis)
    chart.draw(chart.ax, "reward")
    for column, (label, style) in BENCHMARKS.items():
        chart.add_benchmark(column, label, style)
    chart.add_oracle_break_even()
    caption = "Reward: throughput less the cost of the probes, and of energy where it has a price."
    if has_values(chart.rows, "oracle_reward"):
        caption += (
            " The oracle knows the statistics, the no-probe benchmark always sends on the best "
            "channel, and the genie gets the best rate of every slot for free."
        )
    return chart.finish_metric(caption, is_total=True)


def probe_rate(context: Context) -> PaperFigure | None:
    summary, axis = context.results.summary, context.sweep.axis
    probers = summary[summary.groupby("policy")["probe_rate"].transform("max") > 0]
    if (rows := context.at_point(probers, axis)).empty:
        return None
    chart = _Chart(context, rows, axis)
    chart.draw(chart.ax, "probe_rate")
    top = max(1.0, rows["probe_rate"].max())
    chart.ax.set(**{f"{chart.along}lim": (-0.04 * top, 1.04 * top)})
    chart.add_oracle_break_even()
    caption = "How often each policy probes. Those that never do are left out."
    return chart.finish_metric(caption, is_total=True)


def gain(context: Context) -> PaperFigure | None:
    caption = "Each learner's reward less that of its twin without probes."
    return _plot_gain(context, "gain", "break_even", caption)


def delay_gain(context: Context) -> PaperFigure | None:
    caption = (
        "How much lower each learner's mean delay is than that of its twin without probes, "
        "wherever the quicker of the two delivers as much."
    )
    return _plot_gain(context, "delay_gain_ms", "delay_break_even", caption)


def _plot_gain(context: Context, column: str, end: str, caption: str) -> PaperFigure | None:
    """Plot a column of the gains table, with the break-evens in column `end` of their table."""
    axis, results = context.sweep.axis, context.results
    if not has_values(rows := context.at_point(results.gains, axis), column):
        return None
    chart = _Chart(context, rows, axis)
    ends = context.at_price(results.break_even, axis)
    if len(searched := context.at_price(results.break_even_search, axis)):
        # The search can go far beyond what was swept and where the gains end.
        searched = searched[searched[axis] <= np.fmax(chart.values[-1], 2 * ends[end].max())]
        caption += " Ticks mark the further prices that the break-even search played."
    chart.draw(ax := chart.ax, column, searched)
    (ax.axhline if chart.has_lines else ax.axvline)(0, **GUIDE)
    if column == "gain":
        chart.add_oracle_break_even()
    if has_values(ends, end):
        for name, found in context.by_policy(ends.dropna(subset=end)).items():
            colour, at_foot = chart.styles[name]["color"], ax.get_xaxis_transform()
            ax.plot(found[end], [0.025], color=colour, transform=at_foot, **_BREAK_EVEN)
        chart.add_to_legend("Learner's break-even", _BREAK_EVEN | {"color": "0.35"})
    rivals = {row["policy"]: named_rival(row) for row in rows.to_dict("records")}
    for name, rival in rivals.items():
        caption += f" For {name}, {rival} takes the twin's place." if rival else ""
    return chart.finish_metric(caption, is_total=column == "gain")


def final_regret(context: Context) -> PaperFigure | None:
    """Plot the final regret along a sweep, but not along a price, where it mirrors the reward."""
    if context.sweep.axis in (None, context.sweep.price):
        return None
    return _plot(context, ["regret"], "Regret at the end of the run.")


def delay(context: Context) -> PaperFigure | None:
    return _plot(context, ["delay_mean_ms", "delay_p99_ms"], "The delay of delivered packets.")


def energy(context: Context) -> PaperFigure | None:
    caption = "The energy of probes and sends, per bit delivered."
    return _plot(context, ["energy_nj_per_bit"], caption)


def _plot(context: Context, columns: list[str], caption: str) -> PaperFigure | None:
    """Plot metrics of the summary, on a logarithmic scale if they span decades."""
    axis = context.sweep.axis
    if not has_values(rows := context.at_point(context.results.summary, axis), columns[0]):
        return None
    chart = _Chart(context, rows, axis, len(columns))
    for ax, column in zip(chart.panels, columns, strict=True):
        chart.draw(ax, column)
        if not axes.differ_widely(means := rows[column]):
            if means.abs().max() >= 1e4:
                axes.short_ticks(ax.yaxis if chart.has_lines else ax.xaxis)
        elif means.min() > 0:
            axes.log_scale(ax, chart.along, means.min(), means.max())
            # An interval that reaches below 0 would otherwise set the limit.
            ax.set(**{f"{chart.along}lim": (means.min() / 1.6, means.max() * 1.6)})
        else:
            axes.symlog_scale(ax, chart.along, means)
    return chart.finish_metric(caption)


def break_even(context: Context) -> PaperFigure | None:
    """Plot each learner's break-even price against the first other swept key."""
    price = context.sweep.price
    key = next((key for key in context.sweep.keys if key != price), None)
    rows = context.at_price(context.results.break_even, price, key)
    if not price or not key or not has_values(rows, "break_even"):
        return None
    chart = _Chart(context, rows, key)
    chart.draw(ax := chart.ax, "break_even")
    if has_values(rows, "break_even_low"):
        whiskers = ax.vlines if chart.has_lines else ax.hlines
        for line, (name, ends) in zip(ax.lines, context.by_policy(chart.rows).items(), strict=True):
            places = line.get_xdata() if chart.has_lines else line.get_ydata()
            # An interval with no upper end runs a little past the highest break-even.
            top = ends["break_even_high"].replace(np.inf, 1.2 * rows["break_even"].max())
            whiskers(places, ends["break_even_low"], top, chart.styles[name]["color"], alpha=0.4)
    chart.add_benchmark("oracle_break_even", *BENCHMARKS["oracle_reward"])
    ax.set(**{f"{chart.along}label": context.title(price).replace("Probe", "Break-even")})
    caption = (
        "The price up to which each learner's gain lasts. "
        "It has no mark where it gains at no price, or still at the highest."
    )
    return chart.finish(caption, context.sweep.held(price, key))
