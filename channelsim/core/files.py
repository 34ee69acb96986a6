"""Paths as users type them, reading source, and writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

UNFINISHED = ".channelsim-unfinished-"


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` for the home folder. `Path.expanduser` would raise on a name like "~old.csv"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_source(path: Path) -> bytes:
    """The same bytes whichever line ends an editor or a checkout gave the file."""
    return path.read_bytes().replace(b"\r\n", b"\n")


def unfinished_path(folder: Path) -> Path:
    return folder / f"{UNFINISHED}{uuid4().hex}"


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    draft = unfinished_path(path.parent)
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
