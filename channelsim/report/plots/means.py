"""Each policy's means: as lines against a swept number, or else as rows of dots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from channelsim.report.plots import marks, scales
from channelsim.report.plots.sheet import COLUMN_INCHES, PAGE_INCHES, Plate, Sheet
from channelsim.report.plots.styles import BENCHMARKS, DASHED_GUIDE, GUIDE, Look
from channelsim.report.sweep import is_numeric, rows_at
from channelsim.report.view import View, has, is_shared
from channelsim.results.metrics import PRICE_KEYS
from channelsim.results.wording import named_rival

_BREAK_EVEN: Look = {"marker": "v", "linestyle": "none", "markersize": 5}
_FURTHER: Look = {"marker": "|", "markersize": 3, "markevery": 1}


class _Chart:
    """A panel a column, along one swept key or none."""

    def __init__(
        self,
        view: View,
        rows: pd.DataFrame,
        columns: Sequence[str],
        key: str | None,
        further: pd.DataFrame | None = None,
    ) -> None:
        """`further` has rows at values that were not swept, for the lines to pass through."""
        self._view, self._key, self._further = view, key, further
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
            self.sheet.explain(name, look)
            if self._further is not None:
                no_whiskers = np.zeros(len(own))
                marks.dots(axes, own[key], own[column].to_numpy(), no_whiskers, name, look, "y")
                further = rows_at(self._further, {"policy": name})
                further = further[further[key] > 0] if axes.get_xscale() == "log" else further
                own = pd.concat([own, further]).drop_duplicates(key).sort_values(key)
                name, look = "_further", look | _FURTHER
            marks.line(axes, own[key].to_numpy(), *marks.with_intervals(own, column), name, look)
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
        if not self.rows.groupby(self._key or (lambda _: 0))[column].agg(is_shared).all():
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

    def add_break_even(self, column: str | None = None, of_oracle: bool = True) -> None:
        """The oracle's where the axis reaches it, and each learner's from a `column`."""
        table = self._view.results.break_even
        if table.empty or not self.has_lines:
            return
        rows = rows_at(table, {"price": self._key} | self._view.sweep.held(self._key))
        low, high = self.axes.dataLim.intervalx
        if of_oracle and len(rows) and low <= rows["oracle_break_even"].iloc[0] <= high:
            label = "Oracle's break-even"
            self.axes.axvline(rows["oracle_break_even"].iloc[0], label=label, **DASHED_GUIDE)
            self.sheet.explain(label, DASHED_GUIDE)
        for name, own in self._view.by_policy(rows.dropna(subset=column)) if column else ():
            colour, at_foot = self._view.looks[name]["color"], self.axes.get_xaxis_transform()
            self.axes.plot(own[column], [0.025], color=colour, transform=at_foot, **_BREAK_EVEN)
            self.sheet.explain("Learner's break-even", _BREAK_EVEN | {"color": "0.35"})

    def add_ranges(self, low: str, high: str) -> None:
        """Whiskers between two columns."""
        whiskers = self.axes.vlines if self.has_lines else self.axes.hlines
        for line, (name, own) in zip(
            self.axes.lines, self._view.by_policy(self.rows), strict=False
        ):
            places = line.get_xdata() if self.has_lines else line.get_ydata()
            # An interval with no upper end runs a little past the highest break-even.
            top = own[high].replace(np.inf, 1.2 * self.rows["break_even"].max())
            whiskers(places, own[low], top, colors=self._view.looks[name]["color"], alpha=0.4)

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
        if self._view.has_neighbours:
            caption += " Of the first transmitter."
        elif is_total and not self._view.results.transmitters.empty:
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
    chart.add_break_even()
    caption = "Reward: throughput less the cost of the probes."
    if has(chart.rows, "oracle_reward"):
        caption += (
            " The oracle knows the statistics, the no-probe benchmark always sends on the best "
            "channel, and the genie gets the best rate of every slot for free."
        )
    return chart.finish(caption, is_total=True)


def _gain(view: View, column: str, end: str, caption: str) -> Plate | None:
    axis, results = view.sweep.axis, view.results
    if not has(rows := rows_at(results.gains, held := view.sweep.held(axis)), column):
        return None
    further = rows_at(results.break_even_search, {"price": axis} | held)
    if axis and len(further):
        # The search can go far beyond what was swept and where the gains end.
        ends = rows_at(results.break_even, {"price": axis} | held)[end]
        further = further[further[axis] <= np.fmax(view.sweep.values[axis][-1], 2 * ends.max())]
        caption += " Ticks mark the further prices that the break-even search played."
    chart = _Chart(view, rows, [column], axis, further if len(further) else None)
    chart.add_zero()
    chart.add_break_even(end, of_oracle=column == "gain")
    rivals = {row["policy"]: named_rival(row) for row in rows.to_dict("records")}
    caption += "".join(
        f" For {name}, {own} takes the twin's place." for name, own in rivals.items() if own
    )
    return chart.finish(caption, is_total=column == "gain")


def gain(view: View) -> Plate | None:
    caption = "Each learner's reward less that of its twin without probes."
    return _gain(view, "gain", "break_even", caption)


def delay_gain(view: View) -> Plate | None:
    caption = (
        "How much lower each learner's mean delay is than that of its twin without probes, "
        "wherever the quicker of the two delivers as much."
    )
    return _gain(view, "delay_gain_ms", "delay_break_even", caption)


def probe_rate(view: View) -> Plate | None:
    summary = view.results.summary
    probers = summary[summary.groupby("policy")["probe_rate"].transform("max") > 0]
    if not (chart := _chart(view, probers, "probe_rate")):
        return None
    top = max(1.0, chart.rows["probe_rate"].max())
    chart.axes.set(**{f"{chart.along}lim": (-0.04 * top, 1.04 * top)})
    chart.add_break_even()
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
    if view.sweep.axis is None or view.sweep.axis.lower() in PRICE_KEYS:
        return None
    return _spread(view, ["regret"], "Regret at the end of the run.")


def delay(view: View) -> Plate | None:
    return _spread(view, ["delay_mean_ms", "delay_p99_ms"], "The delay of delivered packets.")


def energy(view: View) -> Plate | None:
    caption = "The energy of probes and sends, per bit delivered."
    return _spread(view, ["energy_nj_per_bit"], caption)


def break_even(view: View) -> Plate | None:
    """Against the second swept key."""
    price = view.sweep.price
    key = next((key for key in view.sweep.keys if key != price), None)
    if not price or not key or view.results.break_even.empty:
        return None
    held = view.sweep.held(price, key)
    rows = rows_at(view.results.break_even, {"price": price} | held)
    if not has(rows, "break_even"):
        return None
    chart = _Chart(view, rows, ["break_even"], key)
    if has(rows, "break_even_low"):
        chart.add_ranges("break_even_low", "break_even_high")
    chart.add_benchmark("oracle_break_even", *BENCHMARKS["oracle_reward"])
    chart.axes.set(**{f"{chart.along}label": view.title(price).replace("Probe", "Break-even")})
    caption = (
        "The price up to which each learner's gain lasts. "
        "It has no mark where it gains at no price, or still at the highest."
    )
    return chart.sheet.finish(caption, held)
