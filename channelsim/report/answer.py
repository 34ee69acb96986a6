"""The sentences with which the report opens."""

import math
from typing import Any

import pandas as pd

from channelsim.report import ranking
from channelsim.report.ranking import Measure
from channelsim.report.sweep import rows_at
from channelsim.report.view import View, has
from channelsim.wording import (
    PRICES,
    learner_break_even,
    number,
    oracle_break_even,
    point_in_words,
    price_in_words,
    with_interval,
)

_MOST_LEARNERS = 3


def answer(view: View) -> list[str]:
    """A paragraph for each finding."""
    reward = _ranking(view, Measure("reward", "reward", view.unit, 1))
    delay = _ranking(view, Measure("delay_mean_ms", "mean delay", "ms", -1))
    probing = _worth_of_probing(view)
    if _price(view) and probing:
        # A lone learner and its twin have been compared already.
        paragraphs = probing + ([reward] if len(view.looks) > 2 else []) + [delay]
    else:
        paragraphs = [reward + _benchmarks(view), delay, *probing]
    if not view.results.transmitters.empty:
        paragraphs.append(["Rewards are totals over the transmitters."])
    if not view.has_intervals:
        paragraphs.append(
            ["With one replication there are no intervals, so any difference here may be chance."]
        )
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _ranking(view: View, measure: Measure) -> list[str]:
    return ranking.over_sweep(view, measure) + ranking.at_point(view, measure)


def _price(view: View) -> str | None:
    axis = view.sweep.axis
    return axis if axis and axis.lower() in PRICES else None


def _benchmarks(view: View) -> list[str]:
    if not has(rows := view.at_point(view.results.summary), "oracle_reward"):
        return []
    oracle, no_probe = (number(rows[name].iloc[0]) for name in ("oracle_reward", "no_probe_reward"))
    return [f"The oracle gets {oracle} {view.unit}, and the no-probe benchmark {no_probe}."]


def _worth_of_probing(view: View) -> list[list[str]]:
    """For each learner with a twin; where a price is swept, from the lowest one up."""
    price, point = _price(view), view.sweep.point
    if price:
        point = point | {price: view.sweep.values[price][0]}
    gains: list[Any] = rows_at(view.results.gains, point).to_dict("records")
    where = [price_in_words(price, point[price], view.results)] if price else []
    where += filter(None, [point_in_words(view.sweep.held(price))])
    opening = f"At {' and '.join(where)}, probing" if where else "Probing"
    paragraphs = [[f"{opening} {_gain(view, row)}."] for row in gains[:_MOST_LEARNERS]]
    if price and gains:
        table = rows_at(view.results.break_even, {"price": price})
        here = rows_at(table, view.sweep.held(price)).to_dict("records")
        named = {row["policy"]: row for row in here}
        learners = [row["policy"] for row in gains[:_MOST_LEARNERS]]
        for paragraph, name in zip(paragraphs, learners, strict=True):
            paragraph.append(learner_break_even(named[name], view.results))
        paragraphs[-1] += oracle_break_even(here[0], view.results)
        paragraphs.append([said for name in learners for said in _spread(view, table, price, name)])
    if len(gains) > _MOST_LEARNERS:
        paragraphs.append([f"The tables have all {len(gains)} learners."])
    return paragraphs


def _gain(view: View, row: dict[str, Any]) -> str:
    gain, half_width, name = row["gain"], row["gain_ci"], row["policy"]
    if gain == 0 or abs(gain) <= half_width:
        amount = f"{with_interval(gain, half_width)} {view.unit}"
        return f"makes no clear difference to the reward of {name} ({amount})"
    percent = (
        "" if math.isnan(row["gain_percent"]) else f" ({number(abs(row['gain_percent']), 2)}%)"
    )
    return (
        f"{'raises' if gain > 0 else 'lowers'} the reward of {name} by "
        f"{with_interval(abs(gain), half_width)} {view.unit}{percent}, "
        "against the same learner without probes"
    )


def _spread(view: View, table: pd.DataFrame, price: str, policy: str) -> list[str]:
    """Of a learner's break-even, over the other swept keys."""
    rows = rows_at(table, {"policy": policy})
    if len(rows) < 2 or (ends := rows["break_even"].dropna()).empty:
        return []
    low, high = (price_in_words(price, end, view.results) for end in (ends.min(), ends.max()))
    where = f"at {low}" if low == high else f"between {low} and {high}"
    return [
        f"At {len(ends):,} of the {len(rows):,} settings of the other keys, the gain of {policy} "
        f"ends within the sweep, {where}."
    ]
