"""From a text or Parquet file to a `Table`, within the limits on size."""

import csv
import gzip
import io
import re
import warnings
import zlib
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from channelsim import limits
from channelsim.channels.trace.cells import NO_VALUE
from channelsim.channels.trace.keys import FileKeys
from channelsim.channels.trace.layout import COMMENT, HEAD_LINES, Layout, find_layout
from channelsim.channels.trace.table import Table, matching
from channelsim.errors import BadKeyError

_TOO_MANY_CELLS = "has more cells than there are columns; check separator, decimal and header_row"


def read_table(path: Path, keys: FileKeys) -> Table:
    """Parse the file, whose first bytes tell its format."""
    _limit_size(size_bytes=path.stat().st_size)
    with path.open("rb") as file:
        magic = file.read(4)
    try:
        if magic == b"PAR1":
            return _read_parquet(path, keys)
        with gzip.open(path) if magic.startswith(b"\x1f\x8b") else path.open("rb") as stream:
            content = stream.read(limits.TRACE_BYTES + 1)
        _limit_size(size_bytes=len(content))
        content = _as_utf8(content, keys.encoding)
        return _read_text(content, keys)
    except (EOFError, zlib.error, csv.Error, pa.ArrowException) as error:
        raise BadKeyError("file", f"is damaged, or not a table: {error}") from None


def _limit_size(size_bytes: int = 0, cells: int = 0) -> None:
    if size_bytes > limits.TRACE_BYTES:
        raise BadKeyError("file", f"holds over {limits.TRACE_BYTES:,} bytes; save a part of it")
    if cells > limits.TRACE_CELLS:
        raise BadKeyError("file", f"has over {limits.TRACE_CELLS:,} cells; save a part of it")


def _read_parquet(path: Path, keys: FileKeys) -> Table:
    for key in ("separator", "decimal", "header_row", "encoding"):
        if getattr(keys, key) is not None:
            raise BadKeyError(key, "is Parquet, and this key is for text files")
    with pq.ParquetFile(path) as file:
        about = file.metadata
        size_bytes = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        _limit_size(size_bytes, about.num_rows * about.num_columns)
        columns = file.read()
    names = [re.sub(r"^__index_level_\d+__$", "", name).strip() for name in columns.column_names]
    cells = columns.to_pandas(ignore_metadata=True).set_axis(range(len(names)), axis="columns")
    cells.index += 1
    return Table(cells, names, row_word="row")


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    """With no byte-order mark, and "\\n" for every kind of line end."""
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8").read()
    except LookupError:
        raise BadKeyError("encoding", f"{encoding!r} is not a text encoding") from None
    except UnicodeError:
        raise BadKeyError(
            "encoding",
            f"is not {encoding or 'UTF-8'} text; save it as UTF-8 CSV, "
            'or set encoding, such as "cp1252" or "utf-16"',
        ) from None
    return text.removeprefix("\ufeff").encode()


def _read_text(content: bytes, keys: FileKeys) -> Table:
    head = list(islice(io.BytesIO(content), HEAD_LINES + (keys.header_row or 0)))
    layout = find_layout([line.decode().rstrip("\n") for line in head], keys)
    body = content[sum(map(len, head[: layout.first_line - 1])) :]
    _limit_size(cells=body.count(b"\n") * layout.width)
    if b"#" in body:
        body = re.sub(f"(?m)^{COMMENT}.*".encode(), b"", body)
    has_late_commas = layout.separator != "," and b"," in body and b"." not in body
    decimal = layout.decimal or ("," if has_late_commas else ".")
    names = layout.names or [str(column + 1) for column in range(layout.width)]
    # Labels stay text: "007" and "NA" are names.
    labels = {
        i for name in (keys.channel, *(keys.where or ())) if name for i in matching(names, name)
    }
    cells = _parse(body, layout, decimal, labels)
    cells = _without_empty_rows(cells, body, layout)
    return Table(cells, names, layout.names is not None, layout.units, decimal)


def _parse(body: bytes, layout: Layout, decimal: str, labels: set[int]) -> pd.DataFrame:
    spare = layout.width  # One column more, to hold what follows a trailing separator.
    # pandas refuses more names than the file has columns, so the file gets a header this wide.
    ruler = layout.separator.join(["0"] * (spare + 1)).encode() + b"\n"
    try:
        with warnings.catch_warnings():
            # With too many cells in its first row, pandas only warns, and drops them.
            warnings.simplefilter("error", pd.errors.ParserWarning)
            cells = pd.read_csv(
                io.BytesIO(ruler + body),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=decimal,
                header=0,
                names=range(spare + 1),
                index_col=False,
                dtype=dict.fromkeys(labels, "string"),
                keep_default_na=False,
                na_values={i: [""] if i in labels else list(NO_VALUE) for i in range(spare + 1)},  # type: ignore[misc]
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
    except pd.errors.ParserWarning:
        raise BadKeyError("separator", f"line {layout.first_line} {_TOO_MANY_CELLS}") from None
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            number = int(line[1]) + layout.first_line - 2
            raise BadKeyError("separator", f"line {number} {_TOO_MANY_CELLS}") from None
        raise BadKeyError("file", f"cannot be parsed: {str(error).strip()}") from None
    cells.index += layout.first_line
    if len(overflowing := cells.index[cells[spare].notna()]):
        raise BadKeyError("separator", f"line {overflowing[0]} {_TOO_MANY_CELLS}")
    return cells.drop(columns=spare)


def _without_empty_rows(cells: pd.DataFrame, body: bytes, layout: Layout) -> pd.DataFrame:
    """An empty line is no sample, but a row of "NaN" is a missing one; only the text tells."""
    is_empty = cells.isna().all(axis="columns")
    is_doubtful = cells.iloc[:, -1].isna() if layout.separator == " " else is_empty
    if not is_doubtful.any():
        return cells
    lines = body.splitlines()
    if len(lines) != len(cells):  # A quoted cell spans lines.
        return cells[~is_empty]
    empty = []
    for number in cells.index[is_doubtful]:
        line = lines[number - layout.first_line]
        if not line.strip(b' \t"' + layout.separator.encode()):
            empty.append(number)
        elif layout.separator == " " and len(line.split()) < layout.width:
            raise BadKeyError(
                "separator",
                f"line {number} lacks a cell, and spaces do not show which; write NaN for it",
            )
    return cells.drop(index=empty)
