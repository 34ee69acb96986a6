"""Tables whose cells have types: arrays and data frames, in memory or in a file."""

import math
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
lazy from scipy.io import matlab

from channelsim.core.errors import BadKeyError
from channelsim.tracefile import FileKeys
from channelsim.tracefile.table import COMPLEX_REMEDY, Table, limit_size, pick


def read_parquet(path: Path, keys: FileKeys) -> Table:
    if keys.transpose:
        raise BadKeyError("transpose", "is Parquet, whose columns cannot be turned into rows")
    with pq.ParquetFile(path) as file:
        meta = file.metadata
        size_bytes = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
        limit_size(size_bytes, meta.num_rows * meta.num_columns)
        frame = file.read().to_pandas(ignore_metadata=True)
    return _table(frame, [re.sub(r"^__index_level_\d+__$", "", name) for name in frame], keys)


def read_npy(path: Path, keys: FileKeys) -> Table:
    # Mapping checks the shape against the size.
    return _stored_array(np.load(path, mmap_mode="r", allow_pickle=False), "NumPy", keys)


def read_npz(path: Path, keys: FileKeys) -> Table:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        name = pick(archive.files, keys.array, "array")
        sizes = {one.filename.removesuffix(".npy"): one.file_size for one in archive.zip.filelist}
        limit_size(size_bytes=sizes[name])
        return _stored_array(np.asarray(archive[name]), "NumPy", keys)


def read_mat(path: Path, keys: FileKeys) -> Table:
    """One variable of a MATLAB file. A row vector is one channel, as a column vector is."""
    with path.open("rb") as file:
        if matlab.matfile_version(path)[0] == 2:
            remedy = "save it again with save(..., '-v7')"
            raise BadKeyError("file", f"is in MATLAB's format v7.3, which is HDF5; {remedy}")
        with suppress(TypeError):  # SciPy can list no file that holds a table, a string or a date.
            shapes = [
                shape for name, shape, _ in matlab.whosmat(file) if keys.array in (None, name)
            ]
            limit_size(cells=max(map(math.prod, shapes), default=0))
        with warnings.catch_warnings(action="ignore"):  # Of variables that it cannot read.
            variables = matlab.loadmat(file, spmatrix=False)
    name = pick([name for name in variables if not name.startswith("__")], keys.array, "array")
    array = variables[name]
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufc":
        problem = f"{name!r} is a struct, a cell, a table, text or sparse"
        raise BadKeyError("array", f"{problem}; save its numbers as a plain matrix")
    return _stored_array(np.atleast_1d(array.squeeze()), "MATLAB", keys)


def _stored_array(array: Any, origin: str, keys: FileKeys) -> Table:
    limit_size(cells=array.size)
    table = from_array(array, keys)
    if keys.unit is None:
        remedy = 'set unit to "db", "power" (linear power), "amplitude" or "flag"'
        problem = f"is a {origin} array, which does not say what it holds"
        raise BadKeyError("unit", f"{problem}; {remedy}")
    return table


def from_array(array: Any, keys: FileKeys) -> Table:
    """An array of shape (samples,) or (samples, channels), or one of records with named fields."""
    if array.ndim not in (1, 2):
        remedy = "give one of samples x channels"
        raise BadKeyError("file", f"is not a table, but of the shape {array.shape}; {remedy}")
    # pandas needs the machine's byte order, and a column of booleans would be no channel.
    array = np.array(array, np.uint8 if array.dtype == bool else array.dtype.newbyteorder("="))
    if array.dtype.names:
        return from_frame(pd.DataFrame(array), keys)
    return _table(pd.DataFrame(array.T if keys.transpose else array, copy=False), None, keys)


def from_frame(frame: pd.DataFrame, keys: FileKeys) -> Table:
    """A data frame. Its index is a column too, unless it merely numbers the rows."""
    frame = (frame.T if keys.transpose else frame).infer_objects()
    kind, is_named = frame.index.dtype.kind, any(frame.index.names)
    if kind in "Mm" and not is_named:
        frame = frame.rename_axis("time")
    if is_named or kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    labels = (label if isinstance(label, tuple) else [label] for label in frame.columns)
    return _table(frame, [" ".join(map(str, label)) for label in labels], keys)


def _table(frame: pd.DataFrame, names: list[str] | None, keys: FileKeys) -> Table:
    """The frame's cells under these names, with complex numbers as their magnitudes."""
    rows, columns = frame.shape
    cells = frame.set_axis(range(1, rows + 1)).set_axis(range(columns), axis="columns")
    gains = cells.select_dtypes(["complex64", "complex128"])
    if keys.unit == "amplitude" and not gains.empty:
        values = gains.to_numpy(np.complex128)
        magnitudes = pd.DataFrame(np.hypot(values.real, values.imag), gains.index, gains.columns)
        cells = cells.drop(columns=gains.columns).join(magnitudes).sort_index(axis="columns")
    elif not gains.empty and (names is None or not (keys.columns or keys.value)):
        raise BadKeyError("unit", f"holds complex numbers; {COMPLEX_REMEDY}")
    if names is None:
        return Table(cells, [str(n + 1) for n in range(columns)], has_header=False)
    return Table(cells, [name.strip() for name in names])
