"""What a cell or a column's name looks like."""

import re
import unicodedata

NUMBER = re.compile(r"[-+−]?(\d+([.,]\d+|\.)?|[.,]\d+)([eE][-+]?\d+)?")
COMPLEX = re.compile(r"\(?(?:[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?(?=[-+ij])){1,2}[ij]\)?")
DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{4}")
TIME_OF_DAY = re.compile(r"\d+:\d\d(:\d\d([.,]\d+)?)?")
MEASURES = frozenset({"snr", "sinr", "rssi", "rss", "rsrp", "rsrq"})
NO_VALUE = ("", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "-")


def folded(text: str) -> str:
    """`text` without what typing varies: case, stray spaces, a full stop, Unicode's forms."""
    return unicodedata.normalize("NFKC", text).casefold().strip().rstrip(".")


def words(name: str) -> list[str]:
    """The lower-case words of a column's name: `rxTime (ms)` has rx, time and ms."""
    return re.findall(r"[^\W\d_]+|\d+", folded(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)))


def is_value(cell: str) -> bool:
    """Whether `cell` spells a number, a date or a time of day."""
    is_number = NUMBER.fullmatch(cell) or COMPLEX.fullmatch(cell) or cell.lower() == "-inf"
    return bool(is_number or DATE.match(cell) or TIME_OF_DAY.fullmatch(cell))


def as_number(cell: str) -> float | None:
    """The number that `cell` spells with either decimal mark, if it spells one."""
    return float(cell.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(cell) else None
