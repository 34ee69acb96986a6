"""The sentences with which the report opens."""

import math
from typing import Any

import pandas as pd

from channelsim.core.wording import number, point_in_words, with_interval
from channelsim.report import ranking
from channelsim.report.ranking import Measure
from channelsim.report.sweep import rows_at
from channelsim.report.view import View, has, is_shared
from channelsim.results.wording import (
    learner_break_even,
    named_rival,
    oracle_break_even,
    price_in_words,
)

_MOST_LEARNERS = 3


def answer(view: View) -> list[str]:
    """A paragraph for each finding."""
    reward = _ranking(view, Measure("reward", "reward", view.unit, 1))
    delay = _ranking(view, Measure("delay_mean_ms", "mean delay", "ms", -1))
    probing = _worth_of_probing(view)
    if view.sweep.price and probing:
        # A lone learner and its twin have been compared already.
        paragraphs = probing + ([reward] if len(view.looks) > 2 else []) + [delay]
    else:
        paragraphs = [reward + _benchmarks(view), delay, *probing]
    if view.has_neighbours:
        paragraphs.append(["These are the first transmitter's own figures.", *_others(view)])
    elif not view.results.transmitters.empty:
        paragraphs.append(["Rewards are totals over the transmitters."])
    if not view.has_intervals:
        paragraphs.append(
            ["With one replication there are no intervals, so any difference here may be chance."]
        )
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _ranking(view: View, measure: Measure) -> list[str]:
    return ranking.over_sweep(view, measure) + ranking.at_point(view, measure)


def _benchmarks(view: View) -> list[str]:
    rows = view.at_point(view.results.summary)
    if not has(rows, "oracle_reward") or not is_shared(rows["oracle_reward"]):
        return []
    oracle, no_probe = (number(rows[name].iloc[0]) for name in ("oracle_reward", "no_probe_reward"))
    return [f"The oracle gets {oracle} {view.unit}, and the no-probe benchmark {no_probe}."]


def _others(view: View) -> list[str]:
    """What the policies leave to their neighbours, at best and at worst."""
    if not has(rows := view.at_point(view.results.summary), "others_reward"):
        return []
    extremes = rows.sort_values("others_reward", ascending=False).iloc[[0, -1]]
    amounts = [
        f"{with_interval(row['others_reward'], row['others_reward_ci'])} {view.unit} "
        f"beside {row['policy']}"
        for row in extremes.drop_duplicates("policy").to_dict("records")
    ]
    where = f" at {point_in_words(view.sweep.point)}" if view.sweep.point else ""
    return [f"Its neighbours together get {' and '.join(amounts)}{where}."]


def _worth_of_probing(view: View) -> list[list[str]]:
    """For each policy with a rival; where a price is swept, from the lowest one up."""
    price, point = view.sweep.price, view.sweep.point
    if price and price in view.sweep.values:
        point = point | {price: view.sweep.values[price][0]}
    gains: list[Any] = rows_at(view.results.gains, point).to_dict("records")
    where = [price_in_words(price, point[price], view.results)] if price else []
    where += filter(None, [point_in_words(view.sweep.held(price))])
    paragraphs = [_gain(view, row, " and ".join(where)) for row in gains[:_MOST_LEARNERS]]
    if price and gains:
        table = rows_at(view.results.break_even, {"price": price})
        here = rows_at(table, view.sweep.held(price)).to_dict("records")
        named = {row["policy"]: row for row in here}
        learners = [row["policy"] for row in gains[:_MOST_LEARNERS]]
        for paragraph, name in zip(paragraphs, learners, strict=True):
            paragraph += learner_break_even(named[name], view.results)
        paragraphs[-1] += oracle_break_even(here[0], view.results)
        paragraphs.append([said for name in learners for said in _spread(view, table, price, name)])
    if len(gains) > _MOST_LEARNERS:
        paragraphs.append([f"The tables have all {len(gains)} learners."])
    return paragraphs


def _gain(view: View, row: dict[str, Any], where: str) -> list[str]:
    gain, half_width, name, rival = row["gain"], row["gain_ci"], row["policy"], named_rival(row)
    percent = abs(row["gain_percent"])
    amount = f"{with_interval(abs(gain), half_width)} {view.unit}"
    amount += "" if math.isnan(percent) else f" ({number(percent, 2)}%)"
    if not _is_clear(view, "reward", gain, half_width):
        is_rounding = not _is_clear(view, "reward", gain, 0)
        amount = f"{'0' if is_rounding else with_interval(gain, half_width)} {view.unit}"
        found = f"probing makes no clear difference to the reward of {name} ({amount})"
        if rival:
            found = f"the rewards of {name} and {rival} do not clearly differ ({amount})"
    elif rival:
        found = (
            f"the reward of {name} is {amount} {'above' if gain > 0 else 'below'} that of {rival}"
        )
    else:
        found = (
            f"probing {'raises' if gain > 0 else 'lowers'} the reward of {name} by {amount}, "
            "against the same learner without probes"
        )
    said = [f"At {where}, {found}." if where else f"{found[0].upper()}{found[1:]}."]
    saved, half_width = row.get("delay_gain_ms", math.nan), row.get("delay_gain_ms_ci", math.nan)
    if not math.isnan(saved) and _is_clear(view, "delay_mean_ms", saved, half_width):
        change = "lower" if saved > 0 else "higher"
        amount = with_interval(abs(saved), half_width)
        said.append(f"The mean delay of {name} is {amount} ms {change}.")
    return said


def _is_clear(view: View, column: str, difference: float, half_width: float) -> bool:
    return abs(difference) > view.rounding(column) + (0 if math.isnan(half_width) else half_width)


def _spread(view: View, table: pd.DataFrame, price: str, policy: str) -> list[str]:
    """Of a learner's break-even, over the other swept keys."""
    rows = rows_at(table, {"policy": policy})
    if len(rows) < 2 or (ends := rows["break_even"].dropna()).empty:
        return []
    low, high = (price_in_words(price, end, view.results) for end in (ends.min(), ends.max()))
    where = f"at {low}" if low == high else f"between {low} and {high}"
    return [
        f"At {len(ends):,} of the {len(rows):,} settings of the other keys, the gain of {policy} "
        f"ends, {where}."
    ]
