"""report.html, and how it and the figures reach the results folder."""

import subprocess
import sys
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest
from report_tools import HOSTILE, SCENARIOS, results_of, scenario

import channelsim
from channelsim.report import write_report
from channelsim.report.context import Context
from channelsim.report.page import render_page
from channelsim.results.folder import Folder, read_manifest


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def run(tables, out, **options):
    return channelsim.run(tables, out=out, workers=1, quiet=True, **options)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return run(SCENARIOS["hostile"], tmp_path_factory.mktemp("hostile"), report=True)


@pytest.fixture
def tiny(tmp_path):
    return run(SCENARIOS["one slot"], tmp_path)


def test_hostile_labels_stay_text(hostile):
    parsed = Page((hostile.folder / "report.html").read_text("utf-8"))
    assert "script" not in parsed.tags
    assert set(HOSTILE) <= set(parsed.texts)


def test_the_page_holds_its_figures_and_fetches_nothing(hostile):
    html = (hostile.folder / "report.html").read_text("utf-8")
    attributes = Page(html).attributes
    inert = {"lang", "charset", "name", "content", "http-equiv", "class", "id", "alt", "open"}
    assert {name for name, _ in attributes} - inert == {"src"}
    assert not [word for word in ("url(", "@import", "://") if word in html]
    sources = [value.split(",") for name, value in attributes if name == "src"]
    assert {kind for kind, _ in sources} == {"data:image/png;base64"}
    files = {path.read_bytes() for path in hostile.folder.glob("figures/*.png")}
    assert {b64decode(data) for _, data in sources} == files


def test_the_manifest_lists_every_file_of_the_report(hostile):
    written = {f"figures/{path.name}" for path in hostile.folder.glob("figures/*")}
    assert {"figures/reward.pdf", "figures/reward.png"} < written
    assert written | {"report.html"} <= set(read_manifest(hostile.folder)["files"])


def test_the_answer_assumptions_and_notes_come_before_the_tables():
    results = results_of("network")
    text = "".join(Page(render_page(Context(results))).texts)
    parts = ["highest reward", results.manifest["assumptions"][0], results.manifest["notes"][0]]
    places = [text.index(part) for part in [*parts, "summary.csv", "[traffic]"]]
    assert places == sorted(places)


def test_a_long_table_is_capped_and_says_so():
    results = results_of("cost")
    long = replace(results, gains=pd.concat([results.gains] * 300))
    html, usual = render_page(Context(long)), render_page(Context(results))
    assert "The first 60 of 1,500 rows; gains.csv has them all." in html
    assert html.count("<tr>") - usual.count("<tr>") == 60 - len(results.gains)
    assert "The first 60" not in usual


def test_the_command_redraws_the_same_files_without_the_engine(tiny):
    write_report(tiny)
    paths = [tiny.folder / "report.html", *tiny.folder.glob("figures/*")]
    before = [path.read_bytes() for path in paths]
    for path in paths:
        path.unlink()
    script = (
        "import sys; from channelsim.cli import main; main(sys.argv[1:], standalone_mode=False); "
        "print({'numba', 'simpy', 'channelsim.sim', 'matplotlib.pyplot'} & set(sys.modules))"
    )
    command = [sys.executable, "-W", "error", "-c", script, "report", tiny.folder]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == [str(paths[0]), "set()"]
    assert [path.read_bytes() for path in paths] == before


def test_results_that_were_loaded_before_a_report_can_draw_another(tiny):
    loaded = channelsim.load_results(tiny.folder)
    write_report(tiny)
    (tiny.folder / "report.html").unlink()
    write_report(loaded)
    assert (tiny.folder / "report.html").exists()


def test_a_folder_that_has_changed_is_refused(tiny):
    run(scenario(channels=1, slots=1, replications=2, policies=["ucb1"]), tiny.folder)
    with pytest.raises(channelsim.InputError, match="has changed"):
        write_report(tiny)
    assert not (tiny.folder / "report.html").exists()


def test_an_incomplete_folder_is_refused(tiny):
    Folder(tiny.folder).update_manifest(complete=False)
    with pytest.raises(channelsim.InputError, match="is incomplete"):
        write_report(tiny)


def test_results_without_a_folder_are_refused():
    with pytest.raises(channelsim.InputError, match="no folder"):
        write_report(results_of("one slot"))


def test_a_failure_to_write_is_a_run_error(tiny):
    (tiny.folder / "figures").write_text("in the way")
    with pytest.raises(channelsim.RunError, match="exists"):
        write_report(tiny)
