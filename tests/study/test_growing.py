"""A study that grows in its folder plays only what is new, and equals a fresh one byte for byte."""

import json
import os
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from tools import discrete, rayleigh, run, scenario

from channelsim import InputError, RunError, load_results, send
from channelsim.study import executors

STUDY = scenario(rayleigh([9, 12]), slots=200, replications=3, policy=["ucbp", "ucb1"])
OFFSETS = {"sweep": {"channels.offset_db": [0, 3]}}
PLUGIN = """
from channelsim import send
class Mine:
    def __init__(self, radio): pass
    def choose(self, radio, slot): return send({})
    def learn(self, radio, channel, rate): pass
"""


def tables_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


def sorted_log(folder):
    log = pd.read_parquet(folder / "slots.parquet")
    return log.sort_values(list(log.loc[:, :"slot"]), ignore_index=True)


@pytest.fixture
def grow(tmp_path, monkeypatch):
    """Runs a study in one folder, checks it against a fresh one, and returns the runs played.

    Each is (policy, swept values or the searched price, replication).
    """
    played, run_task, numbers, out = [], executors.run_task, count(), tmp_path / "out"

    def spy(study, task, progress):
        for jobs, replications in task.batches:
            for job in jobs:
                *values, policy = study.cases[job.case].keys.values()
                where = tuple(values) if job.is_swept else job.price
                played.extend((policy, where, number) for number in replications)
        return run_task(study, task, progress)

    def grow(tables, **options):
        parts = {path: path.read_bytes() for path in out.glob("parts/*.npz")}
        played.clear()
        grown, new = run(tables, out=out, **options), list(played)
        assert all(path.read_bytes() == content for path, content in parts.items())
        has_log = (out / "slots.parquet").exists()
        fresh = run(tables, out=tmp_path / str(next(numbers)), **options | {"log_slots": has_log})
        assert tables_in(out) == tables_in(fresh.folder)
        differing = {key for key, value in fresh.manifest.items() if grown.manifest[key] != value}
        assert differing <= {"simulation_seconds", "log_files"}
        if has_log:
            pd.testing.assert_frame_equal(sorted_log(out), sorted_log(fresh.folder))
            assert len(load_results(out).slots) == len(fresh.slots)
        assert len(set(new)) == len(new)
        return set(new)

    monkeypatch.setattr(executors, "run_task", spy)
    return grow


def runs(policies, points=((),), replications=range(3)):
    return {(name, at, number) for name in policies for at in points for number in replications}


def replicated(tables, replications):
    return tables | {"run": tables["run"] | {"replications": replications}}


@pytest.mark.parametrize("log_slots", [False, True])
def test_only_what_is_new_runs(grow, log_slots):
    both, three = ["ucbp", "ucb1"], ["random", "ucbp", "ucb1"]
    assert grow(STUDY, log_slots=log_slots) == runs(both)
    assert grow(STUDY | OFFSETS) == runs(both, [(3,)])
    assert grow(STUDY | OFFSETS | {"policies": three}) == runs(["random"], [(0,), (3,)])
    finer = STUDY | {"sweep": {"channels.offset_db": [3, 1.5, 0]}}
    assert grow(finer) == runs(both, [(1.5,)])
    assert grow(replicated(STUDY | OFFSETS, 5)) == runs(both, [(0,), (3,)], [3, 4])
    # All that was taken out meanwhile is still there.
    assert grow(finer | {"policies": three}) == runs(["random"], [(1.5,)])
    assert not grow(replicated(finer, 2))
    assert not grow(STUDY)


@pytest.mark.parametrize("log_slots", [False, True])
def test_a_label_an_order_or_a_rival_runs_nothing(grow, log_slots):
    grow(STUDY, log_slots=log_slots)
    swapped = [{"name": "ucb1", "label": "ucbp"}, {"name": "ucbp", "label": "ucb1"}]
    assert not grow(STUDY | {"policies": swapped})
    assert not grow(STUDY | {"policies": ["ucb1", {"name": "ucbp", "versus": "ucb1"}]})
    assert not grow(STUDY | {"policies": ["ucbp", {"name": "ucbp", "label": "again"}]})


def test_a_log_that_suits_the_study_is_stored_once(grow, tmp_path):
    grow(STUDY, log_slots=True)
    grow(STUDY | {"policies": ["ucb1"]})
    assert list(tmp_path.glob("out/parts/*.parquet"))
    grow(STUDY | {"policies": ["ucbp", "ucb1", "random"]})
    assert not list(tmp_path.glob("out/parts/*.parquet"))


@pytest.mark.parametrize("harmed", ["parts", "slots.parquet"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"PAR1")])
def test_a_damaged_log_or_copy_is_restored(grow, tmp_path, harmed, harm):
    grow(STUDY, log_slots=True)
    grow(fewer := STUDY | {"policies": [{"name": "ucbp", "label": "ours"}]})
    harm(min(tmp_path.glob(f"out/{harmed}/*.parquet")))
    assert bool(grow(fewer)) == (harmed == "parts")
    grow(STUDY)


def test_a_log_gains_and_loses_the_columns_of_other_points(grow):
    tables = STUDY | {"policies": ["ucb1"], "link": {"adaptation": "ack"}}
    grow(tables, log_slots=True)
    media = {"network.contention, network.transmitters": [["collide", 1], ["csma", 2]]}
    assert grow(tables | {"sweep": media}) == runs(["ucb1"], [("csma", 2)])
    assert not grow(tables | {"network": {"contention": "csma", "transmitters": 2}})
    # A file that was played beside CSMA loses those columns.
    assert grow(replicated(tables, 4) | {"sweep": media})
    assert not grow(replicated(tables, 4))


def test_the_excerpt_follows_the_featured_point(grow):
    grow(STUDY | OFFSETS)
    assert not grow(STUDY | OFFSETS, set={"channels": [rayleigh([9, 12], offset_db=3)]})


def test_a_policy_that_a_swept_key_does_not_reach_runs_once(grow):
    played = grow(STUDY | {"sweep": {"policies.ucbp.exploration": [1, 2]}}, log_slots=True)
    assert played == runs(["ucbp"], [(1,), (2,)]) | runs(["ucb1"], [(1,)])


@pytest.mark.parametrize("key", ["probe.cost", "channels.probe.cost"])
def test_a_search_keeps_its_prices_and_twins(grow, key):
    coins = [discrete([0, 10]), discrete([0, 10])]
    prober = {"name": "fixed", "channel": "ch0", "backup": "ch1", "probing": True}
    tables = scenario(*coins, slots=200, replications=3, policy=[prober])
    first = grow(tables | {"sweep": {key: [0, 3]}}, log_slots=True)
    assert runs(["fixed"], [1.0]) < first
    # The search kept only the metrics at a cost of 1, and now finds its 0 among the stored runs.
    pair = ["fixed", "fixed (no probes)"]
    assert grow(tables | {"sweep": {key: [3, 1]}}) == runs(pair, [(1,)])
    twin = prober | {"probing": False, "label": "blind"}
    listed = tables | {"sweep": {key: [1, 0]}, "policies": [twin, prober | {"label": "ours"}]}
    assert not grow(listed)
    assert runs(["ours"], [(0,), (1,)], [3]) < grow(replicated(listed, 4))


def test_a_neighbour_s_label_runs_nothing(grow):
    network = {"transmitters": 2, "neighbours": ["ucb1"]}
    tables = STUDY | {"policies": ["ucb1"], "traffic": {"load_mbps": 9}}
    grow(tables | {"network": network})
    assert not grow(tables | {"network": network | {"neighbours": {"name": "ucb1", "label": "x"}}})


def test_an_edited_plug_in_alone_runs_again_and_its_old_runs_stay(grow, tmp_path):
    mine = {"name": f"{tmp_path}/mine.py:Mine", "label": "mine"}
    for channel, expected in (0, ["ucb1", "mine"]), (1, ["mine"]), (0, []):
        (tmp_path / "mine.py").write_text(PLUGIN.format(channel))
        assert grow(STUDY | {"policies": ["ucb1", mine]}) == runs(expected)


def test_plug_ins_whose_keys_look_alike_share_no_runs():
    class Stay:
        def __init__(self, radio, where=lambda: 1):
            self.channel = where() if where else 0

        def choose(self, radio, slot):
            return send(self.channel)

        def learn(self, radio, channel, rate):
            pass

    @dataclass
    class Third:
        def __call__(self):
            return 2

    @dataclass
    class Fourth:
        def __call__(self):
            return 3

    keys = [{"where": None}, {}, {"where": Third()}, {"where": Fourth()}]
    policies = [{"name": Stay, "label": str(n)} | own for n, own in enumerate(keys)]
    results = run(scenario(*(discrete([n]) for n in (1, 2, 3, 4)), slots=5, policy=policies))
    assert results.summary.reward.tolist() == [1, 2, 3, 4]


def test_all_policies_or_all_values_can_be_exchanged(grow):
    grow(STUDY | OFFSETS)
    assert grow(STUDY | {"sweep": {"channels.offset_db": [7]}, "policies": ["random"]})
    assert not grow(STUDY | OFFSETS)


def test_another_scenario_is_refused_and_nothing_changes(tmp_path):
    (trace := tmp_path / "trace.csv").write_text("a,b\n" + "9,12\n4,20\n" * 50)
    tables = STUDY | {"channels": [{"model": "trace", "file": trace}]}
    run(tables, out=tmp_path / "out")
    before = {path: path.read_bytes() for path in tmp_path.glob("out/**/*.*")}

    def waits(sim):
        yield sim.env.timeout(1)

    for options in {"set": {"run.seed": 1}}, {"set": {"run.slots": 9}}, {"process": waits}, {}:
        if not options:
            trace.write_text("a,b\n" + "9,12\n4,21\n" * 51)
        with pytest.raises(InputError, match=r"another scenario.*--overwrite"):
            run(tables, out=tmp_path / "out", **options)
    assert before == {path: path.read_bytes() for path in tmp_path.glob("out/**/*.*")}


def test_the_runs_of_an_earlier_format_go_only_with_overwrite(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "results/format-1", tmp_path / "out")
    (out / "parts").mkdir()
    (part := out / "parts/task-000000001.npz").write_bytes(b"in another layout")
    with pytest.raises(InputError, match="another scenario or version"):
        run(out / "study.toml", out=out)
    assert part.read_bytes() == b"in another layout"
    assert len(load_results(out).summary) == 4


def test_overwrite_removes_the_runs_that_were_taken_out(grow, tmp_path):
    grow(STUDY, log_slots=True)
    grow(fewer := STUDY | {"policies": ["ucb1"]})
    run(fewer, out=tmp_path / "out", overwrite=True)
    assert not list(tmp_path.glob("out/**/*.parquet"))
    assert grow(STUDY) == runs(["ucbp"])


def test_the_default_folder_stays_as_the_study_grows(tmp_path):
    def folder(means, **tables):
        swept = {"channels": [{"model": "rayleigh"}], "sweep": {"channels.mean_snr_db": means}}
        return run(STUDY | swept | tables, out=tmp_path / "{hash}").folder

    first = folder([9, 12])
    assert folder([3, 9], policies=["random"]) == first
    assert folder([9, 12], probe={"cost": 1}) != first
    assert folder([9], sweep={"channels.mean_snr_db": [9], "run.seed": [0]}) != first


def test_a_stale_report_goes_when_a_plug_in_is_edited(tmp_path):
    tables, out = STUDY | {"policies": [f"{tmp_path}/mine.py:Mine"]}, tmp_path / "out"
    (tmp_path / "mine.py").write_text(PLUGIN.format(0))
    manifest = run(tables, out=out).manifest
    (out / "report.html").write_text("of the first version")
    manifest["files"].append("report.html")
    (out / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "mine.py").write_text(PLUGIN.format(1))
    run(tables, out=out)
    assert not (out / "report.html").exists()


def test_growth_can_stop_before_any_renaming_and_go_on_or_back(grow, tmp_path, monkeypatch):
    """Every change to a folder ends in a renaming, so these are the states that a kill leaves."""
    small, out, replace = replicated(STUDY, 1), tmp_path / "out", os.replace
    larger = small | OFFSETS | {"policies": [{"name": "ucbp", "label": "ours"}]}
    grow(small, log_slots=True)
    shutil.copytree(out, tmp_path / "start")
    for allowed in count():
        shutil.rmtree(out)
        shutil.copytree(tmp_path / "start", out)

        def failing(*paths, room=iter(range(allowed))):  # noqa: B008
            if next(room, None) is None:
                raise OSError("stopped")
            replace(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", failing)
            try:
                run(larger, out=out)
                break
            except RunError:
                pass
        assert grow(larger if allowed % 2 else small) <= runs(["ours"], [(3,)], [0])
    assert allowed > 10
