"""Parsing text, also gzipped, into a `Table`."""

import csv
import gzip
import io
import re
from itertools import islice, zip_longest
from pathlib import Path

import pandas as pd

from channelsim.core import limits
from channelsim.core.errors import BadKeyError
from channelsim.tracefile import FileKeys
from channelsim.tracefile.layout import COMMENT, Layout, find_layout, find_separator, split
from channelsim.tracefile.table import NO_VALUE, Table, limit_size, positions

_GZIP = b"\x1f\x8b"
_HEAD_LINES = 1000


def read_text(path: Path, keys: FileKeys) -> Table:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
        content = stream.read(limits.TRACE_BYTES + 1)
    limit_size(size_bytes=len(content))
    return parse_text(_as_utf8(content, keys.encoding), keys)


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    """The text as UTF-8, with no byte-order mark and with "\\n" for every kind of line end."""
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8").read()
    except LookupError, UnicodeError:
        remedy = 'save it as UTF-8 CSV, or if it is text, set its encoding: "cp1252", "utf-16", ...'
        problem = f"cannot be read as {encoding or 'UTF-8'}"
        raise BadKeyError("encoding", f"{problem}; {remedy}") from None
    return text.removeprefix("\ufeff").encode()


def parse_text(content: bytes, keys: FileKeys) -> Table:
    """The table in UTF-8 text whose lines end in "\\n"."""
    if keys.last_line == "drop":
        content = content[: content.rstrip().rfind(b"\n") + 1]
    if keys.transpose:
        content = _transposed(content, keys)
    head = list(islice(io.BytesIO(content), _HEAD_LINES + (keys.header_row or 0)))
    layout = find_layout([line.decode().rstrip("\n") for line in head], keys)
    body = content[sum(map(len, head[: layout.lines_above])) :]
    limit_size(cells=body.count(b"\n") * len(layout.names))
    if b"#" in body:
        body = re.sub(f"(?m)^{COMMENT}.*".encode(), b"", body)
    if keys.last_line is None and not body.endswith(b"\n"):
        _refuse_cut_line(body, layout.separator)
    # A decimal comma may first appear below the head.
    has_late_commas = layout.separator != "," and b"." not in body and b"," in body
    decimal = keys.decimal or ("," if has_late_commas else layout.decimal)
    # Labels stay text: "007" and "NA" are names.
    label_names = filter(None, (keys.channel, *(keys.where or ())))
    labels = {column for name in label_names for column in positions(layout.names, name)}
    cells = _without_empty_rows(_parse(body, layout, decimal, labels), body, layout)
    row_word = "column" if keys.transpose else "line"
    return Table(cells, layout.names, layout.has_header, layout.units, decimal, row_word)


def _transposed(content: bytes, keys: FileKeys) -> bytes:
    """The text with its rows as columns, less comments and empty lines."""
    lines = re.findall(rf"(?m)^(?!{COMMENT}).*\w.*", content.decode())
    separator = keys.separator or find_separator(lines[-100:], keys.decimal)
    rows, text = [split(line, separator) for line in lines], io.StringIO()
    limit_size(cells=len(rows) * max(map(len, rows), default=0))
    turned = ([cell or "NaN" for cell in cells] for cells in zip_longest(*rows))
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(turned)
    return text.getvalue().encode()


def _refuse_cut_line(body: bytes, separator: str) -> None:
    """Refuse a last line with fewer cells, or a shorter last cell, than all just above it."""
    *rows, last = [split(line.decode(), separator) for line in body.rsplit(b"\n", 100)[-100:]]
    if not last or len(ends := [row[-1] for row in rows if row]) < 3:
        return
    has_evidence = len(ends) >= 10 or any(end.startswith(last[-1]) for end in ends)
    has_decimals = re.search(r"[.,]\d+$", last[-1]) and "e" not in ends[-1].lower()
    is_short = has_evidence and not has_decimals and len(last[-1]) < min(map(len, ends))
    if is_short or len(last) < min(map(len, filter(None, rows))):
        remedy = 'set last_line = "drop", or "keep" if it is whole'
        raise BadKeyError("last_line", f"the last line seems to be cut, at {last[-1]!r}; {remedy}")


def _parse(body: bytes, layout: Layout, decimal: str, labels: set[int]) -> pd.DataFrame:
    """The cells of `body`, indexed by line. The columns among `labels` stay text."""
    spare = len(layout.names)  # One column more, to hold what follows a trailing separator.
    # pandas refuses more names than the file has columns, so the file gets a header this wide.
    ruler = layout.separator.join(["0"] * (spare + 1)).encode() + b"\n"
    cells = pd.read_csv(
        io.BytesIO(ruler + body),
        sep=r"\s+" if layout.separator == " " else layout.separator,
        decimal=decimal,
        header=0,
        names=range(spare + 1),
        usecols=range(spare + 1),
        index_col=False,
        dtype=dict.fromkeys(labels, "string"),
        keep_default_na=False,
        na_values={i: [""] if i in labels else list(NO_VALUE) for i in range(spare + 1)},  # type: ignore[misc]
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    cells.index += layout.lines_above + 1
    for line in cells.index[cells[spare].notna()]:
        problem = f"line {line} has more cells than there are columns"
        raise BadKeyError("separator", f"{problem}; check separator, decimal and header_row")
    return cells.drop(columns=spare)


def _without_empty_rows(cells: pd.DataFrame, body: bytes, layout: Layout) -> pd.DataFrame:
    """Drop empty lines, but keep rows of "NaN", which are missing samples. The text tells which."""
    is_empty = cells.isna().all(axis="columns")
    doubtful = cells.index[cells.iloc[:, -1].isna() if layout.separator == " " else is_empty]
    lines = body.splitlines() if len(doubtful) else []
    if len(lines) != len(cells):  # A quoted cell spans lines, or nothing is doubtful.
        return cells[~is_empty] if is_empty.any() else cells
    blanks = b' \t"' + layout.separator.encode()
    texts = {line: lines[line - layout.lines_above - 1].strip(blanks) for line in doubtful}
    for line, text in texts.items():
        if layout.separator == " " and 0 < len(text.split()) < len(layout.names):
            raise BadKeyError("separator", f"line {line} lacks a cell; write NaN in its place")
    return cells.drop(index=[line for line, text in texts.items() if not text])
