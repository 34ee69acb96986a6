"""Table cells and sentences about results, shared by the terminal and the report."""

import math
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

from channelsim.core.wording import counted, number, point_in_words, swept_value, with_interval
from channelsim.scenario.prices import AIRTIME, COST, ENERGY, price_kind, priced_entry
lazy from channelsim.results.stored import Results

Row = Mapping[Hashable, Any]  # One row of a results table, by column.

BENCHMARKS = "no_probe_reward", "oracle_reward", "genie_reward"
_PRICES = {
    COST: "a cost of {} {unit}",
    AIRTIME: "an airtime of {} µs",
    ENERGY: "a probe energy of {} µJ",
}
_VAGUE_RATIO = 2  # A break-even whose interval spans a larger ratio is not stated as the answer.


def reward_unit(results: Results) -> str:
    """The unit of a study's rewards and throughputs."""
    return unit_of(results.manifest["scenario"]["channels"])


def unit_of(entries: list[dict[str, Any]]) -> str:
    """The unit of these channel entries' rates. Discrete values are in the user's own unit."""
    return "units" if all(entry["model"] == "discrete" for entry in entries) else "Mbit/s"


def cell(row: Row, column: str) -> str:
    """Format a row's mean in a column, with its 95% interval if the table has one."""
    return with_interval(row[column], row.get(f"{column}_ci", math.nan))


def run_size(results: Results) -> str:
    """Describe the [run] table, as in "20 replications of 1,000 slots"; swept slots are omitted."""
    run, swept = results.manifest["scenario"]["run"], map(str.lower, results.sweep_keys)
    slots = "" if "run.slots" in swept else f" of {counted(run['slots'], 'slot')}"
    warmup = 0 if "run.warmup_slots" in swept else run.get("warmup_slots", 0)
    after = f", after a warm-up of {warmup:,}" if warmup else ""
    return counted(run["replications"], "replication") + slots + after


def price_in_words(key: str, value: float, results: Results) -> str:
    """Name a value of a price key, as in "a cost of 2 Mbit/s"."""
    amount = swept_value(float(value)) if value == round(value, 2) else number(value, 3)
    where = f" on {entry}" if (entry := priced_entry(key)) else ""
    return _PRICES[price_kind(key) or key].format(amount, unit=reward_unit(results)) + where


def learner_break_even(row: Row, results: Results) -> list[str]:
    """State up to which price a learner gains in reward and, with traffic, in mean delay.

    `row` is from the break-even table, which has fewer columns in results of format 1.
    """
    price = partial(price_in_words, row["price"], results=results)

    def up_to(prefix: str) -> str:
        estimate = price(row[f"{prefix}break_even"])
        low, high = (row.get(f"{prefix}break_even_{end}", math.nan) for end in ("low", "high"))
        if math.isnan(low):
            return f"up to about {estimate}"
        top = "or more" if math.isinf(high) else f"to {number(high, 3)}"
        interval = f"95% interval: {number(low, 3)} {top}"
        if high > _VAGUE_RATIO * low:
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
    sentences = [f"For {who}, {found}."]
    if has_delay and row["delay_status"] == "never pays":
        sentences.append("There is no clear gain in mean delay at a price of 0.")
    elif has_delay and row["delay_status"] != "overridden":
        limit = up_to("delay_") if row["delay_status"] == "ends" else "at any price"
        sentences.append(f"The gain in mean delay lasts {limit}.")
    return sentences


def named_rival(row: Row) -> str | None:
    """The policy that a row's gain is measured against, or None if that is the twin."""
    return None if row.get("versus_twin", True) else str(row["versus"])


def oracle_break_even(row: Row, results: Results) -> list[str]:
    """State the oracle's break-even in one sentence, or in none if there is no oracle."""
    if math.isnan(price := row["oracle_break_even"]):
        return []
    if math.isinf(price):
        return ["The oracle gains from probing at any such price."]
    verb = "breaks even" if price else "gains nothing from probing even"
    return [f"The oracle {verb} at {price_in_words(row['price'], price, results)}."]
