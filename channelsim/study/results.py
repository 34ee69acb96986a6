"""A finished study as data frames, and its files in a results folder."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from channelsim.errors import InputError
from channelsim.study import csv_text
from channelsim.study.folder import (
    FORMAT_VERSION,
    SLOT_LOG,
    Folder,
    read_manifest,
    require_complete,
)


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """Each table is the CSV file of its name; one that does not apply is empty."""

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
        return list(self.manifest["scenario"]["sweep"])

    @property
    def own_summary(self) -> pd.DataFrame:
        """The summary, with the first transmitter's figures wherever it plays beside neighbours."""
        summary = self.summary
        own = [name for name in summary.columns.difference(self.sweep_keys) if name[:4] == "own_"]
        return summary.assign(
            **{n[4:]: summary[n].where(summary["own_reward"].notna(), summary[n[4:]]) for n in own}
        )

    @property
    def slots(self) -> pd.DataFrame:
        """The whole slot log, read into memory."""
        if self.folder is None or not (self.folder / SLOT_LOG).exists():
            raise InputError("there is no slot log; run with log_slots=True and a folder, out=...")
        return pd.read_parquet(self.folder / SLOT_LOG)


TABLES = [each.name for each in fields(Results) if each.type is pd.DataFrame]


def write_tables(folder: Folder, tables: dict[str, pd.DataFrame]) -> None:
    arrow = {
        name: pa.Table.from_pandas(own, preserve_index=False, nthreads=1)
        for name, own in tables.items()
    }
    folder.manifest["columns"] = {
        name: {column.name: str(column.type) for column in table.schema}
        for name, table in arrow.items()
    }
    folder.publish({f"{name}.csv": csv_text.chunks(table) for name, table in arrow.items()})


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read a complete study back from its folder."""
    path = Path(folder)
    if (manifest := read_manifest(path)) is None:
        raise InputError(f"{path} holds no results: it has no manifest.json from channelsim")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer channelsim; upgrade to read it")
    require_complete(path, manifest)
    try:
        tables = {
            name: csv_text.read(path / f"{name}.csv", column_types).to_pandas()
            for name, column_types in manifest["columns"].items()
        }
    except (OSError, pa.ArrowInvalid) as error:
        mend = "the same run command again will restore it"
        raise InputError(f"{path} has a missing or changed table ({error}); {mend}") from None
    return Results(manifest, path, **tables)
