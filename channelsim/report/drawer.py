"""A process that gets Matplotlib ready while a study runs, and then renders its report.

Loading Matplotlib takes as long as a short study, and drawing longer still. Once loaded, the
process forks to draw on every core, which the user's own, with its threads, could not safely do.
"""

import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from subprocess import DEVNULL, PIPE, Popen
from typing import Any
lazy from concurrent.futures import ProcessPoolExecutor
lazy from multiprocessing import get_context

lazy from loky import cpu_count

lazy from channelsim.report.page import render_files, warm_up
lazy from channelsim.results.stored import Results

type Render = Callable[[Results], dict[str, bytes]]

_MOST_CORES = 8  # A report has about as many figures.
_forked: Callable[[Any], Any]


@contextmanager
def renderer(cores: int | None) -> Iterator[Render]:
    """Give a function like `render_files`, for one call, that may use these cores, or all."""
    process = None
    # Only Linux forks safely. A Matplotlib that is loaded is ready, and may have a user's fonts.
    is_useful = sys.platform == "linux" and "matplotlib" not in sys.modules
    if is_useful and (usable := cores or cpu_count()) > 1:
        with suppress(OSError):
            process = _start(min(usable, _MOST_CORES))
    try:
        yield partial(_render, process)
    finally:
        if process:
            with suppress(OSError), process:
                os.killpg(process.pid, signal.SIGKILL)


def _start(cores: int) -> Popen[bytes]:
    """Start it in a group of its own, which Ctrl-C does not reach and one signal ends."""
    command = [sys.executable, "-P", "-m", __name__, str(cores)]
    ours = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    return Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=os.environ | ours, process_group=0
    )


def _render(process: Popen[bytes] | None, results: Results) -> dict[str, bytes]:
    if process and process.stdin and process.stdout:
        # What failed there is done again here, where its error can be seen.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump(results, process.stdin)
            process.stdin.flush()
            return dict(pickle.load(process.stdout))
    return render_files(results)


def _serve(cores: int) -> None:
    """Render the results that come on standard input. If the parent dies, that input ends."""
    gc.disable()
    answer, sys.stdout = sys.stdout.buffer, sys.stderr
    warm_up()
    files = render_files(pickle.load(sys.stdin.buffer), partial(_map_in_forks, cores))
    pickle.dump(files, answer)
    answer.flush()


def _map_in_forks(cores: int, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    global _forked
    _forked = function  # The forks inherit it with its tables, which need no pickling then.
    # They let go of the parent's pipe, which must end if this process dies.
    with ProcessPoolExecutor(cores, get_context("fork"), os.dup2, (2, 1)) as pool:
        return list(pool.map(_call_forked, items))


def _call_forked(item: Any) -> Any:
    return _forked(item)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
