"""Which policy is best, in sentences that claim only what the paired intervals support."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from channelsim.report.view import View, has
from channelsim.wording import number, point_in_words, with_interval


class Measure(NamedTuple):
    column: str
    noun: str
    unit: str
    sign: int
    """1 if more is better, else -1."""

    def best(self, view: View) -> str:
        aside = " (the oracle aside)" if _yardsticks(view) else ""
        return f"the {'highest' if self.sign > 0 else 'lowest'} {self.noun}{aside}"


def _yardsticks(view: View) -> list[str]:
    """That the oracle beats the learners is no answer, so it is not ranked among several."""
    oracles = [own for own in view.scenario["policies"] if own["name"] == "oracle"]
    labels = [own.get("label", "oracle") for own in oracles]
    return labels if len(set(view.looks) - set(labels)) > 1 else []


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _leads(view: View, measure: Measure) -> pd.DataFrame:
    """Every comparison in both directions: by how much `policy` is better than `versus`."""
    table, column = view.results.comparisons, f"{measure.column}_difference"
    if not has(table, column):
        return pd.DataFrame()
    ahead = table.assign(lead=measure.sign * table[column], lead_ci=table[f"{column}_ci"])
    behind = ahead.assign(policy=ahead["versus"], versus=ahead["policy"], lead=-ahead["lead"])
    both = pd.concat([ahead, behind], ignore_index=True)
    both = both[~both[["policy", "versus"]].isin(_yardsticks(view)).any(axis=1)]
    rounding = 1e-9 * view.results.summary[measure.column].abs().max()
    margin = both["lead_ci"] if view.has_intervals else 0
    return both.assign(clear=both["lead"] > margin + rounding)


def at_point(view: View, measure: Measure) -> list[str]:
    rows = view.at_point(view.results.summary)
    rows = rows[~rows["policy"].isin(_yardsticks(view))]
    if not has(rows, measure.column):
        return []
    best = rows.iloc[int((measure.sign * rows[measure.column]).argmax())]
    name, mean = best["policy"], with_interval(best[measure.column], best[f"{measure.column}_ci"])
    opening = f"At {point_in_words(view.sweep.point)}, " if view.sweep.point else ""
    leads = view.at_point(_leads(view, measure))
    if leads.empty:
        return [f"{opening}{name} has a {measure.noun} of {mean} {measure.unit}."]
    leads = leads[leads["policy"] == name].sort_values("lead")
    said = f"{opening}{name} has {measure.best(view)}, {mean} {measure.unit}"
    unclear = leads[~leads["clear"]]
    rival = (unclear if len(unclear) else leads).iloc[0]
    lead = f"{with_interval(rival['lead'], rival['lead_ci'])} {measure.unit}"
    if unclear.empty:
        return [f"{said}: better than the next, {rival['versus']}, by {lead}."]
    said += f", but these runs do not tell it from {listed(unclear['versus'].tolist())}"
    which = f" from {rival['versus']}" if len(unclear) > 1 else ""
    return [said + (f" (the paired difference{which} is {lead})." if rival["lead"] > 0 else ".")]


def over_sweep(view: View, measure: Measure) -> list[str]:
    summary, keys = view.results.summary, list(view.sweep.values)
    if not keys or not has(summary, measure.column):
        return []
    points, leads = len(summary.drop_duplicates(keys)), _leads(view, measure)
    if leads.empty:
        means = summary[measure.column]
        if means.min() == means.max():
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
