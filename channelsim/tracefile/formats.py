"""Which reader makes a `Table` of a file or of `Data`, and which keys apply to it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from channelsim.core.errors import BadKeyError
from channelsim.tracefile import FileKeys, arrays
from channelsim.tracefile.data import Data
from channelsim.tracefile.table import Table, limit_size
from channelsim.tracefile.text import read_text
from channelsim.tracefile.workbook import read_workbook

Reader = Callable[[Path, FileKeys], Table]

_PARQUET, _NUMPY, _ZIP, _OLD_OFFICE = b"PAR1", b"\x93NUM", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_READERS_OF_KEY: dict[str, tuple[str, list[Reader]]] = {
    **dict.fromkeys(("separator", "encoding", "last_line"), ("text", [read_text])),
    **dict.fromkeys(("decimal", "header_row"), ("text or a workbook", [read_text, read_workbook])),
    "sheet": ("a workbook", [read_workbook]),
    "array": ("a .npz or .mat file", [arrays.read_npz, arrays.read_mat]),
}


def read_table(source: Path | Data, keys: FileKeys) -> Table:
    """The cells of a file, or of data in memory."""
    try:
        if isinstance(source, Data):
            _refuse_other_keys(None, keys)
            is_array = isinstance(source.cells, np.ndarray)
            return (arrays.from_array if is_array else arrays.from_frame)(source.cells, keys)
        limit_size(size_bytes=source.stat().st_size)
        read = _reader(source)
        _refuse_other_keys(read, keys)
        return read(source, keys)
    except BadKeyError, OSError:
        raise
    except Exception as error:  # On a damaged file, the libraries can raise anything.
        raise BadKeyError("file", f"is damaged, or not a table: {str(error).strip()}") from None


def _reader(path: Path) -> Reader:
    """The file's first bytes tell its format, and where they cannot, its name does."""
    with path.open("rb") as file:
        head = file.read(128)
    magic, suffix = head[:4], path.suffix.lower()
    if magic == _OLD_OFFICE:
        remedy = "save it as .xlsx with no password"
        raise BadKeyError("file", f"is an old .xls workbook, or has a password; {remedy}")
    if magic == _ZIP:
        return arrays.read_npz if suffix == ".npz" else read_workbook
    if suffix == ".mat" and b"\0" in head:  # `save -ascii` writes text under this name.
        return arrays.read_mat
    return {_PARQUET: arrays.read_parquet, _NUMPY: arrays.read_npy}.get(magic, read_text)


def _refuse_other_keys(read: Reader | None, keys: FileKeys) -> None:
    for key, (what, readers) in _READERS_OF_KEY.items():
        if getattr(keys, key) is not None and read not in readers:
            raise BadKeyError(key, f"is not {what}, which this key is for")
