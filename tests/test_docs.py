"""The manual: its examples run, and its reference matches the code."""

import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from tools import rayleigh, run, scenario

import channelsim
from channelsim.channels.tdl import Tdl
from channelsim.results.stored import TABLES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
SHORTER = "--set", "run.slots=300", "--set", "run.replications=2"


def run_commands(cli, lines, page):
    for words in (shlex.split(line, comments=True) for line in lines):
        if words[:2] == ["channelsim", "run"]:
            report = () if page.stem in ("tutorial", "report") else ("--no-report",)
            cli(*words[1:], *SHORTER, *report)
        elif words[:1] == ["channelsim"]:
            cli(*words[1:])


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```" in p.read_text("utf-8")], ids=lambda p: p.stem
)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    """A titled block is a file. `console` blocks need a cluster, and `text` blocks are output."""
    monkeypatch.syspath_prepend(tmp_path)
    modules, names = set(sys.modules), {"__name__": "__main__"}
    for language, title, code in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        elif language == "toml":
            assert channelsim.analyze({"run": {"slots": 10}} | tomllib.loads(code))["channels"]
        elif language == "sh":
            run_commands(cli, code.splitlines(), page)
    for name in set(sys.modules) - modules:
        if str(tmp_path) in str(getattr(sys.modules[name], "__file__", "")):
            del sys.modules[name]


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ]
                assert anchor in slugs, (page, anchor)


def test_the_reference_is_the_code_s():
    for path, text in runpy.run_path(ROOT / "docs/make_reference.py")["pages"]().items():
        assert path.read_text("utf-8") == text, "run docs/make_reference.py"


def test_every_file_that_a_page_names_exists():
    named = {
        name
        for page in (ROOT / "docs/validation.md", ROOT / "docs/architecture.md")
        for name in re.findall(r"`(\w+/[\w/]+\.py)`", page.read_text("utf-8"))
    }
    assert len(named) > 20
    folders = ROOT, ROOT / "tests", ROOT / "channelsim"
    assert not {name for name in named if not any((at / name).exists() for at in folders)}


def test_every_column_is_explained(tmp_path):
    tables = scenario(
        rayleigh([9, 12]), energy={}, traffic={"load_mbps": 9}, network={"transmitters": 2}
    )
    results = run(tables | {"sweep": {"probe.cost": [0, 9]}}, out=tmp_path / "a", log_slots=True)
    csma = scenario(rayleigh([9, 12]), network={"contention": "csma"})
    both = results, run(csma, out=tmp_path / "csma", log_slots=True)
    frames = [pd.concat(getattr(one, name) for one in both) for name in [*TABLES, "slots"]]
    assert not any(frame.empty for frame in frames)
    columns = {name.removesuffix("_ci") for frame in frames for name in frame} - {"probe.cost"}
    assert columns <= set(re.findall(r"`(\w+)`", (ROOT / "docs/results.md").read_text("utf-8")))
    explained = re.findall(r"`(\w+)`", (ROOT / "docs/commands.md").read_text("utf-8"))
    assert {*channelsim.analyze(tables), *channelsim.analyze(csma)} <= set(explained)


@pytest.mark.parametrize(
    ("key", "span", "taken", "refused"),
    [
        ("carrier_ghz", "≥ 0.001, ≤ 330", [0.001, 330], [0.0009, 331]),
        ("count", "≥ 1, ≤ 1024; ≤ 256 for `tdl`", [1, 256], [0, 257]),
    ],
)
def test_the_reference_has_the_ranges_that_validators_narrow(key, span, taken, refused):
    assert f"| `{key}` |  | {span} |" in (ROOT / "docs/keys.md").read_text("utf-8")
    entry = {"profile": "A", "delay_spread_ns": 30, "mean_snr_db": 9}
    entry |= {"speed_kmh": 3, "carrier_ghz": 5}
    for value in taken:
        Tdl(**entry | {key: value})
    for value in refused:
        with pytest.raises(ValueError, match=key):
            Tdl(**entry | {key: value})
