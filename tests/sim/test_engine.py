"""What must hold of every run: its accounts, and that no burst or block shows in them."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tools import (
    WIFI_RATES,
    assert_mean,
    play,
    rayleigh,
    rayleigh_wifi_pmf,
    scenario,
)

from channelsim import InputError, Simulation

INTERFERER = {"channel": "ch1", "mean_on_ms": 5, "mean_off_ms": 20, "inr_db": 20}
EVENT = {"at_s": 0.1005, "channel": "ch2", "mean_snr_db": 4}
EXTRAS = {
    "plain": {},
    "changing": {"interferers": [INTERFERER], "events": [EVENT], "link": {"model": "shannon"}},
    "imperfect": {"probe": {"noise_db": 2, "age_us": 500}, "link": {"adaptation": "measured"}},
    "stale": {
        "interferers": [INTERFERER],
        "events": [EVENT],
        "probe": {"noise_db": 2, "age_us": 20_500, "max_per_slot": 2},
    },
    "network": {
        "traffic": {"model": "onoff", "load_mbps": 30, "buffer_packets": 20},
        "network": {"transmitters": 3, "contention": "share"},
    },
}


@settings(max_examples=30)
@given(
    extra=st.sampled_from(list(EXTRAS)),
    policy=st.sampled_from(["ucbp", "random", "oracle"]),
    block_slots=st.integers(1, 300),
    burst_slots=st.sampled_from([0, 1, 7, 2.5, 0.25]),
)
def test_results_do_not_depend_on_bursts_or_blocks(extra, policy, block_slots, burst_slots):
    tables = scenario(rayleigh([10, 14, 16], doppler_hz=20), slots=400, policy=policy)
    tables |= EXTRAS[extra]
    whole, cut = play(tables), play(tables, 0, block_slots, burst_slots)
    np.testing.assert_equal(whole.logs, cut.logs)
    np.testing.assert_equal(whole.outcome, cut.outcome)


def test_a_short_run_is_the_start_of_a_long_one():
    short, long = (play(scenario(rayleigh([10, 14]), slots=slots)).log for slots in (100, 40_000))
    assert np.array_equal(short.reward, long.reward[:100])


def test_the_regrets_follow_their_definitions():
    probe = {"cost": 2, "airtime_us": 50, "switch_us": 30, "switch_between_slots": False}
    played = play(scenario(rayleigh([12, 15, 16]), slots=5000, probe=probe))
    rates, log, t = played.rates, played.log, np.arange(5000)
    pmfs = [rayleigh_wifi_pmf(mean) for mean in (12, 15, 16)]
    mu = np.array(pmfs) @ WIFI_RATES

    def probing(i, j):
        keeps = 0.95 * rates[t, i] > 0.92 * mu[j]
        return np.where(keeps, 0.95 * rates[t, i], 0.92 * rates[t, j]) - 2

    reward = {
        (i, j): pmfs[i] @ np.maximum(0.95 * WIFI_RATES, 0.92 * mu[j]) - 2
        for i, j in [(1, 2), (2, 1)]
    }
    oracle = probing(*max(reward, key=reward.get))
    at_best = np.where(log.probed >= 0, probing(log.probed, log.backup), log.reward)
    assert played.regret == pytest.approx((oracle - log.reward).sum())
    assert played.action_regret == pytest.approx((oracle - at_best).sum())
    assert played.reference_regret == pytest.approx((at_best - log.reward).sum())
    assert min(played.action_regret, played.reference_regret) > 100
    assert played.empirical_regret == pytest.approx(5000 * max(reward.values()) - log.reward.sum())
    assert played.genie_reward == pytest.approx(rates.max(axis=1).mean())
    assert played.throughput == pytest.approx(played.reward + 2 * played.probe_rate)
    assert played.backup_rate == ((log.probed >= 0) & (log.used != log.probed)).mean()
    assert (oracle <= rates.max(axis=1)).all()


def test_energy_per_bit():
    played = play(scenario(rayleigh([3, 6]), energy={"probe_uj": 7, "send_uj": 100}))
    bits = played.throughput * 1e6 * 1.0
    assert played.energy_nj_per_bit == pytest.approx(
        1e3 * (7 * played.log.probes.sum() + 1e5) / bits
    )


@pytest.mark.parametrize("age_us", [0, 20_500])
def test_a_user_s_process_does_what_an_event_does(age_us):
    tables = scenario(rayleigh([10, 14, 16], doppler_hz=2), slots=300, probe={"age_us": age_us})
    simulation = Simulation(tables)
    seen = []

    def process():
        for slot in range(300):
            if slot == 101:
                simulation.set_channel("ch2", mean_snr_db=4)
            yield simulation.env.timeout(1)
            seen.append(simulation.last_slot())

    assert simulation.last_slot() is None
    simulation.env.process(process())
    metrics, expected = simulation.run(), play(tables | {"events": [EVENT]})
    assert metrics == expected.outcome.metrics
    assert [slot.used for slot in seen] == [f"ch{used}" for used in expected.log.used]
    assert [slot.reward for slot in seen] == expected.log.reward.tolist()
    assert simulation.sends()["ch1"] == (expected.log.used == 1).sum()
    with pytest.raises(InputError, match="no channel is 'ch9'"):
        simulation.set_channel("ch9", offset_db=1)


@pytest.mark.parametrize("policy", ["oracle", "ucbp"])
def test_policies_follow_a_change_of_cost(policy):
    simulation = Simulation(scenario(rayleigh([14, 15]), slots=2000, policy=policy))
    simulation.env.run(until=1000)
    simulation.set_probe_cost(500)
    metrics = simulation.run()
    assert metrics["probe_rate"] == pytest.approx(0.5, abs=0.002)
    assert metrics["reward"] == metrics["throughput"]


def test_seeds_and_replications_share_no_stream():
    runs = [(0, 0), (0, 1), (1, 0), (1, 1)]
    rates = [play(scenario(rayleigh(15, count=2), slots=4000, seed=s), r).rates for s, r in runs]
    correlations = np.corrcoef(np.hstack(rates).T)[np.triu_indices(8, 1)]
    assert abs(correlations).max() < 4.5 / np.sqrt(4000)
    assert_mean(np.concatenate(rates).ravel(), rayleigh_wifi_pmf(15) @ WIFI_RATES)


def test_a_burst_keeps_no_reference_to_the_generator():
    """One for each would make a study's memory grow with its replications."""
    simulation = Simulation(scenario(rayleigh([14, 15])))
    counts = set()
    for time in 10, 20, 30:
        simulation.env.run(until=time)
        counts.add(sys.getrefcount(simulation._run.radio.rng))
    assert len(counts) == 1
