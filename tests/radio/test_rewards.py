"""The radio's rules, against values worked out by hand."""

import numpy as np
import pytest
from tools import discrete, play, scenario

import channelsim
from channelsim.radio import rewards
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.rate_selection import best_rate_to_name
from channelsim.radio.turn import Turn, end_turn, keep_or_fall_back

PROBE = {"cost": 2, "airtime_us": 250, "switch_us": 125, "max_per_slot": 3}


def radio(**tables):
    """With f = 3/4 and g = 5/8."""
    return channelsim.load_scenario(scenario(discrete([0, 80]), probe=PROBE, **tables)).radio(None)


def test_the_price_of_a_first_and_of_a_further_probe():
    assert rewards.probe_price(radio(), 0, 1) == (2, 3 / 4, 5 / 8)
    assert rewards.further_probe_price(radio(), 0) == (2, 3 / 4, 5 / 8)
    assert rewards.further_probe_price(radio(), 1) == (2, 3 / 8, 1 / 4)
    assert rewards.further_probe_price(radio(), 2) == (2, 0, 0)


@pytest.mark.parametrize(
    ("reading", "backup", "used"), [(41, 1, 0), (40, 1, 1), (39, 1, 1), (0, NO_CHANNEL, 0)]
)
def test_the_keep_rule_falls_back_on_a_tie(reading, backup, used):
    """3/4 of 40 is 5/8 of 48."""
    assert keep_or_fall_back(radio(), Turn(probes=1, probed=0, backup=backup), reading, 48) == used


@pytest.mark.parametrize(
    ("probes", "used", "outcome"),
    [(0, 0, (80, 0)), (1, 0, (60, 2)), (1, 1, (50, 2)), (2, 0, (30, 4)), (2, 1, (20, 4))],
)
def test_a_turn_s_throughput_and_cost(probes, used, outcome):
    assert end_turn(radio(), Turn(probes=probes, probed=0, used=used), 80.0) == outcome


@pytest.mark.parametrize(("named_rate", "throughput"), [(60, 60), (80, 80), (81, 0)])
def test_a_named_rate_gets_through_or_not_and_the_feedback_is_the_true_rate(named_rate, throughput):
    turn = Turn(used=0, named_rate=named_rate)
    assert end_turn(radio(link={"adaptation": "measured"}), turn, 80.0) == (throughput, 0)
    assert turn.feedback == 80


def test_the_best_rate_to_name():
    """10 gets through 7 times, 20 4 times, and 50 once."""
    counts, levels = np.array([[9.0, 3, 3, 1]]), np.array([0.0, 10, 20, 50])
    assert best_rate_to_name(counts, 0, levels) == (20, 80)


@pytest.mark.parametrize("policy", ["oracle", "sequential", "thompson", "imed-probe", "tracker"])
def test_a_free_probe_that_can_gain_nothing_is_not_made(policy):
    """Probing the first channel, with the second as its backup, ties with sending on it."""
    channels = discrete([7.1, 9.3, 10.7]), discrete([0.3])
    log = play(scenario(*channels, slots=4000, policy=policy)).log
    assert not (log.probed[2000:] == 0).any()
