"""What must hold in the log of any run under CSMA."""

import numpy as np
import pandas as pd
import pytest
from csma_tools import DIFS, HANDSHAKE, RTS, SIFS, cell, data_us, exchange_us, script, turns
from hypothesis import given, settings
from hypothesis import strategies as st
from tools import play, rayleigh, run

one_of = st.sampled_from
SLOTS, END_US = 300, 300_000
MIXED = script("probe 1", "send 0 24", "idle", "send 1 54", "probe 0", "send 0 12")
CELLS = st.builds(
    cell,
    st.builds(
        rayleigh,
        st.lists(one_of([3, 14, 35]), min_size=2, max_size=4),
        doppler_hz=one_of([2, 200]),
    ),
    policy=one_of(["ucbp", "rbar", "arf", "random", "sequential", MIXED]),
    senders=one_of([1, 2, 5, 20]),
    slots=st.just(SLOTS),
    seed=st.integers(0, 99),
    link=st.fixed_dictionaries({"waterfall_db": one_of([0, 1])}),
    probe=st.fixed_dictionaries({"airtime_us": one_of([0, 133]), "switch_us": one_of([0, 250])}),
    csma=st.fixed_dictionaries(
        {"cw_min": one_of([1, 15]), "tries": one_of([1, 7]), "txop_us": one_of([0, 2500])}
    ),
    traffic=st.fixed_dictionaries(
        {"packet_bytes": one_of([100, 1500])}, optional={"load_mbps": one_of([0.5, 5, 40])}
    ),
    interferers=one_of([[], [{"channel": "ch1", "mean_on_ms": 4, "mean_off_ms": 9, "inr_db": 20}]]),
    events=one_of([[], [{"at_s": 0.1, "channel": "ch0", "offset_db": -15}]]),
)


def frames(log, tables):
    """Every probe and send, from its start to the end of its last answer or its lost frame."""
    probes, sends = log[log.probes > 0], log[log.used >= 0]
    size, rate = tables["traffic"]["packet_bytes"], sends.named_rate
    delivered_us = (sends.packets * (exchange_us(rate, size) + SIFS) - SIFS).clip(0)
    probe_us = np.where(probes.reading > 0, HANDSHAKE, RTS) + tables["probe"]["airtime_us"]
    kinds = (
        (probes, probes.probed, probes.probe_us, probe_us, probes.reading > 0),
        (sends, sends.used, sends.send_us, delivered_us, sends.packets > 0),
        (sends, sends.used, sends.send_us, (sends.packets == 0) * data_us(rate, size), False),
    )
    return pd.concat(
        rows.assign(channel=channel, start=start, end=start + length, answered=answered).query(
            "end > start"
        )
        for rows, channel, start, length, answered in kinds
    )


@settings(max_examples=60)
@given(CELLS)
def test_no_frame_overlaps_an_answered_one(tables):
    log = turns(tables).turns
    for _, on_air in frames(log, tables).sort_values("start").groupby("channel"):
        gaps = (on_air.start - on_air.end.cummax().shift()).round(3)[1:]
        changes_hands = (on_air.transmitter != on_air.transmitter.shift())[1:]
        together = on_air.start.round(3).duplicated(keep=False)
        assert not on_air.answered[together].any()
        collides = on_air.start.round(3).duplicated()[1:]
        assert (gaps >= np.where(changes_hands, DIFS, SIFS))[~collides].all()
        assert (on_air.collisions[together] > 0).all()
    for _, own in log.groupby("transmitter"):
        assert (own.time_us.to_numpy()[1:] >= own.end_us.to_numpy()[:-1]).all()


@settings(max_examples=60)
@given(CELLS)
def test_the_airtime_shares_are_those_of_the_log_and_add_up_to_1(tables):
    played = turns(tables)
    log, senders = played.turns, tables["network"]["transmitters"]
    sends, probes = log[log.used >= 0], log[log.probes > 0]
    # A send is on the air to its turn's end, but for the timeout after a lost frame.
    size = tables["traffic"]["packet_bytes"]
    whole_us = sends.packets * (exchange_us(sends.named_rate, size) + SIFS) - SIFS
    ends_lost = (sends.end_us - sends.send_us - whole_us).round(3) > 0
    probing_us = np.where(probes.reading > 0, HANDSHAKE, RTS) + tables["probe"]["airtime_us"]
    tunings = [own[["probed", "used"]].to_numpy().ravel() for _, own in log.groupby("transmitter")]
    changes = sum(np.count_nonzero(np.diff(tuned[tuned >= 0])) for tuned in tunings)
    logged_us = {
        "data": (sends.end_us - sends.send_us - 45 * ends_lost).sum(),
        "probing": probing_us.sum() + SIFS * (probes.used == probes.probed).sum(),
        "switching": changes * tables["probe"]["switch_us"],
    }
    # Each sender's last turn is unfinished, and so not in the log, or cut short there.
    most_us = {"data": 2500, "probing": HANDSHAKE + SIFS + 133, "switching": 500}
    # With frame errors, a probe that reads 0 may still have had its reply.
    doubtful = tables["link"]["waterfall_db"] * (probes.reading == 0).sum()
    most_us["probing"] += doubtful * (HANDSHAKE - RTS) / senders
    shares = {name: getattr(played, f"airtime_{name}") for name in [*logged_us, "waiting"]}
    for name, logged in logged_us.items():
        assert -1e-3 <= shares[name] * senders * END_US - logged <= senders * most_us[name], name
    assert sum(shares.values()) == pytest.approx(1)
    assert shares["waiting"] * senders * END_US >= DIFS * (log.probes + log.used >= 0).sum()


@settings(max_examples=60)
@given(CELLS)
def test_bits_are_conserved(tables):
    played = turns(tables)
    log, packet_bits = played.turns, 8 * tables["traffic"]["packet_bytes"]
    delivered = log.packets.sum() * packet_bits
    assert played.throughput * END_US == pytest.approx(delivered)
    if getattr(played, "offered_mbps", 0):
        offered = played.offered_mbps * END_US
        assert offered * (1 - played.drop_rate) == pytest.approx(delivered + played.queued_bits)


@settings(max_examples=30)
@given(CELLS, one_of([1, 7, 64]), one_of([0, 1, 2.5, 50]))
def test_no_number_depends_on_the_blocks_or_the_bursts(tables, block_slots, burst_slots):
    whole, cut = play(tables), play(tables, block_slots=block_slots, burst_slots=burst_slots)
    np.testing.assert_equal((cut.logs, cut.outcome), (whole.logs, whole.outcome))


def test_a_long_run_does_not_depend_on_when_its_buffers_fill():
    tables = cell(rayleigh([14, 20], doppler_hz=5), policy="ucbp", senders=5, slots=30_000)
    whole, cut = play(tables), play(tables, burst_slots=100)
    assert len(whole.log.slot) > 8192
    np.testing.assert_equal((cut.logs, cut.outcome), (whole.logs, whole.outcome))


@pytest.mark.parametrize("cut", [{"burst_slots": 1}, {"block_slots": 3}], ids=str)
def test_the_delays_within_a_txop_do_not_depend_on_the_bursts(cut):
    tables = cell(rayleigh(60), policy="rbar", csma={"txop_us": 9000}, traffic={"load_mbps": 45})
    tables["run"] |= {"warmup_slots": 250, "slots": 50}
    np.testing.assert_equal(play(tables, **cut).outcome, play(tables).outcome)


def test_a_packet_that_arrives_while_retuning_is_seen_in_any_burst():
    # The lost probe drops the only packet, so whether a send follows depends on the next one.
    keys = {"csma": {"tries": 1}, "traffic": {"load_mbps": 9, "buffer_packets": 1}}
    policy, probe = script("probe 0", "send 1 54"), {"switch_us": 900}
    tables = cell(rayleigh([-30, 60]), policy=policy, probe=probe, **keys)
    np.testing.assert_equal(play(tables, burst_slots=1).logs, play(tables).logs)


def test_no_number_depends_on_the_workers(tmp_path):
    policies, sweep = ["ucbp", "minstrel", MIXED], {"network.transmitters": [1, 4]}
    channels = rayleigh([14, 20], doppler_hz=5)
    tables = cell(channels, policy=policies, replications=3, sweep=sweep, traffic={"load_mbps": 4})
    for workers in 1, 2:
        run(tables, workers=workers, out=tmp_path / str(workers))
    for path in (tmp_path / "1").glob("*.csv"):
        assert path.read_bytes() == (tmp_path / "2" / path.name).read_bytes(), path.name
