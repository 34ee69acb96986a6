"""Digests of the package's code, for the results' hash and the compile cache's key.

Each covers only what can change a number. A new module is covered unless it is listed here.
"""

import hashlib
import re
from functools import cache
from pathlib import Path

from channelsim.core.files import read_source

PACKAGE = Path(__file__).parents[1]

_NO_NUMBERS = (
    *("cli/", "api/", "report/", "/notes.py", "/wording.py", "core/errors.py"),
    *("scenario/checks.py", "results/folder.py", "study/cluster.py", "study/executors.py"),
    "study/task_queue.py",
    "tracefile/",  # The arrays that it reads are hashed instead.
)
_NO_KERNELS = (*_NO_NUMBERS, "study/", "results/", "scenario/", "plugins/")

# Parsing the package would add a third to a short run. This relies on ruff's layout instead, and a
# test checks it against the syntax tree of every module.
_STRINGS = rb"""(?:\s*f?(?:"[^"\n]*"|'[^'\n]*'))+"""
_PROSE = {
    rb'\n *"{3}(?s:.*?)"{3}(?=\n)': b"",
    rb"#(?:(?<=\n#)|(?<=  #))(?: .*)?(?=\n)": b"",
    rb"raise \w+\((?:\n(?s:.*?)\n *\)(?=\n| from)|.*\))": b"raise Exception",
    rb"=(?:(?<=title=)|(?<=description=))" + _STRINGS: b"=None",
}


def without_prose(source: bytes) -> bytes:
    """A module less its docstrings, comments, error messages, titles and descriptions."""
    source = b"\n" + source
    for pattern, replacement in _PROSE.items():
        source = re.sub(pattern, replacement, source)
    return b"\n".join(filter(None, map(bytes.rstrip, source.split(b"\n"))))


@cache
def _code(path: Path) -> bytes:
    return without_prose(read_source(path)) if path.suffix == ".py" else read_source(path)


@cache
def _digest(left_out: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for path in sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.csv")]):
        name = path.relative_to(PACKAGE).as_posix()
        if not (name.startswith(left_out) or name.endswith(left_out)):
            digest.update(_code(path) + b"\0")
    return digest.hexdigest()


def results_digest() -> str:
    """Of the code and the data tables that decide a study's numbers."""
    return _digest(_NO_NUMBERS)


def kernel_digest() -> str:
    """Of the code that a kernel can be compiled from."""
    return _digest(_NO_KERNELS)
