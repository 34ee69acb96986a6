"""The tracker as a whole, against optima that are known in closed form."""

import numpy as np
import pytest
from tools import WIFI_RATES, discrete, play, rayleigh, rayleigh_wifi_pmf, scenario, steady

import channelsim

TWIN = {"name": "tracker", "probing": False}
MEASURED = {"adaptation": "measured"}
TOP = WIFI_RATES[-1]


def track(*channels, slots=40_000, policy="tracker", **tables):
    return play(scenario(*channels, slots=slots, policy=policy, **tables))


def on_off(stay, count):
    """Gilbert-Elliott channels that carry the top rate or nothing."""
    moves = [[stay, 1 - stay], [1 - stay, stay]]
    return {"model": "markov", "snr_db": [-20, 40], "transitions": moves, "count": count}


def mean_rate(mean_snr_db):
    return rayleigh_wifi_pmf(mean_snr_db) @ WIFI_RATES


def best_memoryless(means_db, cost, keep_share, backup_share):
    pmfs = [rayleigh_wifi_pmf(each) for each in means_db]
    probes = [
        pmf @ np.maximum(keep_share * WIFI_RATES, backup_share * (backup @ WIFI_RATES)) - cost
        for pmf in pmfs
        for backup in pmfs
        if backup is not pmf
    ]
    return max(*probes, *(pmf @ WIFI_RATES for pmf in pmfs))


@pytest.mark.parametrize("stay", [0.9, 0.1])
def test_twin_plays_the_optimal_rule_on_two_gilbert_elliott_channels(stay):
    """The myopic rule is optimal there (Zhao, Krishnamachari and Liu): stay on a channel that was
    on, and leave one that was off; the other way round if states tend to alternate."""
    played = track(on_off(stay, 2), policy=TWIN)
    channel, total = 0, 0.0
    for rates in played.rates:
        total += rates[channel]
        channel ^= (rates[channel] > 0) != (stay > 0.5)
    assert played.reward == pytest.approx(total / len(played.rates), rel=0.015)
    assert played.probe_rate == 0


def test_free_probes_reach_the_bound_for_two_gilbert_elliott_channels():
    """Knowing both last states, a slot fails only if both channels are off: 3/4 at most."""
    assert track(on_off(0.9, 2)).reward == pytest.approx(0.75 * TOP, rel=0.02)


@pytest.mark.parametrize("link", ["wifi6", "shannon"])
def test_closes_most_of_the_gap_to_the_genie(link):
    channels = rayleigh([12, 14, 16, 18, 18, 20], doppler_hz=20)
    cost = {"wifi6": 2.9, "shannon": 6.6}[link]
    played = track(channels, link={"model": link}, probe={"cost": cost})
    genie = played.rates.max(axis=1).mean()
    assert played.reward - played.oracle_reward > 0.7 * (genie - played.oracle_reward)


@pytest.mark.parametrize(
    ("cost", "airtime_us", "switch_us"), [(3, 0, 0), (30, 0, 0), (0, 30, 0), (0, 20, 150)]
)
def test_is_within_a_percent_of_the_best_action_on_independent_slots(cost, airtime_us, switch_us):
    means = [6, 10, 14, 15, 16]
    probe = {"cost": cost, "airtime_us": airtime_us, "switch_us": switch_us}
    probe["switch_between_slots"] = False
    keep_share = 1 - airtime_us / 1000
    best = best_memoryless(means, cost, keep_share, keep_share - switch_us / 1000)
    played = track(rayleigh(means), slots=200_000, probe=probe)
    assert played.reward == pytest.approx(best, rel=0.01)


@pytest.mark.parametrize("cost", [2, 40])
def test_probes_a_lone_channel_when_the_right_rate_is_worth_the_cost(cost):
    pmf = rayleigh_wifi_pmf(15)
    blind = (np.cumsum(pmf[::-1])[::-1] * WIFI_RATES).max()
    probed = pmf @ WIFI_RATES - cost
    played = track(rayleigh(15), link=MEASURED, probe={"cost": cost})
    assert played.reward == pytest.approx(max(blind, probed), rel=0.02)
    assert played.probe_rate == pytest.approx(float(probed > blind), abs=0.01)
    assert (played.log.backup == -1).all()


@pytest.mark.parametrize("snr_db", [3, 17, 26])
def test_names_a_continuous_rate_finer_than_its_rungs(snr_db):
    played = track(steady(snr_db), slots=5000, policy=TWIN, link=MEASURED | {"model": "shannon"})
    assert played.reward == pytest.approx(20 * np.log2(1 + 10 ** (snr_db / 10)), rel=0.01)


def test_stops_paying_for_readings_that_are_only_noise():
    channels = rayleigh(15, count=3)
    assert track(channels, probe={"cost": 4}).probe_rate > 0.95
    noisy = track(channels, probe={"cost": 4, "noise_db": 50})
    assert noisy.reward == pytest.approx(mean_rate(15), rel=0.015)
    assert noisy.probe_rate < 0.1


def test_stops_paying_for_stale_readings():
    """The fading's correlation has its first zero at Doppler x time = 0.383."""
    channels = rayleigh(15, count=3, doppler_hz=383)
    assert track(channels, probe={"cost": 4}).probe_rate > 0.9
    assert track(channels, probe={"cost": 4, "age_us": 1000}).probe_rate < 0.15


def test_backs_off_from_a_noisy_reading_as_the_best_rule_would():
    played = track(rayleigh(15), slots=100_000, link=MEASURED, probe={"noise_db": 2})
    rates, readings = played.rates[:, 0], played.readings[:, 0]
    in_hindsight = sum(
        max(named * np.sum(rates[readings == reading] >= named) for named in WIFI_RATES)
        for reading in WIFI_RATES
    )
    assert played.reward == pytest.approx(in_hindsight / len(rates), rel=0.01)


@pytest.mark.parametrize("fading", [{}, {"doppler_hz": 10}])
def test_leaves_a_failed_channel_at_once(fading):
    event = {"at_s": 10, "channel": "ch2", "mean_snr_db": -5}
    used = track(rayleigh([12, 15, 25], **fading), slots=12_000, events=[event]).log.used
    assert np.mean(used[8000:10_000] == 2) > 0.7
    assert np.sum(used[10_000:] == 2) < 25


@pytest.mark.parametrize("policy", ["tracker", TWIN])
def test_finds_a_channel_that_has_become_the_best(policy):
    event = {"at_s": 20, "channel": "ch0", "mean_snr_db": 30}
    tables = {"policy": policy, "events": [event], "probe": {"cost": 3}}
    used = track(rayleigh([0, 14, 15, 16]), **tables).log.used
    assert np.mean(used[10_000:20_000] == 0) < 0.01
    assert np.mean(used[25_000:] == 0) > 0.9


def test_follows_a_change_of_cost():
    tables = scenario(rayleigh(15, count=3), slots=10_000, policy="tracker")
    simulation = channelsim.Simulation(tables)

    def raise_cost():
        yield simulation.env.timeout(4000)
        simulation.set_probe_cost(200)

    simulation.env.process(raise_cost())
    assert simulation.run()["probe_rate"] == pytest.approx(0.4, abs=0.005)


@pytest.mark.parametrize("fading", [{}, {"doppler_hz": 10}])
@pytest.mark.parametrize(
    ("transmitters", "means", "policy"),
    [(4, [6] * 4, "tracker"), (6, [8, 11, 14, 17, 20, 23], "tracker"), (2, [5, 8, 20, 22], TWIN)],
)
def test_transmitters_settle_on_the_best_channels(transmitters, means, policy, fading):
    network = {"transmitters": transmitters}
    played = track(rayleigh(means, **fading), policy=policy, network=network, probe={"cost": 3})
    assert played.reward > 0.9 * sum(map(mean_rate, means[-transmitters:]))


def test_identical_transmitters_part_on_identical_steady_channels():
    played = track(steady(40, count=5), slots=10_000, network={"transmitters": 5})
    assert played.reward > 0.95 * 5 * TOP


def test_counts_age_in_slots_when_traffic_skips_some():
    """States alternate, so the last one helps only if the gap since is known to be odd or even."""
    traffic = {"load_mbps": 4, "packet_bytes": 1500}
    log = track(on_off(0.001, 2), policy=TWIN, traffic=traffic).log
    sent = log.used >= 0
    assert 0.2 < sent.mean() < 0.5
    # A blind guess finds a channel on half the time, and the genie 3/4 of it.
    assert np.mean(log.rate[sent] > 0) > 0.6


@pytest.mark.parametrize("link", [{}, MEASURED])
@pytest.mark.parametrize("noise_db", [0, 3])
def test_scaling_rates_and_cost_changes_no_decision(link, noise_db):
    def log(scale):
        shannon = link | {"model": "shannon", "bandwidth_mhz": 20 * scale}
        probe = {"cost": 3 * scale, "noise_db": noise_db}
        return track(
            rayleigh([10, 14, 18], doppler_hz=20), slots=5000, link=shannon, probe=probe
        ).log

    plain, scaled = log(1), log(1024)
    assert 0 < np.mean(plain.probes) < 1
    np.testing.assert_array_equal(plain.probed, scaled.probed)
    np.testing.assert_array_equal(plain.used, scaled.used)
    np.testing.assert_array_equal(1024 * plain.reward, scaled.reward)


@pytest.mark.parametrize("link", [{}, MEASURED])
@pytest.mark.parametrize(
    ("channels", "best"),
    [
        ([discrete([0], count=2)], 0),
        ([discrete([7], count=2)], 7),
        ([discrete([0]), discrete([1e12])], 1e12),
        ([discrete([0]), discrete([1e-9])], 1e-9),
        ([rayleigh(-50, count=3)], 0),
        ([rayleigh([-50, 100])], TOP),
    ],
)
def test_degenerate_rates(channels, best, link):
    played = track(*channels, slots=5000, link=link, probe={"cost": best / 10 or 1})
    assert played.log.reward[2500:].mean() == pytest.approx(best, rel=0.01, abs=0)


def test_many_channels_and_rates_in_little_memory():
    values = np.arange(4096.0)
    channels = discrete(values[:2048].tolist(), count=1023), discrete(values[2048:].tolist())
    tables = scenario(*channels, slots=8000, policy=TWIN)
    loaded = channelsim.load_scenario(tables)
    state = loaded.policies[0].new_state(loaded.radio(np.random.default_rng(0)))

    def size(part):
        return sum(map(size, part)) if isinstance(part, tuple) else np.asarray(part).nbytes

    assert size(state) < 100e6
    assert np.mean(play(tables).log.used[-1000:] == 1023) > 0.9
