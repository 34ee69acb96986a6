"""Keys that are swept together are one axis of the report."""

import pytest
from report_tools import layout_faults, lines_of, scenario
from tools import run

import channelsim
from channelsim.report.answer import answer
from channelsim.report.context import Context

PAIR = "probe.cost, probe.noise_db"
POLICIES = ["ucbp", {"name": "ucbp", "probing": False, "label": "blind"}]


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
    assert line.get_ydata().tolist() == results.summary.query("policy == 'ucbp'").reward.tolist()
    assert axes.get_xlabel().replace("\n", " ") == title
    assert "break" not in " ".join(answer(Context(results)))


def test_a_pair_and_another_key_fill_a_map():
    sweep = {PAIR: [[0, 0], [0, 1], [2, 1]], "probe.airtime_us": [0, 50]}
    figures = channelsim.figures(run(scenario(policies=POLICIES, sweep=sweep)))
    axes = figures["reward_map"].axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["0, 0", "0, 1", "2, 1"]
    assert axes.collections[0].get_array().count() == 6
    assert not [fault for figure in figures.values() for fault in layout_faults(figure)]
