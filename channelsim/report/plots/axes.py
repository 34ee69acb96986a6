"""What is drawn within a panel: lines and dots with their 95% intervals, scales and ticks."""

import math
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import FillBetweenPolyCollection
from numpy.typing import ArrayLike

from channelsim.core.arrays import Floats
from channelsim.core.wording import swept_value
from channelsim.report.context import interval, is_numeric
from channelsim.report.plots.canvas import LINE_INCHES, Canvas, height_inches, width_inches
from channelsim.report.plots.style import Style

Direction = Literal["x", "y"]

_MOST_MARKERS = 16
_WIDE_RATIO = 30
_THOUSANDS = ticker.EngFormatter(sep="")


def line(ax: Axes, rows: pd.DataFrame, x: str, y: str, style: Style) -> None:
    """Draw column `y` against `x`, with its intervals as a band, or where none fits as whiskers."""
    places, means = rows[x].to_numpy(float), rows[y].to_numpy(float)
    # Staggered, so that the markers of lines that coincide can all be seen.
    is_dense = np.isfinite(places + means).sum() > _MOST_MARKERS
    spacing = (0.037 * len(ax.lines) % 0.15, 0.15) if is_dense else None
    options: Style = {"markevery": spacing} | style
    ax.plot(places, means, **options)
    low, high = _drawn_interval(rows, y)
    whiskered = high > low
    if whiskered.any() and f"{y}_ci" in rows and (np.diff(places) > 0).all():
        ax.fill_between(places, low, high, color=style["color"], linewidth=0)
        known = np.pad(high >= low, 1)
        whiskered &= ~(known[:-2] | known[2:])  # A band needs a neighbour.
    if whiskered.any():
        ax.vlines(places[whiskered], low[whiskered], high[whiskered], style["color"], alpha=0.6)


def pale_bands(ax: Axes) -> None:
    """Keep a panel's bands together pale enough to show the lines."""
    bands = [one for one in ax.collections if isinstance(one, FillBetweenPolyCollection)]
    for band in bands:
        band.set_alpha(float(np.clip(0.5 / len(bands), 0.08, 0.16)))


def dots(axis: Axis, places: ArrayLike, rows: pd.DataFrame, column: str, style: Style) -> None:
    """Draw the means in a column along an axis, as dots with whiskers."""
    ax, means = axis.axes, rows[column].to_numpy(float)
    x, y = (means, places) if axis is ax.xaxis else (places, means)
    style = style | {"linestyle": "none", "zorder": 3}
    ax.plot(x, y, **style)
    low, high = _drawn_interval(rows, column)
    if np.any(high > low):
        whiskers = ax.hlines if axis is ax.xaxis else ax.vlines
        whiskers(places, low, high, colors=style["color"])


def _drawn_interval(rows: pd.DataFrame, column: str) -> tuple[Floats, Floats]:
    """An interval with no upper end, as a break-even's can be, runs past all the others."""
    low, high = (np.asarray(end, np.float64) for end in interval(rows, column))
    finite = np.r_[rows[column], high]
    return low, np.where(high == np.inf, 1.2 * finite[finite < np.inf].max(initial=0), high)


def side_by_side(count: int) -> Floats:
    """Offsets that keep `count` policies apart around one tick."""
    return (np.arange(count, dtype=np.float64) - (count - 1) / 2) * min(0.8 / count, 0.22)


def _short_number(value: float, _position: float) -> str:
    return _THOUSANDS(value) if abs(value) >= 1000 else f"{value + 0.0:g}".replace("-", "−")


def short_ticks(axis: Axis, locator: ticker.Locator | None = None) -> None:
    """Label 20000 as 20k. On a logarithmic axis, this also avoids the slow mathtext parser."""
    axis.set_major_locator(locator or axis.get_major_locator())
    axis.set_major_formatter(_short_number)
    axis.set_minor_locator(ticker.NullLocator())


def integer_ticks(axis: Axis, most: int = 6) -> None:
    short_ticks(axis, ticker.MaxNLocator(most, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def log_scale(ax: Axes, which: Direction, low: float, high: float) -> None:
    """Make an axis logarithmic, with ticks that suit data from `low` to `high`."""
    ax.set(**{f"{which}scale": "log"})
    steps = (1, 2, 5) if high < 200 * low else (1,)
    short_ticks(ax.xaxis if which == "x" else ax.yaxis, ticker.LogLocator(subs=steps, numticks=8))


def differ_widely(sizes: ArrayLike) -> bool:
    """Whether magnitudes differ enough for a logarithmic scale, zeros and NaNs aside."""
    sizes = np.abs(np.asarray(sizes, float))
    sizes = sizes[sizes > 0]
    return bool(len(sizes) and sizes.max() > _WIDE_RATIO * sizes.min())


def symlog_scale(ax: Axes, which: Direction, sizes: ArrayLike) -> None:
    """Make an axis logarithmic on both sides of 0, and linear only below the least of `sizes`."""
    sizes = np.abs(np.asarray(sizes, float))
    top = math.ceil(math.log10(np.nanmax(sizes)))
    bottom = max(math.floor(math.log10(sizes[sizes > 0].min())), top - 8)
    stride = math.ceil((top - bottom + 1) / 6)
    axis, scale = (ax.xaxis, ax.set_xscale) if which == "x" else (ax.yaxis, ax.set_yscale)
    scale("symlog", linthresh=10.0**bottom, linscale=0.9 * stride)
    decades = 10.0 ** np.arange(bottom, top + 2, stride)
    short_ticks(axis, ticker.FixedLocator([*-decades[::-1], 0, *decades]))


def any_log_scale(ax: Axes, which: Direction, values: pd.Series[float], sizes: ArrayLike) -> None:
    """Make an axis logarithmic, and symmetric about 0 if `values` are not all positive."""
    if values.min() > 0:
        log_scale(ax, which, values.min(), values.max())
    elif np.any(sizes):
        symlog_scale(ax, which, sizes)
        ax.autoscale_view()


def swept_scale(ax: Axes, values: list[float]) -> None:
    """Scale the x axis for a sweep's values: logarithmic if that spaces them more evenly."""
    positive = np.array([value for value in values if value > 0], float)
    if min(values) >= 0 and len(positive) > 2 and positive[-1] >= 16 * positive[0]:
        steps, ratios = np.diff(positive), np.diff(np.log(positive))
        if ratios.max() / ratios.sum() < 0.8 * steps.max() / steps.sum():
            if len(positive) == len(values):
                return log_scale(ax, "x", positive[0], positive[-1])
            if positive[-1] >= 100 * positive[0]:
                return symlog_scale(ax, "x", positive)
    if all(isinstance(value, int) for value in values):
        integer_ticks(ax.xaxis)
    else:
        ax.locator_params(axis="x", nbins=6)


def _short_names(names: list[Any]) -> list[str]:
    """Format tick labels, giving numbers the fewest digits that tell them apart."""
    for digits in range(3, 18):
        texts = [swept_value(name, digits) for name in names]
        if len(set(texts)) == len(texts):
            break
    return [text.replace("-", "−") for text in texts] if is_numeric(names) else texts


def label_columns(canvas: Canvas, ax: Axes, names: list[Any], inches: float) -> float:
    """Label x = 0, 1, ... on an axis `inches` wide. Return the inches needed beyond one line."""
    room = inches / len(names)
    stride = math.ceil(1.1 * LINE_INCHES / room)
    shown = _short_names(names)[::stride]
    longest_word = max(width_inches(canvas.text(w, 9)) for name in shown for w in name.split(" "))
    upright = longest_word + 0.06 <= room * stride
    labels = [canvas.text(name, room * stride - 0.06 if upright else 1.3) for name in shown]
    if not upright:
        more = math.ceil(max(map(height_inches, labels)) / (room * stride))
        labels, stride = labels[::more], stride * more
    ax.set_xticks(range(0, len(names), stride), labels, rotation=0 if upright else 90)
    ax.set_xlim(-0.5, len(names) - 0.5)
    return max(map(height_inches if upright else width_inches, labels)) - LINE_INCHES


def label_rows(canvas: Canvas, ax: Axes, names: list[Any], row: float, most: float) -> float:
    """Label y = 0, 1, ... downwards, `row` inches apart. Return the height, at `most` inches."""
    stride = math.ceil(len(names) * LINE_INCHES / most)
    labels = [canvas.text(name, 1.35) for name in _short_names(names)[::stride]]
    label_height = max(map(height_inches, labels)) + 0.03
    height = min(most, len(names) * max(row, label_height))
    more = math.ceil(round(label_height * len(labels) / height, 6))
    ax.set_yticks(range(0, len(names), stride * more), labels[::more])
    ax.set_ylim(len(names) - 0.5, -0.5)
    return height
