"""A sweep: the combinations of its values, and the point that stands for them all."""

import math
from contextlib import suppress
from itertools import chain, product
from typing import Any, NamedTuple

from channelsim.core import limits
from channelsim.core.errors import BadKeyError
from channelsim.scenario.axes import Axis, axes, cell, swept_keys
from channelsim.scenario.prices import price_kind
from channelsim.scenario.schema import Scenario


class Point(NamedTuple):
    """One combination: each swept key's value as a table's cell holds it, and the scenario."""

    values: dict[str, Any]
    scenario: Scenario


def expand(sweep: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every combination of a row of each axis, as values by key. The last axis varies fastest."""
    if (count := math.prod(map(len, sweep.values()))) > limits.SWEEP_POINTS:
        raise BadKeyError("sweep", f"{count:,} points is over the limit of {limits.SWEEP_POINTS:,}")
    for axis in (lines := axes(sweep)):
        if len(axis.only(axis.keys).rows) < len(axis.rows):
            what = "row" if len(axis.keys) > 1 else "value"
            raise BadKeyError(f"sweep.{axis.line}", f"holds a {what} twice")
    keys, combinations = swept_keys(sweep), product(*(axis.rows for axis in lines))
    return [dict(zip(keys, chain(*rows), strict=True)) for rows in combinations]


def new_point(values: dict[str, Any], scenario: Scenario) -> Point:
    """The point of a validated scenario. A number that was typed in quotes becomes a number."""
    cells = {key: cell(value) for key, value in values.items()}
    for key, value in cells.items():
        held = _values_held(scenario, key) if isinstance(value, str) else []
        if held and type(held[0]) in (int, float):
            cells[key] = held[0]
    return Point(cells, scenario)


def featured_point(scenario: Scenario) -> int:
    """The point that stands for the sweep: of each key, the value nearest the scenario's own."""
    index = 0
    for axis in axes(scenario.sweep):
        index = index * len(axis.rows) + _featured_row(scenario, axis)
    return index


def _featured_row(scenario: Scenario, axis: Axis) -> int:
    """The row that is nearest in the first key and, among those that tie, in the next."""
    rows = axis.rows
    for column, key in enumerate(axis.keys):
        held = _values_held(scenario, key)
        if held and held.count(held[0]) == len(held):
            nearest = _nearest([row[column] for row in rows], held[0])
            rows = [row for row in rows if row[column] == nearest] or rows
    return axis.rows.index(rows[0])


def _values_held(scenario: Scenario, key: str) -> list[Any]:
    """What a price holds once validated, or any other key in each entry that its name reaches."""
    if price_kind(key):
        with suppress(AttributeError, IndexError, ValueError):  # Only the sweep may give it one.
            return [scenario.price(key)]
    head, _, leaf = key.lower().partition(".")
    tables = scenario.resolved().get(head, [])
    return [t[leaf] for t in (tables if isinstance(tables, list) else [tables]) if leaf in t]


def _nearest(values: list[Any], wanted: Any) -> Any:
    """The number nearest to `wanted`. Anything else is near only to itself."""
    if all(type(value) in (int, float) for value in (wanted, *values)):
        return min(values, key=lambda value: abs(value - wanted))
    return wanted
