"""The commands, as a user types them."""

import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from tools import play, rayleigh, run, scenario, wifi_rate

import channelsim
from channelsim.cli import main

SMALL = """
[run]
slots = 2000
replications = 3
[probe]
cost = 1
[[channels]]
model = "rayleigh"
mean_snr_db = [10, 14]
doppler_hz = 40
"""
EXAMPLES = sorted(
    entry.name.removesuffix(".toml")
    for entry in files("channelsim_scenarios").iterdir()
    if entry.name.endswith(".toml")
)
_ONE_RATE = scenario({"model": "discrete", "values": [3]}, policy="random")
SMALLEST_RUN = f"import channelsim; print(channelsim.run({_ONE_RATE}).summary.reward[0])"
QUICKLY = "--no-report", "--workers", "1"


@pytest.fixture
def small(cli):
    Path("small.toml").write_text(SMALL)
    return "small.toml"


def test_run_prints_the_table_and_writes_what_python_returns(cli, small):
    result = cli("run", small, *QUICKLY, "--set", "probe.cost=2", "--set", "link.model=nr")
    (folder,) = Path("results").glob("small-*")
    expected = run(small, set={"probe.cost": 2, "link.model": "nr"})
    stored = pd.read_csv(folder / "replications.csv")
    assert stored.reward.tolist() == pytest.approx(expected.replications.reward.tolist(), rel=1e-15)
    for word in "ucbp", "Mbit/s", "±", "oracle", "no-probe", "genie", "ideal":
        assert word in result.stdout
    assert str(folder) in result.stderr
    assert "%" not in result.stderr  # No bar off a terminal.
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["complete"], manifest["format_version"]) == (True, 3)
    assert manifest["scenario"]["probe"]["cost"] == 2
    assert manifest["versions"]["numpy"] == np.__version__
    assert cli("run", small, *QUICKLY, "--quiet").stderr == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "absent.toml"], "absent.toml"),
        (["run", "small.toml", "--set", "probe.cots=1"], "small.toml: probe.cots"),
        (["run", "small.toml", "--set", "probe.cost"], "KEY=VALUE"),
        (["run", "small.toml", "--workers", "0"], "--workers"),
        (["run", "small.toml", "--out", "small.toml"], "is a file"),
        (["run", "small.toml", "--workers", "2", "--scheduler", "x"], "either"),
        (["run", "small.toml", "--log-slots", "--set", "run.slots=1e10"], "slot log"),
        (["analyze", "small.toml", "--set", "channels.m=2"], "channels.m"),
        (["export", "small.toml", "--out", "snr.xlsx"], ".csv or .parquet"),
        (["export", "small.toml", "--out", "snr.csv", "--set", "run.slots=1e10"], "run.slots"),
        (["report", "."], "no manifest"),
        (["example", "wifi-ofice"], "did you mean 'wifi-office'"),
    ],
)
def test_bad_input_gets_status_2_before_anything_is_written(cli, small, arguments, words):
    result = cli(*arguments, status=2)
    assert words in result.stderr
    assert result.stdout == ""
    assert [path.name for path in Path().iterdir()] == [small]


def test_a_label_is_neither_markup_nor_a_control_sequence(cli, small):
    label = 'policies.label="[red]x[/b] :smile: \\u001b[2J"'
    assert "[red]x[/b] :smile: \\x1b[2J" in cli("run", small, *QUICKLY, "--set", label).stdout


def test_analyze_prints_json_or_text(cli, small):
    analysis = json.loads(cli("analyze", small, "--json").stdout)
    assert analysis == channelsim.analyze(small)
    assert analysis["best_action"] == {"channel": "ch1", "backup": "ch0", "probe": True}
    text = cli("analyze", small).stdout
    assert "probe ch1, backup ch0" in text
    assert "ignores the channels' memory" in text


@pytest.mark.parametrize("name", ["snr.csv", "snr.parquet"])
def test_export_writes_the_snr_that_a_run_sees_and_a_trace_replays_it(cli, small, name):
    cli("export", small, "--out", name, "--replication", "2")
    table = pd.read_csv(name) if name.endswith("csv") else pd.read_parquet(name)
    assert list(table) == ["time_s", "ch0", "ch1"]
    assert table.time_s.tolist() == [slot / 1000 for slot in range(2000)]
    rates = play(small, replication=2).rates
    assert np.array_equal(wifi_rate(10 ** (table.to_numpy()[:, 1:] / 10)), rates)
    assert np.array_equal(play(scenario({"model": "trace", "file": name}, slots=2000)).rates, rates)


@pytest.mark.parametrize(
    ("keys", "distribution"),
    [
        ('model="rayleigh"', stats.expon()),
        ('model="rician", k_factor_db=10', stats.ncx2(2, 20, scale=1 / 22)),
        ('model="nakagami", m=3', stats.gamma(3, scale=1 / 3)),
    ],
)
def test_the_exported_fading_has_its_distribution(cli, small, keys, distribution):
    channels = f"channels=[{{{keys}, mean_snr_db=13, offset_db=7}}]"
    cli("export", small, "--out", "snr.parquet", "--set", channels, "--set", "run.slots=4e5")
    gains = 10 ** (pd.read_parquet("snr.parquet").ch0 / 10) / 100
    assert stats.kstest(gains, distribution.cdf).statistic < 0.006


def test_export_replaces_a_file_only_when_told_to(cli, small):
    Path("mine.csv").write_text("mine")
    assert "--overwrite" in cli("export", small, "--out", "mine.csv", status=2).stderr
    with pytest.raises(channelsim.InputError, match="here already"):
        channelsim.export(small, "mine.csv")
    assert Path("mine.csv").read_text() == "mine"
    cli("export", small, "--out", "mine.csv", "--overwrite")
    assert len(pd.read_csv("mine.csv")) == 2000
    channelsim.export(small, "mine.csv", set={"run.slots": 7}, overwrite=True)
    assert len(pd.read_csv("mine.csv")) == 7


def test_a_tilde_is_the_home_folder_in_every_path(cli, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(home))
    (home / "small.toml").write_text(SMALL)
    (home / "flat.py").write_text(
        "class Flat:\n def __init__(s, rng): pass\n def snr_db(s, times_s): return 0 * times_s"
    )
    cli("export", "~/small.toml", "--out", "~/snr.csv")
    channels = 'channels=[{model="trace", file="~/snr.csv"}, {model="~/flat.py:Flat"}]'
    cli("run", "~/small.toml", *QUICKLY, "--out", "~/out", "--set", channels)
    assert cli("report", "~/out").stdout == f"{home / 'out' / 'report.html'}\n"
    assert [path.name for path in Path().iterdir()] == ["home"]
    cli("export", "~/small.toml", "--out", "~nobody-at-all.csv")
    assert Path("~nobody-at-all.csv").exists()


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_every_command_prints_to_a_narrow_stream(cli, encoding):
    Path("δ.toml").write_text(SMALL, encoding="utf-8")

    def printed(*arguments, status=0):
        result = CliRunner(charset=encoding).invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status
        return result.output

    assert "Oracle's reward nu*" in printed("analyze", "δ.toml")
    table = printed("run", "δ.toml", *QUICKLY, "--out", "δ", "--set", "policies.label=λ")
    assert "\\u03bb" in table
    assert ("±" if encoding == "cp1252" else "+-") in table
    assert "report.html" in printed("report", "δ")
    assert "probing-cost" in printed("example")
    assert "No such file" in printed("export", "λ.toml", "--out", "snr.csv", status=2)


def test_example_lists_them_all_and_keeps_an_edited_copy(cli):
    assert [line.split()[0] for line in cli("example").stdout.splitlines()] == EXAMPLES
    cli("example", "movielens")
    Path("movielens.toml").write_text("mine")
    cli("example", "movielens", status=2)
    assert Path("movielens.toml").read_text() == "mine"


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_runs(cli, name):
    cli("example", name)
    shorter = "--set", "run.slots=500", "--set", "run.replications=2"
    cli("run", f"{name}.toml", *QUICKLY, *shorter, "--out", "out")
    summary = channelsim.load_results("out").summary
    silence_is_best = summary.get("oracle_reward") == 0
    assert ((summary.throughput > 0) | silence_is_best).all()


def test_memory_does_not_grow_with_the_slots(tmp_path):
    def peak(slots):
        tracemalloc.start()
        tables = scenario(rayleigh([9, 12], doppler_hz=5), slots=slots, traffic={"load_mbps": 9})
        run(tables, out=tmp_path / str(slots), log_slots=True)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(10)
    assert peak(3_000_000)[0] < 1.1 * peak(600_000)[0]


def python(code, **environment):
    environment = (
        os.environ | {"PYTHONPATH": str(Path(channelsim.__file__).parents[1])} | environment
    )
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_help_imports_nothing_heavy():
    code = "import sys, channelsim.cli; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert python(code).stdout == "set()\n"


def copy_package():
    package = Path(channelsim.__file__).parent
    shutil.copytree(package, "channelsim", ignore=shutil.ignore_patterns("__pycache__"))


def reword(module, old, new):
    path = Path("channelsim", module)
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def test_a_folder_resumes_after_a_rewording_but_not_after_a_change_of_formula(cli):
    copy_package()
    study = SMALLEST_RUN.replace(").summary", ", out='out').summary")
    python(study, NUMBA_DISABLE_JIT="1")
    reword("report/plots/curves.py", "Regret: the oracle's", "The regret is the oracle's")
    reword("results/metrics.py", 'title="Throughput"', 'title="Goodput"')
    reword("study/notes.py", "A probe's reading is exact.", "Readings are exact.")
    reword("sim/turn.py", "which does not exist", "which is no channel")
    assert "1 of 1 runs are stored already" in python(study, NUMBA_DISABLE_JIT="1").stderr
    reword("results/metrics.py", "counters.probes / run.slots", "counters.probes / run.slots / 2")
    with pytest.raises(AssertionError, match="another scenario or version"):
        python(study, NUMBA_DISABLE_JIT="1")


def test_only_the_first_run_compiles_and_an_edited_kernel_never_runs_stale(cli):
    copy_package()
    first, second = python(SMALLEST_RUN), python(SMALLEST_RUN)
    assert (first.stdout, "Compiling" in first.stderr) == ("3.0\n", True)
    assert (second.stdout, second.stderr) == ("3.0\n", "")
    reword("report/plots/curves.py", "Regret: the oracle's", "The regret is the oracle's")
    reword("results/metrics.py", 'title="Throughput"', 'title="Goodput"')
    reword("radio/rewards.py", "What one probe costs.", "The price of a probe.")
    assert python(SMALLEST_RUN).stderr == ""
    # A step in one file, inlined in a kernel of another.
    policy = Path("channelsim/policies/baselines/random.py")
    policy.write_text(policy.read_text().replace("radio.rng.random()", "1.0"))
    with pytest.raises(AssertionError, match="channel 1, which does not exist"):
        python(SMALLEST_RUN)


def test_the_version_ignores_line_ends_but_not_the_models_tables(cli):
    copy_package()
    digest = "from channelsim.core.digest import results_digest; print(results_digest())"
    first = python(digest).stdout
    profiles = Path("channelsim/channels/tdl_profiles.csv")
    for path in profiles, *Path("channelsim").rglob("*.py"):
        path.write_text(path.read_text("utf-8"), "utf-8", newline="\r\n")
    assert python(digest).stdout == first
    profiles.write_bytes(profiles.read_bytes().replace(b"1", b"2"))
    assert python(digest).stdout != first


def test_workers_stop_with_no_program_on_the_path(cli):
    """As in a slim container, which has no pgrep."""
    assert (
        python(
            SMALLEST_RUN.replace(").summary", ", workers=2, set={'run.replications': 2}).summary"),
            PATH="",
        ).stdout
        == "3.0\n"
    )


def test_it_runs_with_nowhere_to_cache(cli):
    """A file where each cache folder would go stops even root from writing there."""
    copy_package()
    for folder in {path.parent for path in Path("channelsim").rglob("*.py")}:
        (folder / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    assert python(SMALLEST_RUN, **nowhere).stdout == "3.0\n"
