"""Up to what price each policy gains over its rival, whichever prices were swept."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from channelsim.core import limits
from channelsim.results.gains import backlog_mbps, paired_gains
from channelsim.results.metrics import ROUNDING
from channelsim.results.pooled import PooledRuns
from channelsim.results.statistics import mean_and_interval
from channelsim.study.keys import key_columns
from channelsim.study.oracle_break_even import oracle_break_even
from channelsim.study.plan import Job, Study
from channelsim.study.search import Search

Play = Callable[[list[Job]], dict[Job, PooledRuns]]
_ESTIMATE = ["status", "break_even", "break_even_low", "break_even_high"]
_MEASURES = {"gain": ("", "reward"), "delay_gain_ms": ("delay_", "delay_mean_ms")}
"""For each kind of gain, the prefix of its columns and the figure that it is a difference of."""


class _Series:
    """A policy and its rival along one price, with the other swept keys held."""

    def __init__(self, study: Study, key: str, units: list[int]) -> None:
        self._study, self.key, self.units = study, key, units
        self.scenario = scenario = study.scenario_of(units[0])
        leaf = key.lower().removeprefix("probe.")
        self._swept = {getattr(study.scenario_of(unit).probe, leaf): unit for unit in units}
        if leaf == "cost":  # At the limit, one probe costs all that a run could earn.
            scale = float(np.abs(scenario.possible_rates).max()) or 1.0
            limit = min(scale * scenario.run.slots, limits.PROBE_COST)
        else:
            scale, limit = scenario.run.slot_us, scenario.run.slot_us - scenario.probe.switch_us
        columns = list(_MEASURES) if scenario.traffic else ["gain"]
        self._searches = {column: Search(scale, limit) for column in columns}
        self.played: dict[float, dict[str, float]] = {}
        """The gains at each price, by their columns."""

    def wanted(self) -> list[tuple[str, float]]:
        """Each kind of gain has its own search, so that neither's result depends on the other."""
        searches = self._searches.items()
        return [(column, price) for column, search in searches for price in sorted(search.wanted())]

    def jobs(self, price: float) -> tuple[Job, Job]:
        """The policy's and its rival's. What the sweep has played is not played again."""
        unit = self._swept.get(price, self.units[0])
        rival = self._study.units[unit].rival
        assert rival is not None
        if price in self._swept:
            return Job(unit), Job(rival)
        alone = not (self.scenario.network.has_neighbours or self._study.process)
        is_same = alone and self._study.units[rival].policy.ignores_prices
        return Job(unit, self.key, price), Job(rival) if is_same else Job(rival, self.key, price)

    def add(self, column: str, price: float, policy: PooledRuns, rival: PooledRuns) -> None:
        gains = paired_gains(policy, rival)
        rounding = ROUNDING * abs(rival.own(_MEASURES[column][1]).mean())
        backlog = backlog_mbps(policy, rival)
        rounding += backlog if column == "gain" else 0
        probes = any(each.samples("probe_rate").any() for each in (policy, rival))
        self._searches[column].add(price, gains[column], rounding, probes)
        self.played[price] = row = {}
        for name, samples in gains.items():
            row[name], row[f"{name}_ci"] = mean_and_interval(samples)
        row["gain_ci"] = np.maximum(row["gain_ci"], backlog)

    def found(self, process_sets_cost: bool) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        for column, search in self._searches.items():
            found = search.found()
            is_overridden = process_sets_cost and self.key.lower() == "probe.cost"
            if is_overridden and found["status"] == "never ends":
                found = {"status": "overridden"}
            columns |= {_MEASURES[column][0] + name: value for name, value in found.items()}
        return columns


def _all_series(study: Study, keys: pd.DataFrame) -> list[_Series]:
    units = defaultdict(list)
    for key in study.price_keys:
        for unit, *others in keys.drop(columns=key).itertuples():
            if study.units[unit].rival is not None:
                units[key, *others].append(unit)
    return [_Series(study, key, own) for (key, *_), own in units.items()]


def break_even_tables(study: Study, swept: list[PooledRuns], play: Play) -> dict[str, pd.DataFrame]:
    """Play the further prices that all searches need, in rounds. `swept` is indexed by unit."""
    keys = pd.DataFrame(key_columns(study))
    every = _all_series(study, keys)
    while wanted := [(series, *each) for series in every for each in series.wanted()]:
        played = play([job for series, _, price in wanted for job in series.jobs(price)])
        for series, column, price in wanted:
            series.add(column, price, *(played[job] for job in series.jobs(price)))

    points: list[Any] = keys.to_dict("records")
    of_oracle: dict[tuple[int, str], float] = {}
    ends, further = [], []
    for series in every:
        key, (point, _, rival) = series.key, study.units[series.units[0]]
        flags = [swept[unit].flags for unit in series.units]
        sets_cost = any(each.process_set_cost for each in flags)
        # What a process would have done at another price is not known.
        is_steered = sets_cost or any(each.process_set_channel for each in flags)
        oracle = np.nan
        if series.scenario.has_oracle and not is_steered:
            if (point, key) not in of_oracle:
                of_oracle[point, key] = oracle_break_even(series.scenario, key, study.replications)
            oracle = of_oracle[point, key]
        row = points[series.units[0]] | {"versus": points[rival or 0]["policy"], "price": key}
        about = {"versus_twin": study.has_twin(series.units[0]), "oracle_break_even": oracle}
        ends.append(row | {key: np.nan} | about | series.found(sets_cost))
        further += [row | {key: price} | gains for price, gains in sorted(series.played.items())]
    columns = [*keys, "price", *_ESTIMATE, "paid_at", "unpaid_at", "oracle_break_even"]
    columns += ["versus", "versus_twin"]
    if any(series.scenario.traffic for series in every):
        columns += [f"delay_{name}" for name in _ESTIMATE]
    return {
        "break_even": pd.DataFrame(ends, columns=columns),
        "break_even_search": pd.DataFrame(further),
    }
