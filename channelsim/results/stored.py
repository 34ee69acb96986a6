"""A finished study as data frames, and its files in a results folder."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from channelsim.core.errors import InputError
from channelsim.core.files import user_path
from channelsim.results import csv_text
from channelsim.results.folder import (
    FORMAT_VERSION,
    SLOT_LOG,
    Folder,
    read_manifest,
    require_complete,
)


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

    def __repr__(self) -> str:
        return f"Results(\n{self.summary}\n)"

    @property
    def sweep_keys(self) -> list[str]:
        """The swept keys, which name the first columns of every table."""
        return list(self.manifest["scenario"]["sweep"])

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
            remedy = "run the study again with --log-slots and --overwrite"
            raise InputError(f"{self.folder / SLOT_LOG} is damaged: {error}; {remedy}") from None


TABLES = [table.name for table in fields(Results) if table.type is pd.DataFrame]


def write_tables(folder: Folder, tables: dict[str, pd.DataFrame]) -> None:
    """Write each table as CSV, with its column types and its number of rows in the manifest."""
    arrow = {
        name: pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
        for name, table in tables.items()
    }
    folder.manifest["columns"] = {
        name: {column.name: str(column.type) for column in table.schema}
        for name, table in arrow.items()
    }
    folder.manifest["rows"] = {name: len(table) for name, table in arrow.items()}
    folder.manifest["log_files"] = len(folder.logs())
    folder.publish({f"{name}.csv": csv_text.chunks(table) for name, table in arrow.items()})


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read a complete study back from its folder."""
    path = user_path(folder)
    if (manifest := read_manifest(path)) is None:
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
    path = folder / f"{name}.csv"
    try:
        table: pd.DataFrame = csv_text.read(path, manifest["columns"][name]).to_pandas()
    except (OSError, ValueError) as error:
        raise _damaged(path, getattr(error, "strerror", None) or str(error)) from None
    if len(table) != (written := manifest.get("rows", {}).get(name, len(table))):
        raise _damaged(path, f"it has {len(table):,} rows, but {written:,} were written")
    return table


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is missing, cut or changed: {cause}; the same run command again will restore it "
        "(with --overwrite if channelsim has been upgraded since)"
    )
