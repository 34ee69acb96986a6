"""Paths as users type them, reading source, and writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

UNFINISHED = ".channelsim-unfinished-"


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand `~` to the home folder. `Path.expanduser` would raise on a name like "~old.csv"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_source(path: Path) -> bytes:
    """Read a file with CRLF as LF, so that its hash does not depend on the checkout."""
    return path.read_bytes().replace(b"\r\n", b"\n")


def unfinished_path(folder: Path) -> Path:
    """A new name for a file that is being written, by which a later run can clear it away."""
    return folder / f"{UNFINISHED}{uuid4().hex}"


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file, which replaces `path` only if the block ends without an error."""
    draft = unfinished_path(path.parent)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
