"""Results that were stored earlier: by release 0.1.0, or damaged since."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from tools import csv_rows, rayleigh, run, scenario

import channelsim
from channelsim import InputError, load_results
from channelsim.results import stored
from channelsim.study import executors

STUDY = scenario(rayleigh([9, 12]), replications=10, slots=200)


@pytest.fixture
def released(tmp_path):
    """What release 0.1.0 wrote for the study.toml beside it, less the parts."""
    return shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "released")


def cut(path, keep):
    path.write_bytes(keep(path.read_bytes()))


def last_line_gone(text):
    return b"".join(text.splitlines(keepends=True)[:-1])


def test_format_1_opens_whole_and_gives_a_report(released, monkeypatch):
    monkeypatch.setattr(stored, "FORMAT_VERSION", stored.FORMAT_VERSION + 1)
    results = load_results(released)
    paths = list(released.glob("*.csv"))
    assert len(paths) == 10
    for path in paths:
        rows, table = csv_rows(path), getattr(results, path.stem)
        assert table.policy.tolist() == [row["policy"] for row in rows]
        assert set(rows[0]) <= set(table)
    rewards = [float(row["reward"]) for row in csv_rows(released / "summary.csv")]
    assert results.summary.reward.tolist() == rewards
    assert "ucbp (no probes)" in channelsim.write_report(results).read_text("utf-8")
    for name in "reward", "gain", "delay", "transmitters":
        assert (released / "figures" / f"{name}.pdf").exists()


def test_a_later_format_is_refused(released):
    manifest = json.loads((released / "manifest.json").read_bytes())
    (released / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match="newer channelsim"):
        load_results(released)


@pytest.mark.parametrize("name", ["replications.csv", "summary.csv", "curves.csv"])
@pytest.mark.parametrize("keep", [last_line_gone, lambda text: text[:-2], lambda text: b""])
def test_a_cut_table_is_refused_and_the_same_command_restores_it(tmp_path, name, keep):
    run(STUDY, out=tmp_path)
    whole = (tmp_path / name).read_bytes()
    cut(tmp_path / name, keep)
    with pytest.raises(InputError, match=f"{name} is missing, cut or changed.*same run command"):
        load_results(tmp_path)
    run(STUDY, out=tmp_path)
    assert (tmp_path / name).read_bytes() == whole
    assert len(load_results(tmp_path).replications) == 10


@pytest.mark.parametrize("name", ["replications.csv", "summary.csv"])
def test_a_cut_table_of_format_1_is_refused(released, name):
    cut(released / name, last_line_gone)
    with pytest.raises(InputError, match=f"{name} .*lost rows"):
        load_results(released)


def test_tables_with_other_line_ends_still_load(tmp_path):
    first = run(STUDY, out=tmp_path)
    cut(tmp_path / "replications.csv", lambda text: text.replace(b"\n", b"\r\n"))
    pd.testing.assert_frame_equal(load_results(tmp_path).replications, first.replications)


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: cut(path, lambda text: text[:-9])])
def test_a_damaged_slot_log_is_refused(tmp_path, harm):
    run(STUDY, out=tmp_path, log_slots=True)
    harm(max(tmp_path.glob("slots.parquet/*")))
    with pytest.raises(InputError, match=r"slots\.parquet is damaged.*--overwrite"):
        _ = load_results(tmp_path).slots
    assert len(run(STUDY, out=tmp_path, log_slots=True).slots) == 2000


@pytest.mark.parametrize("size", [0, 10, 900, None])
def test_after_a_cut_manifest_the_same_command_resumes(tmp_path, monkeypatch, size):
    first = run(STUDY, out=tmp_path)
    (tmp_path / "gains.csv").write_text("mine")
    cut(tmp_path / "manifest.json", lambda text: text[:size])
    if size is None:
        (tmp_path / "manifest.json").unlink()
    with pytest.raises(InputError, match=r"manifest\.json is missing, cut.*same run command"):
        load_results(tmp_path)
    monkeypatch.setattr(executors, "run_task", None)  # Nothing is played again.
    run(STUDY, out=tmp_path)
    pd.testing.assert_frame_equal(load_results(tmp_path).summary, first.summary)
    assert (tmp_path / "gains.csv").read_text() == "mine"


def test_after_a_cut_manifest_overwrite_removes_only_our_files(tmp_path):
    run(STUDY | {"policies": ["ucbp", "random"]}, out=tmp_path)
    (tmp_path / "gains.csv").write_text("mine")
    cut(tmp_path / "manifest.json", lambda text: text[:900])
    run(STUDY, out=tmp_path, overwrite=True)
    assert not (tmp_path / "comparisons.csv").exists()
    assert (tmp_path / "gains.csv").read_text() == "mine"


def test_with_no_list_of_our_files_overwrite_deletes_none(released):
    (released / "gains.csv").write_text("mine")
    cut(released / "manifest.json", lambda text: text[:900])
    with pytest.raises(InputError, match=r"manifest\.json is missing, cut.*--overwrite"):
        run(STUDY, out=released)
    run(STUDY, out=released, overwrite=True)
    assert len(load_results(released).replications) == 10
    assert [path.read_text() for path in released.glob("set-aside-*/gains.csv")] == ["mine"]
    assert (released / "study.toml").exists()


@pytest.mark.parametrize("text", ["", '{"name": "my app"}', '{"name": "my'])
def test_a_stranger_s_manifest_is_left_alone(tmp_path, text):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(InputError, match="not written by channelsim"):
        run(STUDY, out=tmp_path, overwrite=True)
    assert (tmp_path / "manifest.json").read_text() == text


def test_results_in_hand_get_a_report_in_any_folder(tmp_path):
    results = run(STUDY)
    with pytest.raises(InputError, match="give out="):
        channelsim.write_report(results)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html is here already"):
        channelsim.write_report(results, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    page = channelsim.write_report(results, tmp_path, overwrite=True)
    assert "ucbp" in page.read_text("utf-8")
    assert (tmp_path / "figures" / "reward.png").exists()
