"""Every policy makes the same decisions uncompiled, as in a debugger, and with bounds checks."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from tools import every_policy, play, rayleigh, scenario, two_states

from channelsim.policies.ucbp.envelope import MANY_CHANNELS

SCRIPT = """
import pickle, sys
from tools import play
runs = [play(tables) for tables in pickle.load(sys.stdin.buffer)]
pickle.dump([(run.logs, run.outcome) for run in runs], sys.stdout.buffer)
"""
PRICED = {"cost": 1, "airtime_us": 40, "switch_us": 20}
FEATURES = {
    "the paper's": {"probe": {"cost": 1}},
    "imperfect": {
        "link": {"model": "shannon", "adaptation": "measured"},
        "probe": PRICED | {"noise_db": 2, "max_per_slot": 2},
        "events": [{"at_s": 0.3, "channel": "ch2", "offset_db": -15}],
    },
    "a real link": {
        "link": {"model": "ieee80211a", "adaptation": "ack", "waterfall_db": 1},
        "probe": PRICED,
        "energy": {"probe_uj": 1, "send_uj": 15, "bits_per_uj": 1000},
        "interferers": [
            {"channel": ["ch1", "ch2"], "mean_on_ms": 9, "mean_off_ms": 30, "inr_db": 9}
        ],
    },
    "contended": {"network": {"transmitters": 2}, "probe": PRICED},
    "csma": {
        "link": {"model": "ieee80211a", "adaptation": "ack", "waterfall_db": 1},
        "probe": PRICED | {"noise_db": 2, "max_per_slot": 2},
        "network": {"transmitters": 2, "contention": "csma"},
        "traffic": {"load_mbps": 4},
        "csma": {"txop_us": 1500},
    },
}
QUEUED = {"traffic": {"load_mbps": 30}, "network": {"transmitters": 3, "contention": "share"}}


def cases(*features):
    channels = rayleigh([12, 14, 16], doppler_hz=10)
    chains = two_states(0.2, 0.7, snr_db=[4, 19], count=3)
    return [
        scenario(chains if policy == "whittle" else channels, slots=600, policy=policy, **tables)
        for tables in map(FEATURES.get, features)
        for adaptation in [tables.get("link", {}).get("adaptation", "ideal")]
        for policy in [*every_policy(adaptation, "csma" in tables), "whittle"]
    ] + [
        scenario(channels, slots=600, **QUEUED),
        scenario(two_states(0.1, 0.8, count=11), slots=1200, probe=PRICED),
        scenario(rayleigh(np.linspace(5, 20, MANY_CHANNELS)), slots=300, probe=PRICED),
        scenario(channels, slots=600, policy="sequential", **FEATURES["csma"]),
    ]


def python(code, given=None, **variables):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(command, input=pickle.dumps(given), env=environment, capture_output=True)


@pytest.mark.parametrize(
    ("variable", "features"),
    [("NUMBA_DISABLE_JIT", FEATURES), ("NUMBA_BOUNDSCHECK", ["imperfect", "a real link"])],
)
def test_the_results_are_those_of_the_usual_kernels(variable, features):
    scenarios = cases(*features)
    done = python(SCRIPT, scenarios, **{variable: "1"})
    assert done.returncode == 0, done.stderr.decode()
    for tables, found in zip(scenarios, pickle.loads(done.stdout), strict=True):
        usual = play(tables)
        np.testing.assert_equal(found, (usual.logs, usual.outcome), err_msg=str(tables))


def test_bounds_are_checked_though_an_unchecked_kernel_is_cached():
    code = """
import numpy as np
from channelsim.channels.base import _scale
_scale(np.ones((1, 9), np.float32), 0, np.ones(1), np.ones((2, 4))[:1], 0, 5)
"""
    assert python(code, NUMBA_BOUNDSCHECK="0").returncode == 0
    assert b"IndexError" in python(code, NUMBA_BOUNDSCHECK="1").stderr
