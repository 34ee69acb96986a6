"""The tracker where channels differ, hops and energy are paid, and sends learn only ACKs."""

import numpy as np
import pytest
from tools import (
    WIFI_RATES,
    discrete,
    play,
    rayleigh,
    rayleigh_wifi_pmf,
    scenario,
    steady,
    wifi_rate,
)

TWIN = {"name": "tracker", "probing": False}
ALWAYS_PROBING = {"name": "fixed", "channel": "ch0", "probing": True}
WIDE = {"bandwidth_mhz": 80}
MEAN_RATE = rayleigh_wifi_pmf(12) @ WIFI_RATES


def rewards(policies, *channels, slots=40_000, **tables):
    """On the same fading, so that little of their differences is chance."""
    return [play(scenario(*channels, slots=slots, policy=one, **tables)).reward for one in policies]


def energy(send_cost, probe_cost=0.0):
    """Costs in Mbit/s, for slots of 1 ms."""
    return {"send_uj": send_cost, "probe_uj": probe_cost, "bits_per_uj": 1000}


@pytest.mark.parametrize("waterfall_db", [0, 1.5])
@pytest.mark.parametrize("switch_us", [20, 200, 500])
@pytest.mark.parametrize(
    "channels",
    [
        [rayleigh(15, count=4)],
        [rayleigh([6, 10, 14, 16])],
        [rayleigh(22), rayleigh(4, link=WIDE, probe={"airtime_us": 150})],
        [rayleigh(18, probe={"cost": 40}), rayleigh(17, probe={"cost": 0})],
    ],
)
def test_is_within_3_percent_of_the_oracle_with_paid_hops(channels, switch_us, waterfall_db):
    tables = {"probe": {"cost": 2, "switch_us": switch_us}, "link": {"waterfall_db": waterfall_db}}
    tracker, oracle = rewards(["tracker", "oracle"], *channels, slots=50_000, **tables)
    assert tracker > 0.97 * oracle


def test_pays_a_long_hop_for_a_small_lead_that_lasts():
    """In any one slot, half of 86 Mbit/s is less than the 77 of the channel that it opens last."""
    played = play(scenario(steady(18.5), steady(17), policy=TWIN, probe={"switch_us": 500}))
    assert np.mean(played.log.used[200:] == 0) > 0.98


def test_beats_sticky_on_slow_fading_with_paid_hops():
    sticky = [{"name": "sticky", "threshold_mbps": rate} for rate in (20, 30, 40, 60, 70)]
    channels, probe = rayleigh(15, count=4, doppler_hz=10), {"cost": 2, "switch_us": 100}
    tracker, *others = rewards(["tracker", TWIN, *sticky], channels, probe=probe)
    assert tracker > max(others)


@pytest.mark.parametrize("fading", [{}, {"doppler_hz": 50}])
@pytest.mark.parametrize(("waterfall_db", "switch_us"), [(0, 0), (1.5, 100)])
@pytest.mark.parametrize(
    ("link", "means", "send_cost"),
    [
        ("wifi6", [12], 1.25 * MEAN_RATE),
        ("wifi6", [6, 9, 11, 12], 1.05 * MEAN_RATE),
        ("ieee802154", [0], 0.15),
        ("ieee802154", [-4, -2, 0, 0], 0.12),
    ],
)
def test_is_within_5_percent_where_it_is_best_to_probe_and_stay_silent(
    link, means, send_cost, waterfall_db, switch_us, fading
):
    tracker, oracle = rewards(
        ["tracker", "oracle"],
        rayleigh(means, **fading),
        link={"model": link, "waterfall_db": waterfall_db},
        probe={"switch_us": switch_us},
        energy=energy(send_cost, send_cost / 100),
    )
    assert tracker > 0.95 * oracle > 0


@pytest.mark.parametrize("policy", ["tracker", TWIN])
def test_idles_while_nothing_pays_and_finds_a_channel_that_has_recovered(policy):
    event = {"at_s": 20, "channel": "ch1", "mean_snr_db": 30}
    tables = {"policy": policy, "events": [event], "energy": energy(60, 5)}
    log = play(scenario(rayleigh([0, 0]), slots=40_000, **tables)).log
    assert log.reward[:20_000].mean() > -0.005 * 60
    assert np.mean(log.used[30_000:] == 1) > 0.9


@pytest.mark.parametrize("channel", [steady(15), rayleigh(15, doppler_hz=10), rayleigh(22)])
def test_twin_names_rates_about_as_well_as_the_shared_controller(channel):
    twin, controller = rewards([TWIN, "ucb1"], channel, link={"adaptation": "ack"})
    assert twin > 0.95 * controller


def test_with_acks_alone_it_does_not_take_fades_for_changes():
    """Each false alarm costs a search of the wide ladder, which would use up all that it gains."""
    narrow = {"model": "rician", "mean_snr_db": 20, "k_factor_db": 10, "doppler_hz": 37}
    wide = rayleigh(7.3, doppler_hz=82, link=WIDE)
    stays = {"name": "fixed", "channel": "ch0", "probing": False}
    tables = {"slots": 200_000, "link": {"adaptation": "ack", "waterfall_db": 0.62}}
    twin, on_narrow = rewards([TWIN, stays], narrow, wide, **tables)
    assert twin > 1.04 * on_narrow


def test_with_acks_alone_it_finds_that_a_steady_link_has_improved():
    event = {"at_s": 10, "channel": "ch0", "mean_snr_db": 25}
    tables = {"policy": TWIN, "events": [event], "link": {"adaptation": "ack"}}
    log = play(scenario(steady(12), slots=20_000, **tables)).log
    assert log.reward[15_000:].mean() > 0.98 * wifi_rate(10**2.5)


@pytest.mark.parametrize("airtime_us", [20, 300])
@pytest.mark.parametrize("channel", [steady(15), rayleigh(15, doppler_hz=30), rayleigh(15)])
def test_with_acks_alone_it_is_near_the_better_of_never_and_always_probing(channel, airtime_us):
    tables = {"link": {"adaptation": "ack"}, "probe": {"airtime_us": airtime_us}}
    tracker, *others = rewards(["tracker", TWIN, ALWAYS_PROBING], channel, **tables)
    assert tracker > 0.97 * max(others)


def test_with_acks_alone_probing_now_and_then_beats_both():
    tables = {"link": {"adaptation": "ack"}, "probe": {"airtime_us": 200}}
    channel = rayleigh(15, doppler_hz=10)
    tracker, *others = rewards(["tracker", TWIN, ALWAYS_PROBING], channel, **tables)
    assert tracker > 1.03 * max(others)


@pytest.mark.parametrize(("transmitters", "channels"), [(2, 1), (16, 4)])
def test_a_crowd_that_pays_for_energy_still_sends(transmitters, channels):
    network = {"transmitters": transmitters, "contention": "share"}
    tables = {"network": network, "energy": energy(1), "slots": 5000}
    tracker, always = rewards(["tracker", "ucb1"], rayleigh(20, count=channels), **tables)
    assert tracker > 0.9 * always > 0


def test_with_acks_alone_it_returns_to_a_channel_last_seen_at_its_top_rate():
    (twin,) = rewards([TWIN], discrete([4, 5]), discrete([1, 9]), link={"adaptation": "ack"})
    assert twin > 0.95 * 9 / 2


def test_allows_for_readings_that_frame_errors_shift():
    tables = {"link": {"adaptation": "measured", "waterfall_db": 3}, "probe": {"airtime_us": 100}}
    tracker, oracle = rewards(["tracker", "oracle"], rayleigh(20), **tables)
    assert tracker > 0.98 * oracle
