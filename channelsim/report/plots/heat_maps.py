"""One column over two swept keys, a panel a policy."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.ticker import LogLocator

from channelsim.core.arrays import Floats
from channelsim.core.wording import number
from channelsim.report.plots import scales
from channelsim.report.plots.lettering import LINE_INCHES, height_inches, width_inches
from channelsim.report.plots.sheet import COLUMN_INCHES, PAGE_INCHES, Plate, Sheet
from channelsim.report.sweep import is_numeric, rows_at
from channelsim.report.view import View, has

_MOST_PANELS = 24
_MOST_VECTOR_CELLS = 400


def reward_map(view: View) -> Plate | None:
    return _heat_map(view, view.results.summary, "reward", "Mean reward over two swept keys.")


def gain_map(view: View) -> Plate | None:
    caption = "The gain from probing over two swept keys: blue where it pays, red where it loses."
    return _heat_map(view, view.results.gains, "gain", caption)


def delay_map(view: View) -> Plate | None:
    return _heat_map(view, view.results.summary, "delay_mean_ms", "Mean delay over two swept keys.")


def _heat_map(view: View, table: pd.DataFrame, column: str, caption: str) -> Plate | None:
    if len(view.sweep.keys) < 2:
        return None
    across, down = view.sweep.keys[:2]
    held = view.sweep.held(across, down)
    if not has(rows := rows_at(table, held), column):
        return None
    xs, ys = view.sweep.values[across], view.sweep.values[down]
    policies = list(view.by_policy(rows))
    if len(policies) > 1 and not rows.duplicated([across, down]).any():  # The policy is swept.
        policies = [("", rows)]
    if len(policies) > _MOST_PANELS:
        caption += f" The first {_MOST_PANELS} of {len(policies)} policies."
        del policies[_MOST_PANELS:]
    columns = 2 if len(policies) == 4 else min(3, len(policies))
    panel_rows = math.ceil(len(policies) / columns)
    sheet = Sheet(COLUMN_INCHES if columns == 1 else PAGE_INCHES, panel_rows, columns)
    for spare in sheet.panels[len(policies) :]:
        spare.remove()
    panels, colours = sheet.panels[: len(policies)], _colours(rows[column], column)

    for axes in panels[::columns]:
        height = max(1.5, scales.name_rows(sheet, axes, ys, 0.2, most=2.2))
        axes.set_ylabel(sheet.text(view.title(down), height + 0.3))
    names_width = max(width_inches(label.get_text()) for label in panels[0].get_yticklabels())
    width = (sheet.width - names_width - 1.1) / columns - 0.1
    for axes in panels[-columns:]:
        foot = scales.name_columns(sheet, axes, xs, width)
        axes.set_xlabel(sheet.text(view.title(across), width + 0.1))
    for place, (axes, (name, own)) in enumerate(zip(panels, policies, strict=True)):
        grid = own.pivot(index=down, columns=across, values=column).reindex(index=ys, columns=xs)
        means = grid.to_numpy(float)
        edges = np.arange(len(xs) + 1) - 0.5, np.arange(len(ys) + 1) - 0.5
        as_image = means.size > _MOST_VECTOR_CELLS
        mesh = axes.pcolormesh(*edges, means, rasterized=as_image, **colours)
        _write_cells(axes, mesh, means, width / len(xs), height / len(ys))
        axes.set_title(sheet.text(name, width))
        axes.margins(0)
        axes.yaxis.set_inverted(not is_numeric(ys))
        axes.spines[:].set_visible(False)
        if place % columns:
            axes.set_yticks([])
        if place < len(panels) - columns:
            axes.set_xticks([])
    bar = sheet.figure.colorbar(
        mesh, ax=panels, label=view.title(column), aspect=18 * panel_rows, pad=0.02
    )
    bar.ax.spines["outline"].set_visible(False)
    if _is_logarithmic(mesh):
        bar.ax.yaxis.set_major_locator(LogLocator())
        scales.shorten_numbers(bar.ax.yaxis)
    head = max(height_inches(axes.get_title()) for axes in panels)
    sheet.height = panel_rows * (height + head + 0.12) + foot + 0.45
    return sheet.finish(caption, held)


def _colours(means: "pd.Series[float]", column: str) -> dict[str, Any]:
    """One scale for all panels."""
    if column == "gain":
        return {"cmap": "RdBu", "norm": CenteredNorm(halfrange=means.abs().max() or 1)}
    low, high = means.min(), means.max()
    if column == "delay_mean_ms" and scales.differ_widely(means):
        return {"cmap": "viridis", "norm": LogNorm(low, high)}
    margin = 0 if high > low else abs(high) / 10 or 1
    return {"cmap": "viridis", "norm": Normalize(low - margin, high + margin)}


def _is_logarithmic(mesh: QuadMesh) -> bool:
    return isinstance(mesh.norm, LogNorm)


def _write_cells(axes: Axes, mesh: QuadMesh, means: Floats, width: float, height: float) -> None:
    """Where the numbers fit into cells of that size, in inches."""
    if height < LINE_INCHES or np.isnan(means).all():
        return
    decimals = len(number(np.ptp(mesh.get_clim()), 3).partition(".")[2])
    written = partial(number, digits=3) if _is_logarithmic(mesh) else f"{{:z.{decimals}f}}".format
    cells = {at: written(mean).replace("-", "−") for at, mean in np.ndenumerate(means)}
    if max(map(width_inches, cells.values())) > width:
        return
    lightness = mesh.to_rgba(means)[..., :3] @ [0.3, 0.59, 0.11]
    for (y, x), text in cells.items():
        if not np.isnan(means[y, x]):
            colour = "black" if lightness[y, x] > 0.5 else "white"
            axes.text(x, y, text, color=colour, size=7.5, ha="center", va="center", in_layout=False)
