"""Converting a channel's cells to dB, and refusing values that seem to be something else."""

import numpy as np
import pandas as pd

from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints, to_db
from channelsim.core.errors import BadKeyError
from channelsim.tracefile.recording import FileKeys, Track
from channelsim.tracefile.table import MISSING_REMEDY, Table, matching_columns, words

_LINEAR_WORDS = {"linear", "lin", "mw", "watt", "watts", "amplitude", "magnitude", "abs"}
_LOWEST_DB = -3 * limits.DECIBELS  # An export's events and fades go below a scenario's levels.
_MARK_APART_DB = 20


def read_decibels(table: Table, column: int, keys: FileKeys) -> Floats:
    """A column's values in dB: NaN where missing, and -inf in an outage."""
    values = table.numbers(column, keys.missing or [], "missing", keys.unit)
    if marks := [mark.replace(",", ".") for mark in keys.missing or ()]:
        precision = np.float32 if table.cells[column].dtype == np.float32 else np.float64
        numbers = pd.to_numeric(pd.Series(marks), errors="coerce").to_numpy(precision)
        values = np.where(np.isin(values, numbers), np.nan, values)
    if keys.unit not in (None, "db"):
        is_bad = (values != 0) & (abs(values - 1) > 0) if keys.unit == "flag" else values < 0
        table.refuse(column, is_bad, "unit", f"which is no {keys.unit}; {MISSING_REMEDY}")
        values = to_db(values) * (2 if keys.unit == "amplitude" else 1)
    is_wild = (values > limits.DECIBELS) | (values < _LOWEST_DB) & (values > -np.inf)
    key = "unit" if len(set(values[is_wild][:99])) > 2 else "missing"
    remedy = f"{MISSING_REMEDY}; if the values are linear, set unit; or else check columns or value"
    table.refuse(column, is_wild, key, f"which cannot be dB; {remedy}")
    if keys.gaps != "hold" and (pdr := matching_columns(table.names, "pdr")):
        # The K7 format's lost link: nothing was delivered, so there is no RSSI.
        is_lost = table.text(pdr[0]).str.fullmatch(r"0([.,]0*)?%?").to_numpy(bool)
        return np.where(is_lost & np.isnan(values), -np.inf, values)
    return values


def _heard(values_db: Floats) -> Floats:
    """The values that are neither missing nor an outage."""
    return values_db if np.isfinite(values_db.sum()) else values_db[np.isfinite(values_db)]


def refuse_other_than_db(channels: list[Floats], heading: str, keys: FileKeys) -> None:
    """Refuse values that seem to be flags, linear or marks, unless a key or `heading` says dB."""
    heard = [values for values in map(_heard, channels) if values.size]
    heading_words = set(words(heading))
    if not (keys.unit or heading_words & {"db", "dbm"}) and heard and min(map(np.min, heard)) >= 0:
        if max(map(np.max, heard)) == 1 and not any((values % 1).any() for values in heard):
            remedy = 'set unit = "flag" if 1 is a channel at offset_db and 0 an outage'
            doubt = "holds only 0 and 1, so flags and not dB"
            raise BadKeyError("unit", f'{doubt}; {remedy}, or else "db"')
        if heading_words & _LINEAR_WORDS or _seem_linear(heard):
            remedy = 'set unit to "power" or "amplitude", or to "db" if they are dB'
            raise BadKeyError("unit", f"the values seem to be linear, and not dB; {remedy}")
    if keys.missing is None and keys.unit in (None, "db"):
        ends = ((end, values) for values in heard for end in (values.min(), values.max()))
        found = {end for end, values in ends if _is_mark(end, values, heard)}
        if marks := ", ".join(f"{mark:g}" for mark in sorted(found)):
            doubt = f'holds {marks}, which seems to mark "not heard"'
            remedy = f"set missing = [{marks}], or missing = [] if it is a level"
            raise BadKeyError("missing", f"{doubt}; {remedy}")


def _seem_linear(channels: list[Floats]) -> bool:
    """Whether values crowd against 0 with a tail upwards, as linear fading does and dB do not."""
    samples = [values[:: len(values) // 10_000 + 1] for values in channels]
    # A Markov chain's few levels may have any shape, as may whole dB that are clipped at 0.
    varied = [values for values in samples if len(np.unique(values[values % 1 > 0])) >= 8]
    if 2 * len(varied) <= len(samples):
        return False
    ratios = np.concatenate([values / np.median(values[values > 0]) for values in varied])
    low, top = np.quantile(ratios, 0.1), max(map(np.max, samples))
    skew = float(np.mean((ratios - ratios.mean()) ** 3) / ratios.std() ** 3)
    is_skewed = low < 0.5 and skew > 0.4 + 2.5 / len(ratios) ** 0.5
    return bool(is_skewed or top < 0.1 or (top <= 1 and low < 0.6))


def _is_mark(end: float, values_db: Floats, channels_db: list[Floats]) -> bool:
    """Whether a channel's least or greatest value is a logger's mark, such as 127, -99 or 0."""
    if end not in (0, -1) and (abs(end) < 99 or round(end, 2) != end):
        return False
    # A channel that was never heard holds the mark alone, above the others' dBm.
    levels = values_db if np.ptp(values_db) else np.concatenate([c[c < end] for c in channels_db])
    if (abs((levels := levels[levels != end]) - end) <= _MARK_APART_DB).any():
        return False
    # A Markov chain's levels lie far apart too, and one deep fade may be alone down there.
    is_measured = (np.diff(np.unique(levels)) <= 1).any()
    is_fade = np.count_nonzero(values_db == end) == 1 and (levels > end).all()
    return bool(abs(end) in (127, 128) or end < -limits.DECIBELS or (is_measured and not is_fade))


def as_track(name: str, values_db: Floats, rows: Ints | None, gaps: str | None) -> Track:
    """A channel's `Track`, with missing values held or as outages. Too many need `gaps` set."""
    is_gap, heard = np.isnan(values_db), _heard(values_db)
    missing, cells = int(np.count_nonzero(is_gap)), len(values_db)
    if gaps != "outage" and (missing == cells or (gaps is None and missing > max(1, cells / 5))):
        other = '"hold" if it was not measured' if missing < cells else "leave it out"
        remedy = f'set gaps = "outage" if it was not heard then, or {other}'
        problem = f"channel {name!r} lacks {missing:,} of {cells:,} values"
        raise BadKeyError("gaps", f"{problem}; {remedy}")
    if missing:
        held_db = np.array(pd.Series(values_db).ffill().bfill())
        values_db = np.where(is_gap, -np.inf, values_db) if gaps == "outage" else held_db
    return Track(values_db, rows, cells - missing, float(heard.mean()) if heard.size else None)
