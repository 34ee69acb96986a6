"""`sequential` against exhaustive search over all rules."""

from functools import cache

import numpy as np
import pytest
from tools import discrete, play, rayleigh, scenario

VALUES = np.array([0.0, 1, 3, 6])


def optimum(pmfs, most, cost, airtime, switch):
    """The expected reward of the best rule, by dynamic programming over all that can be read."""

    @cache
    def reward(readings, last):
        probes = sum(reading is not None for reading in readings)
        options = []
        for i, reading in enumerate(readings):
            share = max(0, 1 - probes * airtime - (probes - (i == last)) * switch)
            options.append(share * (pmfs[i] @ VALUES if reading is None else reading))
            if reading is None and probes < most:
                after = [reward((*readings[:i], value, *readings[i + 1 :]), i) for value in VALUES]
                options.append(pmfs[i] @ after - cost)
        return max(options)

    return reward((None,) * len(pmfs), None)


def share_of_optimum(seed):
    rng = np.random.default_rng(seed)
    pmfs = rng.dirichlet(np.ones(4), rng.integers(3, 5))
    most, cost = rng.integers(1, 5), rng.choice([0, 0.05, 0.2, 0.5])
    airtime, switch = rng.choice([0, 0.03, 0.08]), rng.choice([0, 0.02])
    probe = {
        "cost": cost,
        "airtime_us": 1e3 * airtime,
        "switch_us": 1e3 * switch,
        "switch_between_slots": False,
    }
    channels = [discrete(VALUES, pmf) for pmf in pmfs]
    tables = scenario(*channels, slots=100_000, policy="sequential")
    played = play(tables | {"probe": probe | {"max_per_slot": most}})
    assert played.log.probes.max() <= most
    # The rule is a function of the slot's rates, so weighting each pattern once is exact.
    levels = np.searchsorted(VALUES, played.rates)
    _, first = np.unique(levels @ 4 ** np.arange(len(pmfs)), return_index=True)
    probability = pmfs[np.arange(len(pmfs)), levels[first]].prod(axis=1)
    reward = probability @ played.log.reward[first] / probability.sum()
    return reward / optimum(pmfs, most, cost, airtime, switch)


def test_its_gap_to_the_best_rule_is_the_documented_one():
    shares = np.array([share_of_optimum(seed) for seed in range(40)])
    assert shares.max() < 1.001
    assert shares.min() > 0.95
    assert shares.mean() > 0.997


def test_with_one_probe_it_is_the_oracle():
    tables = scenario(rayleigh([10, 14, 15]), policy="sequential", probe={"cost": 2})
    assert play(tables).regret == 0


def test_each_further_probe_costs_its_price_its_airtime_and_a_retuning():
    probe = {
        "cost": 0.5,
        "airtime_us": 20,
        "switch_us": 10,
        "switch_between_slots": False,
        "max_per_slot": 3,
    }
    played = play(scenario(rayleigh(12, count=3), policy="sequential", probe=probe))
    log = played.log
    assert set(log.probes) == {1, 2, 3}
    last_probed = log.probes - 1  # Equal channels are probed in order.
    share = 1 - 0.02 * log.probes - 0.01 * (log.probes - (log.used == last_probed))
    assert log.reward == pytest.approx(share * log.rate - 0.5 * log.probes)
