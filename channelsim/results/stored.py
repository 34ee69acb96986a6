"""A finished study as data frames, and as CSV files with full precision in a results folder."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from channelsim.core.errors import InputError
from channelsim.core.files import user_path
from channelsim.results.folder import FORMAT_VERSION, SLOT_LOG, Folder, require_complete

_ROWS_PER_CHUNK = 4096
_IF_UPGRADED = "(with --overwrite if channelsim has been upgraded since)"
# A label that a spreadsheet would take for a formula is written after an apostrophe. Those that
# are already there count too, so that reading undoes exactly what writing did.
_FORMULA = r"('*\s*[=+\-@\t\r])"


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """A study's tables, each the CSV file of its name. One that does not apply is empty."""

    manifest: dict[str, Any]
    folder: Path | None
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    replications: pd.DataFrame = field(default_factory=pd.DataFrame)
    curves: pd.DataFrame = field(default_factory=pd.DataFrame)
    comparisons: pd.DataFrame = field(default_factory=pd.DataFrame)
    gains: pd.DataFrame = field(default_factory=pd.DataFrame)
    break_even: pd.DataFrame = field(default_factory=pd.DataFrame)
    break_even_search: pd.DataFrame = field(default_factory=pd.DataFrame)
    channels: pd.DataFrame = field(default_factory=pd.DataFrame)
    transmitters: pd.DataFrame = field(default_factory=pd.DataFrame)
    delays: pd.DataFrame = field(default_factory=pd.DataFrame)
    excerpt: pd.DataFrame = field(default_factory=pd.DataFrame)
    timeline: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return f"Results(\n{self.summary}\n)"

    @property
    def sweep_axes(self) -> list[list[str]]:
        """The keys of each line of `[sweep]`: one, or several that move together."""
        unpaired = [[key] for key in self.manifest["scenario"]["sweep"]]  # Before format 3.
        return list(self.manifest.get("sweep_axes", unpaired))

    @property
    def sweep_keys(self) -> list[str]:
        """The swept keys, which name the first columns of every table."""
        return [key for keys in self.sweep_axes for key in keys]

    @property
    def is_csma(self) -> bool:
        """Whether every point ran under CSMA, and so counts turns in place of slots."""
        return "airtime_data" in self.summary and bool(self.summary["airtime_data"].notna().all())

    @property
    def own_summary(self) -> pd.DataFrame:
        """The summary, with the first transmitter's metrics wherever it plays beside neighbours."""
        summary = self.summary.copy()
        for column in summary.columns.difference(self.sweep_keys):
            if (total := column.removeprefix("own_")) != column:
                has_neighbours = summary["own_reward"].notna()
                summary[total] = summary[column].where(has_neighbours, summary[total])
        return summary

    @property
    def slots(self) -> pd.DataFrame:
        """The whole slot log, read into memory."""
        if self.folder is None or not (self.folder / SLOT_LOG).exists():
            raise InputError("there is no slot log; run with log_slots=True and a folder, out=...")
        try:
            if len(Folder(self.folder).logs()) < self.manifest.get("log_files", 0):
                raise ValueError("some of its files are missing")
            return pd.read_parquet(self.folder / SLOT_LOG)
        except (OSError, ValueError) as error:
            remedy = f"the same run command with --log-slots will restore it {_IF_UPGRADED}"
            raise InputError(f"{self.folder / SLOT_LOG} is damaged: {error}; {remedy}") from None


TABLES: list[str] = [table.name for table in fields(Results) if table.type is pd.DataFrame]


def write_tables(folder: Folder, tables: dict[str, pd.DataFrame]) -> None:
    """Write each table as CSV, with its column types and its number of rows in the manifest."""
    types, rows, files = {}, {}, {}
    for name, frame in tables.items():
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        types[name] = {column.name: str(column.type) for column in table.schema}
        rows[name] = len(table)
        files[f"{name}.csv"] = _csv_chunks(table)
    folder.manifest |= {"columns": types, "rows": rows, "log_files": len(folder.logs())}
    folder.publish(files)


def csv_header(names: Iterable[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(re.sub(f"^{_FORMULA}", r"'\1", n) for n in names)
    return line.getvalue().encode()


def _csv_chunks(table: Any) -> Iterator[bytes]:
    """An Arrow table's file, in pieces of bounded size. Nulls are empty cells."""
    yield csv_header(table.column_names)
    for first in range(0, len(table), _ROWS_PER_CHUNK):
        rows = _replace_in_text(table.slice(first, _ROWS_PER_CHUNK), f"^{_FORMULA}", r"'\1")
        sink = io.BytesIO()
        pyarrow.csv.write_csv(rows, sink, pyarrow.csv.WriteOptions(include_header=False))
        yield sink.getvalue()


def _replace_in_text(table: Any, pattern: str, replacement: str) -> Any:
    columns = [
        pc.replace_substring_regex(column, pattern, replacement, max_replacements=1)
        if column.type in (pa.string(), pa.large_string())
        and pc.any(pc.match_substring_regex(column.unique(), pattern)).as_py()  # Labels repeat.
        else column
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names)


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read a complete study back from its folder."""
    path = user_path(folder)
    if not (manifest := Folder(path).manifest):
        raise InputError(f"{path} holds no results: it has no manifest.json from channelsim")
    if manifest.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer channelsim; upgrade to read it")
    require_complete(path, manifest)
    tables = {name: _read_table(path, name, manifest) for name in manifest["columns"]}
    # Release 0.1.0 counted no rows, but these two tables vouch for each other.
    runs = len(tables["summary"]) * manifest["scenario"]["run"]["replications"]
    if "rows" not in manifest and (rows := len(tables["replications"])) != runs:
        name = "replications.csv" if rows < runs else "summary.csv"
        raise _damaged(path / name, "it has lost rows")
    return Results(manifest, path, **tables)


def _read_table(folder: Path, name: str, manifest: dict[str, Any]) -> pd.DataFrame:
    """Read a table back. The manifest's types keep labels such as "36" and "NA" text."""
    path, types = folder / f"{name}.csv", manifest["columns"][name]
    options = (
        pyarrow.csv.ReadOptions(column_names=[*types], skip_rows_after_names=1, use_threads=False),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=types),
    )
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 1))
            if file.read() != b"\n":  # A number that lost its last digits would still be read.
                raise ValueError("it is cut off within a line")
            file.seek(0)
            cells = pyarrow.csv.read_csv(file, *options)
        table: pd.DataFrame = _replace_in_text(cells, f"^'{_FORMULA}", r"\1").to_pandas()
    except (OSError, ValueError) as error:
        raise _damaged(path, getattr(error, "strerror", None) or str(error)) from None
    if len(table) != (written := manifest.get("rows", {}).get(name, len(table))):
        raise _damaged(path, f"it has {len(table):,} rows, but {written:,} were written")
    return table


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is missing, cut or changed: {cause}; the same run command again will restore it "
        f"{_IF_UPGRADED}"
    )
