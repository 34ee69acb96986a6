"""The folders show the design: each imports only from those below it, and none is crowded."""

import re
from collections import Counter
from pathlib import Path

import channelsim

PACKAGE = Path(channelsim.__file__).parent
ARCHITECTURE = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8")
LAYERS = re.findall(r"^\| `(\w+)/` \|", ARCHITECTURE, re.MULTILINE)


def test_imports_run_down_the_table_of_the_architecture_page():
    assert set(LAYERS) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    for rank, layer in enumerate(LAYERS):
        for path in (PACKAGE / layer).rglob("*.py"):
            # What only the type checker imports counts too.
            imported = re.findall(r"(?:from|import) channelsim\.(\w+)", path.read_text("utf-8"))
            assert set(imported) <= set(LAYERS[rank:]), path


def test_no_folder_is_crowded_and_the_root_holds_only_its_entry_points():
    assert max(Counter(path.parent for path in PACKAGE.rglob("*.py")).values()) <= 15
    assert {path.name for path in PACKAGE.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_only_the_radio_layer_reads_the_radio_s_prices():
    prices = re.compile(r"radio\.(keep_share|backup_share|airtime_share|switch_share|cost)\b")
    readers = {path for path in PACKAGE.rglob("*.py") if prices.search(path.read_text("utf-8"))}
    assert {path.parent.name for path in readers} == {"radio"}
