"""The opening sentences claim what the tables support, and no more."""

from dataclasses import replace

import pandas as pd
import pytest
from report_tools import results_of
from tools import rayleigh, run, scenario

from channelsim import figures
from channelsim.report.answer import answer
from channelsim.report.context import Context


def answer_text(results):
    return " ".join(answer(Context(results)))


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
    assert answer_text(three_policies((2.0, 1.5), (3.0, 1.0))).startswith(
        "b has the highest reward, 50.0 ± 9.0 Mbit/s: better than the next, a, by 2.0 ± 1.5 Mbit/s."
    )


@pytest.mark.parametrize(
    ("b_less_a", "b_less_c", "rivals"),
    [((2.0, 2.5), (3.0, 1.0), "a"), ((2.0, 1.0), (3.0, 4.0), "c"), ((2.0, 9), (3.0, 9), "a and c")],
)
def test_no_lead_is_claimed_within_any_paired_interval(b_less_a, b_less_c, rivals):
    text = answer_text(three_policies(b_less_a, b_less_c))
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
    text = answer_text(replace(results, gains=gains))
    assert text.startswith(f"At a cost of 0 Mbit/s, probing {words}")
    (row,) = results.break_even.to_dict("records")
    assert f"{row['break_even']:#.3g} Mbit/s (95% interval: {row['break_even_low']:#.3g} " in text
    assert f"The oracle breaks even at a cost of {row['oracle_break_even']:#.3g} Mbit/s." in text


def test_a_sweep_counts_only_the_clear_wins():
    results = results_of("network")
    comparisons = results.comparisons.assign(
        reward_difference=[2.0, 2.0, 0.5, -2.0],
        reward_difference_ci=1.0,
        delay_mean_ms_difference=2.0,
        delay_mean_ms_difference_ci=1.0,
    )
    text = answer_text(replace(results, comparisons=comparisons))
    assert (
        "ucbp clearly has the highest reward at 2 of the 4 points and ucb1 at 1 of them; "
        "elsewhere none stands out."
    ) in text
    assert "At every point of the sweep, ucb1 clearly has the lowest mean delay." in text


def test_one_replication_has_no_intervals_and_says_so():
    text = answer_text(results_of("one slot"))
    assert "With one replication there are no intervals" in text
    assert "±" not in text
    assert "no intervals" not in answer_text(results_of("point"))


def test_the_oracle_is_not_ranked_among_several_policies():
    tables = scenario(rayleigh([5, 20]), replications=4, policy=["oracle", "random", "ucb1"])
    assert answer_text(run(tables)).startswith("ucb1 has the highest reward (the oracle aside)")


def fixed(channel, **keys):
    return {"name": "fixed", "channel": channel, "label": f"on {channel}", **keys}


def test_a_policy_that_loses_its_packets_does_not_win_on_delay():
    tables = scenario(
        rayleigh([30, 15]),
        slots=8000,
        replications=3,
        policy=[fixed("ch0", versus="on ch1"), fixed("ch1")],
        traffic={"load_mbps": 30, "buffer_packets": 100},
        events=[{"at_s": 1, "channel": "ch0", "offset_db": -100}],
    )
    results = run(tables)
    failing, working = results.summary.itertuples()
    assert failing.delay_mean_ms < working.delay_mean_ms
    assert "on ch1 has a mean delay of" in answer_text(results)
    assert "on ch0 is not ranked by delay: it delivers 12." in answer_text(results)
    assert results.gains.delay_gain_ms.isna().all()
    swept = answer_text(run(tables | {"sweep": {"run.seed": [1, 2]}}))
    assert "on ch1 clearly has the lowest mean delay of the policies that deliver the most" in swept


def test_beside_neighbours_the_first_transmitter_decides_the_ranking():
    network = {"transmitters": 3, "neighbours": "sticky"}
    policies = [fixed("ch0"), fixed("ch2")]
    results = run(scenario(rayleigh([5, 15, 25]), replications=9, policy=policies, network=network))
    assert results.summary.reward[0] > results.summary.reward[1]
    assert answer_text(results).startswith("on ch2 has the highest reward")
    assert "Its neighbours together get" in answer_text(results)


@pytest.mark.parametrize(("high", "words"), [(9.0, "to 9.00"), (float("inf"), "or more")])
def test_a_break_even_that_is_lost_in_the_noise_is_not_stated_as_the_answer(high, words):
    results = results_of("cost")
    ends = results.break_even.assign(break_even=8.0, break_even_low=1.0, break_even_high=high)
    text = answer_text(replace(results, break_even=ends))
    assert f"a price that these runs leave open (95% interval: 1.00 {words}; estimate:" in text


def test_one_swept_price_is_enough_for_the_break_even():
    sweep = {"probe.cost": [1], "channels.offset_db": [0, 5]}
    results = run(scenario(rayleigh([12, 14]), slots=3000, replications=4, sweep=sweep))
    assert "probing pays up to" in answer_text(results)
    assert "break_even" in figures(results)


def test_a_gain_from_rounding_is_no_finding():
    results = results_of("cost")
    text = answer_text(replace(results, gains=results.gains.assign(gain=1e-10, gain_ci=1e-12)))
    assert "probing makes no clear difference to the reward of ucbp (0 Mbit/s)" in text


def test_a_lead_over_a_named_rival_is_not_put_down_to_probing():
    policies = [fixed("ch1", versus="on ch0"), fixed("ch0")]
    tables = scenario(rayleigh([5, 20]), replications=3, policy=policies)
    text = answer_text(run(tables | {"sweep": {"probe.cost": [0, 1]}}))
    assert "above that of on ch0. For on ch1, its lead over on ch0 still holds" in text
    assert "probing raises" not in text
