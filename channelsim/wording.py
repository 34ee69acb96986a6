"""Numbers and findings in words, for the terminal and the report alike."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from channelsim.study.results import Results

PRICES = {"probe.cost": "a cost of {} {unit}", "probe.airtime_us": "an airtime of {} µs"}
_VAGUE = 2
"""A break-even whose interval spans a larger ratio is not stated as the answer."""
ROUNDING = 1e-9
"""A difference below this share of the figures compared is no finding."""
COMPARABLE_THROUGHPUT = 0.99
"""A lower delay counts only with this share of the other's throughput: lost packets have none."""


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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: Any) -> str:
    """Users' text with its control characters spelt out, so that a terminal obeys none."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def reward_unit(results: "Results") -> str:
    return unit_of(results.manifest["scenario"]["channels"])


def unit_of(entries: list[dict[str, Any]]) -> str:
    """Discrete channels' values are in whatever unit the user meant."""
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
    """What each row of the break-even table says."""
    return [
        " ".join([*learner_break_even(row, results), *oracle_break_even(row, results)])
        for row in results.break_even.to_dict("records")
    ]


def learner_break_even(row: Any, results: "Results") -> list[str]:
    """Of the gain in reward and, with traffic, of that in delay. Format 1 has fewer columns."""

    def price(value: float) -> str:
        return price_in_words(row["price"], value, results)

    def up_to(prefix: str) -> str:
        estimate = price(row[f"{prefix}break_even"])
        low, high = (row.get(f"{prefix}break_even_{end}", math.nan) for end in ("low", "high"))
        if math.isnan(low):
            return f"up to about {estimate}"
        top = "or more" if math.isinf(high) else f"to {number(high, 3)}"
        interval = f"95% interval: {number(low, 3)} {top}"
        if high > _VAGUE * low:
            return f"up to a price that these runs leave open ({interval}; estimate: {estimate})"
        return f"up to {estimate} ({interval})"

    others = {key: row[key] for key in results.sweep_keys if key != row["price"]}
    who = row["policy"] + (f" at {point_in_words(others)}" if others else "")
    rival = named_rival(row)
    subject, pays = (f"its lead over {rival}", "holds") if rival else ("probing", "pays")
    has_delay = isinstance(row.get("delay_status"), str)
    if row["status"] == "ends":
        found = f"{subject} {pays} {up_to('')}"
    elif row["status"] == "never ends":
        found = f"{subject} still {pays} at {price(row['paid_at'])}, the highest that was tried"
    elif row["status"] == "overridden":
        found = "there is no break-even, since a process sets the cost"
    else:
        gain, lowest = "gain in reward" if has_delay else "gain", price(row["unpaid_at"])
        found = f"probing shows no clear {gain} even at {lowest}"
        if rival:  # If the rival probes, a higher price may favour this policy.
            found = f"there is no clear {gain} over {rival} at {lowest}, and so no break-even"
    said = [f"For {who}, {found}."]
    if has_delay and row["delay_status"] == "never pays":
        said.append("There is no clear gain in mean delay at a price of 0.")
    elif has_delay and row["delay_status"] != "overridden":
        ends = row["delay_status"] == "ends"
        said.append(f"The gain in mean delay lasts {up_to('delay_') if ends else 'at any price'}.")
    return said


def named_rival(row: Any) -> str | None:
    """What a row's gain is measured against, unless that is its policy's twin."""
    return None if row.get("versus_twin", True) else str(row["versus"])


def oracle_break_even(row: Any, results: "Results") -> list[str]:
    """One sentence, or none where there is no oracle."""
    if math.isnan(price := row["oracle_break_even"]):
        return []
    verb = "breaks even" if price else "gains nothing from probing even"
    return [f"The oracle {verb} at {price_in_words(row['price'], price, results)}."]
