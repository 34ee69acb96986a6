"""The divergences against their primal problems, and the bounds against doing all the work."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import rel_entr
from tools import play, rayleigh, scenario

from channelsim.policies.imed import ImedProbe, due, leader, rivals
from channelsim.policies.imed.index import (
    delivery_divergence,
    due_time,
    least_due_time,
    mean_divergence,
)

CEILING = 100.0


def random_pmf(seed):
    """Every other one has an atom at the ceiling."""
    rng = np.random.default_rng(seed)
    values = np.sort(rng.uniform(0, 90, rng.integers(1, 7)))
    values = np.r_[values, CEILING] if seed % 2 else values
    return rng.dirichlet(np.full(len(values), 2.0)), values, rng.uniform(0.05, 0.7)


def primal(probabilities, payoffs, target):
    """The least KL to a distribution of that mean payoff. The last is of an atom never seen."""
    p = np.r_[probabilities, 0]
    found = minimize(
        lambda q: rel_entr(p, q).sum(),
        np.full(len(p), 1 / len(p)),
        jac=lambda q: -p / q,
        bounds=[(1e-12, 1)] * len(p),
        constraints=[
            {"type": "eq", "fun": lambda q: q.sum() - 1},
            {"type": "ineq", "fun": lambda q: (q @ payoffs - target) / CEILING},
        ],
        method="SLSQP",
        options={"ftol": 1e-11, "maxiter": 500},
    )
    assert found.success
    return found.fun


@pytest.mark.parametrize("seed", range(20))
def test_the_mean_divergence_solves_its_primal(seed):
    p, values, way = random_pmf(seed)
    target = p @ values + way * (CEILING - p @ values)
    expected = primal(p, np.r_[values, CEILING], target)
    assert mean_divergence(np.c_[p, values], target, CEILING) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_the_delivery_divergence_is_the_least_over_every_rate_to_name(seed):
    p, values, way = random_pmf(seed)
    reward = max(rate * p[values >= rate].sum() for rate in values)
    target, support = reward + way * (CEILING - reward), np.r_[values, CEILING]
    rates = np.r_[support, np.linspace(target + 1, CEILING, 5)]
    expected = min(primal(p, x * (support >= x), target) for x in rates[rates > target])
    found = delivery_divergence(np.c_[p, values], target, CEILING)
    assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("divergence", [mean_divergence, delivery_divergence])
@pytest.mark.parametrize(("p", "q"), [(0.3, 0.5), (0.5, 0.5001), (1e-6, 0.9), (0.2, 1 - 1e-6)])
def test_on_a_coin_both_are_the_binary_divergence(divergence, p, q):
    coin = np.array([[1 - p, 0], [p, CEILING]])
    expected = rel_entr([p, 1 - p], [q, 1 - q]).sum()
    assert divergence(coin, q * CEILING, CEILING) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("divergence", [mean_divergence, delivery_divergence])
def test_a_target_already_met_is_free_and_the_ceiling_is_out_of_reach(divergence):
    pmf = np.array([[0.5, 20], [0.5, 60]])
    assert divergence(pmf, 25, CEILING) == 0
    assert divergence(pmf, CEILING, CEILING) == np.inf


@pytest.mark.parametrize("names_rate", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_least_due_time_is_never_above_the_due_time(seed, names_rate):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        count, observed = rng.integers(1, 6), int(2000 ** rng.random())
        values = np.sort(rng.choice([0, 100, *rng.uniform(0, 100, 8)], count, replace=False))
        chances, candidates = rng.dirichlet(np.ones(count)), int(1000 ** rng.random())
        mean, low, high = chances @ values, values[0], values[-1]
        if names_rate:
            mean, low, high = (np.cumsum(chances[::-1])[::-1] * values).max(), 0.0, 100.0
        gap, atoms = 120 * rng.random() ** 4 - mean / 100, np.column_stack([chances, values])
        top_seen = rng.uniform(0, 100)
        exact = due_time(atoms, names_rate, observed, candidates, mean + gap, top_seen, 100.0)
        assert least_due_time(observed, candidates, mean, gap, low, high, 100.0) <= exact


def test_the_least_due_time_is_tight_for_a_steady_rival():
    # D = ln(60 / 40), so the backstop is at 3² (1.5³ - 1) 1000 / 8 - 10.
    assert least_due_time(3, 1001, 40, 20, 40, 40, 100) == pytest.approx(2661.875, rel=0.01)


@pytest.mark.parametrize(
    "tables",
    [
        {"probe": {"cost": 2}},
        {"probe": {"cost": 1, "airtime_us": 40}, "link": {"adaptation": "measured"}},
        {"probe": {"cost": 2, "noise_db": 3}},
        {"probe": {"cost": 2, "switch_us": 30}},
        {"probe": {"cost": 2}, "network": {"transmitters": 2}},
    ],
)
def test_its_bounds_change_no_decision(tables, monkeypatch):
    def decisions():
        channels = rayleigh(np.linspace(10, 22, 12).tolist(), doppler_hz=20)
        log = play(scenario(channels, slots=1500, policy="imed-probe", **tables)).log
        return log.probed, log.backup, log.used

    def settle_at_once(rival, channel, seen, radio):
        due.settle(rival, channel, True, seen, radio, np.zeros((seen.counts[0].size, 2)))

    with_bounds = decisions()
    monkeypatch.setattr(ImedProbe, "steps", ImedProbe.steps._replace(compiled=False))
    monkeypatch.setattr(rivals, "set_bound", settle_at_once)
    monkeypatch.setattr(due, "least_due_time", lambda *_: 0.0)
    monkeypatch.setattr(leader, "after_probe", lambda *_: np.inf)
    np.testing.assert_array_equal(with_bounds, decisions())
