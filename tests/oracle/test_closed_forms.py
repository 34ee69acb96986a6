"""Links and the exact oracle, against formulas."""

import itertools

import numpy as np
import pytest
from scipy import integrate, special, stats
from tools import WIFI_RATES, WIFI_SNR_DB, discrete, rayleigh, rayleigh_wifi_pmf, scenario, steady

from channelsim import InputError, analyze


def mean_rate(channel, **link):
    return analyze(scenario(channel, link=link))["channels"][0]["mean_rate"]


def test_a_wifi_rate_begins_exactly_at_its_threshold():
    for step, threshold in enumerate(WIFI_SNR_DB):
        assert mean_rate(steady(threshold)) == pytest.approx(WIFI_RATES[step + 1])
        assert mean_rate(steady(threshold - 1e-6)) == pytest.approx(WIFI_RATES[step])


@pytest.mark.parametrize(
    ("snr_db", "link", "rate"),
    [
        (100, {"bandwidth_mhz": 80}, 980 * 10 * 5 / 6 / 13.6),
        (12.9, {"model": "nr", "bandwidth_mhz": 100}, 100 * 6 * 567 / 1024),
        (40, {"model": "nr", "cqi_table": 2}, 20 * 8 * 948 / 1024),
        (-6.3, {"model": "nr"}, 0),
        (0.20, {"model": "ieee802154"}, 0.25),
        (0.18, {"model": "ieee802154"}, 0),
        (-0.68, {"model": "ieee802154", "frame_bytes": 20}, 0.25),
        (-0.70, {"model": "ieee802154", "frame_bytes": 20}, 0),
        (7, {"model": "table", "snr_db": [9, -3, 5], "rate_mbps": [8, 1, 4]}, 4),
        (60, {"model": "shannon", "max_snr_db": 30, "bandwidth_mhz": 5}, 5 * np.log2(1001)),
    ],
)
def test_links_give_their_standard_s_rates(snr_db, link, rate):
    assert mean_rate(steady(snr_db), **link) == pytest.approx(rate, rel=1e-4)


@pytest.mark.parametrize("snr_db", [-20, 0, 10, 20, 35])
def test_the_ergodic_capacity_of_rayleigh_fading(snr_db):
    inverse = 10 ** (-snr_db / 10)
    expected = 20 * np.exp(inverse) * special.exp1(inverse) / np.log(2)
    assert mean_rate(rayleigh(snr_db), model="shannon") == pytest.approx(expected, rel=1e-5)


def test_the_default_cap_is_refused_where_it_would_matter():
    with pytest.raises(InputError, match=r"link\.max_snr_db"):
        mean_rate(rayleigh(47), model="shannon")
    assert mean_rate(rayleigh(47), model="shannon", max_snr_db=50) > 0


def test_the_best_action_among_all_pairs():
    means, f, g, cost = [12, 17, 18], 0.95, 0.93, 1.5
    pmfs = [rayleigh_wifi_pmf(mean) for mean in means]
    mu = [pmf @ WIFI_RATES for pmf in pmfs]

    def rewards(f, g, cost):
        pairs = itertools.permutations(range(3), 2)
        return {(i, j): pmfs[i] @ np.maximum(f * WIFI_RATES, g * mu[j]) - cost for i, j in pairs}

    probe = {"cost": cost, "airtime_us": 50, "switch_us": 20, "switch_between_slots": False}
    found, expected = analyze(scenario(rayleigh(means), probe=probe)), rewards(f, g, cost)
    best = max(expected.values())
    assert [own["mean_rate"] for own in found["channels"]] == pytest.approx(mu)
    assert found["oracle_reward"] == pytest.approx(best)
    assert found["oracle_reward_error"] == 0
    assert found["no_probe_reward"] == pytest.approx(max(mu))
    assert found["break_even_cost"] == pytest.approx(best + cost - max(mu))
    gaps = sorted(best - reward for reward in [*expected.values(), *mu])
    assert [action["gap"] for action in found["actions"]] == pytest.approx(gaps, abs=1e-7)
    left = 1 - found["break_even_airtime_us"] / 1000
    assert max(rewards(left, left - 0.02, cost).values()) == pytest.approx(max(mu))
    epsilon = pmfs[2][mu[0] >= WIFI_RATES].sum()
    assert found["epsilon"] == pytest.approx(epsilon)
    bound = 4 * np.sqrt(6 * 3 * 1000 * np.log(1000)) / epsilon + 2 * np.pi**2 * 3 + 3
    assert found["action_regret_bound"] == pytest.approx(143.38 * bound)


def test_a_probe_s_worth_on_continuous_rates():
    gain = stats.ncx2(2, 8, scale=0.1)
    backup = gain.expect(lambda x: 20 * np.log2(1 + 10 * x))
    reward = integrate.quad(lambda x: gain.pdf(x) * max(20 * np.log2(1 + 10 * x), backup), 0, 20)[0]
    rician = {"model": "rician", "mean_snr_db": 10, "k_factor_db": 10 * np.log10(4), "count": 2}
    found = analyze(scenario(rician, link={"model": "shannon"}))
    assert found["oracle_reward"] == pytest.approx(reward, rel=1e-5)
    assert found["epsilon"] == pytest.approx(gain.cdf((2 ** (backup / 20) - 1) / 10), abs=1e-5)


def test_a_tie_goes_to_sending_and_a_broken_assumption_leaves_no_bound():
    found = analyze(scenario(discrete([5, 7]), discrete([1, 2])))
    assert found["best_action"] == {"channel": "ch0", "backup": None, "probe": False}
    assert found["epsilon"] == found["break_even_cost"] == found["break_even_airtime_us"] == 0
    assert found["action_regret_bound"] is None


def test_under_measured_adaptation_a_lone_channel_is_worth_probing():
    pmf = rayleigh_wifi_pmf(18)
    found = analyze(scenario(rayleigh(18), link={"adaptation": "measured"}, probe={"cost": 1}))
    assert found["best_action"] == {"channel": "ch0", "backup": None, "probe": True}
    assert found["oracle_reward"] == pytest.approx(pmf @ WIFI_RATES - 1)
    assert found["no_probe_reward"] == pytest.approx(max(WIFI_RATES * pmf[::-1].cumsum()[::-1]))


def test_the_best_blind_rate_on_continuous_rates():
    rates = np.linspace(0, 200, 100_000)
    expected = max(rates * np.exp(-(2 ** (rates / 20) - 1) / 100))
    found = analyze(scenario(rayleigh(20), link={"model": "shannon", "adaptation": "measured"}))
    assert found["no_probe_reward"] == pytest.approx(expected, rel=1e-4)


def test_an_interferer_makes_a_mixture():
    interferer = {"channel": "ch0", "mean_on_ms": 5, "mean_off_ms": 15, "inr_db": 10}
    pmf = 0.75 * rayleigh_wifi_pmf(20) + 0.25 * rayleigh_wifi_pmf(20 - 10 * np.log10(11))
    found = analyze(scenario(rayleigh(20), interferers=[interferer]))
    assert found["oracle_reward"] == pytest.approx(pmf @ WIFI_RATES)
