"""Up to what price a learner gains from probing, beside the oracle's exact figure."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from channelsim.arrays import Floats
from channelsim.oracle import theory
from channelsim.scenario.schema import Scenario
from channelsim.study.plan import Study

_DEPLOYMENTS = 100


def end_of_gain(prices: Floats, gains: Floats, intervals: Floats) -> dict[str, Any]:
    """Where, along ascending prices, the gain's interval first stops lying above 0.

    A learner that gives up probing has a gain that bends to 0 and stays there, which a chord
    across the bend would overshoot. So the estimate is the earlier zero of that chord and of the
    line through the last two prices that pay.
    """
    pays = gains - np.nan_to_num(intervals) > 0
    if not pays.any():
        return {"status": "never pays", "unpaid_at": prices[0]}
    ends = np.flatnonzero(pays[:-1] & ~pays[1:])
    if not len(ends):
        return {"status": "never ends", "paid_at": prices[-1]}
    last = ends[0]
    slopes = np.diff(gains) / np.diff(prices)
    slope = slopes[last - int(last > 0 and pays[last - 1]) : last + 1].min()
    zero = prices[last] - gains[last] / slope if slope < 0 else np.inf
    return {
        "status": "ends",
        "break_even": min(zero, prices[last + 1]),
        "paid_at": prices[last],
        "unpaid_at": prices[last + 1],
    }


def _oracle_break_even(scenario: Scenario, key: str) -> float:
    """Before any event; of random deployments, the mean over the first hundred."""
    if not scenario.has_oracle:
        return np.nan
    count = min(scenario.run.replications, _DEPLOYMENTS) if scenario.is_random_deployment else 1
    oracles = [scenario.setting(each).oracle(scenario.price) for each in range(count)]
    if key.lower() == "probe.cost":
        return float(np.mean([theory.break_even_cost(oracle) for oracle in oracles]))
    shares = [theory.break_even_airtime(oracle) for oracle in oracles]
    return float(np.mean(shares)) * scenario.run.slot_us


def break_even_table(study: Study, keys: pd.DataFrame, gains: pd.DataFrame) -> pd.DataFrame:
    """A row for each learner and swept price, at each combination of the other keys.

    `keys` and `gains` are indexed by unit.
    """
    rows = []
    for key in study.price_keys:
        series = defaultdict(list)
        for unit, *values in keys.drop(columns=key).itertuples():
            series[tuple(values)].append(unit)
        exact: dict[tuple[Any, ...], float] = {}
        for others, units in series.items():
            point = keys.loc[units[0]].to_dict() | {key: np.nan, "price": key}
            if others[:-1] not in exact:
                exact[others[:-1]] = _oracle_break_even(study.scenario_of(units[0]), key)
            if units[0] in gains.index:
                own = gains.loc[units].sort_values(key)
                columns = (own[name].to_numpy(float) for name in (key, "gain", "gain_ci"))
                rows.append(
                    point | end_of_gain(*columns) | {"oracle_break_even": exact[others[:-1]]}
                )
    columns_after = ["price", "status", "break_even", "paid_at", "unpaid_at", "oracle_break_even"]
    return pd.DataFrame(rows, columns=[*keys.columns, *columns_after])
