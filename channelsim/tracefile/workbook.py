"""A sheet of an Excel workbook. It is read as text is, with the same titles, headers and doubts."""

import csv
import io
import warnings
from dataclasses import replace
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any
from zipfile import ZipFile

lazy import openpyxl

from channelsim.core.errors import BadKeyError
from channelsim.tracefile import FileKeys
from channelsim.tracefile.table import Table, limit_size, pick
from channelsim.tracefile.text import parse_text

Row = dict[int, Any]  # The cells that are not empty, by column.


def read_workbook(path: Path, keys: FileKeys) -> Table:
    """The sheet that `keys` name, or the only one that is not empty."""
    with ZipFile(path) as archive:
        limit_size(size_bytes=sum(member.file_size for member in archive.filelist))
    # openpyxl warns of styles and extensions that it would not write back.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}
        for sheet in sheets.values():
            sheet.reset_dimensions()  # Some programs state them wrongly.
        filled = [name for name, sheet in sheets.items() if any(map(_row, sheet.values))]
        rows = list(map(_row, sheets[pick(filled, keys.sheet, "sheet")].values))
    content = _as_text(rows, keys.decimal)
    try:
        table = parse_text(content, keys.model_copy(update={"separator": "\t"}))
    except BadKeyError as error:
        if error.key != "separator":
            raise
        problem = error.problem.partition("; check")[0]
        raise BadKeyError("file", f"{problem}; clear all cells beside the table") from None
    return table if keys.transpose else replace(table, row_word="row")


def _row(cells: tuple[Any, ...]) -> Row:
    return {column: cell for column, cell in enumerate(cells) if cell not in (None, "")}


def _as_text(rows: list[Row], decimal: str | None) -> bytes:
    """A line for each row, with tabs between the cells. Empty columns are left out."""
    columns = sorted({column for row in rows for column in row})
    limit_size(cells=len(rows) * len(columns))
    # To a spreadsheet a date is its midnight, but it must stay a date beside a time of day.
    stamps = ((n, cell) for row in rows for n, cell in row.items() if isinstance(cell, datetime))
    timed = {column for column, stamp in stamps if stamp.time() != time()}

    def spelled(cell: Any, column: int) -> str:
        if isinstance(cell, datetime) and column not in timed:
            return str(cell.date())
        if isinstance(cell, timedelta):
            cell = cell.total_seconds()
        if isinstance(cell, float):
            return repr(cell).replace(".", decimal or ".")
        return " ".join(str(cell).split())

    text = io.StringIO()
    lines = ([spelled(row.get(column, ""), column) for column in columns] for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(lines)
    return text.getvalue().encode()
