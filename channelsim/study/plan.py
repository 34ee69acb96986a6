"""What a study holds: its points, and the policies to run at each."""

import hashlib
import json
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from channelsim import __version__, limits
from channelsim.errors import InputError
from channelsim.jit import package_digest
from channelsim.plugins import Plugin
from channelsim.policies.base import Learner, PolicyModel
from channelsim.scenario.schema import Scenario
from channelsim.scenario.sweep import featured_point, points

PRICE_KEYS = ("probe.cost", "probe.airtime_us")


class Unit(NamedTuple):
    """One policy at one point: a row of the summary."""

    point: int
    policy: PolicyModel
    twin: int | None
    """The unit that is the same learner without probes."""


class Study:
    """It travels to every worker, with the traces and plug-ins of its scenarios."""

    def __init__(self, scenario: Scenario, process: Plugin | None = None) -> None:
        self.scenario, self.process = scenario, process
        self.name = Path(scenario.source[2]).stem
        self.replications = scenario.run.replications
        self.points = points(scenario)
        self.featured_point = featured_point(scenario)
        self.price_keys = [key for key in scenario.sweep if key.lower() in PRICE_KEYS]
        self.source_digest = package_digest()
        self.units: list[Unit] = []
        for index, point in enumerate(self.points):
            self._add_units(index, list(point.scenario.policies))
        self.refuse_over(len(self.units) * self.replications, limits.RUNS, "runs")

    def _add_units(self, point: int, policies: list[PolicyModel]) -> None:
        twins: dict[int, int] = {}
        for place, policy in enumerate(policies[:]):
            if isinstance(policy, Learner) and policy.probing:
                twin, behaviours = policy.twin(), list(map(_behaviour, policies))
                if _behaviour(twin) in behaviours:
                    twins[place] = len(self.units) + behaviours.index(_behaviour(twin))
                elif self.price_keys:
                    twins[place] = len(self.units) + len(policies)
                    while any(twin.title == other.title for other in policies):
                        twin = twin.model_copy(update={"label": twin.title + "*"})
                    policies.append(twin)
        self.units += [Unit(point, each, twins.get(place)) for place, each in enumerate(policies)]

    def refuse_over(self, amount: int, limit: int, what: str) -> None:
        if amount > limit:
            raise InputError(
                f"{self.scenario.source[2]}: run.replications: {amount:,} {what} is over the limit "
                f"of {limit:,}; lower run.replications or run.slots, or sweep fewer values"
            )

    def scenario_of(self, unit: int) -> Scenario:
        return self.points[self.units[unit].point].scenario

    def transmitter_slots(self) -> int:
        """How many the whole study plays."""
        scenarios = map(self.scenario_of, range(len(self.units)))
        return self.replications * sum(s.run.slots * s.network.transmitters for s in scenarios)

    def groups(self, most_units: int) -> list[list[int]]:
        """Units that can share each replication's fading. A user's process has its own."""
        groups = defaultdict(list)
        for unit in range(len(self.units)):
            groups[self.scenario_of(unit).world_key].append(unit)
        size = 1 if self.process else most_units
        return [
            group[first : first + size]
            for group in groups.values()
            for first in range(0, len(group), size)
        ]

    @cached_property
    def digest(self) -> str:
        """Covers all that decides the numbers, but not how many replications there are."""
        digest = hashlib.sha256(f"{__version__} {self.source_digest}".encode())
        digest.update(f"{self.featured_point} {self.process and self.process.digest}".encode())
        for values, scenario in self.points:
            resolved = scenario.resolved()
            del resolved["run"]["replications"]
            entries: list[Any] = [*scenario.channels, *scenario.policies]
            contents = [entry.content_digest() for entry in entries + scenario.network.neighbours]
            digest.update(json.dumps([values, resolved, contents]).encode())
        return digest.hexdigest()


def _behaviour(policy: PolicyModel) -> dict[str, Any]:
    return policy.resolved() | {"label": None}
