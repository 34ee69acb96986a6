"""A sweep's points: every combination of its values, each checked before any runs."""

import itertools
import json
import math
from typing import Any, NamedTuple

from channelsim.core import limits
from channelsim.core.errors import InputError
from channelsim.scenario.loading import build
from channelsim.scenario.overrides import spelling
from channelsim.scenario.schema import Scenario


class Point(NamedTuple):
    """One combination: each swept key's value as a table's cell holds it, and the scenario."""

    values: dict[str, Any]
    scenario: Scenario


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
        own = _own_values(scenario, key)
        agree = own and own.count(own[0]) == len(own)
        index = index * len(values) + (_nearest(values, own[0]) if agree else 0)
    return index


def _own_values(scenario: Scenario, key: str) -> list[Any]:
    """What a key holds once validated, in each entry that it reaches by its plain name."""
    head, _, leaf = key.lower().partition(".")
    tables = scenario.resolved().get(head, [])
    return [t[leaf] for t in (tables if isinstance(tables, list) else [tables]) if leaf in t]


def _nearest(values: list[Any], wanted: Any) -> int:
    """Its place, or the first if none is near."""
    if all(type(value) in (int, float) for value in (wanted, *values)):
        wanted = min(values, key=lambda value: abs(value - wanted))
    return values.index(wanted) if wanted in values else 0


def points(scenario: Scenario) -> list[Point]:
    """The last key varies fastest. Without a sweep there is one point."""
    if not (sweep := scenario.sweep):
        return [Point({}, scenario)]
    tables, folder, origin = scenario.source
    if (count := math.prod(map(len, sweep.values()))) > limits.SWEEP_POINTS:
        raise InputError(
            f"{origin}: sweep: {count:,} points is over the limit of {limits.SWEEP_POINTS:,}"
        )
    for key, values in sweep.items():
        if len(set(map(cell, values))) < len(values):
            raise InputError(f"{origin}: sweep.{key}: holds a value twice")
    tables = tables | {spelling(tables, "sweep"): {}}
    found = []
    for combination in itertools.product(*sweep.values()):
        settings = dict(zip(sweep, combination, strict=True))
        cells = {key: cell(value) for key, value in settings.items()}
        where = ", where the sweep has " + ", ".join(f"{k} = {v}" for k, v in cells.items())
        point = build(tables, settings, folder, origin, where)
        if point.run.replications != scenario.run.replications:
            raise InputError(f"{origin}: sweep: run.replications cannot be swept; set it in [run]")
        for key, value in cells.items():  # A number in quotes is a number in the tables too.
            own = _own_values(point, key) if isinstance(value, str) else []
            if own and type(own[0]) in (int, float):
                cells[key] = own[0]
        found.append(Point(cells, point))
    return found
