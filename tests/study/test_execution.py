"""The same numbers wherever a study runs, and however it is interrupted."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from filelock import FileLock
from tools import rayleigh, run, scenario

import channelsim
from channelsim import InputError, RunError, load_results, send
from channelsim.results.stored import TABLES
from channelsim.study import cluster, executors, runner

DASK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
POLICY = """
from channelsim import send
class Hop:
    def __init__(self, radio): pass
    def choose(self, radio, slot): return send(radio.rng.integers(radio.channels))
    def learn(self, radio, channel, rate): pass
"""
LONG_STUDY = """
[run]
slots = 400_000
replications = 40
[[channels]]
model = "rayleigh"
mean_snr_db = [10, 14, 16]
"""


class Cycle:
    def __init__(self, radio):
        pass

    def choose(self, radio, slot):
        return send(slot % radio.channels)

    def learn(self, radio, channel, rate):
        pass


def assert_same(first, second):
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


@pytest.fixture
def varied(tmp_path):
    """A study whose trace and plug-in are gone from the disk once it has been read."""
    (tmp_path / "hop.py").write_text(POLICY)
    (tmp_path / "trace.csv").write_text(
        "a,b\n" + "".join(f"{i % 17},{i % 23}\n" for i in range(99))
    )
    channels = (
        rayleigh({"uniform": [8, 20]}, count=2),
        {"model": "trace", "file": tmp_path / "trace.csv"},
    )
    policies = ["ucbp", f"{tmp_path}/hop.py:Hop", Cycle]
    return scenario(*channels, replications=7, policy=policies, sweep={"probe.cost": [0, 4]})


def slot_log(results):
    return results.slots.sort_values(
        ["probe.cost", "policy", "replication", "slot"], ignore_index=True
    )


def test_one_worker_two_workers_and_a_cluster_agree(varied, tmp_path, monkeypatch):
    alone = run(varied, out=tmp_path / "one", log_slots=True)
    local = run(varied, workers=2, out=tmp_path / "two", log_slots=True)
    prepare = runner._prepare_folder

    def prepare_without_inputs(*arguments, **options):
        for name in "hop.py", "trace.csv":
            (tmp_path / name).unlink(missing_ok=True)
        prepare(*arguments, **options)

    monkeypatch.setattr(runner, "_prepare_folder", prepare_without_inputs)
    with LocalCluster(n_workers=2, **DASK) as workers, Client(workers) as client:
        address = workers.scheduler_address
        remote = run(varied, workers=None, scheduler=address, out=tmp_path / "dask", log_slots=True)
        tables = scenario(rayleigh(9), replications=3)
        assert_same(run(tables, workers=None, scheduler=client), run(tables))
    for other in local, remote:
        assert_same(alone, other)
        pd.testing.assert_frame_equal(slot_log(alone), slot_log(other))


def test_a_long_slot_log_comes_in_pieces_and_outlasts_its_worker(tmp_path, monkeypatch):
    tables = scenario(rayleigh([9, 12]), slots=600_000, link={"model": "shannon"})
    alone = run(tables, out=tmp_path / "alone", log_slots=True)
    (log,) = (tmp_path / "alone" / "slots.parquet").iterdir()
    assert log.stat().st_size > 2 * cluster._PIECE_BYTES
    fetch, asked = cluster.fetch_log, []

    def lose_the_first(client, worker, *paths):
        asked.append(worker)
        if len(asked) == 1:
            client.retire_workers([worker])
        return fetch(client, worker, *paths)

    monkeypatch.setattr(cluster, "fetch_log", lose_the_first)
    options = DASK | {"local_directory": tmp_path / "workers"}
    with LocalCluster(n_workers=2, **options) as workers, Client(workers) as client:
        remote = run(tables, workers=None, scheduler=client, out=tmp_path / "dask", log_slots=True)
        assert not [one for one in (tmp_path / "workers").rglob("*") if one.stat().st_size > 10**5]
    assert len(set(asked)) == 2
    pd.testing.assert_frame_equal(alone.slots, remote.slots)


def test_a_user_s_process_travels_to_the_workers():
    def silence(sim):
        yield sim.env.timeout(100 * sim.replication)
        sim.set_channel("ch0", offset_db=-200)

    tables = scenario(rayleigh(150), replications=4, policy=["random", "oracle"])
    results = run(tables, workers=2, process=silence)
    assert results.replications.reward.tolist() == pytest.approx([0, 14.338, 28.676, 43.014] * 2)


def test_a_failing_process_is_named_with_the_slot():
    def fails(sim):
        yield sim.env.timeout(12)
        raise KeyError("oops")

    with pytest.raises(RunError, match=r"after slot 12, fails raised KeyError: 'oops'"):
        run(scenario(rayleigh(9)), process=fails)


def test_adding_a_policy_or_a_point_changes_no_other_s_numbers():
    tables = scenario(rayleigh([9, 12]), replications=3, policy="thompson")
    larger = run(tables | {"policies": ["random", "thompson"], "sweep": {"probe.cost": [5, 0]}})
    same = larger.replications.query("policy == 'thompson' and `probe.cost` == 0")
    assert same.reward.tolist() == run(tables).replications.reward.tolist()


def test_more_replications_run_only_the_new_ones(varied, tmp_path, monkeypatch):
    run(varied, set={"run.replications": 3}, out=tmp_path / "out")
    played, run_task = [], executors.run_task

    def spy(study, task, progress):
        played.extend(number for batch in task.batches for number in batch.replications)
        return run_task(study, task, progress)

    monkeypatch.setattr(executors, "run_task", spy)
    extended = run(varied, out=tmp_path / "out")
    assert played == [3, 4, 5, 6]
    assert_same(extended, run(varied))
    assert_same(extended, load_results(tmp_path / "out"))
    fewer = {"run.replications": 2}
    assert_same(run(varied, set=fewer, out=tmp_path / "out"), run(varied, set=fewer))


def test_a_log_asked_for_later_covers_every_run_once(varied, tmp_path):
    first = run(varied, set={"run.replications": 3}, out=tmp_path / "out")
    logged = run(varied, set={"run.replications": 3}, out=tmp_path / "out", log_slots=True)
    assert_same(first, logged)
    assert len(run(varied, out=tmp_path / "out").slots) == 1000 * 7 * 8


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def workers_of(pid):
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [int(c) for c in children.split() if b"popen" in Path(f"/proc/{c}/cmdline").read_bytes()]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.toml"
    path.write_text(LONG_STUDY)
    return path, run(path)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")
@pytest.mark.parametrize(
    ("victim", "blow", "status"),
    [("parent", "SIGKILL", -9), ("parent", "SIGINT", 130), ("worker", "SIGKILL", 1)],
)
def test_a_killed_study_resumes(undisturbed, tmp_path, victim, blow, status):
    path, expected = undisturbed
    command = [sys.executable, "-m", "channelsim", "run", path, "--out", tmp_path, "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: list(tmp_path.glob("parts/*.npz")))
        pid = process.pid if victim == "parent" else workers_of(process.pid)[0]
        os.kill(pid, getattr(signal, blow))
        messages = process.communicate()[1]
    assert process.returncode == status
    assert status < 0 or ("resumes" in messages and "Traceback" not in messages)
    assert not json.loads((tmp_path / "manifest.json").read_text())["complete"]
    assert not (tmp_path / "summary.csv").exists()
    with pytest.raises(InputError, match="incomplete"):
        load_results(tmp_path)
    stored = set(tmp_path.glob("parts/*.npz"))
    assert_same(run(path, out=tmp_path, overwrite=blow == "SIGINT"), expected)
    assert stored < set(tmp_path.glob("parts/*.npz"))


@pytest.mark.parametrize("writes_that_fit", [1, 2, 4, 7])
def test_a_study_resumes_after_a_full_disk(tmp_path, monkeypatch, writes_that_fit):
    tables, room = scenario(rayleigh([9, 12]), replications=9), iter(range(writes_that_fit))

    def sync(_):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(RunError, match="No space left"):
            run(tables, out=tmp_path)
    with pytest.raises(InputError, match="incomplete"):
        load_results(tmp_path)
    assert_same(run(tables, out=tmp_path), run(tables))


def test_a_damaged_part_is_run_again(tmp_path):
    tables = scenario(rayleigh([9, 12]), replications=5)
    first = run(tables, out=tmp_path)
    part = min(tmp_path.glob("parts/*.npz"))
    part.write_bytes(part.read_bytes()[:500])
    assert_same(run(tables, out=tmp_path), first)


def test_a_folder_in_use_is_refused(tmp_path):
    first = run(scenario(rayleigh(9)), out=tmp_path)
    with FileLock(tmp_path / ".channelsim-lock"), pytest.raises(InputError, match="another run"):
        run(scenario(rayleigh(9)), out=tmp_path, overwrite=True)
    assert_same(load_results(tmp_path), first)


def test_overwrite_removes_only_what_channelsim_wrote(tmp_path):
    run(scenario(rayleigh(9), policy=["ucbp", "ucb1"]), out=tmp_path, log_slots=True)
    mine = [tmp_path / "notes.txt", tmp_path / "parts" / "mine.npz"]
    for path in mine:
        path.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        run(scenario(rayleigh(10)), out=tmp_path)
    assert_same(
        run(scenario(rayleigh(10)), out=tmp_path, overwrite=True), run(scenario(rayleigh(10)))
    )
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert not (tmp_path / "comparisons.csv").exists()
    assert not (tmp_path / "slots.parquet").exists()


def test_a_stranger_s_file_is_never_replaced(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    for overwrite in False, True:
        with pytest.raises(InputError, match="--out"):
            run(scenario(rayleigh(9)), out=tmp_path, overwrite=overwrite)
    assert [path.name for path in tmp_path.iterdir()] == ["summary.csv"]


def test_an_unguarded_script_gets_workers_and_resumes(tmp_path):
    script = POLICY + textwrap.dedent("""
        import multiprocessing, channelsim
        multiprocessing.set_start_method("spawn")
        print("once")
        tables = {"run": {"slots": 50}, "channels": [{"model": "discrete", "values": [3]}]}
        results = channelsim.run(tables | {"policies": [Hop]}, workers=2, out="out")
        print(results.summary.reward[0])
    """)
    (tmp_path / "script.py").write_text(script)
    environment = os.environ | {"PYTHONPATH": str(Path(channelsim.__file__).parents[1])}
    for _ in range(2):
        command = [sys.executable, "script.py"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.stdout == "once\n3.0\n", done.stderr
    assert "10 of 10 runs are stored" in done.stderr


def test_a_user_s_file_among_the_results_is_not_replaced_and_a_valid_report_stays(tmp_path):
    run(scenario(rayleigh(9)), out=tmp_path, report=True)
    run(scenario(rayleigh(9)), out=tmp_path)
    assert (tmp_path / "report.html").exists()
    (tmp_path / "comparisons.csv").write_text("mine")
    with pytest.raises(InputError, match=r"comparisons\.csv was not written by channelsim"):
        run(scenario(rayleigh(9), policy=["ucbp", "ucb1"]), out=tmp_path, overwrite=True)
    assert (tmp_path / "comparisons.csv").read_text() == "mine"
    assert not (tmp_path / "report.html").exists()
