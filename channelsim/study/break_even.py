"""The break-even tables: a search along each swept price, for each policy that has a rival."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from channelsim.results.metrics import ROUNDING
from channelsim.results.pooled import PooledRuns, backlog_mbps, paired_gains
from channelsim.results.tables import Pair, gain_columns
from channelsim.scenario.prices import COST
from channelsim.study.plan import Job, Study
from channelsim.study.search import Search, oracle_break_even, price_range

RunJobs = Callable[[list[Job]], list[PooledRuns]]
_ESTIMATE = ["status", "break_even", "break_even_low", "break_even_high"]
# For each kind of gain: the metric that it is a difference of, and its prefix in break_even.csv.
_METRICS = {"gain": "reward", "delay_gain_ms": "delay_mean_ms"}
_PREFIXES = {"gain": "", "delay_gain_ms": "delay_"}


class _GainCurve:
    """A policy's gain over its rival along one price key, with the other swept keys held."""

    def __init__(self, study: Study, key: str, cases: list[int]) -> None:
        self._study, self.key, self.cases = study, key, cases
        self.case = study.cases[cases[0]]
        self._swept = {study.cases[case].scenario.price(key): case for case in cases}
        scenario = self.case.scenario
        scale, limit = price_range(scenario, key)
        # Each kind of gain has its own search, so that neither's result depends on the other.
        kinds = list(_METRICS) if scenario.queued_traffic else ["gain"]
        self._searches = {kind: Search(scale, limit) for kind in kinds}
        self.played: dict[float, Pair] = {}

    def wanted(self) -> list[tuple[str, float]]:
        """The prices to play next, each with the kind of gain whose search asks for it."""
        searches = self._searches.items()
        return [(kind, price) for kind, search in searches for price in sorted(search.wanted())]

    def jobs(self, price: float) -> tuple[Job, Job]:
        """The policy's job and its rival's at a price, reusing what the sweep has played."""
        case = self._swept.get(price, self.cases[0])
        rival = self._study.cases[case].rival
        assert rival is not None
        if price in self._swept:
            return Job(case), Job(rival)
        alone = not (self.case.scenario.network.has_neighbours or self._study.process)
        is_same = alone and self._study.cases[rival].policy.ignores_prices
        return Job(case, self.key, price), Job(rival) if is_same else Job(rival, self.key, price)

    def add(self, kind: str, price: float, policy: PooledRuns, rival: PooledRuns) -> None:
        """Give the runs at a price to the search that asked for it."""
        negligible = ROUNDING * abs(rival.policy_samples(_METRICS[kind]).mean())
        negligible += backlog_mbps(policy, rival) if kind == "gain" else 0
        probes = any(runs.samples("probe_rate").any() for runs in (policy, rival))
        self._searches[kind].add(price, paired_gains(policy, rival)[kind], negligible, probes)
        self.played[price] = policy, rival

    def row(self, price: float) -> dict[str, Any]:
        """The cells that name the curve and a price on it."""
        versus = self._study.cases[self.case.rival or 0].policy.title
        return self.case.keys | {self.key: price, "versus": versus, "price": self.key}

    def found(self, swept: list[PooledRuns], of_oracle: Callable[..., float]) -> dict[str, Any]:
        """The curve's row of break_even.csv. `swept` is indexed by case."""
        sets_cost = any(swept[case].flags.process_set_cost for case in self.cases)
        sets_channel = any(swept[case].flags.process_set_channel for case in self.cases)
        row = self.row(np.nan) | {"versus_twin": self.case.rival_is_twin}
        # What a process would have done at another price is not known.
        has_oracle = self.case.scenario.has_oracle and not (sets_cost or sets_channel)
        row["oracle_break_even"] = of_oracle(self.case.point, self.key) if has_oracle else np.nan
        for kind, search in self._searches.items():
            found = search.found()
            if sets_cost and self.key.lower() == COST and found["status"] == "never ends":
                found = {"status": "overridden"}
            row |= {_PREFIXES[kind] + name: value for name, value in found.items()}
        return row


def break_even_tables(
    study: Study, swept: list[PooledRuns], run_jobs: RunJobs
) -> dict[str, pd.DataFrame]:
    """Play the prices that the searches ask for, in rounds. `swept` is indexed by case."""
    curves = _gain_curves(study)
    while wanted := [(curve, *request) for curve in curves for request in curve.wanted()]:
        pooled = run_jobs([job for curve, _, price in wanted for job in curve.jobs(price)])
        for (curve, kind, price), *pair in zip(wanted, pooled[::2], pooled[1::2], strict=True):
            curve.add(kind, price, *pair)
    played = [(curve, price) for curve in curves for price in sorted(curve.played)]
    rows = pd.DataFrame([curve.row(price) for curve, price in played])
    gains = gain_columns([curve.played[price] for curve, price in played])

    @cache
    def of_oracle(point: int, key: str) -> float:
        return oracle_break_even(study.points[point].scenario, key, study.replications)

    columns = [*study.cases[0].keys, "price", *_ESTIMATE, "paid_at", "unpaid_at"]
    columns += ["oracle_break_even", "versus", "versus_twin"]
    if any(curve.case.scenario.queued_traffic for curve in curves):
        columns += [f"delay_{name}" for name in _ESTIMATE]
    found = pd.DataFrame([curve.found(swept, of_oracle) for curve in curves], columns=columns)
    return {"break_even": found, "break_even_search": rows.assign(**gains)}


def _gain_curves(study: Study) -> list[_GainCurve]:
    groups = defaultdict(list)
    for key in study.price_keys:
        for index, case in enumerate(study.cases):
            if case.rival is not None:
                held = tuple(value for name, value in case.keys.items() if name != key)
                groups[key, held].append(index)
    return [_GainCurve(study, key, cases) for (key, _), cases in groups.items()]
