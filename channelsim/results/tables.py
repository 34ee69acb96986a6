"""The results' tables, derived from the gathered runs."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from channelsim.sim.accounts import CHANNEL_USES
from channelsim.results.outcome import BENCHMARKS
from channelsim.results.gains import backlog_mbps, paired_gains
from channelsim.results.pooled import CURVE_COLUMNS, PooledRuns
from channelsim.study.keys import key_columns
from channelsim.study.plan import Study
from channelsim.results.statistics import Moments, quotient

Columns = dict[str, Any]
Pairs = list[tuple[int, int]]
_IN_MBPS = {"gain", "reward_difference", "throughput_difference"}
_COMPARED = ("reward", "throughput", "regret", "delay_mean_ms", "others_reward")


def _with_intervals(names: Sequence[str], moments: Moments) -> Columns:
    """The moments' last axis runs over `names`."""
    means, intervals = moments.mean_and_interval()
    columns = {}
    for place, name in enumerate(names):
        columns[name], columns[f"{name}_ci"] = means[..., place], intervals[..., place]
    return columns


def _curves(unit: PooledRuns) -> Columns:
    time_s = unit.checkpoints * unit.scenario.run.slot_us / 1e6
    curves = _with_intervals(CURVE_COLUMNS, unit.moments["curves"])
    return {"slot": unit.checkpoints, "time_s": time_s} | curves


def _channels(unit: PooledRuns) -> Columns:
    shares = unit.moments["channel_use"].mean_and_interval()[0].T
    return {"channel": unit.scenario.channel_names} | dict(zip(CHANNEL_USES, shares, strict=True))


def _transmitters(unit: PooledRuns) -> Columns:
    if "per_transmitter" not in unit.moments:
        return {}
    runs = unit.scenario.network.titles(unit.policy)
    figures = _with_intervals(unit.transmitter_figure_names, unit.moments["per_transmitter"])
    return {"transmitter": np.arange(len(runs)), "runs": runs} | figures


def _excerpt(unit: PooledRuns) -> Columns:
    if unit.excerpt is None:
        return {}
    names = unit.scenario.channel_names
    slot, probed, used = unit.excerpt[:, :3].astype(np.int64).repeat(len(names), axis=0).T
    channel = np.tile(np.arange(len(names)), len(unit.excerpt))
    return {
        "slot": slot,
        "time_s": (slot - 1) * unit.scenario.run.slot_us / 1e6,
        "channel": np.array(names, object)[channel],
        "rate": unit.excerpt[:, 3:].ravel(),
        "probed": channel == probed,
        "used": channel == used,
    }


class _Tables:
    def __init__(self, study: Study, units: list[PooledRuns]) -> None:
        self._study, self._units = study, units
        self.keys = pd.DataFrame(key_columns(study))
        longest = max((unit.figure_names for unit in units), key=len)
        self._names = list(
            dict.fromkeys(itertools.chain(longest, *(u.figure_names for u in units)))
        )
        ratios = np.array([[unit.ratios(name) for name in self._names] for unit in units])
        self._parts, self._wholes = ratios.transpose(2, 3, 0, 1)
        """(replication, unit, figure)."""

    def _keyed(self, units: Iterable[int], columns: Columns) -> pd.DataFrame:
        """Indexed by unit."""
        return self.keys.take(np.asarray(units, int)).assign(**columns)

    def of_each(self, columns_of: Callable[[PooledRuns], Columns]) -> pd.DataFrame:
        """Every unit's rows, one below the other."""
        parts = {i: own for i, unit in enumerate(self._units) if (own := columns_of(unit))}
        lengths = [len(next(iter(part.values()))) for part in parts.values()]
        names = next(iter(parts.values()), {})
        columns = {name: np.concatenate([part[name] for part in parts.values()]) for name in names}
        return self._keyed(np.repeat(list(parts), lengths), columns)

    def replications(self) -> pd.DataFrame:
        figures = quotient(self._parts, self._wholes).T
        _, units, count = figures.shape
        columns = {name: figures[place].ravel() for place, name in enumerate(self._names)}
        numbers = {"replication": np.tile(np.arange(count), units)}
        return self._keyed(np.arange(units).repeat(count), numbers | columns)

    def summary(self) -> pd.DataFrame:
        columns = _with_intervals(self._names, Moments(self._parts, self._wholes))
        for name in BENCHMARKS:
            del columns[f"{name}_ci"]
        for place, unit in enumerate(self._units):
            for name, value in unit.delay_quantiles.items():
                columns[name][place] = value
        return self.keys.assign(replications=self._study.replications, **columns)

    def _paired(self, pairs: Pairs, names: Sequence[str], differences: Any) -> pd.DataFrame:
        """`differences` is (pair, name, replication)."""
        first, second = np.array(pairs, int).reshape(-1, 2).T
        shape = len(pairs), len(names), self._study.replications
        moments = Moments(np.reshape(differences, shape).transpose(2, 0, 1))
        versus = {"versus": self.keys["policy"].to_numpy()[second]}
        columns = _with_intervals(names, moments)
        backlogs = [backlog_mbps(self._units[one], self._units[other]) for one, other in pairs]
        for name in _IN_MBPS.intersection(names):
            columns[f"{name}_ci"] = np.maximum(columns[f"{name}_ci"], backlogs)
        return self._keyed(first, versus | columns)

    def comparisons(self) -> pd.DataFrame:
        units = self._study.units
        points = itertools.groupby(range(len(units)), key=lambda unit: units[unit].point)
        pairs = [pair for _, group in points for pair in itertools.combinations(group, 2)]
        names = [name for name in _COMPARED if name in self._names]
        own = np.array([[unit.own(name) for name in names] for unit in self._units])
        differences = [own[first] - own[second] for first, second in pairs]
        return self._paired(pairs, [f"{name}_difference" for name in names], differences)

    def gains(self) -> pd.DataFrame:
        study, units = self._study, self._units
        pairs = [(i, unit.rival) for i, unit in enumerate(study.units) if unit.rival is not None]
        gains = [paired_gains(units[unit], units[rival]) for unit, rival in pairs]
        names = list(dict.fromkeys(itertools.chain(["gain"], *gains)))
        undefined = np.full(study.replications, np.nan)
        table = self._paired(
            pairs, names, [[own.get(n, undefined) for n in names] for own in gains]
        )
        percent = np.array([units[rival].own("reward").mean() for _, rival in pairs]) / 100
        return table.assign(
            gain_percent=quotient(table["gain"].to_numpy(), percent.clip(0)),
            versus_twin=[study.has_twin(unit) for unit, _ in pairs],
        )


def make_tables(study: Study, units: list[PooledRuns]) -> dict[str, pd.DataFrame]:
    """Those of the swept points, by name."""
    tables = _Tables(study, units)
    return {
        "summary": tables.summary(),
        "replications": tables.replications(),
        "curves": tables.of_each(_curves),
        "comparisons": tables.comparisons(),
        "gains": tables.gains(),
        "channels": tables.of_each(_channels),
        "transmitters": tables.of_each(_transmitters),
        "delays": tables.of_each(lambda unit: unit.delay_tail),
        "excerpt": tables.of_each(_excerpt),
    }
