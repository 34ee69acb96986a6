"""The paragraphs that open the report: which policy is best, and whether probing pays."""

import math
from functools import partial

import numpy as np
import pandas as pd

from channelsim.core.wording import number, point_in_words
from channelsim.report.context import Context, has_values, is_shared, rows_at
from channelsim.results import wording
from channelsim.results.metrics import COMPARABLE_THROUGHPUT, METRICS
from channelsim.results.wording import Row, named_rival, price_in_words

_MOST_LEARNERS = 3
_BY_CHANCE = "With one replication there are no intervals, so any difference here may be chance."
_COMPARABLE_IN_NOISE = 0.9  # Replaces COMPARABLE_THROUGHPUT for a shortfall within its interval.


def answer(context: Context) -> list[str]:
    """Write a paragraph for each finding. Where a price is swept, the gain from probing leads."""
    has_delay = has_values(context.results.summary, "delay_mean_ms")
    reward = _Ranking(context, "reward", sign=1).sentences()
    delay = _Ranking(context, "delay_mean_ms", sign=-1).sentences() if has_delay else []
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
    point = sweep.point | {key: values[0] for key, values in sweep.values.items() if key == price}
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


class _Ranking:
    """The policies ranked as far as paired intervals allow. `sign` is -1 if less is better."""

    def __init__(self, context: Context, column: str, sign: int) -> None:
        self.context, self.column, self.sign = context, column, sign
        self.noun = METRICS[column].title.lower()
        self.quantity = partial(context.quantity, column)
        # That the oracle beats the learners is no answer, so it is not ranked among several.
        entries = context.scenario["policies"]
        oracles = [entry.get("label", "oracle") for entry in entries if entry["name"] == "oracle"]
        self.unranked = oracles if len(set(context.policies) - set(oracles)) > 1 else []
        self.contenders = self._find_contenders()
        self.leads = self._find_leads()
        self.best = f"the {'highest' if sign > 0 else 'lowest'} {self.noun}"
        if self.unranked:
            self.best += " (the oracle aside)"
        if self.contenders["unfit"].any():
            self.best += " of the policies that deliver the most"

    def _pairs(self, column: str, sign: int) -> pd.DataFrame:
        """Every comparison both ways: the `lead` of `policy` over `versus`, and if it's `clear`."""
        table, difference = self.context.results.comparisons, f"{column}_difference"
        ahead = table.assign(lead=sign * table[difference], lead_ci=table[f"{difference}_ci"])
        behind = ahead.assign(policy=ahead["versus"], versus=ahead["policy"], lead=-ahead["lead"])
        both = pd.concat([ahead, behind], ignore_index=True)
        both = both[~both[["policy", "versus"]].isin(self.unranked).any(axis=1)]
        margin = both["lead_ci"] if self.context.has_intervals else 0
        return both.assign(clear=both["lead"] > margin + self.context.rounding(column))

    def _find_contenders(self) -> pd.DataFrame:
        """The ranked rows of the summary. One that delivers less is `unfit` to win on delay."""
        results, keys = self.context.results, self.context.results.sweep_keys
        rows = results.summary[~results.summary["policy"].isin(self.unranked)]
        if self.column != "delay_mean_ms" or results.comparisons.empty:
            return rows.assign(unfit=False)
        lags = self._pairs("throughput", -1).groupby([*keys, "policy"])["clear"].any()
        rows = rows.merge(lags.reset_index(), how="left")
        most = rows.groupby(keys or (lambda _: 0))["throughput"].transform("max")
        share = rows["throughput"] / most
        enough = np.where(rows["clear"].eq(True), COMPARABLE_THROUGHPUT, _COMPARABLE_IN_NOISE)
        return rows.assign(unfit=(share < enough) | rows[self.column].isna(), share=share)

    def _find_leads(self) -> pd.DataFrame:
        """The pairs in this metric, with a fit contender clearly ahead of any that is unfit."""
        if not has_values(self.context.results.comparisons, f"{self.column}_difference"):
            return pd.DataFrame()
        fitness = self.contenders[[*self.context.results.sweep_keys, "policy", "unfit"]]
        of_rivals = fitness.rename(columns={"policy": "versus", "unfit": "rival_unfit"})
        both = self._pairs(self.column, self.sign).merge(fitness).merge(of_rivals)
        return both.assign(clear=~both["unfit"] & (both["clear"] | both["rival_unfit"]))

    def sentences(self) -> list[str]:
        """Name the best policy over the sweep and at the featured point, and any that is unfit."""
        rows = self.context.at_point(self.contenders)
        if rows["unfit"].all() or not has_values(rows, self.column):
            return self._over_sweep()
        return [*self._over_sweep(), self._winner(rows[~rows["unfit"]])] + [
            f"{row['policy']} is not ranked by delay: it delivers {row['share']:.1%} of what "
            "the best policy does."
            for row in rows[rows["unfit"]].to_dict("records")
        ]

    def _winner(self, rows: pd.DataFrame) -> str:
        column, point = self.column, self.context.sweep.point
        best = rows.iloc[int((self.sign * rows[column]).argmax())]
        name, mean = best["policy"], self.quantity(best[column], best[f"{column}_ci"])
        if column == "delay_mean_ms" and best["drop_rate"] > 0:
            mean += f" (it drops {number(100 * best['drop_rate'], 2)}% of its packets)"
        opening = f"At {point_in_words(point)}, " if point else ""
        leads = self.context.at_point(self.leads)
        if len(rows) < 2 or leads.empty:
            return f"{opening}{name} has a {self.noun} of {mean}."
        leads = leads[(leads["policy"] == name) & ~leads["rival_unfit"]].sort_values("lead")
        claim = f"{opening}{name} has {self.best}, {mean}"
        unclear = leads[~leads["clear"]]
        rival = (unclear if len(unclear) else leads).iloc[0]
        lead = self.quantity(rival["lead"], rival["lead_ci"])
        if unclear.empty:
            return f"{claim}: better than the next, {rival['versus']}, by {lead}."
        claim += f", but these runs do not tell it from {_listed(unclear['versus'].tolist())}"
        differs = rival["lead"] > self.context.rounding(column)
        which = f" from {rival['versus']}" if len(unclear) > 1 else ""
        return claim + (f" (the paired difference{which} is {lead})." if differs else ".")

    def _over_sweep(self) -> list[str]:
        """Count the sweep's points at which each policy clearly beats all the others."""
        if not (keys := list(self.context.sweep.values)):
            return []
        if self.leads.empty:
            return self._range_of_lone_policy(keys)
        points = len(self.context.results.summary.drop_duplicates(keys))
        beats_all = self.leads.groupby([*keys, "policy"])["clear"].all()
        wins = beats_all[beats_all].index.get_level_values("policy").value_counts()
        clearly = " clearly" if self.context.has_intervals else ""
        if wins.empty:
            return [f"At no point of the sweep does one policy{clearly} have {self.best}."]
        (name, count), *others = wins.items()
        if count == points:
            return [f"At every point of the sweep, {name}{clearly} has {self.best}."]
        parts = [f"{name}{clearly} has {self.best} at {count:,} of the {points:,} points"]
        parts += [f"{name} at {count:,} of them" for name, count in others]
        rest = "; elsewhere none stands out" if wins.sum() < points else ""
        return [f"Over the sweep, {_listed(parts)}{rest}."]

    def _range_of_lone_policy(self, keys: list[str]) -> list[str]:
        summary = self.context.results.summary
        if summary.duplicated(keys).any():  # There are several, but only one has the metric.
            return []
        means, rounding = summary[self.column], self.context.rounding(self.column)
        if means.max() - means.min() <= rounding and means.notna().all():
            return [f"The {self.noun} is the same at every point of the sweep."]
        points = summary[keys].to_dict("records")
        low, high = (
            f"{self.quantity(means.iloc[at], math.nan)} at {point_in_words(points[at])}"
            for at in (int(means.argmin()), int(means.argmax()))
        )
        return [f"Over the sweep the {self.noun} runs from {low} to {high}."]


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
