"""A trace that is given in memory, as `data`, in place of a file."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import pandas as pd

from channelsim.core import limits


class Data:
    """A private copy of an array or a data frame. Two are equal if their contents are."""

    def __init__(self, given: Any) -> None:
        try:
            cells = _as_cells(given)
        except (TypeError, ValueError) as error:
            raise ValueError(f"must be an array or a data frame: {error}") from None
        if cells.size > limits.TRACE_CELLS:
            raise ValueError(f"has over {limits.TRACE_CELLS:,} cells; give a part of it")
        self.cells = cells.copy()
        if isinstance(cells, np.ndarray):
            layout, content = repr(cells.dtype), self.cells
        else:
            layout = repr([list(cells.columns), cells.index.names, list(cells.dtypes)])
            hashable = cells.apply(lambda one: one.map(str) if one.dtype == object else one)
            content = pd.util.hash_pandas_object(hashable).to_numpy()
        digest = hashlib.sha256(f"{layout} {cells.shape}".encode())
        digest.update(content.view(np.uint8))
        self.digest = digest.hexdigest()

    @classmethod
    def of(cls, given: Any) -> Data:
        return given if isinstance(given, Data) else cls(given)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """So that a list of arrays, each of them copied already, makes one."""
        return np.array(self.cells, dtype)

    def __repr__(self) -> str:
        """What messages, the manifest and a sweep's column call it."""
        kind = "array" if isinstance(self.cells, np.ndarray) else "data frame"
        return f"{kind} {self.digest[:12]} ({' x '.join(f'{n:,}' for n in self.cells.shape)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Data) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)


def _as_cells(given: Any) -> Any:
    """A data frame of what has names for its columns, and an array of anything else."""
    if hasattr(given, "to_pandas"):  # Of Polars, Arrow or xarray.
        given = given.to_pandas()
    if isinstance(given, pd.DataFrame | pd.Series | Mapping):
        return pd.DataFrame(given)
    array = (
        np.where(given.mask, np.nan, given.data) if np.ma.is_masked(given) else np.asarray(given)
    )
    if array.dtype.hasobject or not array.ndim:
        raise ValueError(f"it is {given!r:.60}; a file's name goes in file, and NaN marks a gap")
    return array
