"""Which policy is best, in sentences that claim only what the paired intervals support."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from channelsim.core.wording import number, point_in_words, with_interval
from channelsim.report.view import View, has
from channelsim.results.metrics import COMPARABLE_THROUGHPUT

_COMPARABLE_WITHIN_NOISE = 0.9


class Measure(NamedTuple):
    column: str
    noun: str
    unit: str
    sign: int
    """1 if more is better, else -1."""

    def best(self, view: View) -> str:
        aside = " (the oracle aside)" if _yardsticks(view) else ""
        if _ranked(view, self)["unfit"].any():
            aside += " of the policies that deliver the most"
        return f"the {'highest' if self.sign > 0 else 'lowest'} {self.noun}{aside}"


def _yardsticks(view: View) -> list[str]:
    """That the oracle beats the learners is no answer, so it is not ranked among several."""
    oracles = [own for own in view.scenario["policies"] if own["name"] == "oracle"]
    labels = [own.get("label", "oracle") for own in oracles]
    return labels if len(set(view.looks) - set(labels)) > 1 else []


def _pairs(view: View, column: str, sign: int) -> pd.DataFrame:
    """Every comparison in both directions: by how much `policy` is better than `versus`."""
    table, difference = view.results.comparisons, f"{column}_difference"
    ahead = table.assign(lead=sign * table[difference], lead_ci=table[f"{difference}_ci"])
    behind = ahead.assign(policy=ahead["versus"], versus=ahead["policy"], lead=-ahead["lead"])
    both = pd.concat([ahead, behind], ignore_index=True)
    both = both[~both[["policy", "versus"]].isin(_yardsticks(view)).any(axis=1)]
    margin = both["lead_ci"] if view.has_intervals else 0
    return both.assign(clear=both["lead"] > margin + view.rounding(column))


def _ranked(view: View, measure: Measure) -> pd.DataFrame:
    """The summary's contenders. One that delivers less is `unfit` to win on the delay."""
    rows, keys = view.results.summary, view.results.sweep_keys
    rows = rows[~rows["policy"].isin(_yardsticks(view))]
    if measure.column != "delay_mean_ms" or view.results.comparisons.empty:
        return rows.assign(unfit=False)
    lags = _pairs(view, "throughput", -1).groupby([*keys, "policy"])["clear"].any()
    rows = rows.merge(lags.reset_index(), how="left")
    share = rows["throughput"] / rows.groupby(keys or (lambda _: 0))["throughput"].transform("max")
    enough = np.where(rows["clear"].eq(True), COMPARABLE_THROUGHPUT, _COMPARABLE_WITHIN_NOISE)
    return rows.assign(unfit=(share < enough) | rows[measure.column].isna(), delivered_share=share)


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _leads(view: View, measure: Measure) -> pd.DataFrame:
    """`_pairs`, in which a contender that is fit is clearly ahead of any that is not."""
    if not has(view.results.comparisons, f"{measure.column}_difference"):
        return pd.DataFrame()
    fitness = _ranked(view, measure)[[*view.results.sweep_keys, "policy", "unfit"]]
    of_rivals = fitness.rename(columns={"policy": "versus", "unfit": "rival_unfit"})
    both = _pairs(view, measure.column, measure.sign).merge(fitness).merge(of_rivals)
    return both.assign(clear=~both["unfit"] & (both["clear"] | both["rival_unfit"]))


def at_point(view: View, measure: Measure) -> list[str]:
    if not has(view.results.summary, measure.column):
        return []
    rows = view.at_point(_ranked(view, measure))
    if rows["unfit"].all() or not has(rows, measure.column):
        return []
    left_out = [
        f"{row['policy']} is not ranked by delay: it delivers {row['delivered_share']:.1%} of what "
        "the best policy does."
        for row in rows[rows["unfit"]].to_dict("records")
    ]
    return _winner(view, measure, rows[~rows["unfit"]]) + left_out


def _winner(view: View, measure: Measure, rows: pd.DataFrame) -> list[str]:
    best = rows.iloc[int((measure.sign * rows[measure.column]).argmax())]
    name, mean = best["policy"], with_interval(best[measure.column], best[f"{measure.column}_ci"])
    mean += f" {measure.unit}"
    if measure.column == "delay_mean_ms" and best["drop_rate"] > 0:
        mean += f" (it drops {number(100 * best['drop_rate'], 2)}% of its packets)"
    opening = f"At {point_in_words(view.sweep.point)}, " if view.sweep.point else ""
    leads = view.at_point(_leads(view, measure))
    if len(rows) < 2 or leads.empty:
        return [f"{opening}{name} has a {measure.noun} of {mean}."]
    leads = leads[(leads["policy"] == name) & ~leads["rival_unfit"]].sort_values("lead")
    said = f"{opening}{name} has {measure.best(view)}, {mean}"
    unclear = leads[~leads["clear"]]
    rival = (unclear if len(unclear) else leads).iloc[0]
    lead = f"{with_interval(rival['lead'], rival['lead_ci'])} {measure.unit}"
    if unclear.empty:
        return [f"{said}: better than the next, {rival['versus']}, by {lead}."]
    said += f", but these runs do not tell it from {listed(unclear['versus'].tolist())}"
    differs = rival["lead"] > view.rounding(measure.column)
    which = f" from {rival['versus']}" if len(unclear) > 1 else ""
    return [said + (f" (the paired difference{which} is {lead})." if differs else ".")]


def over_sweep(view: View, measure: Measure) -> list[str]:
    summary, keys = view.results.summary, list(view.sweep.values)
    if not keys or not has(summary, measure.column):
        return []
    points, leads = len(summary.drop_duplicates(keys)), _leads(view, measure)
    if leads.empty:
        if summary.duplicated(keys).any():  # Only one of the policies has the measure.
            return []
        means = summary[measure.column]
        if means.max() - means.min() <= view.rounding(measure.column) and means.notna().all():
            return [f"The {measure.noun} is the same at every point of the sweep."]
        low, high = (
            f"{number(means.iloc[at])} {measure.unit} at "
            + point_in_words({key: summary[key].tolist()[at] for key in keys})
            for at in (int(means.argmin()), int(means.argmax()))
        )
        return [f"Over the sweep the {measure.noun} runs from {low} to {high}."]
    beats_all = leads.groupby([*keys, "policy"])["clear"].all()
    wins = beats_all[beats_all].index.get_level_values("policy").value_counts()
    clearly = " clearly" if view.has_intervals else ""
    if wins.empty:
        return [f"At no point of the sweep does one policy{clearly} have {measure.best(view)}."]
    (name, count), *others = wins.items()
    if count == points:
        return [f"At every point of the sweep, {name}{clearly} has {measure.best(view)}."]
    parts = [f"{name}{clearly} has {measure.best(view)} at {count:,} of the {points:,} points"]
    parts += [f"{name} at {count:,} of them" for name, count in others]
    rest = "; elsewhere none stands out" if wins.sum() < points else ""
    return [f"Over the sweep, {listed(parts)}{rest}."]
