"""The divergences against their primal problems, solved by SciPy. They run uncompiled here."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import rel_entr

from channelsim.policies.imed.index import delivery_divergence, mean_divergence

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
