"""Writing a file so that it is either whole or not there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

UNFINISHED = ".channelsim-unfinished-"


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
