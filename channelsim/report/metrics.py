"""Each policy's means: as lines against a swept number, or else as rows of dots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from channelsim.report import marks, scales
from channelsim.report.looks import BENCHMARKS, DASHED_GUIDE, GUIDE, Look
from channelsim.report.sheet import COLUMN_INCHES, PAGE_INCHES, Plate, Sheet
from channelsim.report.sweep import is_numeric, rows_at
from channelsim.report.view import View, has
from channelsim.wording import PRICES

_BREAK_EVEN: Look = {"marker": "v", "linestyle": "none", "markersize": 5}


class _Chart:
    """A panel a column, along one swept key or none."""

    def __init__(
        self, view: View, rows: pd.DataFrame, columns: Sequence[str], key: str | None
    ) -> None:
        self._view, self._key = view, key
        self._values = view.sweep.values[key] if key else []
        self.has_lines = bool(key) and is_numeric(self._values)
        self.along = "y" if self.has_lines else "x"
        """The axis of the means."""
        self.rows = rows.sort_values(key, kind="stable") if key and self.has_lines else rows
        width = COLUMN_INCHES if len(columns) == 1 else PAGE_INCHES
        self.sheet = Sheet(width, columns=len(columns), sharey=not self.has_lines)
        self.axes = self.sheet.panels[0]
        for axes, column in zip(self.sheet.panels, columns, strict=True):
            (self._draw_lines if self.has_lines else self._draw_dots)(axes, column)
            axes.set(**{f"{self.along}label": view.title(column)})
            axes.grid(axis="y" if self.has_lines else "x")

    def _draw_lines(self, axes: Axes, column: str) -> None:
        key = str(self._key)
        scales.swept_axis(axes, self._values)
        for name, own in self._view.by_policy(self.rows):
            look = self._view.looks[name]
            marks.line(axes, own[key].to_numpy(), *marks.with_intervals(own, column), name, look)
            self.sheet.explain(name, look)
        axes.set_xlabel(self.sheet.text(self._view.title(key), 2.7))
        axes.locator_params(axis="y", nbins=6)

    def _draw_dots(self, axes: Axes, column: str) -> None:
        policies = dict(self._view.by_policy(self.rows))
        names, key = (self._values, self._key) if self._key else (list(policies), "policy")
        crowd = self.rows.groupby(key).size().max()
        offsets = marks.side_by_side(len(policies)) * (crowd > 1)
        for offset, (name, own) in zip(offsets, policies.items(), strict=True):
            places, look = (
                pd.Index(names).get_indexer(pd.Index(own[key])) + offset,
                self._view.looks[name],
            )
            marks.dots(axes, places, *marks.with_intervals(own, column), name, look, "x")
            if self._key:
                self.sheet.explain(name, look | {"linestyle": "none"})
        height = scales.name_rows(self.sheet, axes, names, max(0.2, 0.085 * crowd), most=6)
        self.sheet.height = 0.5 + max(height, 0.4)
        axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
        if self._key and axes is self.axes:
            axes.set_ylabel(self.sheet.text(self._view.title(self._key), max(height, 1.3)))
            self.sheet.height = max(self.sheet.height, 1.8)

    def add_benchmark(self, column: str, label: str, look: Look) -> None:
        if not has(self.rows, column):
            return
        if self._key is None:
            self.axes.axvline(self.rows[column].iloc[0], label=label, **look)
        else:
            means = self.rows.groupby(self._key)[column].first().reindex(self._values).to_numpy()
            if self.has_lines:
                self.axes.plot(self._values, means, label=label, **look)
            else:
                places = np.arange(len(means))
                self.axes.vlines(means, places - 0.45, places + 0.45, label=label, **look)
        self.sheet.explain(label, look)

    def add_zero(self) -> None:
        (self.axes.axhline if self.has_lines else self.axes.axvline)(0, **GUIDE)

    def add_break_even(self, of_learners: bool) -> None:
        """Where the axis is a price. What lies beyond the sweep is left out."""
        table = self._view.results.break_even
        if table.empty or not self.has_lines:
            return
        rows = rows_at(table, {"price": self._key} | self._view.sweep.held(self._key))
        if len(rows) and self._values[0] <= rows["oracle_break_even"].iloc[0] <= self._values[-1]:
            label = "Oracle's break-even"
            self.axes.axvline(rows["oracle_break_even"].iloc[0], label=label, **DASHED_GUIDE)
            self.sheet.explain(label, DASHED_GUIDE)
        ends = rows.dropna(subset="break_even")
        for name, own in self._view.by_policy(ends) if of_learners else ():
            colour, at_foot = self._view.looks[name]["color"], self.axes.get_xaxis_transform()
            self.axes.plot(
                own["break_even"], [0.025], color=colour, transform=at_foot, **_BREAK_EVEN
            )
            self.sheet.explain("Learner's break-even", _BREAK_EVEN | {"color": "0.35"})

    def add_ranges(self, low: str, high: str) -> None:
        """Whiskers between two columns."""
        whiskers = self.axes.vlines if self.has_lines else self.axes.hlines
        for line, (name, own) in zip(
            self.axes.lines, self._view.by_policy(self.rows), strict=False
        ):
            places = line.get_xdata() if self.has_lines else line.get_ydata()
            whiskers(places, own[low], own[high], colors=self._view.looks[name]["color"], alpha=0.4)

    def spread_if_wide(self, columns: Sequence[str]) -> None:
        for axes, column in zip(self.sheet.panels, columns, strict=True):
            means = self.rows[column]
            if not scales.differ_widely(means):
                if means.abs().max() >= 1e4:
                    scales.shorten_numbers(axes.yaxis if self.has_lines else axes.xaxis)
            elif means.min() > 0:
                scales.logarithmic(axes, self.along, means.min(), means.max())
                # An interval that reaches below 0 would otherwise set the limit.
                axes.set(**{f"{self.along}lim": (means.min() / 1.6, means.max() * 1.6)})
            else:
                scales.signed_logarithmic(axes, self.along, means)

    def finish(self, caption: str, is_total: bool = False) -> Plate:
        if is_total and not self._view.results.transmitters.empty:
            caption += " Summed over the transmitters."
        return self.sheet.finish(caption, self._view.sweep.held(self._key))


def _chart(view: View, table: pd.DataFrame, *columns: str) -> _Chart | None:
    rows = rows_at(table, view.sweep.held(view.sweep.axis))
    return _Chart(view, rows, columns, view.sweep.axis) if has(rows, columns[0]) else None


def reward(view: View) -> Plate | None:
    if not (chart := _chart(view, view.results.summary, "reward")):
        return None
    for column, (label, look) in BENCHMARKS.items():
        chart.add_benchmark(column, label, look)
    chart.add_break_even(of_learners=False)
    caption = "Reward: throughput less the cost of the probes."
    if has(chart.rows, "oracle_reward"):
        caption += (
            " The oracle knows the statistics, the no-probe benchmark always sends on the best "
            "channel, and the genie gets the best rate of every slot for free."
        )
    return chart.finish(caption, is_total=True)


def gain(view: View) -> Plate | None:
    if not (chart := _chart(view, view.results.gains, "gain")):
        return None
    chart.add_zero()
    chart.add_break_even(of_learners=True)
    return chart.finish("Each learner's reward less its twin's, which never probes.", is_total=True)


def probe_rate(view: View) -> Plate | None:
    summary = view.results.summary
    probers = summary[summary.groupby("policy")["probe_rate"].transform("max") > 0]
    if not (chart := _chart(view, probers, "probe_rate")):
        return None
    top = max(1.0, chart.rows["probe_rate"].max())
    chart.axes.set(**{f"{chart.along}lim": (-0.04 * top, 1.04 * top)})
    chart.add_break_even(of_learners=False)
    return chart.finish(
        "How often each policy probes. Those that never do are left out.", is_total=True
    )


def _spread(view: View, columns: Sequence[str], caption: str) -> Plate | None:
    if not (chart := _chart(view, view.results.summary, *columns)):
        return None
    chart.spread_if_wide(columns)
    return chart.finish(caption)


def final_regret(view: View) -> Plate | None:
    """Against a price it would only mirror the reward."""
    if view.sweep.axis is None or view.sweep.axis.lower() in PRICES:
        return None
    return _spread(view, ["regret"], "Regret at the end of the run.")


def delay(view: View) -> Plate | None:
    return _spread(view, ["delay_mean_ms", "delay_p99_ms"], "The delay of delivered packets.")


def energy(view: View) -> Plate | None:
    caption = "The energy of probes and sends, per bit delivered."
    return _spread(view, ["energy_nj_per_bit"], caption)


def break_even(view: View) -> Plate | None:
    """Against the second swept key."""
    if len(view.sweep.keys) < 2 or view.results.break_even.empty:
        return None
    price, key = view.sweep.keys[:2]
    held = view.sweep.held(price, key)
    rows = rows_at(view.results.break_even, {"price": price} | held)
    if not has(rows, "break_even"):
        return None
    chart = _Chart(view, rows, ["break_even"], key)
    chart.add_ranges("paid_at", "unpaid_at")
    chart.add_benchmark("oracle_break_even", *BENCHMARKS["oracle_reward"])
    chart.axes.set(**{f"{chart.along}label": view.title(price).replace("Probe", "Break-even")})
    caption = (
        "The price up to which probing pays. A whisker joins the two prices tried on either side. "
        "A learner has no mark where it pays at none of them, or still at the highest."
    )
    return chart.sheet.finish(caption, held)
