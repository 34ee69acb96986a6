"""The tracker's model against closed forms, and its quick paths against plain ones."""

import numpy as np
import pytest
from tools import discrete, play, rayleigh, scenario

import channelsim
from channelsim.policies.tracker import Tracker
from channelsim.policies.tracker.belief import (
    find_between,
    find_on,
    forecast,
    new_beliefs,
    read_roughly,
)
from channelsim.policies.tracker.choice import _shortlist
from channelsim.policies.tracker.constants import Constants
from channelsim.policies.tracker.copula import carry
from channelsim.policies.tracker.learning import _count_rung
from channelsim.policies.tracker.offers import new_offers
from channelsim.policies.tracker.outlook import HOPED, Outlook, better_of, look_ahead
from channelsim.radio.turn import Turn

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


def radio_and_beliefs(channels=1, **tables):
    loaded = channelsim.load_scenario(scenario(rayleigh(15, count=channels), **tables))
    return loaded.radio(None), new_beliefs(loaded.radio(None), Constants())


@pytest.mark.parametrize("ceiling", [1, 20, 49])
def test_the_better_of_two_is_the_plain_sum_though_the_goodputs_have_moved(ceiling):
    radio, beliefs = radio_and_beliefs(link={"model": "shannon"})
    rng, rungs = np.random.default_rng(ceiling), beliefs.channels[0].rungs
    edges = np.append(beliefs.edges[0, :rungs], radio.max_rate)
    beliefs.usual[0, :rungs] = np.append(1, np.sort(rng.random(rungs - 1))[::-1])
    beliefs.band.clock, beliefs.band.ceiling, beliefs.counts[:] = 100, ceiling, 500
    outlook, rows = Outlook(), np.zeros((3, beliefs.usual.shape[1]))
    beliefs.goodputs[0, :rungs] = goodputs = rng.uniform(edges[:-1], edges[1:])
    look_ahead(outlook, rows, beliefs, radio, 0)
    beliefs.goodputs[0, :rungs] = rng.uniform(edges[:-1], edges[1:])
    chances = -np.diff(rows[HOPED, : rungs + 1])
    for other in 0, *(1.1 * radio.max_rate * rng.random(200) ** 2):
        for share in 0, 0.7, 1:
            plain = chances @ np.maximum(share * goodputs, other)
            assert better_of(outlook, rows, beliefs, 0, share, other) == pytest.approx(plain, 1e-12)


def test_a_rung_that_is_seen_counts_as_its_whole_survival_function():
    _, beliefs = radio_and_beliefs()
    rng, own = np.random.default_rng(0), beliefs.channels[0]
    usual, count = beliefs.usual[0].copy(), Constants().prior_count
    last = 1.0 * (np.arange(len(usual)) <= own.low)
    for rung in rng.integers(own.rungs, size=50):
        news, amends = rng.random(2) * [1, 0.1]
        find_on(beliefs, 0, rung)
        _count_rung(beliefs, 0, news, amends)
        now, count, own.low = 1.0 * (np.arange(len(usual)) <= rung), count + news, rung
        usual, last = usual + (news * (now - usual) + amends * (now - last)) / count, now
        assert beliefs.usual[0] == pytest.approx(usual, abs=1e-12)


@pytest.mark.parametrize("switch_us", [0, 50])
def test_the_leads_and_backups_are_the_best_two(switch_us):
    radio, beliefs = radio_and_beliefs(6, probe={"switch_us": switch_us})
    offers, rng = new_offers(radio, beliefs, True), np.random.default_rng(0)
    for _ in range(100):
        offers.channels["earns"][:] = earns = rng.integers(5, size=6)
        best = np.argsort(-earns, kind="stable")[:2]
        _, lead, runner_up, backups = _shortlist(offers, radio, Turn())
        assert [lead, runner_up, backups.first, backups.second] == [*earns[best], *best]


@pytest.mark.parametrize(
    "tables",
    [
        {"probe": {"cost": 2, "max_per_slot": 3}},
        {"probe": {"cost": 2, "noise_db": 3}},
        {"probe": {"cost": 2}, "energy": {"send_uj": 60, "bits_per_uj": 1000}},
    ],
)
@pytest.mark.parametrize("means", [[15], [12, 14, 16, 18]])
def test_a_probe_that_takes_no_time_is_valued_as_any_other(means, tables, monkeypatch):
    def decisions():
        log = play(
            scenario(rayleigh(means, doppler_hz=20), slots=5000, policy="tracker", **tables)
        ).log
        return log.probed, log.backup, log.used

    def general_state(policy, radio, new_state=Tracker.new_state):
        state = new_state(policy, radio)
        assert state.offers.only_cost
        return state._replace(offers=state.offers._replace(only_cost=False))

    quick = decisions()
    monkeypatch.setattr(Tracker, "new_state", general_state)
    np.testing.assert_array_equal(quick, decisions())
