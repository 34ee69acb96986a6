"""CSV with full precision, in which a spreadsheet takes no label for a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_ROWS_PER_CHUNK = 4096
# Apostrophes that are already there count too, so that reading undoes exactly what writing did.
_FORMULA = r"('*\s*[=+\-@\t\r])"


def header(names: Iterable[str]) -> bytes:
    """The line of column names."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(re.sub(f"^{_FORMULA}", r"'\1", n) for n in names)
    return line.getvalue().encode()


def _replace_in_text(table: Any, pattern: str, replacement: str) -> Any:
    columns = [
        pc.replace_substring_regex(column, pattern, replacement, max_replacements=1)
        if column.type in (pa.string(), pa.large_string())
        else column
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names)


def rows(table: Any) -> bytes:
    """The lines of an Arrow table's rows, in which nulls are empty cells."""
    sink = io.BytesIO()
    options = pyarrow.csv.WriteOptions(include_header=False)
    pyarrow.csv.write_csv(_replace_in_text(table, f"^{_FORMULA}", r"'\1"), sink, options)
    return sink.getvalue()


def chunks(table: Any) -> Iterator[bytes]:
    """An Arrow table's whole file, in pieces of bounded size."""
    yield header(table.column_names)
    for first in range(0, len(table), _ROWS_PER_CHUNK):
        yield rows(table.slice(first, _ROWS_PER_CHUNK))


def read(path: Path, column_types: dict[str, str]) -> Any:
    """Read an Arrow table back. The types keep labels such as "36" and "NA" text."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1))
        if file.read() != b"\n":  # A number that lost its last digits would still be read.
            raise ValueError("it is cut off within a line")
        file.seek(0)
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(
                column_names=list(column_types), skip_rows_after_names=1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=column_types),
        )
    return _replace_in_text(table, f"^'{_FORMULA}", r"\1")
