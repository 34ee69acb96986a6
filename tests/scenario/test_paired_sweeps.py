"""Keys that move together in a sweep."""

import numpy as np
import pandas as pd
import pytest
from tools import csv_rows, rayleigh, run, scenario

from channelsim import InputError, Scenario, load_results, load_scenario
from channelsim.scenario.axes import keys_of
from channelsim.scenario.loading import load_points

PAIR, ROWS = "probe.cost, probe.noise_db", [[0, 0], [2, 1], [5, 3]]
TABLES = scenario(rayleigh([9, 12]), slots=200, replications=2)
PAIRED = TABLES | {"sweep": {PAIR: ROWS}}


def points(tables, settings=None):
    return [list(point.values.values()) for point in load_points(load_scenario(tables, settings))]


def test_each_row_is_the_scenario_with_its_values_and_crosses_with_other_lines(tmp_path):
    results = run(TABLES | {"sweep": {PAIR: ROWS, "run.seed": [1, 2]}}, out=tmp_path)
    keys = ["probe.cost", "probe.noise_db", "run.seed"]
    assert list(results.summary)[:4] == [*keys, "policy"]
    assert load_results(tmp_path).sweep_keys == keys
    expected = [[*row, seed] for row in ROWS for seed in (1, 2)]
    assert results.summary[keys].to_numpy().tolist() == expected
    alone = [run(TABLES, set=dict(zip(keys, row, strict=True))).summary for row in expected]
    assert results.summary.drop(columns=keys).equals(pd.concat(alone, ignore_index=True))


def test_only_a_price_on_its_own_line_has_a_break_even():
    results = run(PAIRED)
    assert results.break_even.empty
    assert "probe.cost is paired" in " ".join(results.manifest["notes"])
    sweep = {"probe.airtime_us, run.seed": [[0, 1], [50, 2]], "probe.cost": [0]}
    found = run(TABLES | {"sweep": sweep}).break_even
    assert found[["price", "run.seed"]].to_numpy().tolist() == [["probe.cost", n] for n in (1, 2)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"probe.cost": 1}, [[0], [1], [3]]),
        ({"probe.cost": 1, "Probe.Noise_db": 1}, [[]]),
        ({"sweep.probe.noise_db": [7]}, [[0, 7], [2, 7], [5, 7]]),
        ({"sweep.probe.noise_db,probe.cost": [[1, 9]]}, [[1, 9]]),
        ({"sweep.run.seed, sweep.probe.cost": [[4, 9]]}, [[0, 4, 9], [1, 4, 9], [3, 4, 9]]),
        ({"sweep": {PAIR: [[0, 1], [2, 1]]}, "probe.cost": 1}, [[1]]),
        ({"sweep": {("probe.cost", "run.seed"): np.array([[1, 2], [3, 4]])}}, [[1, 2], [3, 4]]),
        ({"sweep": {PAIR: [("2", 1)]}}, [[2, 1]]),
        ({"sweep": {"channels.mean_snr_db, run.seed": [[[1, 2], 3]]}}, [["[1, 2]", 3]]),
    ],
)
def test_a_key_that_is_set_leaves_its_pair(settings, expected):
    assert points(PAIRED, settings) == expected


def test_a_pair_from_the_shell(cli, tmp_path):
    text = '[run]\nslots = 50\n[[channels]]\nmodel = "rayleigh"\n'
    (tmp_path / "a.toml").write_text(text)  # Only the sweep gives it a mean SNR.
    pair = 'sweep."channels.mean_snr_db, probe.cost"=[[9, 0], [12, 2]]'
    cli("run", "a.toml", "--set", pair, "--out", "out", "--no-report")
    rows = csv_rows(tmp_path / "out/summary.csv")
    assert [list(row.values())[:2] for row in rows] == [["9", "0"], ["12", "2"]]


@pytest.mark.parametrize(
    ("sweep", "words"),
    [
        ({PAIR: [[0, 0], [1]]}, f"sweep.{PAIR}: row 2, [1], has 1 value; a row needs 2 values"),
        ({PAIR: [[0, 2, 5], [0, 1, 3]]}, "row 1, [0, 2, 5], has 3 values"),
        ({PAIR: [0, 1]}, "row 1, 0, has no brackets"),
        ({PAIR: []}, "such as [[0, 0], [1, 1]]"),
        ({PAIR: [[0, 1], [0.0, 1]]}, "holds a row twice"),
        ({PAIR: ROWS, "Probe.cost": [1]}, "sweep.Probe.cost: is swept twice"),
        ({"probe.cost, probe.cost": ROWS}, "sweep.probe.cost: is swept twice"),
        ({"probe.cost, probe": [[1, {}]]}, "would undo probe.cost"),
        ({"probe.cost, porbe.noise_db": ROWS}, "did you mean 'probe'"),
        ({PAIR: [[0, 0], [1, -1]]}, "where the sweep has probe.cost = 1, probe.noise_db = -1"),
        ({"run.replications, run.seed": [[2, 0], [3, 1]]}, "cannot be swept"),
    ],
)
def test_a_fault_is_named(sweep, words):
    with pytest.raises(InputError) as caught:
        points(TABLES | {"sweep": sweep})
    assert words in str(caught.value)


def test_a_pair_cannot_be_set_outside_the_sweep():
    with pytest.raises(InputError, match="names several keys"):
        load_scenario(TABLES, {PAIR: [1, 2]})


def test_a_name_may_hold_a_comma():
    key = "policies.ours, bold.exploration"
    assert keys_of(key) == [key]
    for table in Scenario.model_fields.keys() - {"sweep"}:
        assert keys_of(f"{key}, {table}.x,{table}") == [key, f"{table}.x", table]


def test_the_featured_row_is_the_nearest_in_each_key_in_turn():
    tables = TABLES | {"probe": {"cost": 3, "noise_db": 4}}
    results = run(tables | {"sweep": {PAIR: [[0, 4], [2, 0], [2, 3], [9, 4]]}})
    assert results.manifest["featured_point"] == {"probe.cost": 2, "probe.noise_db": 3}
