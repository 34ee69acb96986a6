"""Scales and ticks that stay readable, whatever the numbers and names."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import (
    EngFormatter,
    FixedLocator,
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullLocator,
)

from channelsim.core.wording import swept_value
from channelsim.report.plots.lettering import LINE_INCHES, height_inches, width_inches
from channelsim.report.plots.sheet import Sheet
from channelsim.report.sweep import is_numeric

_WIDE_RATIO = 30
_THOUSANDS = EngFormatter(sep="")


def _short_number(value: float, _place: Any = None) -> str:
    return _THOUSANDS(value) if abs(value) >= 1000 else f"{value + 0.0:g}".replace("-", "−")


def shorten_numbers(axis: Axis) -> None:
    """20k for 20000. It also spares logarithmic axes Matplotlib's slow mathematics parser."""
    axis.set_major_formatter(FuncFormatter(_short_number))
    axis.set_minor_locator(NullLocator())


def count_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    shorten_numbers(axis)


def logarithmic(axes: Axes, which: str, low: float, high: float) -> None:
    """`which` is "x" or "y"; the data run from `low` to `high`."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    steps = (1, 2, 5) if high < 200 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=8))
    shorten_numbers(axis)


def differ_widely(sizes: Any) -> bool:
    """Zeros and NaNs aside."""
    sizes = np.abs(np.asarray(sizes, float))
    sizes = sizes[sizes > 0]
    return bool(len(sizes) and sizes.max() > _WIDE_RATIO * sizes.min())


def signed_logarithmic(axes: Axes, which: str, sizes: Any) -> None:
    """Logarithmic on both sides of 0, and linear only below the least of `sizes`."""
    sizes = np.abs(np.asarray(sizes, float))
    top = math.ceil(math.log10(np.nanmax(sizes)))
    bottom = max(math.floor(math.log10(sizes[sizes > 0].min())), top - 8)
    stride = math.ceil((top - bottom + 1) / 6)
    scale = axes.set_xscale if which == "x" else axes.set_yscale
    scale("symlog", linthresh=10.0**bottom, linscale=0.9 * stride)
    axis = axes.xaxis if which == "x" else axes.yaxis
    decades = 10.0 ** np.arange(bottom, top + 2, stride)
    axis.set_major_locator(FixedLocator([*-decades[::-1], 0, *decades]))
    shorten_numbers(axis)


def swept_axis(axes: Axes, values: list[float]) -> None:
    """Logarithmic if the values are spaced more evenly that way."""
    positive = np.array([value for value in values if value > 0], float)
    if min(values) >= 0 and len(positive) > 2 and positive[-1] >= 16 * positive[0]:
        steps, ratios = np.diff(positive), np.diff(np.log(positive))
        if ratios.max() / ratios.sum() < 0.8 * steps.max() / steps.sum():
            if len(positive) == len(values):
                return logarithmic(axes, "x", positive[0], positive[-1])
            if positive[-1] >= 100 * positive[0]:
                return signed_logarithmic(axes, "x", positive)
    if all(isinstance(value, int) for value in values):
        count_ticks(axes.xaxis)
    else:
        axes.locator_params(axis="x", nbins=6)


def _short_names(names: Sequence[Any]) -> list[str]:
    """Numbers get the fewest digits that tell them apart."""
    for digits in range(3, 18):
        texts = [swept_value(name, digits) for name in names]
        if len(set(texts)) == len(texts):
            break
    return [text.replace("-", "−") for text in texts] if is_numeric(list(names)) else texts


def name_columns(sheet: Sheet, axes: Axes, names: Sequence[Any], inches: float) -> float:
    """Name the places 0, 1, ... of an x axis so wide. Returns the height that the names add."""
    room = inches / len(names)
    stride = math.ceil(1.1 * LINE_INCHES / room)
    shown = _short_names(names)[::stride]
    longest_word = max(width_inches(sheet.text(w, 9)) for name in shown for w in name.split(" "))
    upright = longest_word + 0.06 <= room * stride
    labels = [sheet.text(name, room * stride - 0.06 if upright else 1.3) for name in shown]
    if not upright:
        more = math.ceil(max(map(height_inches, labels)) / (room * stride))
        labels, stride = labels[::more], stride * more
    axes.set_xticks(range(0, len(names), stride), labels, rotation=0 if upright else 90)
    axes.set_xlim(-0.5, len(names) - 0.5)
    return max(map(height_inches if upright else width_inches, labels)) - LINE_INCHES


def name_rows(sheet: Sheet, axes: Axes, names: Sequence[Any], row: float, most: float) -> float:
    """Name the places of a y axis, downwards. Returns the height that it needs, up to `most`."""
    stride = math.ceil(len(names) * LINE_INCHES / most)
    labels = [sheet.text(name, 1.35) for name in _short_names(names)[::stride]]
    label_height = max(map(height_inches, labels)) + 0.03
    height = min(most, len(names) * max(row, label_height))
    more = math.ceil(round(label_height * len(labels) / height, 6))
    axes.set_yticks(range(0, len(names), stride * more), labels[::more])
    axes.set_ylim(len(names) - 0.5, -0.5)
    return height
