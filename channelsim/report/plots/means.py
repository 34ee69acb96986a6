"""Each policy's mean of a metric: as lines against a swept number, or else as rows of dots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from channelsim.report.context import Context, has_values, is_numeric, is_shared, rows_at
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import SUMMED_CAPTION, Canvas, Plot
from channelsim.report.plots.style import BENCHMARKS, DASHED_GUIDE, GUIDE, Style
from channelsim.results.metrics import PRICE_KEYS
from channelsim.results.wording import named_rival

_BREAK_EVEN: Style = {"marker": "v", "linestyle": "none", "markersize": 5}
_SEARCHED: Style = {"marker": "|", "markersize": 3, "markevery": 1}


class _Chart:
    """A panel for each column, along one swept key or none. The means are on the axis `along`.

    `searched` has rows at the prices that the break-even search added, for lines to pass through.
    """

    def __init__(
        self,
        context: Context,
        rows: pd.DataFrame,
        columns: Sequence[str],
        key: str | None,
        searched: pd.DataFrame | None = None,
    ) -> None:
        self._context, self._key, self._searched = context, key, searched
        self._values = context.sweep.values[key] if key else []
        self.has_lines = bool(key) and is_numeric(self._values)
        self.along: axes.Direction = "y" if self.has_lines else "x"
        self.rows = rows.sort_values(key, kind="stable") if key and self.has_lines else rows
        self.canvas = Canvas(context, columns=len(columns), sharey=not self.has_lines)
        self.ax = self.canvas.panels[0]
        for ax, column in zip(self.canvas.panels, columns, strict=True):
            (self._draw_lines if self.has_lines else self._draw_dots)(ax, column)
            ax.set(**{f"{self.along}label": context.title(column)})
            ax.grid(axis=self.along)

    def _draw_lines(self, ax: Axes, column: str) -> None:
        key, searched = str(self._key), self._searched
        axes.swept_scale(ax, self._values)
        if searched is None:
            axes.policy_lines(self.canvas, ax, self.rows, key, column)
        else:
            searched = searched[searched[key] > 0] if ax.get_xscale() == "log" else searched
            for name, swept in self._context.by_policy(self.rows):
                style = self.canvas.styles[name]
                self.canvas.add_to_legend(name, style)
                axes.dots(ax, swept[key], swept[["policy", column]], column, style, "y")
                both = pd.concat([swept, rows_at(searched, {"policy": name})])
                both = both.drop_duplicates(key).sort_values(key)
                axes.line(ax, both, key, column, "_searched", style | _SEARCHED)
        ax.set_xlabel(self.canvas.text(self._context.title(key), 2.7))
        ax.locator_params(axis="y", nbins=6)

    def _draw_dots(self, ax: Axes, column: str) -> None:
        policies = dict(self._context.by_policy(self.rows))
        names, key = (self._values, self._key) if self._key else (list(policies), "policy")
        crowd = self.rows.groupby(key).size().max()
        offsets = axes.side_by_side(len(policies)) * (crowd > 1)
        for offset, (name, rows) in zip(offsets, policies.items(), strict=True):
            style = self.canvas.styles[name]
            places = pd.Index(names).get_indexer(pd.Index(rows[key])) + offset
            axes.dots(ax, places, rows, column, style, "x")
            if self._key:
                self.canvas.add_to_legend(name, style | {"linestyle": "none"})
        height = axes.label_rows(self.canvas, ax, names, max(0.2, 0.085 * crowd), most=6)
        self.canvas.height = 0.5 + max(height, 0.4)
        ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        if self._key and ax is self.ax:
            ax.set_ylabel(self.canvas.text(self._context.title(self._key), max(height, 1.3)))
            self.canvas.height = max(self.canvas.height, 1.8)

    def add_benchmark(self, column: str, label: str, style: Style) -> None:
        """Draw a benchmark's column, unless the policies have different values of it."""
        if not has_values(self.rows, column):
            return
        if not self.rows.groupby(self._key or (lambda _: 0))[column].agg(is_shared).all():
            return
        if self._key is None:
            self.ax.axvline(self.rows[column].iloc[0], label=label, **style)
        else:
            means = self.rows.groupby(self._key)[column].first().reindex(self._values).to_numpy()
            if self.has_lines:
                self.ax.plot(self._values, means, label=label, **style)
            else:
                places = np.arange(len(means))
                self.ax.vlines(means, places - 0.45, places + 0.45, label=label, **style)
        self.canvas.add_to_legend(label, style)

    def add_break_even(self, column: str | None = None, of_oracle: bool = True) -> None:
        """Mark the oracle's break-even if the axis reaches it, and the learners' in `column`."""
        table = self._context.results.break_even
        if table.empty or not self.has_lines:
            return
        rows = rows_at(table, {"price": self._key} | self._context.sweep.held(self._key))
        low, high = self.ax.dataLim.intervalx
        if of_oracle and len(rows) and low <= rows["oracle_break_even"].iloc[0] <= high:
            label = "Oracle's break-even"
            self.ax.axvline(rows["oracle_break_even"].iloc[0], label=label, **DASHED_GUIDE)
            self.canvas.add_to_legend(label, DASHED_GUIDE)
        for name, ends in self._context.by_policy(rows.dropna(subset=column)) if column else ():
            colour, at_foot = self.canvas.styles[name]["color"], self.ax.get_xaxis_transform()
            self.ax.plot(ends[column], [0.025], color=colour, transform=at_foot, **_BREAK_EVEN)
            self.canvas.add_to_legend("Learner's break-even", _BREAK_EVEN | {"color": "0.35"})

    def add_whiskers(self, low: str, high: str) -> None:
        """Draw whiskers from column `low` to column `high` of the break-even table."""
        whiskers = self.ax.vlines if self.has_lines else self.ax.hlines
        policies = self._context.by_policy(self.rows)
        for line, (name, rows) in zip(self.ax.lines, policies, strict=False):
            places = line.get_xdata() if self.has_lines else line.get_ydata()
            # An interval with no upper end runs a little past the highest break-even.
            top = rows[high].replace(np.inf, 1.2 * self.rows["break_even"].max())
            whiskers(places, rows[low], top, colors=self.canvas.styles[name]["color"], alpha=0.4)

    def log_scale_if_wide(self, columns: Sequence[str]) -> None:
        for ax, column in zip(self.canvas.panels, columns, strict=True):
            means = self.rows[column]
            if not axes.differ_widely(means):
                if means.abs().max() >= 1e4:
                    axes.shorten_numbers(ax.yaxis if self.has_lines else ax.xaxis)
            elif means.min() > 0:
                axes.log_scale(ax, self.along, means.min(), means.max())
                # An interval that reaches below 0 would otherwise set the limit.
                ax.set(**{f"{self.along}lim": (means.min() / 1.6, means.max() * 1.6)})
            else:
                axes.symlog_scale(ax, self.along, means)

    def finish(self, caption: str, is_total: bool = False) -> Plot:
        """Finish the figure, saying whose metric it shows if there are several transmitters."""
        if self._context.has_neighbours:
            caption += " Of the first transmitter."
        elif is_total and self._context.has_several_transmitters:
            caption += SUMMED_CAPTION
        return self.canvas.finish(caption, self._context.sweep.held(self._key))


def _chart(context: Context, table: pd.DataFrame, *columns: str) -> _Chart | None:
    """Chart columns along the sweep's axis, or return None if the first has no values."""
    axis = context.sweep.axis
    rows = rows_at(table, context.sweep.held(axis))
    return _Chart(context, rows, columns, axis) if has_values(rows, columns[0]) else None


def reward(context: Context) -> Plot | None:
    if not (chart := _chart(context, context.results.summary, "reward")):
        return None
    for column, (label, style) in BENCHMARKS.items():
        chart.add_benchmark(column, label, style)
    chart.add_break_even()
    caption = "Reward: throughput less the cost of the probes."
    if has_values(chart.rows, "oracle_reward"):
        caption += (
            " The oracle knows the statistics, the no-probe benchmark always sends on the best "
            "channel, and the genie gets the best rate of every slot for free."
        )
    return chart.finish(caption, is_total=True)


def _gain(context: Context, column: str, end: str, caption: str) -> Plot | None:
    """Plot a column of the gains table, with the break-evens in column `end` of their table."""
    axis, results = context.sweep.axis, context.results
    if not has_values(rows := rows_at(results.gains, held := context.sweep.held(axis)), column):
        return None
    searched = rows_at(results.break_even_search, {"price": axis} | held)
    if axis and len(searched):
        # The search can go far beyond what was swept and where the gains end.
        ends = rows_at(results.break_even, {"price": axis} | held)[end]
        highest = np.fmax(context.sweep.values[axis][-1], 2 * ends.max())
        searched = searched[searched[axis] <= highest]
        caption += " Ticks mark the further prices that the break-even search played."
    chart = _Chart(context, rows, [column], axis, searched if len(searched) else None)
    (chart.ax.axhline if chart.has_lines else chart.ax.axvline)(0, **GUIDE)
    chart.add_break_even(end, of_oracle=column == "gain")
    rivals = {row["policy"]: named_rival(row) for row in rows.to_dict("records")}
    caption += "".join(
        f" For {name}, {rival} takes the twin's place." for name, rival in rivals.items() if rival
    )
    return chart.finish(caption, is_total=column == "gain")


def gain(context: Context) -> Plot | None:
    caption = "Each learner's reward less that of its twin without probes."
    return _gain(context, "gain", "break_even", caption)


def delay_gain(context: Context) -> Plot | None:
    caption = (
        "How much lower each learner's mean delay is than that of its twin without probes, "
        "wherever the quicker of the two delivers as much."
    )
    return _gain(context, "delay_gain_ms", "delay_break_even", caption)


def probe_rate(context: Context) -> Plot | None:
    summary = context.results.summary
    probers = summary[summary.groupby("policy")["probe_rate"].transform("max") > 0]
    if not (chart := _chart(context, probers, "probe_rate")):
        return None
    top = max(1.0, chart.rows["probe_rate"].max())
    chart.ax.set(**{f"{chart.along}lim": (-0.04 * top, 1.04 * top)})
    chart.add_break_even()
    caption = "How often each policy probes. Those that never do are left out."
    return chart.finish(caption, is_total=True)


def _plot_summary(context: Context, columns: Sequence[str], caption: str) -> Plot | None:
    """Plot metrics of the summary, on a logarithmic scale if they span decades."""
    if not (chart := _chart(context, context.results.summary, *columns)):
        return None
    chart.log_scale_if_wide(columns)
    return chart.finish(caption)


def final_regret(context: Context) -> Plot | None:
    """Plot the final regret along a sweep, but not along a price, where it mirrors the reward."""
    if context.sweep.axis is None or context.sweep.axis.lower() in PRICE_KEYS:
        return None
    return _plot_summary(context, ["regret"], "Regret at the end of the run.")


def delay(context: Context) -> Plot | None:
    return _plot_summary(
        context, ["delay_mean_ms", "delay_p99_ms"], "The delay of delivered packets."
    )


def energy(context: Context) -> Plot | None:
    caption = "The energy of probes and sends, per bit delivered."
    return _plot_summary(context, ["energy_nj_per_bit"], caption)


def break_even(context: Context) -> Plot | None:
    """Plot each learner's break-even price against the first other swept key."""
    price = context.sweep.price
    key = next((key for key in context.sweep.keys if key != price), None)
    if not price or not key or context.results.break_even.empty:
        return None
    held = context.sweep.held(price, key)
    rows = rows_at(context.results.break_even, {"price": price} | held)
    if not has_values(rows, "break_even"):
        return None
    chart = _Chart(context, rows, ["break_even"], key)
    if has_values(rows, "break_even_low"):
        chart.add_whiskers("break_even_low", "break_even_high")
    chart.add_benchmark("oracle_break_even", *BENCHMARKS["oracle_reward"])
    chart.ax.set(**{f"{chart.along}label": context.title(price).replace("Probe", "Break-even")})
    caption = (
        "The price up to which each learner's gain lasts. "
        "It has no mark where it gains at no price, or still at the highest."
    )
    return chart.canvas.finish(caption, held)
