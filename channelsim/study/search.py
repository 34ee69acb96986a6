"""Finding a break-even: the least price at which a mean gain is down to 1% of that at price 0.

A policy's is searched for among simulated gains, and the oracle's is computed.
"""

import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
lazy from scipy.optimize import brentq

from channelsim.core import limits
from channelsim.core.arrays import Floats
from channelsim.oracle import theory
from channelsim.oracle.best import Oracle
from channelsim.results.statistics import Moments
from channelsim.scenario.prices import AIRTIME, ENERGY, price_kind
from channelsim.scenario.schema import Scenario

_END_SHARE = 0.01
# A gap is halved until it is within the noise, clipped to these shares of the price.
_PRECISION = np.array([0.02, 0.25])
# A gain that is gone at any price above 0 has no relative precision to reach.
_FINEST_STEP = 2.0**-14
_LOWER, _MEAN, _UPPER = range(3)
_PRICE_SAMPLES = 9  # Between so many prices the oracle's gain is as good as straight.


class Search:
    """A search that doubles the price until the gain has surely ended, and then bisects.

    At each price it holds the 95% interval of the margin, gain(price) - 1% of gain(0). The
    break-even is where the margin's mean first reaches 0, and its interval runs from the last
    price before the margin's lower end does so to the first at which its upper end has
    (Fieller's method, on the prices played).
    """

    def __init__(self, scale: float, limit: float) -> None:
        """Double from the power of 2 nearest `scale` / 64, which a sweep may share, to `limit`."""
        self._first, self._limit = 2.0 ** round(math.log2(scale / 64)), limit
        self._margins: dict[float, tuple[float, float, float]] = {}
        self._probes: dict[float, bool] = {}

    def add(self, price: float, gains: Floats, negligible: float, probes: bool) -> None:
        """Record each replication's gain at a price, and whether either policy probed there.

        A margin of `negligible` or less counts as none.
        """
        if price == 0:
            self._threshold = _END_SHARE * gains
        margins = Moments((gains - self._threshold)[:, None])
        mean, half_width = np.ravel(margins.mean_and_interval()).tolist()
        mean = -math.inf if math.isnan(mean) else mean - negligible
        half_width = 0.0 if math.isnan(half_width) else half_width
        self._margins[price] = mean - half_width, mean, mean + half_width
        self._probes[price] = probes

    def _crossing(self, end: int) -> tuple[float, float]:
        """The prices between which this end of the margin first reaches 0; up to inf if never."""
        prices = [*sorted(self._margins), math.inf]
        return next(
            (below, above)
            for below, above in pairwise(prices)
            if above == math.inf or self._margins[above][end] <= 0
        )

    def wanted(self) -> set[float]:
        """The prices to play next; none once it is done."""
        if not self._margins:
            return {0.0}
        if self._margins[0][_LOWER] <= 0:
            return set()
        low, middle, high = map(self._crossing, (_LOWER, _MEAN, _UPPER))
        if high[1] == math.inf and (top := high[0]) < self._limit:
            # Once no one probes, a higher price should change nothing.
            doubled = max(2 * top, self._first) if self._probes[top] else math.inf
            return {min(doubled, self._limit)}
        if middle[1] == math.inf:
            return set()
        # Half of each side of the interval is about a standard error.
        noise_below, noise_above = (middle[0] - low[1]) / 2, (high[0] - middle[1]) / 2
        gaps = (low, noise_below), (middle, noise_below), (high, noise_above)
        finest = _FINEST_STEP * self._first
        return {
            (below + above) / 2
            for (below, above), noise in gaps
            if max(np.clip(noise, *_PRECISION * below), finest) < above - below < math.inf
        }

    def found(self) -> dict[str, Any]:
        """The finished search's result, by the columns of break_even.csv."""
        if self._margins[0][_LOWER] <= 0:
            return {"status": "never pays", "unpaid_at": 0.0}
        paid, unpaid = self._crossing(_MEAN)
        if unpaid == math.inf:
            return {"status": "never ends", "paid_at": paid}
        above, below = self._margins[paid][_MEAN], self._margins[unpaid][_MEAN]
        has_interval = len(self._threshold) > 1
        return {
            "status": "ends",
            "break_even": paid + (unpaid - paid) * above / (above - below),
            "break_even_low": self._crossing(_LOWER)[0] if has_interval else np.nan,
            "break_even_high": self._crossing(_UPPER)[1] if has_interval else np.nan,
            "paid_at": paid,
            "unpaid_at": unpaid,
        }


def price_range(scenario: Scenario, key: str) -> tuple[float, float]:
    """A price at which one probe takes a whole turn, or all that it can earn; and the highest."""
    run, energy = scenario.run, scenario.energy
    if price_kind(key) == AIRTIME:
        if scenario.is_csma:
            return scenario.turn_us, run.slots * run.slot_us
        retuning_us = max(scenario.probes[i].switch_us for i in scenario.entries_priced_by(key))
        return run.slot_us, run.slot_us - retuning_us
    scale = float(scenario.possible_rates[-1]) or 1.0
    if price_kind(key) == ENERGY and energy and energy.bits_per_uj:
        scale *= run.slot_us / energy.bits_per_uj
    # At the limit, one probe costs all that a run could earn.
    return scale * (scenario.turn_us / run.slot_us), min(scale * run.slots, limits.PROBE_COST)


def _gain_along(oracle: Oracle, scenario: Scenario, key: str) -> Callable[[float], float]:
    @cache
    def gain(price: float) -> float:
        prices = scenario.at_price(key, price).prices
        return Oracle(oracle.statistics, prices, oracle.measured).probing_gain

    return gain


def last_paying_price(oracle: Oracle, scenario: Scenario, key: str) -> float:
    """The value of a price key above which no probe that it reaches pays the oracle."""
    return theory.break_even(_gain_along(oracle, scenario, key), price_range(scenario, key)[0])


def _oracle_gains(oracle: Oracle, scenario: Scenario, key: str) -> tuple[Floats, Floats]:
    """Prices from 0 to where the oracle's gain stops falling, and the gain at each."""
    gain = _gain_along(oracle, scenario, key)
    last = theory.break_even(gain, price_range(scenario, key)[0])
    prices = np.linspace(0, last, _PRICE_SAMPLES)
    return prices, np.maximum(list(map(gain, prices)), 0)


def oracle_break_even(scenario: Scenario, key: str, replications: int) -> float:
    """The break-even of the oracle's mean gain over the no-probe benchmark in a whole study.

    Each segment between events counts by its length, and all replications count alike. It is
    infinite if probes that the key does not reach keep over 1% of the gain.
    """
    curves = []
    replications_differ = scenario.is_random_deployment or scenario.setting(0).run
    for replication in range(replications if replications_differ else 1):
        setting = scenario.setting(replication)
        for slots, snr_gains in scenario.segments(setting):
            prices, gains = _oracle_gains(
                setting.oracle(scenario.prices, *snr_gains), scenario, key
            )
            curves += [(prices, slots * gains)] if gains[0] else []
    if not curves:
        return 0.0

    def gain(price: float) -> float:
        return float(sum(np.interp(price, *curve) for curve in curves))

    threshold, highest = _END_SHARE * gain(0), max(prices[-1] for prices, _ in curves)
    if gain(highest) >= threshold:
        return math.inf
    return brentq(lambda price: gain(price) - threshold, 0, highest, xtol=1e-9 * highest)
