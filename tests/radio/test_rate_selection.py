"""The rate selector, which names the rate for a policy that names none."""

import numpy as np
import pytest
from tools import WIFI_RATES, play, rayleigh, rayleigh_wifi_pmf, scenario, steady, wifi_rate


def test_a_policy_that_names_no_rate_learns_the_best_one():
    tables = scenario(rayleigh(18), slots=50_000, policy="ucb1", link={"adaptation": "measured"})
    played = play(tables)
    deliveries = WIFI_RATES * rayleigh_wifi_pmf(18)[::-1].cumsum()[::-1]
    best, late = WIFI_RATES[deliveries.argmax()], slice(20_000, None)
    assert np.array_equal(played.log.reward[late], best * (played.rates[late, 0] >= best))


@pytest.mark.parametrize(("before_db", "after_db"), [(30, 20), (20, 30), (27, 30)])
def test_the_named_rate_follows_a_change(before_db, after_db):
    event = {"at_s": 10, "channel": "ch0", "mean_snr_db": after_db}
    tables = scenario(steady(before_db), slots=20_000, policy="ucb1", events=[event])
    log = play(tables | {"link": {"adaptation": "measured"}}).log
    assert (log.reward[11_000:] == wifi_rate(10 ** (after_db / 10))).all()


@pytest.mark.parametrize("mean_snr_db", [5, 18, 30])
def test_forgetting_costs_next_to_nothing_on_a_fixed_distribution(mean_snr_db):
    tables = scenario(rayleigh(mean_snr_db), slots=200_000, policy="ucb1")
    played = play(tables | {"link": {"adaptation": "measured"}})
    best_in_hindsight = max(rate * (played.rates >= rate).mean() for rate in WIFI_RATES)
    assert played.reward > 0.995 * best_in_hindsight


def test_after_a_noisy_reading_it_learns_to_back_off():
    def reward(policy):
        tables = scenario(
            rayleigh(18, count=2), slots=100_000, policy=policy, probe={"noise_db": 3}
        )
        return play(tables | {"link": {"adaptation": "measured"}})

    played = reward("ucbp")
    log, late = played.log, slice(50_000, None)
    kept = (log.used == log.probed)[late]
    trusting = (log.reading * (log.rate >= log.reading))[late][kept].mean()
    assert log.reward[late][kept].mean() > 1.3 * trusting
