"""The tracker's model and beliefs, run as plain Python against closed forms."""

import numpy as np
import pytest
from tools import discrete, scenario

import channelsim
from channelsim.policies.tracker.belief import find_between, forecast, new_beliefs, read_roughly
from channelsim.policies.tracker.constants import Constants
from channelsim.policies.tracker.copula import carry

CHANCES = np.array([0.1, 0.25, 0.05, 0.4, 0.2])


def survival(chances, width=None):
    reached = np.cumsum(chances[::-1])[::-1]
    return np.pad(reached, (0, (width or len(chances) + 1) - len(chances)))


def joint(dependence):
    """P(X = m and Y = n)."""
    rows = np.zeros((len(CHANCES), len(CHANCES) + 1))
    for m, certain in enumerate(np.eye(len(CHANCES))):
        carry(survival(certain), m, m + 1, survival(CHANCES), dependence, 0, rows[m])
    return -np.diff(rows) * CHANCES[:, None]


def beliefs_of(chances):
    tables = scenario(discrete(list(range(len(chances)))))
    beliefs = new_beliefs(channelsim.load_scenario(tables).radio(None), Constants())
    beliefs.usual[0] = survival(chances, beliefs.usual.shape[1])
    return beliefs


@pytest.mark.parametrize("dependence", [0.2, 1, 3, 500])
def test_two_slots_have_one_distribution_and_one_odds_ratio(dependence):
    table = joint(dependence)
    np.testing.assert_allclose([table.sum(axis=0), table.sum(axis=1)], [CHANCES] * 2, rtol=1e-9)
    for m, n in np.ndindex(4, 4):
        (low_low, low_high), (high_low, high_high) = (
            [part.sum() for part in np.hsplit(half, [n + 1])] for half in np.vsplit(table, [m + 1])
        )
        assert low_low * high_high / (low_high * high_low) == pytest.approx(dependence**2, 1e-5)


@pytest.mark.parametrize(("recovers", "stays"), [(0.2, 0.8), (0.01, 0.7), (0.6, 0.95), (0.8, 0.2)])
@pytest.mark.parametrize("age", [1, 2, 7])
@pytest.mark.parametrize("last", [0, 1])
def test_forecasts_a_chain_of_two_states_as_its_matrix_does(recovers, stays, age, last):
    good, rho = recovers / (1 + recovers - stays), stays - recovers
    beliefs, out = beliefs_of(np.array([1 - good, good])), np.zeros(3)
    own = beliefs.channels[0]
    beliefs.last[0, 1], own.low, own.high = last, last, last + 1
    own.seen_at, beliefs.band.clock = 5, 5 + age
    forecast(beliefs, 0, (1 + rho) / (1 - rho), 0, out)
    moves = np.linalg.matrix_power([[1 - recovers, recovers], [1 - stays, stays]], age)
    assert out == pytest.approx([1, moves[last, 1], 0])


@pytest.mark.parametrize("collision_chance", [0, 0.3])
def test_a_loss_is_a_lower_rate_or_a_collision(collision_chance):
    beliefs = beliefs_of(CHANCES)
    collided = find_between(beliefs, 0, beliefs.usual[0], 0, 3, collision_chance)
    weights = CHANCES * np.where(np.arange(5) < 3, 1, collision_chance)
    assert beliefs.now[0, :6] == pytest.approx(survival(weights / weights.sum()), abs=1e-6)
    assert collided == pytest.approx(collision_chance / weights.sum())


def test_a_rough_reading_is_weighed_against_the_forecast():
    beliefs, prior = beliefs_of(CHANCES), np.array([0.5, 0.3, 0.1, 0.05, 0.05])
    beliefs.channels[0].clarity = 3
    read_roughly(beliefs, 0, survival(prior), 3, 0.0)
    weights = prior * joint(3)[:, 3] / CHANCES
    assert beliefs.now[0, :6] == pytest.approx(survival(weights / weights.sum()))
