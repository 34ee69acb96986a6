"""The radio's rules, against values worked out by hand."""

import numpy as np
import pytest
from tools import discrete, play, scenario

import channelsim
from channelsim.radio import rewards
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.readings import after_reading, best_send
from channelsim.radio.turn import Turn, choose_after_probe, end_send, keep_or_fall_back

PROBE = {"cost": 2, "airtime_us": 250, "switch_us": 125}
SLOW = {"cost": 3, "airtime_us": 500, "switch_us": 250}


def radio(**tables):
    """On the first two channels, f = 3/4 and g = 5/8 where the radio is tuned."""
    channels = discrete([0, 80], count=2), discrete([0, 80], probe=SLOW)
    return channelsim.load_scenario(scenario(*channels, probe=PROBE, **tables)).radio(None)


@pytest.mark.parametrize(
    ("tuned", "probed", "backup", "price"),
    [
        (0, 0, 1, (2, 3 / 4, 5 / 8)),
        (NO_CHANNEL, 0, 1, (2, 3 / 4, 5 / 8)),
        (1, 0, 1, (2, 5 / 8, 1 / 2)),
        (0, 0, 2, (2, 3 / 4, 1 / 2)),
        (0, 2, 0, (3, 1 / 4, 1 / 8)),
    ],
)
def test_a_probe_s_price_depends_on_its_channels_and_the_tuning(tuned, probed, backup, price):
    assert rewards.probe_price(radio(), tuned, probed, backup) == (*price, 0)


def test_energy_enters_the_price_in_mbps():
    """500 bits for each of 8 µJ, in a slot of 1,000 µs, are 4 Mbit/s."""
    priced = radio(energy={"probe_uj": 8, "send_uj": 60, "bits_per_uj": 500})
    assert rewards.probe_price(priced, 0, 0, 1) == (2 + 4, 3 / 4, 5 / 8, 30)


def after_a_probe(backup):
    return Turn(probes=1, probed=0, backup=backup, share_left=3 / 4)


@pytest.mark.parametrize(("reading", "used"), [(41, 0), (40, 1), (39, 1)])
def test_the_keep_rule_falls_back_on_a_tie(reading, used):
    """3/4 of 40 is 5/8 of 48."""
    assert keep_or_fall_back(radio(), after_a_probe(1), reading, 48) == used


@pytest.mark.parametrize(
    ("send_uj", "reading", "backup", "used"),
    [
        (0, 0, NO_CHANNEL, 0),
        (30, 40, NO_CHANNEL, 0),
        (30, 39, NO_CHANNEL, NO_CHANNEL),
        (30, 39, 1, 1),
        (31, 39, 1, NO_CHANNEL),
    ],
)
def test_idling_must_beat_both_channels(send_uj, reading, backup, used):
    priced = radio(energy={"send_uj": send_uj, "bits_per_uj": 1000})
    assert choose_after_probe(priced, after_a_probe(backup), reading, 48) == used


@pytest.mark.parametrize(("share_left", "throughput"), [(1, 80), (5 / 8, 50), (-1 / 8, 0)])
def test_a_send_gets_what_is_left_of_the_slot(share_left, throughput):
    assert end_send(radio(), Turn(used=0, share_left=share_left), 80.0) == throughput


@pytest.mark.parametrize(("named_rate", "throughput"), [(60, 60), (80, 80), (81, 0)])
def test_a_named_rate_gets_through_or_not_and_what_the_sender_learns(named_rate, throughput):
    for adaptation, feedback in ("measured", 80), ("ack", throughput):
        turn = Turn(used=0, named_rate=named_rate)
        assert end_send(radio(link={"adaptation": adaptation}), turn, 80.0) == throughput
        assert turn.feedback == feedback


def test_the_best_rate_to_name():
    """10 gets through 7 times, 20 4 times, and 50 once."""
    counts, levels = np.array([[9.0, 3, 3, 1]]), np.array([0.0, 10, 20, 50])
    level, delivered = best_send(counts[0], levels, True)
    assert (levels[level], delivered) == (20, 80)
    assert best_send(counts[0], levels, False)[1] == counts[0] @ levels


def test_a_reading_is_worth_the_better_of_its_send_and_the_fallback():
    weights, deliveries = np.array([0.5, 0.25, 0.25]), np.array([0.5 * 4, 0.25 * 10, 0.25 * 40])
    assert after_reading(weights, deliveries, 0.5, 6.0) == (0.75 * 6 + 0.25 * 20, 0.75)


@pytest.mark.parametrize("policy", ["oracle", "sequential", "thompson", "imed-probe", "tracker"])
def test_a_free_probe_that_can_gain_nothing_is_not_made(policy):
    """Probing the first channel, with the second as its backup, ties with sending on it."""
    channels = discrete([7.1, 9.3, 10.7]), discrete([0.3])
    log = play(scenario(*channels, slots=4000, policy=policy)).log
    assert not (log.probed[2000:] == 0).any()
