"""The results' tables: statistics, break-even, the slot log, and text that stays text."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tools import assert_mean, csv_rows, discrete, play, rayleigh, run, scenario

from channelsim import analyze, load_results
from channelsim.study.break_even import end_of_gain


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


def test_intervals_cover_a_known_mean_95_percent_of_the_time():
    tables = scenario(discrete([0, 1, 5]), slots=50, replications=4, policy="random")
    summary = run(tables | {"sweep": {"run.seed": range(1000)}}).summary
    assert_mean(abs(summary.reward - 2) <= summary.reward_ci, 0.95, standard_errors=3)


def test_one_replication_has_empty_intervals(tmp_path):
    run(scenario(rayleigh(9), policy=["ucbp", "oracle"]), out=tmp_path)
    for name in "summary", "curves", "comparisons":
        rows = csv_rows(tmp_path / f"{name}.csv")
        assert {cell for row in rows for key, cell in row.items() if key.endswith("_ci")} == {""}


def test_the_log_and_the_curves_agree_with_the_figures(tmp_path):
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


def test_a_price_sweep_measures_each_learner_against_its_twin():
    tables = scenario(
        discrete([0, 4]),
        discrete([1, 2]),
        slots=10_000,
        replications=8,
        policy=["thompson", "ucb1"],
    )
    results = run(tables | {"sweep": {"probe.cost": [0, 0.3, 0.6, 1.5, 3]}})
    assert set(results.summary.policy) == {"thompson", "ucb1", "thompson (no probes)"}
    rewards = results.summary.pivot_table("reward", "probe.cost", "policy")
    gains = rewards["thompson"] - rewards["thompson (no probes)"]
    assert results.gains.gain.tolist() == pytest.approx(gains.tolist())
    (row,) = results.break_even.itertuples()
    assert row.oracle_break_even == pytest.approx((4 + 1.5) / 2 - 2)
    assert (row.status, row.paid_at, row.unpaid_at) == ("ends", 0.6, 1.5)
    assert row.break_even == pytest.approx(0.75, abs=0.02)


def test_a_twin_that_the_scenario_lists_is_not_added_again():
    policies = ["ucbp", {"name": "ucbp", "probing": False, "label": "blind"}]
    results = run(scenario(rayleigh([9, 12]), policy=policies, sweep={"probe.airtime_us": [0, 9]}))
    assert results.summary.policy.tolist() == ["ucbp", "blind"] * 2
    assert results.gains.versus.tolist() == ["blind"] * 2
    exact = analyze(scenario(rayleigh([9, 12])))["break_even_airtime_us"]
    assert results.break_even.oracle_break_even[0] == exact


@pytest.mark.parametrize(
    ("gains", "status", "break_even"),
    [
        ([3, 1, -1, -3], "ends", 1.5),
        ([2.5, 1.5, 0.5, 0.01], "ends", 2.5),
        ([4, 3, 2, 1], "never ends", None),
        ([0.05, 0, -1, -1], "never pays", None),
    ],
)
def test_where_a_gain_ends(gains, status, break_even):
    found = end_of_gain(np.arange(4.0), np.array(gains, float), np.full(4, 0.1))
    assert (found["status"], found.get("break_even")) == (status, break_even)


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
