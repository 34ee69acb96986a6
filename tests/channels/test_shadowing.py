"""Shadowing's spread and decay, seen on a channel that hardly fades."""

import numpy as np
import pytest
from fading_tools import SLOT_S, assert_estimates, simulate

from channelsim.channels.rician import Rician

SPREAD_DB = 8
MEDIAN_DB = -(SPREAD_DB**2) * np.log(10) / 20


def levels(slots, time_slots, age_slots, count=16):
    """The shadowing and its stale readings, in standard deviations from the expected median."""
    entry = Rician(
        mean_snr_db=0,
        k_factor_db=80,
        doppler_hz=0,
        count=count,
        shadowing_db=SPREAD_DB,
        shadowing_time_s=time_slots * SLOT_S,
    )
    return (10 * np.log10(simulate(entry, [slots], age_slots * SLOT_S)) - MEDIAN_DB) / SPREAD_DB


def test_spread_decay_and_independence():
    level, _ = levels(200_000, time_slots=20, age_slots=1)
    assert_estimates(level.mean(axis=1), 0)
    for lag in (0, 1, 20, 60):
        products = level[:, lag:] * level[:, : level.shape[1] - lag]
        assert_estimates(products.mean(axis=1), np.exp(-lag / 20))
    assert_estimates((level[1:] * level[:-1]).mean(axis=1), 0)


@pytest.mark.parametrize("age_slots", [0.01, 0.3, 1.75])
def test_readings_between_slots_decay_alike(age_slots):
    level, stale = levels(50_000, time_slots=2, age_slots=age_slots)
    assert_estimates((stale**2).mean(axis=1), 1)
    assert_estimates(((level - stale) ** 2).mean(axis=1), 2 - 2 * np.exp(-age_slots / 2))


def test_the_first_slot_and_the_time_before_it_are_stationary():
    level, stale = levels(60, time_slots=100, age_slots=50, count=1024)
    assert_estimates(level[:, 0] ** 2, 1)
    assert_estimates(level[:, 0] * stale[:, 0], np.exp(-0.5))
    for slot in (0, 48, 49, 50):
        assert_estimates((stale[:, slot + 1] - stale[:, slot]) ** 2, 2 - 2 * np.exp(-0.01))
