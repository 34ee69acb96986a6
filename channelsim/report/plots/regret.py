"""Regret over time, whole and in its two parts."""

import pandas as pd
from matplotlib.axes import Axes

from channelsim.report.plots import marks, scales
from channelsim.report.plots.sheet import COLUMN_INCHES, PAGE_INCHES, Plate, Sheet
from channelsim.report.plots.styles import GUIDE
from channelsim.report.view import View, has


def regret(view: View) -> Plate | None:
    if not has(rows := view.at_point(view.results.curves), "regret"):
        return None
    sheet = Sheet(COLUMN_INCHES)
    caption = "Regret: the oracle's reward on the same fading less the policy's, summed over slots."
    return sheet.finish(caption + _draw(view, sheet, rows, ["regret"]), view.sweep.point)


def regret_parts(view: View) -> Plate | None:
    """Without probes there is only one part."""
    rows = view.at_point(view.results.curves)
    if not has(rows, "regret") or not view.at_point(view.results.summary)["probe_rate"].any():
        return None
    sheet = Sheet(PAGE_INCHES, columns=2)
    caption = (
        "The two parts of the regret: from choosing the wrong action (left), and from deciding "
        "wrongly after a probe (right)."
    )
    caption += _draw(view, sheet, rows, ["action_regret", "reference_regret"])
    return sheet.finish(caption, view.sweep.point)


def _draw(view: View, sheet: Sheet, rows: pd.DataFrame, columns: list[str]) -> str:
    """Returns what the caption must say of the scales."""
    remark = ""
    for axes, column in zip(sheet.panels, columns, strict=True):
        for name, own in view.by_policy(rows):
            look = view.looks[name]
            marks.line(axes, own["slot"].to_numpy(), *marks.with_intervals(own, column), name, look)
            sheet.explain(name, look)
        axes.set(xlabel="Slot", ylabel=view.title(column))
        axes.grid(axis="y")
        _scale(axes, rows, column)
        if axes.get_yscale() == "symlog":
            remark = " A logarithmic scale that reaches 0 is linear up to its first tick."
    return remark


def _scale(axes: Axes, rows: pd.DataFrame, column: str) -> None:
    """Linear, unless that would flatten some policies against the axis."""
    values = rows[column]
    # With its band, since a logarithmic scale would blow up a regret that is lost in its noise.
    reach = values.abs() + rows[f"{column}_ci"].fillna(0)
    peaks = reach.groupby(rows["policy"]).max()
    peaks = peaks[peaks > 1e-9 * peaks.max()]  # Rounding leaves dust in sums that should be 0.
    if not scales.differ_widely(peaks):
        scales.count_ticks(axes.xaxis)
        scales.shorten_numbers(axes.yaxis)
    else:
        floor, last = peaks.min(), rows["slot"].max()
        # The first slots, where every curve still lies on 0, would take half the width.
        first = max(1, min(rows["slot"][reach >= floor / 100].min(), last / 100))
        scales.logarithmic(axes, "x", first, last)
        axes.set_xlim(first / 1.2, last * 1.3)
        if values.min() > 0:
            scales.logarithmic(axes, "y", values.min(), values.max())
            axes.set_ylim(max(values.min(), floor / 1000) / 1.5, values.max() * 2)
        else:
            scales.signed_logarithmic(axes, "y", [floor, peaks.max()])
            axes.autoscale_view()
    if values.min() < 0:
        axes.axhline(0, **GUIDE)
