"""The paragraphs that open the report: which policy is best, and whether probing pays."""

import math

import numpy as np

from channelsim.core.wording import number, point_in_words
from channelsim.report.context import Context, has_values, is_shared, rows_at
from channelsim.report.ranking import Ranking
from channelsim.results import wording
from channelsim.results.wording import Row, named_rival, price_in_words

_MOST_LEARNERS = 3
_BY_CHANCE = "With one replication there are no intervals, so any difference here may be chance."


def answer(context: Context) -> list[str]:
    """Write a paragraph for each finding. Where a price is swept, the gain from probing leads."""
    has_delay = has_values(context.results.summary, "delay_mean_ms")
    reward = Ranking(context, "reward").sentences()
    delay = Ranking(context, "delay_mean_ms").sentences() if has_delay else []
    probing = _probing_paragraphs(context)
    if context.sweep.price and probing:
        # A lone learner and its twin have been compared already.
        paragraphs = probing + ([reward] if len(context.policies) > 2 else []) + [delay]
    else:
        paragraphs = [reward + _benchmarks(context), delay, *probing]
    if context.has_neighbours:
        paragraphs.append(["These are the first transmitter's metrics.", *_neighbours(context)])
    elif context.has_several_transmitters:
        paragraphs.append(["Rewards are totals over the transmitters."])
    if not context.has_intervals:
        paragraphs.append([_BY_CHANCE])
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def headline(context: Context) -> list[str]:
    """The answer in a few sentences: up to what price probing pays, and which policy is best."""
    results, price = context.results, context.sweep.price
    break_evens = context.at_price(results.break_even, price).to_dict("records")
    sentences = [
        " ".join(wording.learner_break_even(row, results)) for row in break_evens[:_MOST_LEARNERS]
    ]
    if break_evens:
        sentences += wording.oracle_break_even(break_evens[0], results)
    if len(results.break_even) > len(break_evens[:_MOST_LEARNERS]):
        sentences.append(
            f"break_even.csv has the outcome of all {len(results.break_even):,} searches."
        )
    for column in "reward", "delay_mean_ms":
        if has_values(results.summary, column):
            ranking = Ranking(context, column)
            found = ranking.over_sweep() if break_evens else ranking.sentences()
            sentences += [" ".join(found)] if found else []
    return sentences


def _benchmarks(context: Context) -> list[str]:
    rows = context.at_point(context.results.summary)
    if not has_values(rows, "oracle_reward") or not is_shared(rows["oracle_reward"]):
        return []
    oracle, no_probe = (number(rows[name].iloc[0]) for name in ("oracle_reward", "no_probe_reward"))
    return [f"The oracle gets {oracle} {context.unit}, and the no-probe benchmark {no_probe}."]


def _neighbours(context: Context) -> list[str]:
    """State the most and the least reward that the policies leave to their neighbours."""
    if not has_values(rows := context.at_point(context.results.summary), column := "others_reward"):
        return []
    extremes = rows.sort_values(column, ascending=False).iloc[[0, -1]]
    amounts = [
        f"{context.quantity(column, row[column], row[f'{column}_ci'])} beside {row['policy']}"
        for row in extremes.drop_duplicates("policy").to_dict("records")
    ]
    where = f" at {point_in_words(context.sweep.point)}" if context.sweep.point else ""
    return [f"Its neighbours together get {' and '.join(amounts)}{where}."]


def _probing_paragraphs(context: Context) -> list[list[str]]:
    """State each learner's gain; where a price is swept, at the lowest, and with its break-even."""
    results, sweep = context.results, context.sweep
    price = sweep.price
    point = sweep.held(price) | ({price: results.summary[price].min()} if price else {})
    gains = rows_at(results.gains, point).to_dict("records")
    where = [price_in_words(price, point[price], results)] if price else []
    where += filter(None, [point_in_words(sweep.held(price))])
    paragraphs = [_gain(context, row, " and ".join(where)) for row in gains[:_MOST_LEARNERS]]
    if price and gains:
        break_evens = context.at_price(results.break_even, price).to_dict("records")
        by_policy = {row["policy"]: row for row in break_evens}
        ranges = []
        for paragraph, gain in zip(paragraphs, gains, strict=False):
            paragraph += wording.learner_break_even(by_policy[gain["policy"]], results)
            ranges += _break_even_range(context, price, gain["policy"])
        paragraphs[-1] += wording.oracle_break_even(break_evens[0], results)
        paragraphs.append(ranges)
    if len(gains) > _MOST_LEARNERS:
        paragraphs.append([f"The tables have all {len(gains)} learners."])
    return paragraphs


def _gain(context: Context, row: Row, where: str) -> list[str]:
    """State a row of the gains table: the gain in reward and, if it is clear, that in delay."""
    gain, half_width, name, rival = row["gain"], row["gain_ci"], row["policy"], named_rival(row)
    percent = abs(row["gain_percent"])
    amount = context.quantity("gain", abs(gain), half_width)
    amount += "" if math.isnan(percent) else f" ({number(percent, 2)}%)"
    if not _is_clear(context, "reward", gain, half_width):
        is_rounding = not _is_clear(context, "reward", gain, 0)
        amount = f"0 {context.unit}" if is_rounding else context.quantity("gain", gain, half_width)
        found = f"probing makes no clear difference to the reward of {name} ({amount})"
        if rival:
            found = f"the rewards of {name} and {rival} do not clearly differ ({amount})"
    elif rival:
        side = "above" if gain > 0 else "below"
        found = f"the reward of {name} is {amount} {side} that of {rival}"
    else:
        change = f"{'raises' if gain > 0 else 'lowers'} the reward of {name} by {amount}"
        found = f"probing {change}, against the same learner without probes"
    sentences = [f"At {where}, {found}." if where else f"{found[0].upper()}{found[1:]}."]
    saved, half_width = row.get("delay_gain_ms", math.nan), row.get("delay_gain_ms_ci", math.nan)
    if not math.isnan(saved) and _is_clear(context, "delay_mean_ms", saved, half_width):
        amount = context.quantity("delay_gain_ms", abs(saved), half_width)
        change = "lower" if saved > 0 else "higher"
        sentences.append(f"The mean delay of {name} is {amount} {change}.")
    return sentences


def _is_clear(context: Context, column: str, difference: float, half_width: float) -> bool:
    """Whether a difference exceeds its interval, if it has one, by more than rounding error."""
    return bool(abs(difference) > context.rounding(column) + np.fmax(half_width, 0))


def _break_even_range(context: Context, price: str, policy: str) -> list[str]:
    """State the range of a learner's break-even over the other swept keys."""
    rows = rows_at(context.results.break_even, {"price": price, "policy": policy})
    if len(rows) < 2 or (ends := rows["break_even"].dropna()).empty:
        return []
    low, high = (price_in_words(price, end, context.results) for end in (ends.min(), ends.max()))
    where = f"at {low}" if low == high else f"between {low} and {high}"
    settings = f"{len(ends):,} of the {len(rows):,} settings of the other keys"
    return [f"At {settings}, the gain of {policy} ends, {where}."]
