"""Regret over time, whole and in its two parts."""

import pandas as pd
from matplotlib.axes import Axes

from channelsim.report.context import Context, has_values
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import Canvas, Plot
from channelsim.report.plots.style import GUIDE


def regret(context: Context) -> Plot | None:
    """Plot the cumulative regret at the featured point."""
    if not has_values(rows := context.at_point(context.results.curves), "regret"):
        return None
    caption = "Regret: the oracle's reward on the same fading less the policy's, summed over slots."
    return _plot(context, rows, ["regret"], caption)


def regret_parts(context: Context) -> Plot | None:
    """Plot the action regret and the reference regret, if any policy probes."""
    rows, summary = map(context.at_point, (context.results.curves, context.results.summary))
    if not has_values(rows, "regret") or not summary["probe_rate"].any():
        return None
    caption = (
        "The two parts of the regret: from choosing the wrong action (left), and from deciding "
        "wrongly after a probe (right)."
    )
    return _plot(context, rows, ["action_regret", "reference_regret"], caption)


def _plot(context: Context, rows: pd.DataFrame, columns: list[str], caption: str) -> Plot:
    canvas = Canvas(context, columns=len(columns))
    for ax, column in zip(canvas.panels, columns, strict=True):
        axes.policy_lines(canvas, ax, rows, "slot", column)
        ax.set(xlabel="Slot", ylabel=context.title(column))
        ax.grid(axis="y")
        _scale(ax, rows, column)
    if any(ax.get_yscale() == "symlog" for ax in canvas.panels):
        caption += " A logarithmic scale that reaches 0 is linear up to its first tick."
    return canvas.finish(caption, context.sweep.point)


def _scale(ax: Axes, rows: pd.DataFrame, column: str) -> None:
    """Choose the scales: linear, unless that would flatten some policies against the axis."""
    values = rows[column]
    # With its band, since a logarithmic scale would blow up a regret that is lost in its noise.
    reach = values.abs() + rows[f"{column}_ci"].fillna(0)
    peaks = reach.groupby(rows["policy"]).max()
    peaks = peaks[peaks > 1e-9 * peaks.max()]  # Rounding leaves dust in sums that should be 0.
    if not axes.differ_widely(peaks):
        axes.integer_ticks(ax.xaxis)
        axes.shorten_numbers(ax.yaxis)
    else:
        floor, last = peaks.min(), rows["slot"].max()
        # The first slots, where every curve still lies on 0, would take half the width.
        first = max(1, min(rows["slot"][reach >= floor / 100].min(), last / 100))
        axes.log_scale(ax, "x", first, last)
        ax.set_xlim(first / 1.2, last * 1.3)
        if values.min() > 0:
            axes.log_scale(ax, "y", values.min(), values.max())
            ax.set_ylim(max(values.min(), floor / 1000) / 1.5, values.max() * 2)
        else:
            axes.symlog_scale(ax, "y", [floor, peaks.max()])
            ax.autoscale_view()
    if values.min() < 0:
        ax.axhline(0, **GUIDE)
