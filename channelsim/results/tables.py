"""Building the tables of the sweep from each case's pooled runs; docs/results.md lists them."""

from collections.abc import Callable, Iterable
from itertools import chain, combinations, groupby
from typing import Any

import numpy as np
import pandas as pd

from channelsim.core.arrays import Floats
from channelsim.results.metrics import CHANNEL_USES, METRICS
from channelsim.results.pooled import CURVE_COLUMNS, PooledRuns, backlog_mbps, paired_gains
from channelsim.results.statistics import Moments, OnlySample, quotient
from channelsim.sim.csma.logbook import ACTIVITIES

Columns = dict[str, Any]
Pair = tuple[PooledRuns, PooledRuns]
_FEW_COLUMNS = 20
_COMPARED = ("reward", "throughput", "regret", "delay_mean_ms", "others_reward")
_WIDENED_BY_BACKLOG = {"gain", "reward_difference", "throughput_difference"}


def make_tables(pooled: list[PooledRuns]) -> dict[str, pd.DataFrame]:
    """Every table but those of the break-even, by name. `pooled` is indexed by case."""
    longest = max((runs.metric_names for runs in pooled), key=len)
    metrics = list(dict.fromkeys(chain(longest, *(runs.metric_names for runs in pooled))))
    ratios = np.array([runs.ratios_of(metrics) for runs in pooled])
    parts, wholes = ratios.transpose(2, 3, 0, 1)  # Each is (replication, case, metric).
    return {
        "summary": _summary(pooled, metrics, Moments(parts, wholes)),
        "replications": _replications(pooled, metrics, quotient(parts, wholes)),
        "curves": _stacked(pooled, _curves),
        "comparisons": _comparisons(pooled, [metric for metric in _COMPARED if metric in metrics]),
        "gains": _gains(pooled),
        "channels": _stacked(pooled, _channels),
        "transmitters": _stacked(pooled, _transmitters),
        "delays": _stacked(pooled, lambda runs: runs.delay_tail),
        "excerpt": _stacked(pooled, _excerpt),
        "timeline": _stacked(pooled, _timeline),
    }


def _table(cases: list[PooledRuns], columns: Columns, rows: int | list[int] = 1) -> pd.DataFrame:
    """A table with so many rows for each case, whose key columns precede `columns`."""
    keys = pd.DataFrame([runs.case.keys for runs in cases])
    repeated = {name: column.array.repeat(rows) for name, column in keys.items()}
    # A copy is slow for a long table, but joins the columns, without which pandas warns of many.
    return pd.DataFrame(repeated | columns, copy=len(columns) > _FEW_COLUMNS)


def _with_intervals(names: Iterable[str], moments: Moments | OnlySample) -> Columns:
    """The columns NAME and NAME_ci, from moments whose last axis runs over `names`."""
    means, intervals = moments.mean_and_interval()
    columns = {}
    for index, name in enumerate(names):
        columns[name], columns[f"{name}_ci"] = means[..., index], intervals[..., index]
    return columns


def _summary(pooled: list[PooledRuns], metrics: list[str], moments: Moments) -> pd.DataFrame:
    columns = _with_intervals(metrics, moments)
    for name in METRICS.keys() & metrics:
        if not METRICS[name].has_interval:
            del columns[f"{name}_ci"]
    for row, runs in enumerate(pooled):
        for name, value in runs.delay_quantiles.items():
            columns[name][row] = value
    return _table(pooled, {"replications": pooled[0].scenario.run.replications} | columns)


def _replications(pooled: list[PooledRuns], metrics: list[str], values: Floats) -> pd.DataFrame:
    numbers = {"replication": np.tile(np.arange(len(values)), len(pooled))}
    columns = dict(zip(metrics, values.T.reshape(len(metrics), -1), strict=True))
    return _table(pooled, numbers | columns, rows=len(values))


def _difference_columns(pairs: list[Pair], names: list[str], differences: Any) -> Columns:
    """The means and intervals of paired differences, which are (pair, name, replication).

    The interval of a difference in Mbit/s is at least the pair's `backlog_mbps`.
    """
    if not pairs:
        return {}
    columns = _with_intervals(names, Moments(np.array(differences).transpose(2, 0, 1)))
    backlogs = [backlog_mbps(*pair) for pair in pairs]
    for name in _WIDENED_BY_BACKLOG.intersection(names):
        columns[f"{name}_ci"] = np.maximum(columns[f"{name}_ci"], backlogs)
    return columns


def gain_columns(pairs: list[Pair]) -> Columns:
    """The mean and the interval of each kind of gain, with a row for each policy and its rival."""
    gains = [paired_gains(*pair) for pair in pairs]
    names = list(dict.fromkeys(chain(*gains)))
    samples = [[gain.get(name, np.nan * gain["gain"]) for name in names] for gain in gains]
    return _difference_columns(pairs, names, samples)


def _pair_table(pairs: list[Pair], columns: Columns) -> pd.DataFrame:
    versus = [second.case.policy.title for _, second in pairs]
    return _table([first for first, _ in pairs], {"versus": versus} | columns)


def _comparisons(pooled: list[PooledRuns], metrics: list[str]) -> pd.DataFrame:
    points = groupby(pooled, key=lambda runs: runs.case.point)
    pairs = [pair for _, at_point in points for pair in combinations(at_point, 2)]
    samples = {runs: np.array([runs.policy_samples(name) for name in metrics]) for runs in pooled}
    differences = [samples[first] - samples[second] for first, second in pairs]
    names = [f"{metric}_difference" for metric in metrics]
    return _pair_table(pairs, _difference_columns(pairs, names, differences))


def _gains(pooled: list[PooledRuns]) -> pd.DataFrame:
    pairs = [(runs, pooled[runs.case.rival]) for runs in pooled if runs.case.rival is not None]
    if not pairs:
        return pd.DataFrame()
    columns = gain_columns(pairs)
    one_percent = np.array([rival.policy_samples("reward").mean() for _, rival in pairs]) / 100
    columns["gain_percent"] = quotient(columns["gain"], one_percent.clip(0))
    columns["versus_twin"] = [runs.case.rival_is_twin for runs, _ in pairs]
    return _pair_table(pairs, columns)


def _stacked(pooled: list[PooledRuns], columns_of: Callable[[PooledRuns], Columns]) -> pd.DataFrame:
    """A table of every case's rows, one case below the other. A case may have none."""
    pieces = {runs: piece for runs in pooled if (piece := columns_of(runs))}
    if not pieces:
        return pd.DataFrame()
    names = list(next(iter(pieces.values())))
    columns = {name: np.concatenate([piece[name] for piece in pieces.values()]) for name in names}
    return _table(list(pieces), columns, rows=[len(piece[names[0]]) for piece in pieces.values()])


def _curves(runs: PooledRuns) -> Columns:
    time_s = (runs.scenario.run.warmup_slots + runs.checkpoints) * runs.scenario.run.slot_us / 1e6
    curves = _with_intervals(CURVE_COLUMNS, runs.moments["curves"])
    return {"slot": runs.checkpoints, "time_s": time_s} | curves


def _channels(runs: PooledRuns) -> Columns:
    shares = runs.moments["channel_use"].mean_and_interval()[0].T
    return {"channel": runs.scenario.channel_names} | dict(zip(CHANNEL_USES, shares, strict=True))


def _transmitters(runs: PooledRuns) -> Columns:
    if "per_transmitter" not in runs.moments:
        return {}
    titles = runs.scenario.network.titles(runs.case.policy)
    metrics = _with_intervals(runs.transmitter_metric_names, runs.moments["per_transmitter"])
    return {"transmitter": np.arange(len(titles)), "runs": titles} | metrics


def _excerpt(runs: PooledRuns) -> Columns:
    if runs.excerpt is None or runs.scenario.is_csma:
        return {}
    names = runs.scenario.channel_names
    slot, probed, used = runs.excerpt[:, :3].astype(np.int64).repeat(len(names), axis=0).T
    channel = np.tile(np.arange(len(names)), len(runs.excerpt))
    return {
        "slot": slot,
        "time_s": (slot - 1) * runs.scenario.run.slot_us / 1e6,
        "channel": np.array(names, object)[channel],
        "rate": runs.excerpt[:, 3:].ravel(),
        "probed": channel == probed,
        "used": channel == used,
    }


def _timeline(runs: PooledRuns) -> Columns:
    if runs.excerpt is None or not runs.scenario.is_csma:
        return {}
    spans = runs.excerpt[np.lexsort(runs.excerpt.T[[0, 3]])]
    transmitter, channel, activity = spans[:, :3].astype(np.int64).T
    return {
        "transmitter": transmitter,
        "channel": np.array(runs.scenario.channel_names, object)[channel],
        "activity": np.array(ACTIVITIES, object)[activity],
        "start_s": spans[:, 3] / 1e6,
        "end_s": spans[:, 4] / 1e6,
    }
