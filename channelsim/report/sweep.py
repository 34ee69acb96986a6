"""Which swept key goes on the axis, and at which point the other keys are held."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from channelsim.results.metrics import PRICE_KEYS
from channelsim.results.stored import Results


class Sweep:
    """Keys with a single value count for nothing."""

    def __init__(self, results: Results) -> None:
        values = {key: results.summary[key].unique().tolist() for key in results.sweep_keys}
        self.values: dict[str, list[Any]] = {
            key: sorted(own) if is_numeric(own) else own
            for key, own in values.items()
            if len(own) > 1
        }
        self.keys = sorted(self.values, key=self._claim_to_axis, reverse=True)
        """The first is on the axis of every figure, the second on the heat maps' other axis."""
        self.axis = self.keys[0] if self.keys else None
        prices = [key for key in (*self.keys, *values) if key.lower() in PRICE_KEYS]
        self.price = prices[0] if prices else None
        """The swept price that the break-even is shown in, even if it has a single value."""
        self.point: dict[str, Any] = results.manifest["featured_point"]
        """What figures of one point show: of each key, the value nearest the scenario's own."""

    def _claim_to_axis(self, key: str) -> tuple[bool, bool, int]:
        return key.lower() in PRICE_KEYS, is_numeric(self.values[key]), len(self.values[key])

    def held(self, *free: str | None) -> dict[str, Any]:
        """The point without the keys that a figure runs along."""
        return {key: value for key, value in self.point.items() if key not in free}


def is_numeric(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def rows_at(table: pd.DataFrame, point: Mapping[str, Any]) -> pd.DataFrame:
    for key, value in point.items():
        table = table[table[key] == value] if len(table) else table
    return table
