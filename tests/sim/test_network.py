"""Queues, contention, interferers and events, against closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tools import (
    WIFI_RATES,
    assert_mean,
    batch_means,
    discrete,
    play,
    rayleigh,
    rayleigh_wifi_pmf,
    run,
    scenario,
    steady,
)

from channelsim.core.streams import Purpose, stream
from channelsim.scenario.sections import Traffic
from channelsim.sim.traffic import ArrivalSource

ONE_PACKET_A_SLOT = discrete([12])


@pytest.mark.parametrize("load", [0.3, 0.8])
def test_the_slotted_m_d_1_delay(load):
    """Half a slot to the next boundary, the M/D/1 wait, and one slot of service."""
    traffic = {"load_mbps": 12 * load}
    tables = scenario(ONE_PACKET_A_SLOT, slots=100_000, replications=20, traffic=traffic)
    table = run(tables, set={"policies.name": "random"}).replications
    assert_mean(table.delay_mean_ms, 0.5 + load / (2 * (1 - load)) + 1)
    assert_mean(table.throughput, 12 * load)
    assert table[["regret", "genie_reward", "oracle_reward"]].isna().all(axis=None)


def test_delays_and_drops_match_a_plain_queue():
    traffic = {"model": "onoff", "load_mbps": 30, "buffer_packets": 40, "packet_bytes": 2000}
    played = play(scenario(rayleigh(14), slots=5000, policy="random", traffic=traffic))
    source = ArrivalSource(Traffic(**traffic), 1000, stream(0, Purpose.TRAFFIC))
    queue, delays, dropped, arrived = [], [], 0, 0
    for slot, rate in enumerate(played.rates[:, 0], start=1):
        eligible, bits = len(queue), round(rate * 1000)
        assert (played.log.used[slot - 1] == 0) == (eligible > 0)
        for time in source.before(slot):
            arrived, dropped = arrived + 1, dropped + (len(queue) == 40)
            queue = [*queue, [time, 16_000]][:40]
        while eligible and bits >= queue[0][1]:
            time, left = queue.pop(0)
            eligible, bits = eligible - 1, bits - left
            delays.append(slot - time)
        if eligible:
            queue[0][1] -= bits
    assert played.drop_rate == dropped / arrived > 0
    assert played.delay_mean_ms == pytest.approx(np.mean(delays))
    assert played.delay_median_ms == pytest.approx(np.median(delays), rel=0.008)
    assert played.delay_p99_ms == pytest.approx(np.quantile(delays, 0.99), rel=0.008)


@pytest.mark.parametrize(
    ("model", "dispersion"),
    [("poisson", 1), ("periodic", 0), ("onoff", 1 + 2 * 8 * 5 * (15 / 20) ** 2)],
)
def test_arrivals_have_their_mean_and_their_long_run_dispersion(model, dispersion):
    periods = {"mean_on_ms": 5, "mean_off_ms": 15} if model == "onoff" else {}
    traffic = Traffic(model=model, load_mbps=24, **periods)
    source = ArrivalSource(traffic, 1000, np.random.default_rng(3))
    counts = np.array([len(source.before(1000 * window)) for window in range(1, 1001)])
    assert_mean(counts, 2000)
    assert_mean((counts - 2000) ** 2 / 2000, dispersion)


@settings(max_examples=25)
@given(
    model=st.sampled_from(["poisson", "periodic", "onoff"]),
    load_mbps=st.floats(0.5, 200),
    packet_bytes=st.integers(40, 30_000),
    buffer_packets=st.integers(1, 200),
    transmitters=st.integers(1, 4),
)
def test_bits_are_conserved(transmitters, **traffic):
    network = {"transmitters": transmitters, "contention": "share"}
    tables = scenario(rayleigh([5, 12, 15]), slots=600, traffic=traffic, network=network)
    played = play(tables | {"probe": {"airtime_us": 100}})
    delivered = 1000 * sum(log.reward.sum() for log in played.logs)
    arrived = played.offered_mbps * 600_000
    dropped = arrived * np.nan_to_num(played.drop_rate)
    assert delivered + dropped + played.queued_bits == pytest.approx(arrived, abs=1e-3)
    assert 0 <= played.queued_bits <= transmitters * 8 * traffic["packet_bytes"] * 200


@pytest.mark.parametrize(("n", "k"), [(2, 2), (3, 8), (8, 4)])
@pytest.mark.parametrize("contention", ["collide", "share"])
def test_the_collision_rate_of_random_senders(n, k, contention):
    network = {"transmitters": n, "contention": contention}
    tables = scenario(discrete([1], count=k), slots=2000, replications=20, network=network)
    results = run(tables, set={"policies.name": "random"})
    through = (1 - 1 / k) ** (n - 1) if contention == "collide" else k * (1 - (1 - 1 / k) ** n) / n
    assert_mean(results.replications.collision_rate, 1 - through)
    assert_mean(results.replications.throughput, n * through)
    assert results.summary.fairness[0] > 0.99
    assert results.transmitters.throughput.sum() == pytest.approx(results.summary.throughput[0])


def test_neighbours_run_their_own_policies_and_fairness_is_jain_s():
    fixed = [{"name": "fixed", "channel": f"ch{channel}"} for channel in range(3)]
    network = {"transmitters": 4, "neighbours": fixed[1:]}
    channels = discrete([1]), discrete([9]), discrete([3])
    results = run(scenario(*channels, policy=fixed[0], network=network))
    assert results.transmitters.throughput.tolist() == [1, 0, 0, 3]
    assert results.summary.fairness[0] == 16 / (4 * 10)
    assert results.summary.collision_rate[0] == 0.5


@pytest.mark.parametrize("policy", ["ucbp", "ucb1", "ucb-naive-probe", "thompson", "sticky"])
def test_identical_learners_do_not_move_in_lockstep(policy):
    tables = scenario(discrete([1], count=2), slots=3000, replications=12, policy=policy)
    table = run(tables | {"network": {"transmitters": 2}, "probe": {"cost": 9}}).replications
    assert table.collision_rate.max() < 0.5


def test_each_transmitter_has_its_own_fading():
    fixed = [{"name": "fixed", "channel": f"ch{channel}"} for channel in (0, 0)]
    tables = scenario(rayleigh(15), slots=4000, policy=fixed[0])
    logs = play(tables | {"network": {"transmitters": 2, "contention": "share"}}).logs
    alone = play(tables).log
    assert np.array_equal(logs[0].rate[logs[0].rate > 0], alone.rate[logs[0].rate > 0])
    assert (logs[1].rate == alone.rate)[logs[1].rate > 0].mean() < 0.3


@pytest.mark.parametrize(("on_ms", "off_ms"), [(5, 20), (0.3, 0.2)])
def test_an_interferer_s_duty_cycle_and_memory(on_ms, off_ms):
    interferer = {"channel": "ch0", "mean_on_ms": on_ms, "mean_off_ms": off_ms, "inr_db": 20}
    tables = scenario(steady(30), slots=300_000, policy="random", interferers=[interferer])
    rates = play(tables | {"link": {"model": "shannon"}}).rates[:, 0]
    assert np.unique(rates) == pytest.approx(20 * np.log2([1 + 1000 / 101, 1001]))
    on, duty = rates < rates.max(), on_ms / (on_ms + off_ms)
    assert_mean(batch_means(on), duty)
    assert_mean(on[1:][on[:-1]], duty + (1 - duty) * np.exp(-1 / on_ms - 1 / off_ms))


def test_after_a_change_a_fixed_action_loses_the_new_gap():
    events = [{"at_s": at_s, "channel": "ch0", "mean_snr_db": 5} for at_s in (0.4, 99)]
    policy = {"name": "fixed", "channel": "ch0"}
    played = play(scenario(steady(30), steady(18), policy=policy, events=events))
    assert played.regret == pytest.approx(600 * (86.03 - 25.81))
    assert played.empirical_regret == pytest.approx(played.regret)
    assert played.oracle_reward == pytest.approx(0.4 * 143.38 + 0.6 * 86.03)


def test_the_oracle_follows_each_change():
    events = [
        {"at_s": 40, "channel": "ch1", "offset_db": 0},
        {"at_s": 20, "channel": "ch1", "offset_db": -20},
    ]
    tables = scenario(rayleigh([15, 25]), slots=60_000, policy="oracle", events=events)
    played = play(tables | {"probe": {"cost": 50}})
    assert np.array_equal(played.log.used, np.repeat([1, 0, 1], 20_000))
    assert_mean(played.rates[20_000:40_000, 1], rayleigh_wifi_pmf(5) @ WIFI_RATES)
    assert played.regret == 0


def test_each_transmitter_has_its_own_offset_and_an_oracle_that_knows_it():
    """At 12 and 22 dB the best rates to name are 51.62 and 103.24."""
    network = {"transmitters": 2, "contention": "share", "offset_db": [-3, 7]}
    link, probe = {"adaptation": "measured"}, {"noise_db": 0.5, "cost": 9}
    tables = scenario(steady(15), policy="oracle", network=network, link=link, probe=probe)
    for log, rate in zip(play(tables).logs, [51.62, 103.24], strict=True):
        assert set(log.named_rate) == {rate}
        assert set(log.rate) == {0, rate}


def test_a_lone_transmitter_s_offset_shifts_its_channels_and_their_events():
    def shifted(offset_db, **tables):
        events = [{"at_s": 0.5, "channel": "ch0", "mean_snr_db": 20 + offset_db}]
        return play(scenario(rayleigh([12, 15], offset_db=offset_db), events=events, **tables))

    offset, expected = shifted(0, network={"offset_db": [-4]}), shifted(-4)
    np.testing.assert_array_equal(offset.log.reward, expected.log.reward)
    assert offset.oracle_reward == pytest.approx(expected.oracle_reward)
