"""The channels' kernels give the same bits uncompiled, so a debugger sees what a run computes."""

import os
import pickle
import subprocess
import sys

import numpy as np
from fading_tools import SLOT_S, simulate
from trace_tools import LONG, read

from channelsim.channels.discrete import Discrete
from channelsim.channels.markov import Markov
from channelsim.channels.nakagami import Nakagami
from channelsim.channels.rician import Rayleigh
from channelsim.channels.tdl import Tdl

SLOTS = 2100
SCRIPT = """
import pickle, sys
from fading_tools import simulate
pickle.dump([simulate(*case) for case in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
"""


def test_uncompiled_kernels_give_the_same_samples():
    in_turn = "".join(f"{3 * n},{'aab'[n % 3]},{n % 17 - 3.5}\n" for n in range(200))
    entries = [
        Rayleigh(mean_snr_db=3, doppler_hz=70, shadowing_db=6, shadowing_time_s=0.05),
        Nakagami(mean_snr_db=3, m=1.3, doppler_hz=400),
        Tdl(mean_snr_db=3, count=2, profile="D", delay_spread_ns=30, subband_mhz=0),
        Markov(snr_db=[0, 20], transitions=[[0.9, 0.1], [0.3, 0.7]]),
        Discrete(values=[1, 2, 7], weights=[1, 5, 2]),
        read("time_ms,channel,snr\n" + in_turn, **LONG),
        Rayleigh(mean_snr_db=3, count=5, correlation=1.2 * np.eye(5) - 0.2),
    ]
    ages_slots = [1.4, 1.4, 0, 0, 0, 1.4, 0]
    cases = [(e, [SLOTS], age * SLOT_S) for e, age in zip(entries, ages_slots, strict=True)]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output(
        [sys.executable, "-W", "error", "-c", SCRIPT], input=pickle.dumps(cases), env=environment
    )
    for case, uncompiled in zip(cases, pickle.loads(output), strict=True):
        np.testing.assert_equal(uncompiled, simulate(*case), err_msg=case[0].model)
