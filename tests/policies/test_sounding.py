"""`scan` and `periodic`, against plain references on the same fading."""

import numpy as np
import pytest
from tools import play, rayleigh, scenario, steady

CHANNELS = rayleigh([12, 14, 16, 18, 15], doppler_hz=30)


@pytest.mark.parametrize("most", [1, 3, 9])
@pytest.mark.parametrize("adaptation", ["ideal", "measured", "ack"])
def test_scan_takes_the_first_that_is_good_enough_or_else_the_best(most, adaptation):
    policy, probe = {"name": "scan", "threshold_mbps": 100}, {"max_per_slot": most, "cost": 1}
    played = play(scenario(CHANNELS, policy=policy, probe=probe, link={"adaptation": adaptation}))
    start = 0
    for rates, probes, reward in zip(
        played.rates, played.log.probes, played.log.reward, strict=True
    ):
        read = np.roll(rates, -start)[:most]
        passed = np.r_[read >= 100, True].argmax()
        assert probes == len(read[: passed + 1])
        assert reward == pytest.approx(read[:probes].max() - probes)
        start += passed


def test_scanners_that_meet_on_a_good_channel_part():
    tables = scenario(steady(30, count=4), policy="scan", network={"transmitters": 4})
    assert all(log.rate[-500:].all() for log in play(tables).logs)


@pytest.mark.parametrize(("period", "most"), [(20, 9), (20, 2), (20, 1), (3, 1), (1, 5)])
def test_periodic_sounds_in_rounds_and_stays_on_the_best(period, most):
    policy = {"name": "periodic", "period_slots": period}
    played = play(scenario(CHANNELS, policy=policy, probe={"max_per_slot": most}))
    cycle, latest = max(period, -(-5 // most)), np.full(5, -1.0)
    for t, rates in enumerate(played.rates):
        sounded = np.arange(5)[t % cycle * most :][:most]
        latest[sounded] = rates[sounded]
        assert played.log.probes[t] == len(sounded)
        assert latest[played.log.used[t]] == latest.max()


def test_the_period_is_a_time_under_csma_too():
    network, probe = {"contention": "csma", "transmitters": 2}, {"max_per_slot": 2}
    tables = scenario(steady(30, count=2), policy="periodic", network=network, probe=probe)
    log = play(tables).log
    assert log.time_s[log.probes > 0] == pytest.approx(np.arange(10) / 10, abs=0.01)
