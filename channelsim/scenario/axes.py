"""The lines of `[sweep]`. Each is an axis: one key, or several that move together."""

import json
import re
from typing import Any, NamedTuple

from channelsim.core.errors import BadKeyError
from channelsim.core.wording import counted

_TABLES = "run|link|probe|energy|channels|policies|traffic|network|csma|interferers|events"
# A channel's name or a policy's label may hold a comma, so there a key ends only before a table.
_KEY = re.compile(
    rf"\s*(?:sweep\.)?((?:channels|policies)\.(?:[^,]|,(?!\s*(?:sweep|{_TABLES})\s*(?:[.,]|$)))*"
    r"|[^,]+)",
    re.IGNORECASE,
)


def keys_of(line: str) -> list[str]:
    """The dotted keys that a line names, as in "probe.cost, probe.noise_db"."""
    return list(filter(None, map(str.strip, _KEY.findall(line)))) or [line]


def cell(value: Any) -> Any:
    """A swept value as a number or as text."""
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, default=cell, ensure_ascii=False)
    return str(value)


class Axis(NamedTuple):
    """Keys, and a row of their values for each step along the axis."""

    keys: list[str]
    rows: list[list[Any]]

    @classmethod
    def read(cls, line: str, values: Any) -> Axis:
        """The axis of a line as it was typed."""
        keys, where = keys_of(line), f"sweep.{line}"
        if not isinstance(values, list) or not values:
            example = [[step] * len(keys) for step in (0, 1)] if len(keys) > 1 else [0, 1, 2]
            raise BadKeyError(where, f"must be a list of values, such as {example}")
        if len(keys) == 1:
            return cls(keys, [[value] for value in values])
        for number, row in enumerate(values, 1):
            if not isinstance(row, list) or len(row) != len(keys):
                found = counted(len(row), "value") if isinstance(row, list) else "no brackets"
                needed = f"a row needs {len(keys)} values in brackets, one for each key"
                raise BadKeyError(where, f"row {number}, {row!r:.60}, has {found}; {needed}")
        return cls(keys, values)

    @property
    def line(self) -> str:
        return ", ".join(self.keys)

    @property
    def values(self) -> list[Any]:
        """The rows as a user types them: bare values, if there is one key."""
        return self.rows if len(self.keys) > 1 else [value for (value,) in self.rows]

    def only(self, keys: list[str]) -> Axis:
        """The axis of some of its keys, without the rows that then repeat."""
        rows = [[row[self.keys.index(key)] for key in keys] for row in self.rows]
        return Axis(keys, list({tuple(map(cell, row)): row for row in rows}.values()))


def axes(sweep: dict[str, Any]) -> list[Axis]:
    return [Axis.read(line, values) for line, values in sweep.items()]


def swept_keys(sweep: dict[str, Any]) -> list[str]:
    return [key for line in sweep for key in keys_of(line)]
