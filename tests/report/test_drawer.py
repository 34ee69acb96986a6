"""The process that renders a run's report. Only a Python without Matplotlib loaded starts it."""

import json
import subprocess
import sys

import pytest
from tools import rayleigh, scenario

import channelsim

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the process")

# It has no `__main__` guard. Its SimPy process acts while the study's only run is played.
SCRIPT = """
import json, os, signal, sys
import psutil
import channelsim

def drawers():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if "channelsim.report.drawer" in child.cmdline()]

def process(controls):
    print(len(drawers()))
    {act}
    yield controls.env.timeout(1)

try:
    options = dict(out="out", report=True, quiet=True, process=process, workers={workers})
    channelsim.run(json.loads(sys.argv[1]), **options)
except KeyboardInterrupt:
    print("interrupted")
print(len(psutil.Process().children()), "matplotlib" in sys.modules)
"""


def printed(folder, workers, act="pass"):
    """The drawers during the run, the children after it, and whether it loaded Matplotlib."""
    (folder / "script.py").write_text(SCRIPT.format(act=act, workers=workers))
    command = [sys.executable, "script.py", json.dumps(scenario(rayleigh([10, 14]), slots=50))]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=300, start_new_session=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def report_files(folder):
    paths = [folder / "report.html", *folder.glob("figures/*")]
    return {path.name: path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    ("workers", "act", "expected"),
    [
        (2, "pass", ["1", "0", "False"]),
        (2, "drawers()[0].kill()", ["1", "0", "True"]),
        (1, "pass", ["0", "0", "True"]),
    ],
    ids=["it draws", "it is killed", "one worker has none"],
)
def test_the_report_is_the_same_whoever_draws_it(tmp_path, workers, act, expected):
    assert printed(tmp_path, workers, act) == expected
    channelsim.write_report(channelsim.load_results(tmp_path / "out"), tmp_path / "here")
    assert report_files(tmp_path / "out") == report_files(tmp_path / "here")


def test_ctrl_c_leaves_no_process_and_no_traceback(tmp_path):
    assert printed(tmp_path, 2, "os.killpg(0, signal.SIGINT)") == ["1", "interrupted", "0", "False"]
