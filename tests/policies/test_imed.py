"""`imed-probe` settles on the action that closed forms say is best, under every feature."""

from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import brentq
from tools import (
    WIFI_RATES,
    assert_mean,
    discrete,
    play,
    rayleigh,
    rayleigh_wifi_pmf,
    scenario,
    steady,
    wifi_rate,
)

import channelsim

SEND = -1
SHANNON, MEASURED = {"model": "shannon"}, {"adaptation": "measured"}
FREE_HOPS = {"switch_between_slots": False}
# Probing the first with the second as backup is worth (100 f + 55 g) / 2 - c; a send, 55.
GAMBLE = discrete([0, 100]), discrete([50, 60]), discrete([10, 40])


def imed(*channels, slots=20_000, probing=True, **tables):
    policy = {"name": "imed-probe", "probing": probing}
    return scenario(*channels, slots=slots, policy=policy, **tables)


def late(values):
    return values[len(values) // 2 :]


def habit(log):
    """The action of at least 90% of the given slots: (probed, backup) or (SEND, channel)."""
    second = np.where(log.probed == SEND, log.used, log.backup)
    actions = Counter(zip(late(log.probed).tolist(), late(second).tolist(), strict=True))
    action, count = actions.most_common(1)[0]
    assert count >= 0.9 * actions.total()
    return action


def best_action(pmfs, rates, cost, f=1.0, g=1.0):
    """For distributions with a row of probabilities and of rates for each channel."""
    means = (pmfs * rates).sum(axis=1)
    rewards = {(SEND, i): mean for i, mean in enumerate(means)}
    for i, j in permutations(range(len(pmfs)), 2):
        rewards[i, j] = pmfs[i] @ np.maximum(f * rates[i], g * means[j]) - cost
    return max(rewards, key=rewards.get)


@pytest.mark.parametrize(
    ("probe", "action"),
    [
        ({"cost": 20}, (0, 1)),
        ({"cost": 25}, (SEND, 1)),
        ({"airtime_us": 250}, (0, 1)),
        ({"airtime_us": 330}, (SEND, 1)),
        ({"airtime_us": 250, "switch_us": 250}, (SEND, 1)),
        ({"airtime_us": 100, "switch_us": 250}, (0, 1)),
    ],
)
def test_it_probes_only_below_the_break_even_price(probe, action):
    assert habit(play(imed(*GAMBLE, probe=probe | FREE_HOPS)).log) == action


def test_it_weighs_the_reading_by_f_and_the_backup_by_g():
    # With f = 0.9 and g = 0.7 a reading of 45 is kept, though the backup carries 50.
    channels = discrete([0, 45, 100], [2, 1, 2]), discrete([50])
    log = play(imed(*channels, probe={"airtime_us": 100, "switch_us": 200} | FREE_HOPS)).log
    probes = late(log.probed) == 0
    assert probes.mean() > 0.9
    np.testing.assert_array_equal(late(log.used)[probes] == 0, late(log.reading)[probes] >= 45)


@pytest.mark.parametrize("cost", [1, 30])
@pytest.mark.parametrize("link", ["wifi6", "shannon"])
def test_it_finds_the_best_action_on_rayleigh_fading(link, cost):
    snr_db = np.array([5, 20, 12, 17])
    if link == "wifi6":
        pmfs, rates = np.array([*map(rayleigh_wifi_pmf, snr_db)]), np.tile(WIFI_RATES, (4, 1))
    else:
        gains = -np.log(np.linspace(0, 1, 20_001)[1::2])
        rates = 20 * np.log2(1 + np.outer(10 ** (snr_db / 10), gains))
        pmfs = np.full(rates.shape, 1 / len(gains))
    tables = imed(rayleigh(snr_db), slots=200_000, link={"model": link}, probe={"cost": cost})
    assert habit(play(tables).log) == best_action(pmfs, rates, cost)


@pytest.mark.parametrize("slots", [10_000, 1_000_000])
@pytest.mark.parametrize("weights", [[1, 0, 0], [1, 1, 0]])
def test_a_steady_rival_is_observed_as_often_as_the_backstop_says(slots, weights):
    channels = discrete([20]), discrete([10, 10 + 1e-6, 100], weights)
    divergence = np.log((100 - 10) / (100 - 20))
    expected = brentq(lambda n: n**2 * np.expm1(n * divergence) / 8 - 10_000 - slots, 1, 1000)
    observed = np.sum(play(imed(*channels, slots=slots, probing=False)).log.used == 1)
    assert expected <= observed <= expected * 17 / 16 + 2  # It observes in batches of N / 16 + 1.


@pytest.mark.parametrize("top", [60, 100, 400])
def test_a_steady_rival_is_observed_at_the_rate_of_the_lower_bound(top):
    """ln T / D times (Burnetas and Katehakis), where D = ln((top - 10) / (top - 20)).

    The terms of lower order take less than 45% from the growth over two decades that
    lie beyond the head start.
    """
    channels = discrete([20]), discrete([10, top], [1, 0])
    used = play(imed(*channels, slots=4_000_000, probing=False)).log.used
    growth = np.sum(used[40_000:] == 1) * np.log((top - 10) / (top - 20)) / np.log(100)
    assert 0.55 < growth <= 1


def test_it_returns_to_a_channel_that_began_with_bad_luck():
    tables = imed(discrete([0, 100]), discrete([20, 25]), probing=False)
    logs = [play(tables, replication).log for replication in range(20)]
    assert sum(log.rate[0] == 0 for log in logs) >= 5
    assert {habit(log) for log in logs} == {(SEND, 0)}


@pytest.mark.parametrize("cost", [1, 5, 100])
@pytest.mark.parametrize(
    "channels",
    [
        (discrete([0, 5, 100], [3, 3, 4]), discrete([25, 30])),
        (discrete([1, 2, 100], [2, 2, 1]), discrete([12, 14])),
    ],
)
def test_on_bursts_its_99th_percentile_of_regret_is_below_the_mean_of_ucbp(channels, cost):
    def regrets(name, replications):
        tables = scenario(*channels, policy={"name": name}, probe={"cost": cost})
        tables["run"] = {"slots": 5000, "replications": replications, "seed": 1}
        return channelsim.run(tables, workers=1, quiet=True).replications["regret"]

    assert regrets("imed-probe", 300).quantile(0.99) < regrets("ucbp", 50).mean()


def test_it_sends_on_no_backup_that_its_fallbacks_observe():
    # Only the opening may: from its first burst on, probing the first channel leads for good.
    log = play(imed(discrete([0, 100]), discrete([10, 12]), probe={"cost": 1})).log
    assert not np.any((log.probed[20:] != 0) & (log.used[20:] == 1))


def test_it_stops_probing_beside_a_steady_strong_channel():
    strong = {"model": "rician", "k_factor_db": 15, "mean_snr_db": [25, 8]}
    assert habit(play(imed(strong, probe={"cost": 1})).log) == (SEND, 0)


def test_it_learns_of_a_backup_that_first_looked_useless():
    # A first 0 hides that the second channel's mean of 30 beats the first one's lower rate.
    tables = imed(discrete([20, 100], [1, 3]), discrete([0, 40], [1, 3]))
    for replication in range(12):
        assert_mean(late(play(tables, replication).log.reward), 0.75 * 100 + 0.25 * 30)


def test_its_twin_never_probes():
    played = play(imed(*GAMBLE, probing=False))
    assert played.probe_rate == 0
    assert habit(played.log) == (SEND, 1)


@pytest.mark.parametrize("noise_db", [0, 3])
def test_a_lone_channel_is_never_probed_under_ideal_adaptation(noise_db):
    played = play(imed(rayleigh(15), probe={"noise_db": noise_db}))
    assert (played.probe_rate, played.regret) == (0, 0)


def test_it_follows_a_change_of_cost_at_once():
    simulation = channelsim.Simulation(imed(*GAMBLE, probe={"cost": 1}))
    probes = []

    def process():
        for cost in 40, 1, 40:
            yield simulation.env.timeout(5000)
            simulation.set_probe_cost(cost)
            probes.append([])
            for _ in range(50):
                yield simulation.env.timeout(1)
                probes[-1].append(simulation.last_slot().probes)

    simulation.env.process(process())
    simulation.run()
    assert np.median(probes, axis=1).tolist() == [0, 1, 0]


@pytest.mark.parametrize("link", [{}, MEASURED])
def test_scaling_rates_and_cost_changes_no_decision(link):
    def decisions(scale):
        pmfs = np.random.default_rng(1).dirichlet(np.ones(5), 6)
        channels = [discrete(scale * np.array([0, 0.3, 1.1, 2.7, 4.9]), pmf) for pmf in pmfs]
        log = play(imed(*channels, link=link, probe={"cost": 0.1 * scale, "airtime_us": 30})).log
        return log.probed, log.backup, log.used

    np.testing.assert_array_equal(decisions(1), decisions(1024))


def test_the_length_of_a_burst_changes_no_decision():
    tables = imed(rayleigh([10, 15, 16]), slots=3000, probe={"cost": 1, "noise_db": 2})
    np.testing.assert_array_equal(play(tables).log, play(tables, burst_slots=7).log)


@pytest.mark.parametrize("link", [{}, MEASURED])
@pytest.mark.parametrize(
    ("channels", "keys", "reward"),
    [
        ([discrete([0], count=3)], {}, 0),
        ([discrete([0]), discrete([7])], {}, 7),
        ([rayleigh([-50, -50])], {}, 0),
        ([rayleigh([-50, 100, 100])], {}, WIFI_RATES[-1]),
        ([steady(-50), steady(100)], SHANNON | {"max_snr_db": 90}, 20 * np.log2(1 + 1e9)),
    ],
)
def test_degenerate_rates_end_in_sends_on_the_best_channel(channels, keys, reward, link):
    log = play(imed(*channels, slots=4000, link=keys | link, probe={"cost": 1})).log
    assert late(log.reward).mean() == pytest.approx(reward, rel=0.01)


def test_under_measured_adaptation_it_values_a_send_by_the_rate_that_it_names():
    # The first has the higher mean, 60, but delivers at most 40; the second 0.9 x 50.
    channels = discrete([30, 60, 90]), discrete([0, 50, 55], [1, 8, 1])
    log = play(imed(*channels, link=MEASURED, probe={"cost": 100})).log
    assert habit(log) == (SEND, 1)
    assert_mean(late(log.reward), 45)


@pytest.mark.parametrize(("cost", "action", "reward"), [(10, (0, -1), 44), (18, (SEND, 0), 40)])
def test_under_measured_adaptation_a_lone_channel_is_probed_for_its_rate(cost, action, reward):
    probe = {"cost": cost, "airtime_us": 100}
    log = play(imed(discrete([30, 60, 90]), link=MEASURED, probe=probe)).log
    assert habit(log) == action
    assert_mean(late(log.reward), reward)


def test_it_learns_that_a_very_noisy_reading_is_not_worth_its_price():
    pmf = rayleigh_wifi_pmf(20)
    assert pmf @ np.maximum(WIFI_RATES - pmf @ WIFI_RATES, 0) > 7  # An exact one is.
    tables = imed(rayleigh([20, 20]), slots=100_000, probe={"cost": 7, "noise_db": 40})
    assert late(play(tables).log.probes).mean() < 0.05


@pytest.mark.parametrize(("age_us", "probes"), [(20, 1), (3830, 0)])
def test_it_learns_what_a_stale_reading_is_worth(age_us, probes):
    # At 100 Hz, J0 has its first zero at 3,830 µs: such a reading says nothing.
    channels = rayleigh([20, 20], doppler_hz=100)
    log = play(imed(channels, slots=100_000, probe={"cost": 5, "age_us": age_us})).log
    assert late(log.probes).mean() == pytest.approx(probes, abs=0.05)


def test_it_learns_which_rate_to_name_after_a_noisy_reading():
    rng = np.random.default_rng(0)
    snr = 100 * rng.exponential(size=1_000_000)
    rates, readings = wifi_rate(snr), wifi_rate(snr * 10 ** (0.3 * rng.normal(size=len(snr))))
    given = [rates[readings == each] for each in WIFI_RATES]
    reward = sum(max(x * np.sum(own >= x) for x in WIFI_RATES) for own in given) / len(snr)
    assert np.mean(readings * (readings <= rates)) < 0.9 * reward  # Naming the reading loses.
    tables = imed(rayleigh(20), slots=100_000, link=MEASURED, probe={"noise_db": 3})
    assert_mean(late(play(tables).log.reward), reward)


@pytest.mark.parametrize("link", [{}, MEASURED])
def test_under_noise_regret_grows_less_than_linearly(link):
    def regret(slots):
        tables = imed(rayleigh([10, 17, 20]), slots=slots, link=link, probe={"noise_db": 3})
        return np.mean(
            [channelsim.Simulation(tables, replication=n).run()["regret"] for n in range(4)]
        )

    assert regret(500_000) < 5 * regret(10_000)


def among_others(channels, load_mbps):
    """One kernel serves both tests."""
    tables = {"network": {"transmitters": 4}, "traffic": {"load_mbps": load_mbps}}
    return play(imed(channels, probe={"cost": 1}, **tables))


@pytest.mark.parametrize("channels", [discrete([10], count=4), rayleigh([14, 16, 18, 20])])
def test_identical_learners_spread_over_the_channels(channels):
    played = among_others(channels, load_mbps=500)
    assert played.collision_rate < 0.1
    assert len({np.bincount(late(log.used)).argmax() for log in played.logs}) == 4


def test_it_carries_a_light_load_across_skipped_slots():
    played = among_others(rayleigh([-20, -20, 14, 16, 18, 20]), load_mbps=3)
    used = np.concatenate([late(log.used) for log in played.logs])
    assert np.mean(used == -1) > 0.5
    assert np.mean(used[used >= 0] < 2) < 0.02
    assert played.throughput == pytest.approx(played.offered_mbps, rel=0.01)
