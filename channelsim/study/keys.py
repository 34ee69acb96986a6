"""The columns with which every table begins."""

from typing import Any

from channelsim.study.plan import Study


def key_columns(study: Study) -> dict[str, list[Any]]:
    """For each unit: the swept keys' values, then `policy`. Each column has one type."""
    columns: dict[str, list[Any]] = {}
    for key in study.scenario.sweep:
        values = [study.points[unit.point].values[key] for unit in study.units]
        kinds = set(map(type, values))
        kind = kinds.pop() if len(kinds) == 1 else float if kinds == {int, float} else str
        columns[key] = list(map(kind, values))
    return columns | {"policy": [unit.policy.title for unit in study.units]}


def featured_values(study: Study) -> dict[str, Any]:
    """The featured point's swept values, as the tables hold them."""
    unit, columns = [u.point for u in study.units].index(study.featured_point), key_columns(study)
    return {key: columns[key][unit] for key in study.scenario.sweep}
