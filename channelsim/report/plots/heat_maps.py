"""Heat maps of one metric over two swept keys, with a panel for each policy."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.ticker import LogLocator

from channelsim.core.arrays import Floats
from channelsim.core.wording import number
from channelsim.report.context import Context, has_values, is_numeric
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import LINE_INCHES, Canvas, height_inches, width_inches
from channelsim.report.plots.style import PaperFigure

_MOST_PANELS = 24
_MOST_VECTOR_CELLS = 400


def reward_map(context: Context) -> PaperFigure | None:
    caption = "Mean reward over two swept keys."
    return _plot(context, context.results.summary, "reward", caption)


def gain_map(context: Context) -> PaperFigure | None:
    caption = "The gain from probing over two swept keys: blue where it pays, red where it loses."
    return _plot(context, context.results.gains, "gain", caption)


def delay_map(context: Context) -> PaperFigure | None:
    caption = "Mean delay over two swept keys."
    return _plot(context, context.results.summary, "delay_mean_ms", caption)


def _plot(context: Context, rows: pd.DataFrame, column: str, caption: str) -> PaperFigure | None:
    """Plot a column over the first two swept keys, with the others held at the featured point."""
    if len(context.sweep.keys) < 2:
        return None
    across, down = context.sweep.keys[:2]
    if not has_values(rows := context.at_point(rows, across, down), column):
        return None
    xs, ys = context.sweep.values[across], context.sweep.values[down]
    policies = list(context.by_policy(rows).items())
    if len(policies) > 1 and not rows.duplicated([across, down]).any():  # The policy is swept.
        policies = [("", rows)]
    if len(policies) > _MOST_PANELS:
        caption += f" The first {_MOST_PANELS} of {len(policies)} policies."
        del policies[_MOST_PANELS:]
    columns = 2 if len(policies) == 4 else min(3, len(policies))
    panel_rows = math.ceil(len(policies) / columns)
    canvas = Canvas(context, panel_rows, columns, subplot_kw={"xticks": [], "yticks": []})
    for spare in canvas.panels[len(policies) :]:
        spare.remove()
    panels, colours = canvas.panels[: len(policies)], _colours(rows[column], column)

    for ax in panels[::columns]:
        height = max(1.5, axes.label_rows(canvas, ax, ys, 0.2, most=2.2))
        ax.set_ylabel(canvas.text(context.title(down), height + 0.3))
    names_width = max(width_inches(label.get_text()) for label in panels[0].get_yticklabels())
    width = (canvas.width - names_width - 1.1) / columns - 0.1
    for ax in panels[-columns:]:
        foot = axes.label_columns(canvas, ax, xs, width)
        ax.set_xlabel(canvas.text(context.title(across), width + 0.1))
    for ax, (name, policy_rows) in zip(panels, policies, strict=True):
        grid = policy_rows.pivot(index=down, columns=across, values=column)
        means = grid.reindex(index=ys, columns=xs).to_numpy(float)
        edges = np.arange(len(xs) + 1) - 0.5, np.arange(len(ys) + 1) - 0.5
        mesh = ax.pcolormesh(*edges, means, rasterized=means.size > _MOST_VECTOR_CELLS, **colours)
        _write_cells(ax, mesh, means, width / len(xs), height / len(ys))
        ax.set_title(canvas.text(name, width))
        ax.margins(0)
        ax.yaxis.set_inverted(not is_numeric(ys))
        ax.spines[:].set_visible(False)
    bar = canvas.figure.colorbar(mesh, ax=panels, aspect=18 * panel_rows, pad=0.02)
    bar.set_label(context.title(column))
    bar.ax.spines["outline"].set_visible(False)
    if isinstance(mesh.norm, LogNorm):
        axes.short_ticks(bar.ax.yaxis, LogLocator())
    head = max(height_inches(ax.get_title()) for ax in panels)
    canvas.height = panel_rows * (height + head + 0.12) + foot + 0.45
    return canvas.finish(caption, context.sweep.held(across, down))


def _colours(means: pd.Series[float], column: str) -> dict[str, Any]:
    """The colour map and the norm that all panels share, as arguments of `pcolormesh`."""
    if column == "gain":
        return {"cmap": "RdBu", "norm": CenteredNorm(halfrange=means.abs().max() or 1)}
    low, high = means.min(), means.max()
    if column == "delay_mean_ms" and axes.differ_widely(means):
        return {"cmap": "viridis", "norm": LogNorm(low, high)}
    margin = 0 if high > low else abs(high) / 10 or 1
    return {"cmap": "viridis", "norm": Normalize(low - margin, high + margin)}


def _write_cells(ax: Axes, mesh: QuadMesh, means: Floats, width: float, height: float) -> None:
    """Write each mean in its cell, if all of them fit in `width` by `height` inches."""
    if height < LINE_INCHES or np.isnan(means).all():
        return
    decimals = len(number(np.ptp(mesh.get_clim()), 3).partition(".")[2])
    is_log = isinstance(mesh.norm, LogNorm)
    cells = {
        at: (number(mean, 3) if is_log else f"{mean:z.{decimals}f}").replace("-", "−")
        for at, mean in np.ndenumerate(means)
    }
    if max(map(width_inches, cells.values())) > width:
        return
    lightness = mesh.to_rgba(means)[..., :3] @ [0.3, 0.59, 0.11]
    for (y, x), text in cells.items():
        if not np.isnan(means[y, x]):
            colour = "black" if lightness[y, x] > 0.5 else "white"
            ax.text(x, y, text, color=colour, size=7.5, ha="center", va="center", in_layout=False)
