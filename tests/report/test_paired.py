"""Keys that are swept together are one axis of the report."""

from functools import cache

import pytest
from report_tools import layout_faults, lines_of, scenario
from tools import run

import channelsim
from channelsim.cli.summary import print_summary
from channelsim.report.answer import answer
from channelsim.report.context import Context

PAIR = "probe.cost, probe.noise_db"
POLICIES = ["ucbp", {"name": "ucbp", "probing": False, "label": "blind"}]
UCBP = "policy == 'ucbp'"
ROWS = [[0, 0], [0, 1], [2, 1]]  # Neither key alone tells them apart.


@cache
def crossed():
    return run(scenario(policies=POLICIES, sweep={PAIR: ROWS, "probe.airtime_us": [0, 50]}))


@pytest.mark.parametrize(
    ("rows", "places", "title"),
    [
        ([[0, 0], [2, 1], [5, 3]], [0, 2, 5], "Probe cost (Mbit/s), with Reading noise (dB)"),
        ([[0, 0], [0, 1], [5, 3]], [0, 1, 3], "Reading noise (dB), with Probe cost (Mbit/s)"),
    ],
)
def test_a_line_runs_along_the_key_that_tells_the_rows_apart(rows, places, title):
    results = run(scenario(policies=POLICIES, sweep={PAIR: rows}))
    figures = channelsim.figures(results)
    assert not [name for name in figures if name.endswith("_map")]
    axes = figures["reward"].axes[0]
    line = lines_of(axes)["ucbp"]
    assert line.get_xdata().tolist() == places
    assert line.get_ydata().tolist() == results.summary.query(UCBP).reward.tolist()
    assert axes.get_xlabel().replace("\n", " ") == title
    assert "break" not in " ".join(answer(Context(results)))


def test_a_pair_and_another_key_fill_a_map():
    figures = channelsim.figures(crossed())
    axes = figures["reward_map"].axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["0, 0", "0, 1", "2, 1"]
    assert axes.collections[0].get_array().count() == 6
    assert not [fault for figure in figures.values() for fault in layout_faults(figure)]


@pytest.mark.parametrize("roles", [{}, {"panels": PAIR}])
def test_a_pair_gets_a_panel_for_each_row(roles):
    figure = crossed().plot("reward", **roles)
    for axes, (cost, noise) in zip(figure.axes, ROWS, strict=True):
        assert axes.get_title() == f"Probe cost = {cost} Mbit/s\nReading noise = {noise} dB"
        rows = crossed().summary.query("`probe.cost` == @cost and `probe.noise_db` == @noise")
        assert lines_of(axes)["ucbp"].get_ydata().tolist() == list(rows.query(UCBP).reward)


def test_a_pair_gets_a_line_for_each_row_of_one_policy():
    figure = crossed().plot("regret", "slot", where={"policy": "ucbp", "probe.airtime_us": 0})
    (axes,) = figure.axes
    names = [f"Probe cost = {cost} Mbit/s, Reading noise = {noise} dB" for cost, noise in ROWS]
    assert list(lines_of(axes)) == names


@pytest.mark.parametrize("x", [None, PAIR])
def test_a_pair_is_an_axis_of_ones_own_figure(x):
    figure = crossed().plot("reward", x, where={"probe.airtime_us": 50})
    (axes,) = figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["0, 0", "0, 1", "2, 1"]
    rows = crossed().summary.query(f"{UCBP} and `probe.airtime_us` == 50")
    assert lines_of(axes)["ucbp"].get_xdata().tolist() == rows.reward.tolist()
    assert figure.get_suptitle() == "At probe.airtime_us = 50"


def test_a_table_takes_a_pair_by_its_line():
    def table(where):
        return crossed().to_latex("reward", where=where)

    assert r"Policy & 0, 0 & 0, 1 & 2, 1 \\" in crossed().to_latex("reward", by=PAIR)
    assert table({PAIR: [2, 1]}) == table({"probe.cost": 2})
    assert table({PAIR: ROWS[:2]}) == table({"probe.cost": 0})
    with pytest.raises(channelsim.InputError, match=r"= \[2, 0\]; choose from \[0, 0\], \[0, 1\]"):
        table({PAIR: [2, 0]})
    with pytest.raises(channelsim.InputError, match=f"did you mean '{PAIR}'"):
        table({PAIR.replace(" ", ""): [2, 1]})


def test_a_summary_that_is_cut_names_each_key_of_a_pair(capsys, monkeypatch):
    monkeypatch.setenv("LINES", "5")
    print_summary(run(scenario(policies=["ucbp"], sweep={PAIR: [*ROWS, [40, 0]]})))
    words = " ".join(capsys.readouterr().out.split())
    assert "at probe.cost = 40, probe.noise_db = 0 to" in words
    assert "3 of 4 points" in words
