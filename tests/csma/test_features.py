"""CSMA together with traffic, changing channels, plug-ins, processes and studies."""

import numpy as np
import pytest
from csma_tools import (
    CLEAR,
    DEAD,
    DIFS,
    NO_BACKOFF,
    SLOT,
    cell,
    exchange_us,
    fixed,
    script,
    turns,
)
from numpy.testing import assert_allclose
from tools import assert_mean, batch_means, every_policy, play, rayleigh, run, steady

import channelsim
from channelsim import InputError, RunError, send


def test_a_lone_packet_waits_for_the_grid_difs_and_a_fresh_backoff():
    traffic = {"model": "periodic", "load_mbps": 1.1}
    tables = cell(steady(CLEAR), policy=fixed(54), traffic=traffic, slots=9000, replications=20)
    rows = run(tables).replications
    assert_mean(rows.delay_mean_ms * 1000, SLOT / 2 + DIFS + 7.5 * SLOT + exchange_us(54))
    assert (rows.drop_rate == 0).all()
    assert_allclose(rows.throughput, 1.1, rtol=0.002)


def test_a_frame_sees_the_trace_as_it_is_at_its_start(tmp_path):
    good = np.random.default_rng(0).random(400) < 0.5
    np.savetxt(
        path := tmp_path / "snr.csv", np.where(good, 31.5, 2.5), header="snr_db", comments=""
    )
    trace = {"model": "trace", "file": str(path), "name": "ch0"}
    log = turns(cell(trace, policy=fixed(6), slots=400, csma={"cw_max": 15})).turns
    assert (log.packets == good[(log.send_us // 1000).astype(int)]).all()
    assert (log.end_us // 1000 > log.send_us // 1000).all()


def test_a_stale_reading_misses_an_event():
    events = [{"at_s": 0.05, "channel": "ch0", "mean_snr_db": 10}]
    calm = {"model": "rician", "mean_snr_db": CLEAR, "k_factor_db": 60, "doppler_hz": 1}
    tables = cell(calm, policy="rbar", events=events, probe={"age_us": 5000}, slots=99)
    log = turns(tables).turns
    assert (log.reading == np.where(log.probe_us < 55_000, 54, 18)).all()
    assert (log.rate == np.where(log.send_us < 50_000, 54, 18)).all()


def test_an_interferer_spoils_frames_and_is_not_sensed():
    interferers = [{"channel": "ch0", "mean_on_ms": 2, "mean_off_ms": 8, "inr_db": 60}]
    tables = cell(steady(CLEAR), policy=fixed(54), interferers=interferers, slots=20_000)
    played = turns(tables | {"csma": NO_BACKOFF})
    assert_allclose(played.turns.send_us - played.turns.time_us, DIFS, atol=1e-6)
    assert_mean(batch_means(played.turns.packets.to_numpy()), 0.8)
    assert played.collision_rate == 0


def test_each_transmitter_has_its_offset():
    tables = cell(steady(CLEAR), policy="rbar", senders=2, network={"offset_db": [0, -30]})
    log = turns(tables).turns
    assert log.groupby("transmitter").named_rate.agg(["min", "max"]).values.tolist() == [
        [54, 54],
        [18, 18],
    ]


def test_channels_are_separate_media():
    network = {"neighbours": fixed(54, channel="ch1")}
    tables = cell(steady(CLEAR), steady(CLEAR), policy=fixed(54), senders=2, network=network)
    assert_allclose(turns(tables | {"csma": NO_BACKOFF}).turns.length_us, DIFS + exchange_us(54))


def test_a_warm_up_enters_no_figure():
    events = [{"at_s": 0.05, "channel": "ch0", "mean_snr_db": CLEAR}]
    tables = cell(steady(DEAD), policy=fixed(54), events=events, csma=NO_BACKOFF)
    row = run(tables, set={"run.warmup_slots": 60}).summary.iloc[0]
    assert (row.lost_airtime, row.retry_drop_rate) == (0, 0)
    assert row.throughput == pytest.approx(12_000 / 326, abs=0.012)
    assert row.airtime_waiting == pytest.approx(DIFS / 326, abs=1e-4)


def test_a_process_sees_the_last_turn_and_changes_the_channel_and_the_cost(tmp_path):
    def meddle(sim):
        assert sim.last_slot() is None
        yield sim.env.timeout(20)
        assert 0.0195 < sim.last_slot().end_s < 0.02
        assert (sim.last_slot().used, sim.sends()) == ("ch0", {"ch0": 20_000 // 454})
        sim.set_channel("ch0", mean_snr_db=10)
        sim.set_probe_cost(3)

    tables = cell(steady(CLEAR), policy="rbar", csma=NO_BACKOFF, slots=50)
    log = run(tables, process=meddle, out=tmp_path, log_slots=True).slots
    assert (log.reading == np.where(log.probe_s < 0.02, 54, 18)).all()
    assert_allclose(log.reward, 12 * log.packets - 3 * (log.time_s >= 0.02))


class Clocked:
    """Names a rate that tells what it sees of the time."""

    def __init__(self, radio, field):
        self.field = ["time_s", "last_turn_us", "attempt"].index(field)

    def choose(self, radio, slot):
        seen = radio.time_s, radio.last_turn_us, 1.0 * radio.attempt
        return send(0, rate=100 + seen[self.field])

    def learn(self, radio, channel, rate):
        pass


class CompiledClocked(Clocked):
    compiled = True


@pytest.mark.parametrize("plugin", [Clocked, CompiledClocked])
def test_a_plug_in_reads_the_time_its_last_turn_and_the_try(plugin):
    for field in "time_s", "last_turn_us", "attempt":
        log = turns(cell(steady(CLEAR), policy={"name": plugin, "field": field}, senders=2)).turns
        log["last_turn_us"] = log.groupby("transmitter").length_us.shift(fill_value=0)
        assert_allclose(log.named_rate - 100, log[field], atol=1e-6)


class Remembering(Clocked):
    """Names a rate that tells when it last learnt."""

    learnt_s = 0.0

    def choose(self, radio, slot):
        return send(0, rate=40 + self.learnt_s)

    def learn(self, radio, channel, rate):
        self.learnt_s = radio.time_s


def test_a_plug_in_learns_at_its_turn_s_end_though_its_queue_is_empty():
    policy = {"name": Remembering, "field": "time_s"}
    log = turns(cell(steady(CLEAR), policy=policy, traffic={"load_mbps": 1})).turns
    assert_allclose(log.named_rate - 40, log.end_s.shift(fill_value=0), atol=1e-9)


def test_a_plug_in_s_fault_is_told_with_its_time():
    with pytest.raises(RunError, match=r"at 0.000326 s, in turn 2, Script.* chose channel 5"):
        run(cell(steady(CLEAR), policy=script("send 0 54", "send 5 54"), csma=NO_BACKOFF))


@pytest.mark.parametrize("policy", every_policy("ack", csma=True), ids=str)
def test_every_policy_delivers_on_clear_channels(policy):
    played = play(cell(steady(CLEAR), steady(CLEAR), policy=policy, senders=2, slots=4000))
    # More than the fourth of the eight rates could on one channel.
    assert played.throughput > 12_000 / (DIFS + exchange_us(18))


def test_measured_adaptation_tells_the_rate_of_a_lost_frame():
    tables = cell(rayleigh(18, doppler_hz=5), policy="ucb1", link={"adaptation": "measured"})
    log = turns(tables).turns
    assert (log.packets == (log.rate >= log.named_rate)).all()
    assert log.rate[log.packets == 0].max() > 0


def test_one_study_can_sweep_the_medium(tmp_path):
    sweep = {"network.contention": ["collide", "csma"]}
    tables = cell(steady(CLEAR), policy=fixed(54), sweep=sweep, csma=NO_BACKOFF, slots=326)
    results = run(
        tables | {"link": {"model": "ieee80211a", "adaptation": "ack"}},
        out=tmp_path,
        log_slots=True,
    )
    assert results.summary.throughput.tolist() == pytest.approx([54, 12_000 / 326], rel=0.002)
    assert results.summary.airtime_data.isna().tolist() == [True, False]
    assert results.slots.groupby("network.contention").time_s.count().tolist() == [0, 999]
    assert channelsim.write_report(channelsim.load_results(tmp_path)).exists()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_run_with_no_turn_has_an_empty_log(workers, tmp_path):
    tables = cell(steady(CLEAR), policy="rbar", sweep={"traffic.load_mbps": [1e-6, 5]})
    results = run(tables, out=tmp_path, log_slots=True, workers=workers)
    assert set(results.slots["traffic.load_mbps"]) == {5}


def test_channel_use_is_over_the_turns_of_all_transmitters():
    results = run(cell(steady(CLEAR), policy="rbar", senders=3))
    assert results.channels.probed.item() == results.summary.probe_rate.item() == 1


@pytest.mark.parametrize("csma", [{"txop_us": 1e6}, NO_BACKOFF], ids=str)
def test_the_timeline_of_a_crowd_stays_small(csma):
    tables = cell(steady(CLEAR), policy=fixed(54), senders=256, csma=csma, slots=3000)
    results = run(tables)
    assert results.timeline.start_s.min() > 2.9
    drawn = channelsim.figures(results)["timeline"].axes[0].collections
    assert 20 <= sum(len(spans.get_paths()) for spans in drawn) < 5000


def test_a_break_even_in_airtime_is_that_of_the_exact_cycles():
    policies, sweep = (
        [{"name": "rbar", "versus": "fixed"}, fixed(6)],
        {"probe.airtime_us": [0, 3000]},
    )
    tables = cell(steady(CLEAR), policy=policies, sweep=sweep, slots=20_000, replications=4)
    probing_us, blind_us = (
        DIFS + 7.5 * SLOT + us for us in (128 + exchange_us(54), exchange_us(6))
    )
    remaining_gain = 0.01 * (1 / probing_us - 1 / blind_us)
    expected = 1 / (1 / blind_us + remaining_gain) - probing_us
    assert run(tables).break_even.break_even.item() == pytest.approx(expected, rel=0.02)


REFUSALS = {
    "link.adaptation": {"link.adaptation": "ideal"},
    "link.model": {"link.model": "shannon", "csma.preamble_us": 20, "csma.symbol_us": 4},
    "csma.preamble_us": {"link.model": "nr"},
    "csma.symbol_us": {"link.model": "nr", "csma.preamble_us": 20},
    "csma.difs_us": {"csma.difs_us": 16},
    "csma.cw_max": {"csma.cw_max": 7},
    "csma.backoff_slot_us": {"csma.backoff_slot_us": 0},
    "csma.tries": {"csma.tries": 0},
    "network.transmitters": {"network.transmitters": 257},
    "run.slots": {"run.slots": 10**11},
    "traffic.load_mbps": {"traffic.model": "saturated", "traffic.load_mbps": 5},
    "csma": {"network.contention": "collide", "csma.tries": 3},
    "probe.bytes": {"network.contention": "collide", "probe.bytes": 30},
}


@pytest.mark.parametrize("key", REFUSALS)
def test_what_makes_no_sense_is_refused_by_its_key(key):
    with pytest.raises(InputError, match=f"{key}: "):
        run(cell(steady(CLEAR), policy="ucb1"), set=REFUSALS[key])
