"""The opening sentences claim what the tables support, and no more."""

from dataclasses import replace

import pandas as pd
import pytest
from report_tools import results_of
from tools import rayleigh, run, scenario

from channelsim.report.answer import answer
from channelsim.report.view import View


def said(results):
    return " ".join(answer(View(results)))


def three_policies(b_less_a, b_less_c):
    """b has the highest mean. Each argument is a paired difference and its half-width."""
    results = results_of("point")
    summary = results.summary.iloc[[0, 0, 0]].assign(
        policy=list("abc"), reward=[50 - b_less_a[0], 50, 50 - b_less_c[0]], reward_ci=9.0
    )
    comparisons = pd.DataFrame(
        [("a", "b", -b_less_a[0], b_less_a[1]), ("a", "c", 0.0, 1.0), ("b", "c", *b_less_c)],
        columns=["policy", "versus", "reward_difference", "reward_difference_ci"],
    )
    return replace(results, summary=summary, comparisons=comparisons)


def test_a_lead_that_the_paired_intervals_support_is_stated():
    assert said(three_policies((2.0, 1.5), (3.0, 1.0))).startswith(
        "b has the highest reward, 50.0 ± 9.0 Mbit/s: better than the next, a, by 2.0 ± 1.5 Mbit/s."
    )


@pytest.mark.parametrize(
    ("b_less_a", "b_less_c", "rivals"),
    [((2.0, 2.5), (3.0, 1.0), "a"), ((2.0, 1.0), (3.0, 4.0), "c"), ((2.0, 9), (3.0, 9), "a and c")],
)
def test_no_lead_is_claimed_within_any_paired_interval(b_less_a, b_less_c, rivals):
    text = said(three_policies(b_less_a, b_less_c))
    assert f"these runs do not tell it from {rivals} (" in text
    assert "better" not in text


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        (4.0, "raises the reward of ucbp by 4.0 ± 1.0 Mbit/s (5.0%)"),
        (-4.0, "lowers the reward of ucbp by 4.0 ± 1.0 Mbit/s (5.0%)"),
        (0.5, "makes no clear difference to the reward of ucbp (0.5 ± 1.0 Mbit/s)"),
    ],
)
def test_a_price_sweep_opens_with_the_gain_at_the_lowest_price(gain, words):
    results = results_of("cost")
    gains = results.gains.assign(gain_ci=1.0, gain_percent=gain * 1.25)
    gains["gain"] = gain - gains["probe.cost"]
    text = said(replace(results, gains=gains))
    assert text.startswith(f"At a cost of 0 Mbit/s, probing {words}")
    (row,) = results.break_even.to_dict("records")
    assert f"{row['break_even']:#.3g} Mbit/s (the gain is significant at" in text
    assert f"The oracle breaks even at a cost of {row['oracle_break_even']:#.3g} Mbit/s." in text


def test_a_sweep_counts_only_the_clear_wins():
    results = results_of("network")
    comparisons = results.comparisons.assign(
        reward_difference=[2.0, 2.0, 0.5, -2.0],
        reward_difference_ci=1.0,
        delay_mean_ms_difference=2.0,
        delay_mean_ms_difference_ci=1.0,
    )
    text = said(replace(results, comparisons=comparisons))
    assert (
        "ucbp clearly has the highest reward at 2 of the 4 points and ucb1 at 1 of them; "
        "elsewhere none stands out."
    ) in text
    assert "At every point of the sweep, ucb1 clearly has the lowest mean delay." in text


def test_one_replication_has_no_intervals_and_says_so():
    text = said(results_of("one slot"))
    assert "With one replication there are no intervals" in text
    assert "±" not in text
    assert "no intervals" not in said(results_of("point"))


def test_the_oracle_is_not_ranked_among_several_policies():
    tables = scenario(rayleigh([5, 20]), replications=4, policy=["oracle", "random", "ucb1"])
    assert said(run(tables)).startswith("ucb1 has the highest reward (the oracle aside)")
