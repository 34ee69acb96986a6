"""The results' tables: statistics, the slot log, and text that stays text."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tools import assert_mean, csv_rows, discrete, play, rayleigh, run, scenario, steady

from channelsim import load_results
from channelsim.results.statistics import Moments, OnlySample


def half_width(samples):
    return stats.t.ppf(0.975, len(samples) - 1) * stats.sem(samples)


def test_intervals_are_student_s_and_differences_are_paired():
    results = run(scenario(rayleigh([9, 12]), replications=6, policy=["ucbp", "ucb1"]))
    first, second = (
        rows.reward.to_numpy() for _, rows in results.replications.groupby("policy", sort=False)
    )
    assert results.summary.reward.tolist() == pytest.approx([first.mean(), second.mean()])
    assert results.summary.reward_ci[0] == pytest.approx(half_width(first))
    (row,) = results.comparisons.itertuples()
    assert (row.policy, row.versus) == ("ucbp", "ucb1")
    assert row.reward_difference == pytest.approx((first - second).mean())
    assert row.reward_difference_ci == pytest.approx(half_width(first - second))


def test_a_gain_s_percentage_is_of_the_rival_s_reward():
    better = {"name": "fixed", "channel": "ch0", "versus": "worse"}
    worse = {"name": "fixed", "channel": "ch1", "label": "worse"}
    gains = run(scenario(discrete([5]), discrete([4]), policy=[better, worse])).gains
    assert (gains.gain[0], gains.gain_percent[0]) == pytest.approx((1, 25))


def test_intervals_cover_a_known_mean_95_percent_of_the_time():
    tables = scenario(discrete([0, 1, 5]), slots=50, replications=4, policy="random")
    summary = run(tables | {"sweep": {"run.seed": range(1000)}}).summary
    assert_mean(abs(summary.reward - 2) <= summary.reward_ci, 0.95, standard_errors=3)


def test_one_replication_has_empty_intervals(tmp_path):
    run(scenario(rayleigh(9), policy=["ucbp", "oracle"]), out=tmp_path)
    for name in "summary", "curves", "comparisons":
        rows = csv_rows(tmp_path / f"{name}.csv")
        assert {cell for row in rows for key, cell in row.items() if key.endswith("_ci")} == {""}


def test_the_log_and_the_curves_agree_with_the_metrics(tmp_path):
    tables = scenario(rayleigh([9, 12, 13]), slots=40_000, replications=2, probe={"cost": 22})
    results = run(tables, out=tmp_path, log_slots=True)
    log, curves, summary = results.slots, results.curves, results.summary.iloc[0]
    played, first = play(tables), log[log.replication == 0]
    assert first.slot.tolist() == list(range(1, 40_001))
    assert np.array_equal(first.reward, played.log.reward)
    assert first.used.tolist() == [f"ch{used}" for used in played.log.used]
    assert log.probed.isna().equals(log.reading.isna())
    assert log.probed.notna().mean() == pytest.approx(summary.probe_rate)
    assert 200 < len(curves) < 400
    assert curves.slot.iloc[[0, -1]].tolist() == [1, 40_000]
    assert curves.time_s.iloc[-1] == 40
    assert curves.regret.iloc[-1] == pytest.approx(summary.regret)
    delivered = log.groupby("slot").rate.mean().cumsum()[curves.slot]
    assert np.cumsum(curves.throughput * np.diff(curves.slot, prepend=0)).tolist() == pytest.approx(
        delivered.tolist()
    )
    shares = log.used.value_counts(normalize=True).sort_index()
    assert results.channels.used.tolist() == pytest.approx(shares.tolist())
    assert results.excerpt.query("used").rate.tolist() == first.rate.tail(100).tolist()
    assert results.excerpt.time_s.iloc[[0, -1]].tolist() == pytest.approx([39.9, 39.999])


FROZEN = rayleigh(0, doppler_hz=0)
SENSOR = {"link": {"model": "ieee802154"}, "energy": {"send_uj": 50}}
FIXED = {"name": "fixed", "channel": "ch0"}


def ratio_half_width(parts, wholes):
    """A ratio estimator's half-width, as in Cochran's Sampling Techniques, chapter 6."""
    return half_width(parts - parts.sum() / wholes.sum() * wholes) / wholes.mean()


def test_energy_is_pooled_over_replications_that_delivered_nothing_too():
    results = run(scenario(FROZEN, slots=100, replications=60, policy=FIXED, **SENSOR))
    throughput = results.replications.throughput.to_numpy()
    assert 10 < (throughput == 0).sum() == results.replications.energy_nj_per_bit.isna().sum()
    nanojoules, bits = np.full(60, 50e3), 1000 * throughput
    assert results.summary.energy_nj_per_bit[0] == pytest.approx(50e3 / bits.mean())
    assert results.summary.energy_nj_per_bit_ci[0] == pytest.approx(
        ratio_half_width(nanojoules, bits)
    )


def test_delays_are_those_of_all_packets_together():
    channels = rayleigh([3, 3], doppler_hz=0)
    policies = [FIXED, FIXED | {"channel": "ch1", "label": "other"}]
    tables = scenario(channels, replications=40, policy=policies, traffic={"load_mbps": 12})
    results = run(tables)
    rows = results.replications.query("policy == 'fixed'")
    packets = np.floor(rows.throughput.to_numpy() * 1e6 / 12_000 + 1e-6)
    total_ms = rows.delay_mean_ms.fillna(0).to_numpy() * packets
    first, second = results.summary.itertuples()
    assert (packets == 0).any()
    assert first.delay_mean_ms == pytest.approx(total_ms.sum() / packets.sum())
    assert first.delay_mean_ms_ci == pytest.approx(
        ratio_half_width(total_ms[packets > 0], packets[packets > 0])
    )
    assert results.comparisons.delay_mean_ms_difference[0] == pytest.approx(
        first.delay_mean_ms - second.delay_mean_ms
    )
    tail = results.delays.query("policy == 'fixed'")
    for delay_ms, share in (first.delay_median_ms, 0.5), (first.delay_p99_ms, 0.01):
        place = tail.delay_ms.searchsorted(delay_ms)
        assert tail.share_later.iloc[place] <= share <= tail.share_later.iloc[place - 1]


def test_a_quantile_s_interval_covers_it_95_percent_of_the_time():
    """Each packet leaves at the end of the slot after its own, so delays are uniform on 1 to 2."""
    tables = scenario(steady(40), slots=100, replications=5, policy=FIXED, traffic={"load_mbps": 9})
    summary = run(tables | {"sweep": {"run.seed": range(300)}}).summary
    assert_mean(abs(summary.delay_median_ms - 1.5) <= summary.delay_median_ms_ci, 0.95, 3)


def test_beside_neighbours_a_policy_is_compared_by_its_transmitter_s_metrics():
    policies = [FIXED | {"label": "worst"}, FIXED | {"channel": "ch2", "versus": "worst"}]
    network = {"transmitters": 3, "neighbours": "sticky"}
    results = run(scenario(rayleigh([5, 15, 25]), replications=4, policy=policies, network=network))
    rewards = results.transmitters.pivot(index="policy", columns="transmitter", values="reward")
    first, others = rewards[0], rewards[1] + rewards[2]
    summary = results.summary.set_index("policy").sort_index()
    assert summary.own_reward.tolist() == pytest.approx(first.tolist())
    assert summary.others_reward.tolist() == pytest.approx(others.tolist())
    assert summary.reward.tolist() == pytest.approx((first + others).tolist())
    assert results.comparisons.reward_difference[0] == pytest.approx(first.worst - first.fixed)
    assert results.gains.gain[0] == pytest.approx(first.fixed - first.worst)
    assert results.gains.others_gain[0] == pytest.approx(others.fixed - others.worst)


def test_every_probe_counts_for_its_channel():
    tables = scenario(rayleigh([14, 15, 16, 17]), policy=["sequential", "ucbp"])
    results = run(tables | {"probe": {"max_per_slot": 4}})
    probed = results.channels.groupby("policy", sort=False).probed
    assert probed.sum().tolist() == pytest.approx(results.summary.probe_rate.tolist())
    assert probed.min().sequential > 0.3


def test_each_replication_of_a_random_deployment_has_its_own_oracle():
    tables = scenario(rayleigh({"uniform": [5, 25]}, count=3), replications=30, policy="oracle")
    table = run(tables).replications
    assert table.oracle_reward.nunique() == 30
    assert_mean(table.reward - table.oracle_reward, 0)
    assert (table.reward - table.oracle_reward).std() < table.reward.std() / 5


def test_labels_stay_text_in_a_spreadsheet_and_come_back_whole(tmp_path):
    labels = ["=1+1", "@cmd", "-2", "'=x", "36", "NA", 'a,"b"\nc', "é→"]
    policies = [{"name": "random", "label": label} for label in labels]
    tables = scenario(rayleigh(9, name="+x"), slots=5, policy=policies)
    results = run(tables | {"sweep": {"channels.mean_snr_db": [-3, 0.1]}}, out=tmp_path)
    written = csv_rows(tmp_path / "summary.csv")
    assert [row["policy"] for row in written[:8]] == ["'" + x for x in labels[:4]] + labels[4:]
    assert written[0]["channels.mean_snr_db"] == "-3"
    assert csv_rows(tmp_path / "channels.csv")[0]["channel"] == "'+x"
    pd.testing.assert_frame_equal(load_results(tmp_path).summary, results.summary, check_exact=True)


def test_an_only_sample_is_what_the_moments_give():
    samples = np.array([[0.1, -0.0, np.nan, -3e17]])
    only, moments = (kind(samples).mean_and_interval() for kind in (OnlySample, Moments))
    assert list(map(str, np.ravel(only))) == list(map(str, np.ravel(moments)))  # Tells -0 from 0.


def test_no_table_is_written_for_results_without_a_folder(tmp_path, monkeypatch):
    tables = scenario(rayleigh(9))
    kept = run(tables, out=tmp_path)
    monkeypatch.delattr("channelsim.study.runner.write_tables")
    pd.testing.assert_frame_equal(run(tables).curves, kept.curves)
