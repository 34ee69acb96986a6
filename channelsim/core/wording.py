"""Formatting of numbers and of users' text for messages, tables and figures."""

import math
from collections.abc import Mapping
from typing import Any


def number(value: float, digits: int = 4) -> str:
    """Format to `digits` significant digits, with an exponent only if tiny or huge; NaN is ""."""
    if math.isnan(value):
        return ""
    if value == 0 or math.isinf(value) or not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def with_interval(mean: float, half_width: float) -> str:
    """Format "mean ± half-width" to the half-width's second digit, or without one the mean."""
    if math.isnan(mean) or not half_width > 1e-7 * abs(mean):
        return number(mean)
    decimals = 1 - math.floor(math.log10(half_width))
    if decimals < 0:
        mean, half_width, decimals = round(mean, decimals), round(half_width, decimals), 0
    if decimals > 6:
        return f"{mean:.3g} ± {half_width:.2g}"
    return f"{mean:z,.{decimals}f} ± {half_width:,.{decimals}f}"


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, as in "1 slot" or "2,000 slots"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: Any) -> str:
    """Escape the control characters in a user's text, so that a terminal obeys none."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def swept_value(value: Any, digits: int = 6) -> str:
    """Format a swept value as a user would type it, without a computed grid's last digits."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.{digits}g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def point_in_words(point: Mapping[Any, Any]) -> str:
    """Format a sweep point, as in "probe.cost = 2, run.seed = 1"."""
    return ", ".join(f"{key} = {swept_value(value)}" for key, value in point.items())
