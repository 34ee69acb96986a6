"""The sentences with which the report opens."""

import math
from typing import Any

from channelsim.report import ranking
from channelsim.report.ranking import Measure
from channelsim.report.sweep import rows_at
from channelsim.report.view import View, has
from channelsim.wording import (
    PRICES,
    break_even_finding,
    number,
    point_in_words,
    price_in_words,
    with_interval,
)

_MOST_LEARNERS = 3


def answer(view: View) -> list[str]:
    """A paragraph for each finding."""
    reward = Measure("reward", "reward", view.unit, 1)
    delay = Measure("delay_mean_ms", "mean delay", "ms", -1)
    rankings = [ranking.over_sweep(view, m) + ranking.at_point(view, m) for m in (reward, delay)]
    rankings[0] += _benchmarks(view)
    probing = _worth_of_probing(view)
    paragraphs = probing + rankings if _price(view) else rankings + probing
    if not view.has_intervals:
        paragraphs.append(
            ["With one replication there are no intervals, so any difference here may be chance."]
        )
    return [" ".join(sentences) for sentences in paragraphs if sentences]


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
    paragraphs = []
    for row in gains[:_MOST_LEARNERS]:
        where = [price_in_words(price, point[price], view.results)] if price else []
        where += filter(None, [point_in_words(view.sweep.held(price))])
        opening = f"At {' and '.join(where)}, probing" if where else "Probing"
        paragraphs.append([f"{opening} {_gain(view, row)}."])
        if price:
            paragraphs[-1] += _break_even(view, price, row["policy"])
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


def _break_even(view: View, price: str, policy: str) -> list[str]:
    rows = rows_at(view.results.break_even, {"price": price, "policy": policy})
    here = rows_at(rows, view.sweep.held(price)).to_dict("records")
    said = [break_even_finding(row, view.results) for row in here]
    if len(rows) > 1 and (ends := rows["break_even"].dropna()).nunique() > 1:
        low, high = (price_in_words(price, end, view.results) for end in (ends.min(), ends.max()))
        share = "all" if len(ends) == len(rows) else f"{len(ends):,} of the"
        said.append(
            f"At {share} {len(rows):,} settings of the other keys the gain ends within the sweep, "
            f"between {low} and {high}."
        )
    return said
