"""Each rule of the medium, on runs whose every time can be worked out by hand."""

from itertools import pairwise

import numpy as np
import pytest
from csma_tools import (
    CLEAR,
    CTS,
    DEAD,
    DIFS,
    HANDSHAKE,
    NO_BACKOFF,
    RTS,
    SIFS,
    SLOT,
    TIMEOUT,
    cell,
    data_us,
    exchange_us,
    fixed,
    script,
    turns,
)
from numpy.testing import assert_allclose
from scipy.stats import norm
from tools import assert_mean, discrete, steady

SEND = exchange_us(54)
LOST = data_us(54) + TIMEOUT


def scripted(snrs_db, *actions, csma=None, **keys):
    keys = {"slots": 50, "csma": NO_BACKOFF | (csma or {})} | keys
    return turns(cell(*map(steady, snrs_db), policy=script(*actions), **keys))


def test_failed_tries_double_the_window_until_the_packet_is_dropped():
    played = turns(cell(steady(DEAD), policy=fixed(54), slots=30_000, csma={"cw_max": 255}))
    log = played.turns
    assert log.attempt.tolist() == [1 + n % 7 for n in range(len(log))]
    backoffs = ((log.length_us - DIFS - LOST) / SLOT).round(5).groupby(log.attempt)
    assert backoffs.max().tolist() == [15, 31, 63, 127, 255, 255, 255]
    assert backoffs.min().tolist() == [0] * 7
    assert (played.throughput, played.retry_drop_rate, played.collision_rate) == (0, 1, 0)


def test_the_count_of_tries_survives_a_change_of_channel_and_ends_with_a_delivery():
    log = scripted([DEAD, DEAD, CLEAR], "send 0 54", "send 1 54", "send 2 54").turns
    assert log.attempt[:6].tolist() == [1, 2, 3] * 2
    assert log.packets[:6].tolist() == [0, 0, 1] * 2


def test_senders_that_reach_0_together_collide_for_as_long_as_the_longest_frame():
    network = {"neighbours": fixed(6)}
    tables = cell(steady(CLEAR), policy=fixed(54), senders=2, network=network, csma=NO_BACKOFF)
    first, slow = (log for _, log in turns(tables).turns.groupby("transmitter"))
    assert [first.collisions.iloc[0], slow.collisions.iloc[0], first.rate.iloc[0]] == [1, 1, 0]
    assert_allclose(first.end_us.iloc[0], DIFS + LOST)
    assert_allclose(slow.end_us.iloc[0], DIFS + data_us(6) + TIMEOUT)
    # The first waits DIFS, not EIFS, and so gets in before the other's timeout and DIFS are over.
    assert_allclose(first.send_us.iloc[1], DIFS + data_us(6) + DIFS)
    assert first.packets.iloc[1] == 1


def test_a_backoff_counts_down_only_in_idle_slots():
    tables = cell(steady(CLEAR), policy=fixed(54), senders=4, slots=4000)
    log = turns(tables).turns.sort_values("send_us")
    busy_until = log.send_us + np.where(log.packets, SEND, data_us(54))
    starts, firsts = np.unique(log.send_us.round(3), return_index=True)
    idle_slots = ((starts - np.r_[0, busy_until.iloc[firsts[:-1]]] - DIFS) / SLOT).round(3)
    assert (idle_slots % 1 == 0).all()
    assert idle_slots.min() == 0
    clock = dict(zip(starts, idle_slots.cumsum(), strict=True))
    counted = [
        clock[round(this.send_us, 3)] - clock[round(last.send_us, 3)]
        for _, own in log.groupby("transmitter")
        for last, this in pairwise(own.itertuples())
        if last.packets and round(this.send_us, 3) in clock
    ]
    assert set(counted) == set(range(16))
    assert_mean(counted, 7.5)


def test_a_kept_probe_is_followed_by_its_data_after_sifs():
    played = scripted([CLEAR], "probe 0", "send 0 54", probe={"airtime_us": 100, "bytes": 50})
    log, frame = played.turns, 20 + 4 * 18 + 100
    assert_allclose(log.probe_us - log.time_us, DIFS)
    assert_allclose(log.send_us - log.probe_us, frame + SIFS + CTS + SIFS)
    assert_allclose(log.end_us - log.send_us, SEND)
    assert (log.reading == 54).all()
    assert (played.probe_rate, played.backup_rate) == (1, 0)


def test_a_fallback_retunes_and_contends_again_in_the_same_turn():
    played = scripted([CLEAR, CLEAR], "probe 0", "send 1 54", probe={"switch_us": 200})
    first, second = played.turns.iloc[0], played.turns.iloc[1]
    assert (first.probed, first.backup, first.used, first.packets) == (0, 1, 1, 1)
    tuned_us = DIFS + HANDSHAKE + 200
    assert_allclose(first.send_us, SLOT * np.ceil(tuned_us / SLOT) + DIFS)
    assert 200 + DIFS <= second.probe_us - second.time_us < 200 + DIFS + SLOT
    assert played.backup_rate == 1


def test_a_hop_can_be_free():
    probe = {"switch_us": 200, "switch_between_slots": False}
    assert scripted([CLEAR] * 2, "send 0 54", "send 1 54", probe=probe).airtime_switching == 0


def test_an_unanswered_probe_reads_0_is_a_failed_try_and_cannot_be_kept():
    log = scripted([DEAD], "probe 0", "send 0 6").turns
    assert_allclose(log.length_us, DIFS + RTS + TIMEOUT)
    assert log.attempt[:8].tolist() == [1, 2, 3, 4, 5, 6, 7, 1]
    assert (log.reading == 0).all()
    assert (log.used == -1).all()


def test_the_sender_of_an_unanswered_probe_may_fall_back():
    log = scripted([DEAD, CLEAR], "probe 0", "send 1 54").turns
    assert (log[["reading", "used", "packets", "attempt"]] == [0, 1, 1, 1]).all(axis=None)


def test_a_probe_needs_only_the_lowest_rate():
    log = scripted([4.5], "probe 0", "send 0 9").turns
    assert (log[["reading", "used", "rate", "packets"]] == [6, 0, 6, 0]).all(axis=None)


def test_a_named_rate_is_at_least_the_lowest():
    assert_allclose(scripted([CLEAR], "send 0 0").turns.length_us, DIFS + exchange_us(6))


@pytest.mark.parametrize(
    ("actions", "txop_us", "packets"),
    [
        (["send 0 54"], 1, 1),
        (["send 0 54"], 3 * SEND + 2 * SIFS, 3),
        (["send 0 54"], 3 * SEND + 2 * SIFS - 1, 2),
        (["probe 0", "send 0 54"], 3 * SEND + 2 * SIFS, 2),
    ],
)
def test_a_txop_holds_as_many_packets_as_fit(actions, txop_us, packets):
    log = scripted([CLEAR], *actions, csma={"txop_us": float(txop_us)}).turns[:-1]
    assert (log.packets == packets).all()
    assert_allclose(log.end_us - log.send_us, packets * (SEND + SIFS) - SIFS)


def test_each_frame_has_its_own_luck_and_a_txop_ends_at_its_first_loss():
    link, csma = {"waterfall_db": 1}, {"txop_us": 1e6, "tries": 10**6, "cw_max": 15}
    tables = cell(steady(22.63), policy=fixed(54), link=link, csma=csma, slots=5)
    tables["run"]["slot_us"] = 1e6  # Thousands of frames share a slot.
    packets = turns(tables).turns.packets[:-1]
    assert_mean(packets, 0.9 / 0.1)  # Geometric, since a tenth are lost at a threshold.
    assert_mean(packets == 0, 0.1)


def test_each_reading_has_its_own_noise():
    policy, probe = fixed(6, probing=True), {"noise_db": 2}
    tables = cell(steady(24.63), policy=policy, probe=probe, slots=5)
    tables["run"]["slot_us"] = 1e6
    assert_mean(turns(tables).turns.reading == 54, norm.cdf(1))


def test_idling_lasts_to_the_next_slot_and_counts_as_waiting():
    played = scripted([CLEAR], "send 0 54", "idle")
    assert_allclose(played.turns.end_us[1::2], 1000 * np.arange(1, 50))
    assert played.airtime_waiting == pytest.approx(1 - SEND / 1000)
    assert played.throughput == pytest.approx(12)


def test_a_probe_s_cost_and_priced_energy_come_off_the_reward():
    energy = {"probe_uj": 5, "send_uj": 20, "bits_per_uj": 10}
    played = scripted([CLEAR], "probe 0", "send 0 54", probe={"cost": 2}, energy=energy)
    bits = 12_000 - 2 * 1000 - 10 * 25
    assert_allclose(played.turns.reward, bits / 1000)
    assert played.reward == pytest.approx(len(played.turns) * bits / 50_000)
    assert played.energy_nj_per_bit == pytest.approx(25_000 / 12_000)


def test_wifi6_has_its_own_data_frames_and_legacy_control_frames():
    log = scripted([CLEAR], "probe 0", "send 0 143.38", link={"model": "wifi6"}).turns
    assert_allclose(log.length_us, DIFS + HANDSHAKE + SIFS + 44 + 7 * 13.6 + SIFS + 28)


def test_another_link_takes_its_timing_from_the_keys():
    csma = NO_BACKOFF | {"preamble_us": 100, "symbol_us": 10}
    tables = cell(discrete([2]), policy=fixed(2, probing=True), csma=csma, slots=50)
    del tables["link"]
    probe, reply, data = (100 + 10 * np.ceil((22 + 8 * size) / 20) for size in (20, 14, 1536))
    assert_allclose(turns(tables).turns.length_us, DIFS + probe + data + 2 * reply + 3 * SIFS)
