"""A sweep: the combinations of its values, and the point that stands for them all."""

import itertools
import json
import math
from contextlib import suppress
from typing import Any, NamedTuple

from channelsim.core import limits
from channelsim.core.errors import BadKeyError
from channelsim.scenario.prices import price_kind
from channelsim.scenario.schema import Scenario


class Point(NamedTuple):
    """One combination: each swept key's value as a table's cell holds it, and the scenario."""

    values: dict[str, Any]
    scenario: Scenario


def expand(sweep: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every combination of the swept values. The last key varies fastest."""
    if (count := math.prod(map(len, sweep.values()))) > limits.SWEEP_POINTS:
        raise BadKeyError("sweep", f"{count:,} points is over the limit of {limits.SWEEP_POINTS:,}")
    for key, values in sweep.items():
        if len(set(map(cell, values))) < len(values):
            raise BadKeyError(f"sweep.{key}", "holds a value twice")
    return [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]


def new_point(values: dict[str, Any], scenario: Scenario) -> Point:
    """The point of a validated scenario. A number that was typed in quotes becomes a number."""
    cells = {key: cell(value) for key, value in values.items()}
    for key, value in cells.items():
        held = _values_held(scenario, key) if isinstance(value, str) else []
        if held and type(held[0]) in (int, float):
            cells[key] = held[0]
    return Point(cells, scenario)


def cell(value: Any) -> Any:
    """A swept value as a number or as text."""
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, default=cell, ensure_ascii=False)
    return str(value)


def featured_point(scenario: Scenario) -> int:
    """The point that stands for the sweep: of each key, the value nearest the scenario's own."""
    index = 0
    for key, values in scenario.sweep.items():
        held = _values_held(scenario, key)
        agree = held and held.count(held[0]) == len(held)
        index = index * len(values) + (_nearest(values, held[0]) if agree else 0)
    return index


def _values_held(scenario: Scenario, key: str) -> list[Any]:
    """What a price holds once validated, or any other key in each entry that its name reaches."""
    if price_kind(key):
        with suppress(AttributeError, IndexError, ValueError):  # Only the sweep may give it one.
            return [scenario.price(key)]
    head, _, leaf = key.lower().partition(".")
    tables = scenario.resolved().get(head, [])
    return [t[leaf] for t in (tables if isinstance(tables, list) else [tables]) if leaf in t]


def _nearest(values: list[Any], wanted: Any) -> int:
    """The place of the value nearest to `wanted`, or 0 if there is none."""
    if all(type(value) in (int, float) for value in (wanted, *values)):
        wanted = min(values, key=lambda value: abs(value - wanted))
    return values.index(wanted) if wanted in values else 0
