"""A warm-up is played like any other slots, and enters no result."""

import numpy as np
import pytest
from tools import play, rayleigh, run, scenario, steady

import channelsim

TABLES = scenario(rayleigh([12, 15, 16], doppler_hz=10), slots=900, probe={"cost": 2})
WARM = {"run.slots": 600, "run.warmup_slots": 300}


def test_the_results_are_those_of_a_longer_run_s_last_slots(tmp_path):
    whole = play(TABLES)
    warm = run(TABLES, set=WARM, out=tmp_path, log_slots=True)
    row, log, oracle = warm.summary.iloc[0], warm.slots, play(TABLES | {"policies": ["oracle"]}).log
    assert log.slot.tolist() == list(range(301, 901))
    np.testing.assert_array_equal(log.reward, whole.log.reward[300:])
    assert row.reward == pytest.approx(whole.log.reward[300:].mean())
    assert row.probe_rate == pytest.approx(whole.log.probes[300:].mean())
    assert row.regret == pytest.approx((oracle.reward - whole.log.reward)[300:].sum())
    assert row.genie_reward == pytest.approx(whole.rates[300:].max(axis=1).mean())
    tunings = np.c_[np.where(whole.log.probes, whole.log.probed, whole.log.used), whole.log.used]
    assert row.switch_rate == pytest.approx(np.count_nonzero(np.diff(tunings.ravel()[599:])) / 600)
    last = warm.curves.iloc[-1]
    assert (last.slot, last.time_s, last.regret) == (600, 0.9, pytest.approx(row.regret))
    assert warm.channels.used.sum() == pytest.approx(1)


def test_an_event_keeps_the_run_s_clock_and_the_benchmarks_leave_the_warm_up_out(tmp_path):
    """The rate is 143.38 until slot 450, and 51.62 after it."""
    events = [{"at_s": 0.45, "channel": "ch0", "mean_snr_db": 12}]
    results = run(scenario(steady(30), policy="ucb1", events=events), set=WARM)
    for column in "throughput", "oracle_reward", "no_probe_reward":
        assert results.summary[column][0] == pytest.approx((150 * 143.38 + 450 * 51.62) / 600)
    (line,) = (line for line in channelsim.figures(results)["change"].axes[0].lines[1:])
    assert line.get_xdata()[0] == pytest.approx(0.45)


def test_the_oracle_s_break_even_is_that_of_the_counted_slots():
    events = [{"at_s": 0.2, "channel": "ch2", "offset_db": -9}]
    changed = channelsim.analyze(TABLES | {"events": events}, WARM)["study_break_even_cost"]
    after = channelsim.analyze(TABLES, {"channels.mean_snr_db": [12, 15, 7]})["break_even_cost"]
    assert changed == pytest.approx(0.99 * after)


def test_packets_that_wait_at_its_end_stay_and_earlier_ones_are_not_counted():
    """One packet of 12,000 bits arrives a slot, 8,600 bits are sent, and ten packets fit."""
    traffic = {"model": "periodic", "load_mbps": 12, "buffer_packets": 10}
    tables = scenario(steady(0), policy="ucb1", traffic=traffic)
    row = run(tables, set=WARM).summary.iloc[0]
    assert row.offered_mbps == 12
    assert row.throughput == pytest.approx(8.6)
    assert row.drop_rate == pytest.approx(1 - 8.6 / 12, abs=1 / 600)
    assert row.delay_mean_ms == pytest.approx(row.delay_median_ms, abs=0.5)


def test_a_process_sees_the_warm_up_like_any_other_slots():
    sim = channelsim.Simulation(channelsim.load_scenario(TABLES, WARM))
    sim.env.run(until=100)
    assert (sim.last_slot().slot, sum(sim.sends().values())) == (100, 100)
    sim.run()
    assert sum(sim.sends().values()) == 900
