"""Separate processes that share one compile cache."""

import json
import os
import subprocess
import sys

import pytest
from tools import rayleigh, scenario

from channelsim.core import jit

SCRIPT = """
import json, sys
import channelsim
from channelsim.core.jit import on_compile

compiled = []
with on_compile(lambda: compiled.append(True)):
    rewards = [channelsim.Simulation(tables).run()["reward"] for tables in json.loads(sys.argv[1])]
print(json.dumps([rewards, bool(compiled)]))
"""


def variant(policy="ucbp", **tables):
    return scenario(rayleigh([14, 15, 16, 17]), slots=2000, policy=policy, **tables)


def in_new_process(cache, *scenarios):
    """Each scenario's reward, and whether anything had to be compiled."""
    command = [sys.executable, "-c", SCRIPT, json.dumps(scenarios)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return json.loads(subprocess.check_output(command, env=environment))


def test_variants_that_were_cached_apart_stay_apart_in_one_process(tmp_path):
    in_new_process(tmp_path, variant("random"))  # So that each later process compiles one kernel.
    variants = [
        variant(),
        variant(link={"adaptation": "measured"}),
        variant(traffic={"load_mbps": 20}),
        variant(network={"transmitters": 3}),
        variant(network={"transmitters": 3, "contention": "share"}),
    ]
    alone = [in_new_process(tmp_path, each)[0][0] for each in variants]
    assert len(set(alone)) == len(variants)
    assert in_new_process(tmp_path, *variants) == [alone, False]
    assert in_new_process(tmp_path, *variants[::-1]) == [alone[::-1], False]


def test_cut_cache_files_are_compiled_anew(tmp_path):
    rewards, _ = in_new_process(tmp_path, variant("random"))
    indexes = sorted(tmp_path.rglob("*.nbi"))
    assert len(indexes) >= 3
    data = [index.with_suffix(".1.nbc") for index in indexes]
    for path in indexes[0], *data[1:]:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    data[1].write_bytes(b"")
    assert in_new_process(tmp_path, variant("random")) == [rewards, True]
    assert in_new_process(tmp_path, variant("random")) == [rewards, False]


def test_code_that_was_saved_for_other_types_is_not_run(tmp_path):
    """As two processes can leave it, if each saves one of a kernel's signatures at once."""
    (tmp_path / "rotor.py").write_text(
        "class Steady:\n"
        "    def __init__(self, rng): pass\n"
        "    def snr_db(self, times_s): return 20 + 0 * times_s\n"
    )
    plugin = scenario({"model": f"{tmp_path}/rotor.py:Steady"}, slots=100, policy="random")
    rewards, _ = in_new_process(tmp_path, variant("random"), plugin)
    singles, doubles = sorted(tmp_path.rglob("*_scale*.nbc"))
    doubles.write_bytes(singles.read_bytes())
    assert in_new_process(tmp_path, variant("random"), plugin) == [rewards, True]


@pytest.mark.parametrize("mark", [jit.step, jit.rare_step, jit.disjoint_step, jit.kernel])
def test_a_closure_is_named_after_all_that_it_captures(mark):
    def holding(captured):
        def closure():
            return captured

        closure.__module__ = "channelsim.example"
        return closure

    def name(captured):
        return mark(holding(captured)).__qualname__

    assert name(holding(True)) == name(holding(True))
    unknown = object()
    captures = True, False, 1, holding(True), holding(False), unknown, unknown
    assert len(set(map(name, captures))) == len(captures)
