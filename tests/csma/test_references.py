"""The medium and the rate controllers against ns-3's figures, Bianchi's model and exact cycles."""

from functools import cache

import numpy as np
import pytest
from csma_tools import CLEAR, DIFS, HANDSHAKE, RATES, SIFS, SLOT, cell, exchange_us, fixed, turns
from tools import assert_mean, run, steady

from benchmarks import csma as bench
from benchmarks import ns3_figures as ns3
from channelsim import analyze

CELLS = [(*key, senders) for key in ns3.DCF for senders in ns3.SENDERS]
# ns-3 never drops a packet whose RTS fails, which shows among 50 senders.
CROWDED_RTS = [(6, True, 50), (54, True, 50)]


@cache
def dcf(**csma):
    return {case: figures for case, *figures in bench.dcf_cells(200, 1, csma=csma)}


@pytest.mark.parametrize("case", CELLS, ids=str)
def test_throughput_agrees_with_ns3_and_bianchi(case):
    (ours, collisions), (theirs, _), (modelled, modelled_collisions) = dcf()[case]
    assert ours == pytest.approx(theirs, rel=0.02)
    # The model lets a backoff count a busy slot too, and has no timeout.
    assert ours == pytest.approx(modelled, rel=0.04)
    assert collisions == pytest.approx(modelled_collisions, abs=0.03)


@pytest.mark.parametrize("case", [case for case in CELLS if case not in CROWDED_RTS], ids=str)
def test_the_collision_rate_agrees_with_ns3(case):
    (_, ours), (_, theirs), _ = dcf()[case]
    assert ours == pytest.approx(theirs, abs=0.04 if case[1] else 0.02)


@pytest.mark.xfail(strict=True, reason="0.042 above ns-3's; see docs/validation.md")
def test_the_collision_rate_of_50_senders_with_rts_agrees_with_ns3():
    for case in CROWDED_RTS:
        (_, ours), (_, theirs), _ = dcf()[case]
        assert ours == pytest.approx(theirs, abs=0.04)


@pytest.mark.parametrize("case", CROWDED_RTS, ids=str)
def test_it_does_if_no_packet_is_dropped(case):
    (mbps, collisions), (their_mbps, their_collisions), _ = dcf(tries=1000)[case]
    assert mbps == pytest.approx(their_mbps, rel=0.005)
    assert collisions == pytest.approx(their_collisions, abs=0.01)


def test_rate_controllers_agree_with_ns3():
    for case, ours, theirs in bench.rate_control_cells(40, 1):
        allowed = np.maximum([0.05, 0.04, 0.12, 0.12] * theirs, [0.3, 0, 0, 0])
        assert (abs(ours - theirs) <= allowed).all(), (case, ours)


def test_bianchi_s_fixed_point():
    tables = cell(steady(CLEAR), policy=fixed(54), senders=10)
    model = analyze(tables)["bianchi"]
    tau, p = 0.053308, 0.389227  # By bisection, apart from the package.
    assert [model["send_chance"], model["collision_rate"]] == pytest.approx([tau, p], abs=1e-6)
    assert model["retry_drop_rate"] == pytest.approx(p**7, rel=1e-4)
    idle, success = (1 - tau) ** 10, 10 * tau * (1 - tau) ** 9
    for key, good_us, bad_us in ("throughput", 326, 282), ("with_probes", 454, 86):
        slot_us = idle * 9 + success * good_us + (1 - idle - success) * bad_us
        assert model["rates"][-1][key] == pytest.approx(success * 12_000 / slot_us, rel=1e-4)
    assert analyze(tables | {"traffic": {"load_mbps": 1}})["bianchi"] is None


@pytest.mark.parametrize("probing", [False, True])
@pytest.mark.parametrize("rate", RATES.tolist())
def test_one_sender_has_the_exact_cycle(rate, probing):
    tables = cell(steady(CLEAR), policy=fixed(rate, probing=probing), slots=3000)
    fixed_us = DIFS + exchange_us(rate) + probing * (HANDSHAKE + SIFS)
    backoffs = ((turns(tables).turns.length_us - fixed_us) / SLOT).round(6)
    assert set(backoffs) == set(range(16))
    assert_mean(backoffs, 7.5)
    (row,) = (row for row in analyze(tables)["bianchi"]["rates"] if row["rate_mbps"] == rate)
    expected = 12_000 / (fixed_us + 7.5 * SLOT)
    assert row["with_probes" if probing else "throughput"] == pytest.approx(expected)


@pytest.mark.parametrize("probing", [False, True])
def test_bianchi_s_model_counts_the_packets_of_a_txop(probing):
    policy, csma = fixed(54, probing=probing), {"txop_us": 1300}
    tables = cell(steady(CLEAR), policy=policy, csma=csma, slots=20_000, replications=10)
    model = analyze(tables)["bianchi"]["rates"][-1]
    expected = model["with_probes" if probing else "throughput"]
    assert_mean(run(tables).replications.throughput, expected)
