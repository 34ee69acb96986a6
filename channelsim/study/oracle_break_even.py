"""The oracle's break-even, defined as a learner's is: on its mean gain over the whole study."""

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.oracle import theory
from channelsim.oracle.best import Oracle
from channelsim.scenario.schema import Scenario
from channelsim.study.search import END_SHARE

# The gain falls in a straight line with the cost, and nearly so with the airtime.
_AIRTIME_KNOTS = 9


def _gain_curve(oracle: Oracle, scenario: Scenario, key: str) -> tuple[Floats, Floats]:
    """Prices from 0 to where probing stops paying, and the gain at each."""
    if key.lower() == "probe.cost":
        cost = theory.break_even_cost(oracle)
        return np.array([0, cost]), np.array([cost, 0])
    shares = np.linspace(0, theory.break_even_airtime(oracle), _AIRTIME_KNOTS)
    oracles = (theory.at_airtime(oracle, share) for share in shares[:-1])
    gains = [each.reward - each.no_probe_reward for each in oracles]
    return shares * scenario.run.slot_us, np.r_[gains, 0]


def oracle_break_even(scenario: Scenario, key: str, replications: int) -> float:
    """Each stretch between events counts by its length, and each replication alike."""
    from scipy.optimize import brentq

    curves = []
    differ = scenario.is_random_deployment or scenario.setting(0).run
    for replication in range(replications if differ else 1):
        setting = scenario.setting(replication)
        for slots, snr_gains in scenario.stretches(setting):
            prices, gains = _gain_curve(setting.oracle(scenario.price, *snr_gains), scenario, key)
            curves += [(prices, slots * gains)] if prices[-1] else []
    if not curves:
        return 0.0

    def gain(price: float) -> float:
        return float(sum(np.interp(price, *curve) for curve in curves))

    threshold, highest = END_SHARE * gain(0), max(prices[-1] for prices, _ in curves)
    return brentq(lambda price: gain(price) - threshold, 0, highest, xtol=1e-9 * highest)
