"""Numbers and findings in words, for the terminal and the report alike."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from channelsim.study.results import Results

PRICES = {"probe.cost": "a cost of {} {unit}", "probe.airtime_us": "an airtime of {} µs"}


def number(value: float, digits: int = 4) -> str:
    """To so many significant digits, in full unless it is tiny; empty if it is not defined."""
    if math.isnan(value):
        return ""
    if value == 0 or math.isinf(value) or not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def with_interval(mean: float, half_width: float) -> str:
    """The mean to the decimals that its interval supports."""
    if math.isnan(mean) or not half_width > 1e-7 * abs(mean):
        return number(mean)
    decimals = 1 - math.floor(math.log10(half_width))
    if decimals < 0:
        mean, half_width, decimals = round(mean, decimals), round(half_width, decimals), 0
    if decimals > 6:
        return f"{mean:.3g} ± {half_width:.2g}"
    return f"{mean:z,.{decimals}f} ± {half_width:,.{decimals}f}"


def printable(text: Any) -> str:
    """Users' text with its control characters spelt out, so that a terminal obeys none."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def reward_unit(results: "Results") -> str:
    """Discrete channels' values are in whatever unit the user meant."""
    entries = results.manifest["scenario"]["channels"]
    return "units" if all(entry["model"] == "discrete" for entry in entries) else "Mbit/s"


def swept_value(value: Any, digits: int = 6) -> str:
    """As the user would type it, without the last digits of a computed grid."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.{digits}g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def point_in_words(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {swept_value(value)}" for key, value in point.items())


def price_in_words(key: str, value: float, results: "Results") -> str:
    amount = swept_value(float(value)) if value == round(value, 2) else number(value, 3)
    return PRICES[key.lower()].format(amount, unit=reward_unit(results))


def break_even_findings(results: "Results") -> list[str]:
    """A sentence for each row of the break-even table."""
    return [
        " ".join([learner_break_even(row, results), *oracle_break_even(row, results)])
        for row in results.break_even.to_dict("records")
    ]


def learner_break_even(row: Any, results: "Results") -> str:
    def price(value: float) -> str:
        return price_in_words(row["price"], value, results)

    others = {key: row[key] for key in results.sweep_keys if key != row["price"]}
    who = row["policy"] + (f" at {point_in_words(others)}" if others else "")
    if row["status"] == "ends":
        found = (
            f"probing pays up to about {price(row['break_even'])} "
            f"(the gain is significant at {row['paid_at']:g}, but not at {row['unpaid_at']:g})"
        )
    elif row["status"] == "never ends":
        found = f"probing still pays at {price(row['paid_at'])}, the highest that was tried"
    else:
        found = f"probing shows no significant gain even at {price(row['unpaid_at'])}"
    return f"For {who}, {found}."


def oracle_break_even(row: Any, results: "Results") -> list[str]:
    """One sentence, or none where there is no oracle."""
    if math.isnan(exact := row["oracle_break_even"]):
        return []
    return [f"The oracle breaks even at {price_in_words(row['price'], exact, results)}."]
