"""`imed-probe` earns what closed forms promise with paid hops, priced energy and lost frames."""

import numpy as np
import pytest
from tools import (
    WIFI_RATES,
    assert_mean,
    batch_means,
    discrete,
    play,
    rayleigh,
    rayleigh_wifi_pmf,
    scenario,
    steady,
)

ACK = {"adaptation": "ack"}


def imed(*channels, slots=40_000, probing=True, **tables):
    policy = {"name": "imed-probe", "probing": probing}
    return scenario(*channels, slots=slots, policy=policy, **tables)


def late(values):
    return values[len(values) // 2 :]


def assert_earns(log, reward):
    assert_mean(batch_means(late(log.reward)), reward)


def send_cost(mbps):
    return {"bits_per_uj": 1000, "send_uj": mbps, "probe_uj": 0}


def test_its_backup_is_the_channel_that_delivers_most_after_retuning():
    # The second is the best to send on, but as a backup gives 0.4 x 60; the third 0.88 x 50.
    channels = (
        discrete([0, 100]),
        discrete([60], probe={"switch_us": 500}),
        discrete([50], probe={"switch_us": 20}),
    )
    log = play(imed(*channels, probe={"airtime_us": 100, "switch_between_slots": False})).log
    assert_earns(log, (0.9 * 100 + 0.88 * 50) / 2)


def test_it_probes_the_channel_whose_own_cost_allows_it():
    channels = discrete([0, 110], probe={"cost": 20}), discrete([0, 100], probe={"cost": 2})
    assert_earns(play(imed(*channels)).log, (100 + 55) / 2 - 2)


@pytest.mark.parametrize("switch_us", [100, 500])
def test_it_stays_on_the_backup_and_probes_there(switch_us):
    # The steady channel has the highest mean, but a fallback to it would cost a hop back.
    channels = discrete([0, 100], count=2), discrete([51])
    log = play(imed(*channels, probe={"switch_us": switch_us})).log
    assert_earns(log, (100 + (1 - switch_us / 1000) * 50) / 2)
    assert np.mean(late(log.probed[1:] == log.used[:-1])) > 0.99


def test_it_hops_back_from_a_backup_that_is_not_worth_a_probe():
    # Half of the slots begin with a hop, which takes a tenth of 100 or of 55.
    channels = discrete([0, 100]), discrete([55], probe={"cost": 30})
    log = play(imed(*channels, probe={"switch_us": 100})).log
    assert_earns(log, (100 + 0.9 * 55) / 2 - 0.1 * (100 + 55) / 2 / 2)


def test_it_hops_back_with_a_send_where_a_probe_would_not_pay():
    # A mean cycle is two probes, and then a send after a hop of 0.4.
    gamble = discrete([0, 400], probe={"switch_us": 400, "cost": 40})
    log = play(imed(gamble, discrete([195], probe={"cost": 100}))).log
    assert_earns(log, (2 * ((400 + 195) / 2 - 40) + 0.6 * 200) / 3)
    assert_mean(batch_means(late(log.probes)), 2 / 3)


@pytest.mark.parametrize("probing", [True, False])
def test_a_dear_hop_does_not_hold_it_on_a_worse_channel(probing):
    channels = discrete([40, 50]), discrete([45, 55]), discrete([40, 50])
    log = play(imed(*channels, probing=probing, probe={"switch_us": 500})).log
    assert np.mean(late(log.used) == 1) > 0.98


def test_it_probes_a_lone_channel_to_save_the_energy_of_a_poor_send():
    log = play(imed(discrete([10, 100]), probe={"cost": 3}, energy=send_cost(40))).log
    assert_earns(log, (100 - 40) / 2 - 3)
    probes = late(log.probes) > 0
    np.testing.assert_array_equal(late(log.used)[probes] == 0, late(log.reading)[probes] == 100)


@pytest.mark.parametrize("probing", [True, False])
def test_while_it_idles_it_explores_logarithmically(probing):
    channels = discrete([10, 30, 100], [5, 4, 1], count=3)
    tables = {"probe": {"cost": 8}, "energy": send_cost(60), "probing": probing}
    log = play(imed(channels, slots=1_000_000, **tables)).log
    explored = np.cumsum((log.used >= 0) | (log.probes > 0))
    assert explored[9_999] < explored[-1] < 4 * explored[9_999] < 4000


def test_it_leaves_idling_for_a_channel_that_began_with_bad_luck():
    tables = imed(discrete([0, 100]), probing=False, energy=send_cost(30))
    logs = [play(tables, replication).log for replication in range(12)]
    assert sum(log.rate[0] == 0 for log in logs) >= 3
    assert all((late(log.used) == 0).all() for log in logs)


def test_with_acknowledgements_a_probe_pays_on_a_lone_channel():
    log = play(imed(rayleigh(15), link=ACK, probe={"cost": 2})).log
    assert_earns(log, rayleigh_wifi_pmf(15) @ WIFI_RATES - 2)


def test_with_acknowledgements_it_stops_a_probe_that_is_too_dear():
    tables = {"link": ACK, "probe": {"cost": 30}}
    played, twin = (play(imed(rayleigh(15), probing=p, **tables)) for p in (True, False))
    assert late(played.log.probes).mean() < 0.01
    assert_mean(batch_means(late(played.log.reward - twin.log.reward)), 0)


def test_it_judges_no_channel_by_the_rate_controllers_first_sends():
    log = play(imed(steady(18), steady(22), steady(24), probing=False, link=ACK)).log
    assert np.mean(late(log.used) == 2) > 0.99


@pytest.mark.parametrize("channels", [[15] * 8, [8, 12, 15, 18]])
def test_with_all_costs_and_frame_errors_it_nears_the_oracle(channels):
    tables = {"link": {"waterfall_db": 1}, "probe": {"switch_us": 100}, "energy": send_cost(20)}
    short, long = (play(imed(rayleigh(channels), slots=n, **tables)) for n in (50_000, 500_000))
    assert short.regret < 0.02 * 50_000 * short.reward
    assert long.regret < 0.005 * 500_000 * long.reward
