"""Numbers and findings in words, for the terminal and the report alike."""

import math
from typing import TYPE_CHECKING, Any

from channelsim.core.wording import number, point_in_words, swept_value

if TYPE_CHECKING:
    from channelsim.results.stored import Results

PRICES = {"probe.cost": "a cost of {} {unit}", "probe.airtime_us": "an airtime of {} µs"}
_VAGUE = 2
"""A break-even whose interval spans a larger ratio is not stated as the answer."""


def reward_unit(results: "Results") -> str:
    return unit_of(results.manifest["scenario"]["channels"])


def unit_of(entries: list[dict[str, Any]]) -> str:
    """Discrete channels' values are in whatever unit the user meant."""
    return "units" if all(entry["model"] == "discrete" for entry in entries) else "Mbit/s"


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
