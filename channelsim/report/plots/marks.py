"""Lines and dots with their 95% intervals. Each line's label is its policy's name."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from channelsim.core.arrays import Floats
from channelsim.report.plots.styles import Look

_MOST_MARKERS = 16


def with_intervals(rows: pd.DataFrame, column: str) -> tuple[Floats, Floats]:
    """The means and the half-widths, which are NaN where there are none."""
    means = rows[column].to_numpy(float)
    name = f"{column}_ci"
    return means, rows[name].to_numpy(float) if name in rows else np.full_like(means, np.nan)


def line(axes: Axes, x: Any, means: Floats, half_widths: Any, name: str, look: Look) -> None:
    """With a band."""
    # Staggered, so that the markers of lines that coincide can all be seen.
    spacing = (0.037 * len(axes.lines) % 0.15, 0.15) if len(means) > _MOST_MARKERS else None
    spaced: Look = {"markevery": spacing} | look
    axes.plot(x, means, label=name, **spaced)
    if np.any(half_widths > 0):
        low, high = means - half_widths, means + half_widths
        axes.fill_between(x, low, high, color=look["color"], linewidth=0)
        # Together the bands must stay pale enough to show the lines.
        for band in axes.collections:
            band.set_alpha(float(np.clip(0.5 / len(axes.collections), 0.08, 0.16)))


def dots(
    axes: Axes, places: Any, means: Floats, half_widths: Floats, name: str, look: Look, along: str
) -> None:
    """With whiskers `along` the "x" or the "y" axis."""
    x, y = (means, places) if along == "x" else (places, means)
    look = look | {"linestyle": "none", "zorder": 3}
    axes.plot(x, y, label=name, **look)
    if np.any(half_widths > 0):
        whiskers = axes.hlines if along == "x" else axes.vlines
        whiskers(places, means - half_widths, means + half_widths, colors=look["color"])


def side_by_side(count: int) -> Floats:
    """Offsets that keep so many policies apart within one place."""
    return (np.arange(count, dtype=np.float64) - (count - 1) / 2) * min(0.8 / count, 0.22)
