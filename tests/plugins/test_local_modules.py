"""What a plug-in takes from the user's folder or script enters the hash, and reaches workers."""

import importlib
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import hypothesis
import pytest
from distributed import Client, LocalCluster
from tools import discrete, rayleigh, run, scenario

import channelsim
from channelsim import InputError, RunError

# Channel n has the rate n + 1, so the reward tells which version of a module ran.
CHANNELS = [discrete([rate]) for rate in (1, 2, 3)]
POLICY = """
from channelsim import send
{top}
class Mine:
    compiled = {compiled}
    def __init__(self, radio, **keys): self.keys = len(keys)
    def learn(self, radio, channel, rate): pass
    def choose(self, radio, slot):
        {inside}
        return send({channel})
"""


def policy(channel, top="", inside="", compiled=False):
    return POLICY.format(channel=channel, top=top, inside=inside, compiled=compiled)


# In each, `{}` stands for the channel.
LAYOUTS = {
    "module": {"mine.py": policy("aid.N", "import aid"), "aid.py": "N = {}"},
    "indirect": {
        "mine.py": policy("pick()", "from aid import pick"),
        "aid.py": "import deep, functools\n@functools.cache\ndef pick(): return deep.N",
        "deep.py": "import aid\nN = {}",
    },
    "package": {
        "mine.py": policy("kit.inner.leaf.N", "import kit.inner.leaf"),
        "kit/__init__.py": "",
        "kit/inner/__init__.py": "",
        "kit/inner/leaf.py": "from ..base import N",
        "kit/base.py": "N = {}",
    },
    "star": {
        "mine.py": policy("base.N", "from kit import *"),
        "kit/__init__.py": "__all__ = ['base']",
        "kit/base.py": "N = {}",
    },
    "bare folder": {"mine.py": policy("base.N", "from kit import base"), "kit/base.py": "N = {}"},
    "in a function": {
        "mine.py": policy("pick()", inside="from aid import pick"),
        "aid.py": "def pick():\n def inner():\n  import deep\n  return deep.N\n return inner()",
        "deep.py": "N = {}",
    },
    "lazy": {
        "mine.py": policy("aid.pick()", "lazy import aid"),
        "aid.py": "lazy from deep import N\ndef pick(): return N",
        "deep.py": "N = {}",
    },
    "annotated": {
        "mine.py": policy("aid.pick(aid.Pick().n)", "import aid").replace("radio", "radio: Radio"),
        "aid.py": "import dataclasses\n@dataclasses.dataclass\nclass Pick:\n n: Channel = {}\n"
        "def pick(n: Channel) -> Channel: return n",
    },
    "assigned": {
        "mine.py": policy("aid.N", "import aid", inside="aid.start()"),
        "aid.py": "N = None\ndef start():\n global N\n N = {}",
    },
}
COMPILED = {
    "mine.py": policy("aid.pick()", "lazy import aid", compiled=True).replace(
        "slot)", "slot: Slot)"
    ),
    "aid.py": "import numba, deep\n@numba.njit('i8()', cache=True)\ndef pick(): return deep.N",
    "deep.py": "N = {}",
}


def write(folder, layout, channel):
    for name, source in layout.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source.format(channel))
    return f"{folder}/mine.py:Mine"


def imported(folder):
    """The class as a script in that folder gets it, with the modules that it needs."""
    forget_modules(folder)
    return importlib.import_module("mine").Mine


def forget_modules(folder):
    for name in list(sys.modules):
        if name.partition(".")[0] in ("mine", "aid", "deep", "kit"):
            del sys.modules[name]
    for cache in list(folder.rglob("__pycache__")):
        shutil.rmtree(cache)
    importlib.invalidate_caches()


@pytest.fixture(scope="module")
def cluster():
    """One worker that outlives the studies, and has none of their folders on its path."""
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as local, Client(local) as client:
        yield {"workers": None, "scheduler": client}


@pytest.fixture
def folder(cluster, tmp_path, monkeypatch):
    """The folder of the user's script."""
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    forget_modules(tmp_path)


def tables(plugin):
    return scenario(*CHANNELS, slots=5, policy=plugin)


@pytest.mark.parametrize("layout", [*LAYOUTS.values(), COMPILED], ids=[*LAYOUTS, "compiled"])
def test_a_file_s_modules_run_as_edited_here_and_on_a_worker(layout, cluster, tmp_path):
    hashes = set()
    for channel, where in (0, {}), (1, {}), (1, cluster), (2, cluster):
        results = run(tables(write(tmp_path, layout, channel)), **where)
        assert results.summary.reward[0] == channel + 1
        hashes.add(results.manifest["hash"])
    assert len(hashes) == 3


@pytest.mark.parametrize("layout", [*LAYOUTS.values(), COMPILED], ids=[*LAYOUTS, "compiled"])
def test_a_class_s_modules_reach_a_worker_and_the_hash(layout, cluster, folder):
    hashes = set()
    for channel in 0, 1:
        write(folder, {name: s.replace("True)", "False)") for name, s in layout.items()}, channel)
        results = run(tables(imported(folder)), **cluster)
        assert results.summary.reward[0] == channel + 1
        hashes.add(results.manifest["hash"])
    assert len(hashes) == 2


def test_a_worker_needs_no_copy_of_the_modules(cluster, tmp_path):
    plugin = write(tmp_path / "code", LAYOUTS["package"], 2)
    loaded = channelsim.load_scenario(tables(plugin)).policies[0].name
    shutil.rmtree(tmp_path / "code")
    assert run(tables(loaded), **cluster).summary.reward[0] == 3


def test_modules_of_one_name_in_two_folders_stay_apart(cluster, folder):
    write(folder, LAYOUTS["in a function"], 0)
    script_s_module = importlib.import_module("aid")
    policies = [write(folder / str(n), LAYOUTS["in a function"], n) for n in (1, 2)]
    for where in {}, cluster:
        assert run(tables(policies), **where).summary.reward.tolist() == [2, 3]
    assert sys.modules["aid"] is script_s_module
    assert script_s_module.pick() == 0


def test_a_class_that_is_changed_back_runs_so_on_a_worker(cluster, folder):
    write(folder, {"mine.py": policy("self.channel")}, None)
    plugin = imported(folder)
    for plugin.channel in 0, 1, 0:
        assert run(tables(plugin), **cluster).summary.reward[0] == plugin.channel + 1


def test_an_interrupted_folder_reuses_no_run_after_an_edit(tmp_path):
    out = tmp_path / "out"
    study = tables(write(tmp_path, LAYOUTS["module"], 0))
    run(study, out=out)
    manifest = out / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"complete": true', '"complete": false'))
    write(tmp_path, LAYOUTS["module"], 2)
    results = run(study, out=out, set={"run.replications": 2})
    assert results.replications.reward.tolist() == [3, 3]


def test_neither_line_ends_nor_unused_files_change_the_hash(tmp_path):
    study = tables(write(tmp_path, LAYOUTS["package"], 1))
    first = run(study).manifest["hash"]
    for path in tmp_path.rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "kit" / "unused.py").write_text("N = 5")
    assert run(study).manifest["hash"] == first


def test_a_fault_in_a_module_is_refused_before_the_run(tmp_path):
    with pytest.raises(InputError, match=r"mine\.py does not load: SyntaxError.*aid\.py"):
        run(tables(write(tmp_path, LAYOUTS["module"], "(")))


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_plug_in_that_a_worker_cannot_load_names_the_trouble(on_cluster, cluster, tmp_path):
    top = f"import os\nif os.getpid() != {os.getpid()}: import only_on_the_laptop"
    plugin = write(tmp_path, {"mine.py": policy(0, top)}, None)
    trouble = r"a worker on .*mine\.py does not load: .*No module named 'only_on_the_laptop'"
    with pytest.raises(RunError, match=trouble):
        run(
            tables(plugin), set={"run.replications": 2}, **cluster if on_cluster else {"workers": 2}
        )


def test_the_manifest_lists_the_libraries_of_plug_ins(tmp_path):
    layout = {"mine.py": policy(0, "import aid"), "aid.py": "import hypothesis"}
    versions = run(tables(write(tmp_path, layout, None))).manifest["versions"]
    assert versions["hypothesis"] == hypothesis.__version__
    assert {"llvmlite", "pydantic", "numba", "numpy", "scipy"} < set(versions)


def silence(after, sim, offset_db, tag=""):
    yield sim.env.timeout(after)
    sim.set_channel("ch0", offset_db=offset_db)


def test_a_partial_is_a_process_and_its_arguments_enter_the_hash(cluster):
    study, hashes = scenario(rayleigh(150), slots=10, policy="random"), set()
    for after, tag, where in (2, "a" * 32, {}), (2, "b" * 32, cluster), (5, "b" * 32, cluster):
        results = run(study, process=partial(silence, after, offset_db=-200, tag=tag), **where)
        assert results.summary.reward[0] == pytest.approx(14.338 * after)
        hashes.add(results.manifest["hash"])
    assert len(hashes) == 3


def test_a_script_with_sets_has_one_hash_in_every_process(tmp_path):
    top = """
import dataclasses, enum, numba, typing
from aid import WORDS
class Mode(enum.Enum): A, B, C = "abc"
@dataclasses.dataclass(frozen=True)
class Propagation: names: frozenset
T = typing.TypeVar("T")
NESTED = {Propagation(frozenset("uvw")), Propagation(frozenset("xyz")), (T, Mode.A), Mode.B, Mode.C}
@numba.njit
def first(): return 0
"""
    inside = "assert WORDS and NESTED and first and 'a' in {'a', 'b', 'c', 'd'}"
    (tmp_path / "aid.py").write_text("WORDS = set('abcdefgh')")
    (tmp_path / "mine.py").write_text(policy(0, top, inside))
    script = f"""
import channelsim, mine
plugin = dict(name=mine.Mine, avoid=[set("abcdefgh")], score=lambda rate: rate)
for _ in range(2):
    print(channelsim.run({tables("ucbp")} | dict(policies=[plugin]), workers=1).manifest["hash"])
"""
    environment = os.environ | {"PYTHONPATH": str(Path(channelsim.__file__).parents[1])}

    def hashes(seed):
        seeded = environment | {"PYTHONHASHSEED": str(seed)}
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=seeded)

    (only,) = {*hashes(1).split(), *hashes(2).split()}
    (tmp_path / "mine.py").write_text(policy(0, f"\n{top}Propagation.__annotations__", inside))
    assert only in hashes(1)
    (tmp_path / "aid.py").write_text("WORDS = set('abcdefg')")
    assert only not in hashes(1)


def test_a_module_in_a_folder_that_the_plug_in_adds_to_the_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (library := tmp_path / "library").mkdir()
    top = f"import sys\nsys.path.insert(0, {str(library)!r})\nimport far_aid"
    (tmp_path / "mine.py").write_text(policy("far_aid.N", top))
    tables = scenario(*CHANNELS, slots=5, policy=f"{tmp_path}/mine.py:Mine")
    (library / "far_aid.py").write_text("N = 1")
    for _ in range(2):
        assert run(tables, out=tmp_path / "out").summary.reward[0] == 2
    (library / "far_aid.py").write_text("N = 2")
    assert run(tables, out=tmp_path / "out").summary.reward[0] == 3
