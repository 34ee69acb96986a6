"""Hashes of what decides a run's numbers, by which it is found in a folder.

Labels, `versus`, the other policies, the sweep and the number of replications decide nothing.
"""

import hashlib
import json
from typing import Any, NamedTuple

from channelsim import __version__
from channelsim.core.digest import results_digest
from channelsim.plugins.plugin import Plugin
from channelsim.policies.base import PolicyModel
from channelsim.scenario.axes import swept_keys
from channelsim.scenario.schema import Scenario

_ID_DIGITS = 24


class JobId(NamedTuple):
    """With a replication's number, this names a run."""

    point: str
    policy: str


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def policy_id(policy: PolicyModel) -> str:
    return digest(sorted(policy.behaviour().items()))[:_ID_DIGITS]


def point_id(scenario: Scenario, process: Plugin | None) -> str:
    """A hash of all that a policy meets, which is the same at a swept and at a searched price."""
    return digest(_conditions(scenario, process))[:_ID_DIGITS]


def folder_digest(scenario: Scenario, process: Plugin | None) -> str:
    """A hash that stays as a study grows: of the swept keys, and the conditions apart from them.

    A swept key is left out of its whole table, since the scenario may hold its first value.
    """
    conditions = _conditions(scenario, process)
    keys = sorted(map(str.lower, swept_keys(scenario.sweep)))
    for path in (key.split(".") for key in keys):
        conditions[path[0]] = _without(conditions.get(path[0]), path[-1]) if path[1:] else None
    return digest([conditions, keys])


def _conditions(scenario: Scenario, process: Plugin | None) -> dict[str, Any]:
    tables = scenario.resolved()
    del tables["policies"], tables["sweep"], tables["run"]["replications"]
    tables["network"]["neighbours"] = list(map(policy_id, scenario.network.neighbours))
    for index, entry in enumerate(scenario.channels):
        if entry.probe:  # As validated, since a price can be typed in many ways.
            tables["channels"][index]["probe"] = scenario.probes[index].resolved()
    contents = [entry.content_digest() for entry in scenario.channels]
    code = [__version__, results_digest(), process and process.digest]
    return tables | {"contents": contents, "code": code}


def _without(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return {name: _without(item, key) for name, item in value.items() if name.lower() != key}
    return [_without(item, key) for item in value] if isinstance(value, list) else value
