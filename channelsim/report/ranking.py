"""Which policy is best, in sentences that claim only what the paired intervals support."""

import math
from functools import partial

import numpy as np
import pandas as pd

from channelsim.core.wording import number, point_in_words
from channelsim.report.context import Context, has_values
from channelsim.results.metrics import COMPARABLE_THROUGHPUT, METRICS, direction

_MOST_NAMED = 4
_COMPARABLE_IN_NOISE = 0.9  # Replaces COMPARABLE_THROUGHPUT for a shortfall within its interval.


def unranked(context: Context) -> list[str]:
    """The oracles among several other policies: that they beat the learners is no answer."""
    entries = context.scenario["policies"]
    oracles = [entry.get("label", "oracle") for entry in entries if entry["name"] == "oracle"]
    return oracles if len(set(context.policies) - set(oracles)) > 1 else []


class Ranking:
    """The policies ranked as far as paired intervals allow."""

    def __init__(self, context: Context, column: str) -> None:
        self.context, self.column, self.sign = context, column, direction(column)
        self.noun = METRICS[column].title.lower()
        self.quantity = partial(context.quantity, column)
        self.unranked = unranked(context)
        self.contenders = self._find_contenders()
        self.leads = self._find_leads()
        self.best = f"the {'highest' if self.sign > 0 else 'lowest'} {self.noun}"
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
            return self.over_sweep()
        return [*self.over_sweep(), self._winner(rows[~rows["unfit"]])] + [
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
        names = unclear["versus"].tolist()
        if len(names) > _MOST_NAMED + 1:
            names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} others"]
        claim += f", but these runs do not tell it from {_listed(names)}"
        differs = rival["lead"] > self.context.rounding(column)
        which = f" from {rival['versus']}" if len(unclear) > 1 else ""
        return claim + (f" (the paired difference{which} is {lead})." if differs else ".")

    def over_sweep(self) -> list[str]:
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
        points = summary[self.context.sweep.keys_named(keys)].to_dict("records")
        low, high = (
            f"{self.quantity(means.iloc[at], math.nan)} at {point_in_words(points[at])}"
            for at in (int(means.argmin()), int(means.argmax()))
        )
        return [f"Over the sweep the {self.noun} runs from {low} to {high}."]


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
