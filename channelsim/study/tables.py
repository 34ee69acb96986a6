"""The results' tables, derived from the gathered runs."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from channelsim.arrays import Floats
from channelsim.sim.accounts import CHANNEL_USES
from channelsim.sim.delays import STORED_EDGES
from channelsim.sim.figures import BENCHMARKS
from channelsim.study.break_even import break_even_table
from channelsim.study.gather import CURVE_COLUMNS, Gathered
from channelsim.study.keys import key_columns
from channelsim.study.plan import Study
from channelsim.study.statistics import Moments

Columns = dict[str, Any]
_COMPARED = ("reward", "throughput", "regret", "delay_mean_ms")


def _with_intervals(names: Sequence[str], moments: Moments) -> Columns:
    """The moments' last axis runs over `names`."""
    means, intervals = moments.mean_and_interval()
    columns = {}
    for place, name in enumerate(names):
        columns[name], columns[f"{name}_ci"] = means[..., place], intervals[..., place]
    return columns


def _curves(unit: Gathered) -> Columns:
    time_s = unit.checkpoints * unit.scenario.run.slot_us / 1e6
    curves = _with_intervals(CURVE_COLUMNS, unit.moments["curves"])
    return {"slot": unit.checkpoints, "time_s": time_s} | curves


def _channels(unit: Gathered) -> Columns:
    shares = unit.moments["channel_use"].mean_and_interval()[0].T
    return {"channel": unit.scenario.channel_names} | dict(zip(CHANNEL_USES, shares, strict=True))


def _transmitters(unit: Gathered) -> Columns:
    if "per_transmitter" not in unit.moments:
        return {}
    runs = unit.scenario.network.titles(unit.policy)
    figures = _with_intervals(unit.transmitter_figure_names, unit.moments["per_transmitter"])
    return {"transmitter": np.arange(len(runs)), "runs": runs} | figures


def _delays(unit: Gathered) -> Columns:
    if "delay_counts" not in unit.moments:
        return {}
    counts = unit.moments["delay_counts"].mean_and_interval()[0].round(9)
    if not counts.any():
        return {}
    later = np.cumsum(np.r_[np.trim_zeros(counts, "b"), 0][::-1])[::-1]
    delay_ms = STORED_EDGES[: len(later)] * unit.scenario.run.slot_us / 1e3
    return {"delay_ms": delay_ms, "share_later": later / later[0]}


def _excerpt(unit: Gathered) -> Columns:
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
    def __init__(self, study: Study, units: list[Gathered]) -> None:
        self._study, self._units = study, units
        self.keys = pd.DataFrame(key_columns(study))
        longest = max((unit.figure_names for unit in units), key=len)
        self._names = list(
            dict.fromkeys(itertools.chain(longest, *(u.figure_names for u in units)))
        )
        self._figures = np.array([[unit.figure(name) for name in self._names] for unit in units])
        """(unit, figure, replication)."""

    def _keyed(self, units: Iterable[int], columns: Columns) -> pd.DataFrame:
        """Indexed by unit."""
        return self.keys.take(np.asarray(units, int)).assign(**columns)

    def of_each(self, columns_of: Callable[[Gathered], Columns]) -> pd.DataFrame:
        """Every unit's rows, one below the other."""
        parts = {i: own for i, unit in enumerate(self._units) if (own := columns_of(unit))}
        lengths = [len(next(iter(part.values()))) for part in parts.values()]
        names = next(iter(parts.values()), {})
        columns = {name: np.concatenate([part[name] for part in parts.values()]) for name in names}
        return self._keyed(np.repeat(list(parts), lengths), columns)

    def _moments(self, figures: Floats) -> Moments:
        return Moments(figures.transpose(2, 0, 1))

    def replications(self) -> pd.DataFrame:
        units, _, count = self._figures.shape
        columns = {name: self._figures[:, place].ravel() for place, name in enumerate(self._names)}
        numbers = {"replication": np.tile(np.arange(count), units)}
        return self._keyed(np.arange(units).repeat(count), numbers | columns)

    def summary(self) -> pd.DataFrame:
        columns = _with_intervals(self._names, self._moments(self._figures))
        for name in BENCHMARKS:
            del columns[f"{name}_ci"]
        return self.keys.assign(replications=self._study.replications, **columns)

    def _differences(self, pairs: list[tuple[int, int]], names: dict[str, str]) -> pd.DataFrame:
        """The first unit less the second, paired by replication, under new names."""
        first, second = np.array(pairs, int).reshape(-1, 2).T
        figures = self._figures[:, [self._names.index(name) for name in names]]
        moments = self._moments(figures[first] - figures[second])
        versus = {"versus": self.keys["policy"].to_numpy()[second]}
        return self._keyed(first, versus | _with_intervals(list(names.values()), moments))

    def comparisons(self) -> pd.DataFrame:
        units = self._study.units
        points = itertools.groupby(range(len(units)), key=lambda unit: units[unit].point)
        pairs = [pair for _, group in points for pair in itertools.combinations(group, 2)]
        names = {name: f"{name}_difference" for name in _COMPARED if name in self._names}
        return self._differences(pairs, names)

    def gains(self) -> pd.DataFrame:
        units = enumerate(self._study.units)
        pairs = [(index, unit.twin) for index, unit in units if unit.twin is not None]
        gains = self._differences(pairs, {"reward": "gain"})
        twin_rewards = self._figures[[twin for _, twin in pairs], self._names.index("reward")]
        percent = twin_rewards.mean(axis=1) / 100
        return gains.assign(gain_percent=gains["gain"] / np.where(percent > 0, percent, np.nan))


def make_tables(study: Study, units: list[Gathered]) -> dict[str, pd.DataFrame]:
    """By name. A table with nothing to say is left out."""
    tables = _Tables(study, units)
    gains = tables.gains()
    made = {
        "summary": tables.summary(),
        "replications": tables.replications(),
        "curves": tables.of_each(_curves),
        "comparisons": tables.comparisons(),
        "gains": gains,
        "break_even": break_even_table(study, tables.keys, gains),
        "channels": tables.of_each(_channels),
        "transmitters": tables.of_each(_transmitters),
        "delays": tables.of_each(_delays),
        "excerpt": tables.of_each(_excerpt),
    }
    return {name: table.reset_index(drop=True) for name, table in made.items() if len(table)}
