"""The tracker against each specialist, on the specialist's own ground."""

import numpy as np
import pytest
from tools import discrete, run, scenario

from benchmarks import csma, grounds
from channelsim.policies.tracker import Tracker
from channelsim.policies.tracker.constants import Constants


def sized(tables, slots, replications, **keys):
    return tables | {"run": {"slots": slots, "replications": replications, "seed": 3} | keys}


@pytest.mark.parametrize(
    ("chain", "optimum"),
    [
        ((0.2, 0.8, 2), 0.65),
        ((0.2, 0.8, 4), 0.707367),
        ((0.3, 0.6, 3), 0.514472),
        ((0.8, 0.4, 3), 0.674423),
    ],
)
def test_earns_99_percent_of_the_myopic_optimum(chain, optimum):
    played = grounds.played(sized(grounds.two_state(*chain), 100_000, 10), grounds.TWIN)
    assert played.reward > 0.99 * optimum


@pytest.mark.parametrize(
    "means",
    [
        [[0.9, 0.5, 0.3], [0.9, 0.2, 0.3], [0.1, 0.2, 0.3], [0.1, 0.7, 0.3], [0.1, 0.7, 0.5]],
        [[0.9, 0.5, 0.4], [0.7, 0.4, 0.5], [0.5, 0.3, 0.6], [0.3, 0.2, 0.7], [0.1, 0.1, 0.8]],
    ],
)
def test_has_less_regret_than_glr_klucb(means):
    assert grounds.over_glr(sized(grounds.changing(np.array(means), 20_000), 20_000, 40)) < 1


@pytest.mark.parametrize(
    ("means", "players"),
    [(np.arange(1, 10) / 10, 3), (np.arange(1, 10) / 10, 9), ([0.06, 0.8, 0.7, 0.9, 0.4], 5)],
)
def test_players_lose_75_each_or_at_most_a_quarter_more_than_imed_probe(means, players):
    tables = sized(grounds.bernoulli(means), 8000, 30) | {"network": {"transmitters": players}}
    assert grounds.over_allowance(tables) < 1


@pytest.mark.parametrize(
    ("snr_db", "doppler_hz"), [(18, 0), (18, 0.5), (5, 20), (5, 200), (12, 200)]
)
def test_matches_the_best_rate_controller_under_csma(snr_db, doppler_hz):
    tables = csma.cell(1, entry=csma.channel(snr_db, doppler_hz))
    assert grounds.over_controllers(sized(tables, 80_000, 4, slot_us=250)) > 0.98


def test_earns_98_percent_of_the_optimum_with_several_probes():
    """By brute force that is 1.512, and 1.41 with one probe a slot."""
    weights, costs = [[0.5, 0.1, 0.4], [0.3, 0.4, 0.3], [0.1, 0.7, 0.2]], [0.05, 0.1, 0.15]
    channels = [
        discrete([0, 1, 2], row, probe={"cost": cost})
        for row, cost in zip(weights, costs, strict=True)
    ]
    tables = scenario(*channels, slots=100_000, policy="tracker", probe={"max_per_slot": 3})
    assert run(tables).summary.reward[0] == pytest.approx(1.512, rel=0.02)


def test_probes_its_backup_first_where_a_second_probe_makes_that_pay():
    tables = scenario(slots=50_000) | grounds.ordered(grounds.ORDER_WEIGHTS)
    assert grounds.over_optimum(tables) > 0.98


def test_its_shortcuts_cost_under_a_percent(monkeypatch):
    tables = grounds.draw_slow_fading(np.random.default_rng(0))
    quick = grounds.played(tables, "tracker").reward
    monkeypatch.setattr(Tracker, "constants", Constants(staleness=0.0, drift=1e-9))
    assert 0 < abs(quick / grounds.played(tables, "tracker").reward - 1) < 0.01
