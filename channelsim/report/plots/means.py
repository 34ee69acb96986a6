"""Each policy's mean of a metric: as lines against a swept number, or else as rows of dots."""

import numpy as np
import pandas as pd

from channelsim.report.context import Context, has_values, is_shared
from channelsim.report.plots.canvas import SUMMED_CAPTION
from channelsim.report.plots.chart import Chart
from channelsim.report.plots.style import BENCHMARKS, DASHED_GUIDE, PaperFigure, Style
from channelsim.results.metrics import METRICS
from channelsim.results.wording import named_rival

_BREAK_EVEN: Style = {"marker": "v", "linestyle": "none", "markersize": 5}


class _Means(Chart):
    """A chart along one swept key or none, to which the report adds its benchmarks."""

    def __init__(
        self,
        context: Context,
        rows: pd.DataFrame,
        key: str | None,
        *columns: str,
        further: pd.DataFrame | None = None,
    ) -> None:
        super().__init__(context, rows, columns, key or "policy", further=further)
        self.key, self.ax = key, self.panels[0]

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
    chart = _Means(context, rows, axis, "reward")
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
    chart = _Means(context, rows, axis, "probe_rate")
    top = max(1.0, rows["probe_rate"].max())
    chart.ax.set(**{f"{chart.direction}lim": (-0.04 * top, 1.04 * top)})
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
    ends = context.at_price(results.break_even, axis)
    if len(searched := context.at_price(results.break_even_search, axis)):
        # The search can go far beyond what was swept and where the gains end.
        searched = searched[searched[axis] <= np.fmax(rows[axis].max(), 2 * ends[end].max())]
        caption += " Ticks mark the further prices that the break-even search played."
    chart = _Means(context, rows, axis, column, further=searched)
    if column == "gain":
        chart.add_oracle_break_even()
    if has_values(ends, end):
        for name, found in context.by_policy(ends.dropna(subset=end)).items():
            colour, at_foot = chart.styles[name]["color"], chart.ax.get_xaxis_transform()
            chart.ax.plot(found[end], [0.025], color=colour, transform=at_foot, **_BREAK_EVEN)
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
    axis = context.sweep.axis
    if not has_values(rows := context.at_point(context.results.summary, axis), columns[0]):
        return None
    return _Means(context, rows, axis, *columns).finish_metric(caption)


def break_even(context: Context) -> PaperFigure | None:
    """Plot each learner's break-even price against the first other swept key."""
    price = context.sweep.price
    key = next((key for key in context.sweep.keys if key != price), None)
    rows = context.at_price(context.results.break_even, price, key)
    if not price or not key or not has_values(rows, "break_even"):
        return None
    chart = _Means(context, rows, key, "break_even")
    chart.add_benchmark("oracle_break_even", *BENCHMARKS["oracle_reward"])
    caption = (
        "The price up to which each learner's gain lasts. "
        "It has no mark where it gains at no price, or still at the highest."
    )
    return chart.finish(caption, context.sweep.held(price, key))
