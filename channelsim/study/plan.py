"""What a study holds: its points, and the policies to run at each."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from channelsim import __version__
from channelsim.core import limits
from channelsim.core.digest import results_digest
from channelsim.core.errors import InputError
from channelsim.plugins.plugin import Plugin
from channelsim.policies.base import PolicyModel
from channelsim.results.metrics import PRICE_KEYS
from channelsim.scenario.schema import Scenario
from channelsim.scenario.sweep import featured_point, points


class Unit(NamedTuple):
    """One policy at one point: a row of the summary."""

    point: int
    policy: PolicyModel
    rival: int | None
    """The unit that its gain is measured against: its twin without probes, or its `versus`."""


class Job(NamedTuple):
    """A unit as it is swept or, for the break-even search, at a further price."""

    unit: int
    price_key: str = ""
    price: float = 0.0


class Study:
    """It travels to every worker, with the traces and plug-ins of its scenarios."""

    def __init__(self, scenario: Scenario, process: Plugin | None = None) -> None:
        self.scenario, self.process = scenario, process
        self.name = Path(scenario.source[2]).stem
        self.replications = scenario.run.replications
        self.points = points(scenario)
        self.featured_point = featured_point(scenario)
        self.price_keys = [key for key in scenario.sweep if key.lower() in PRICE_KEYS]
        self.source_digest = results_digest()
        self.units: list[Unit] = []
        for index, point in enumerate(self.points):
            self._add_units(index, list(point.scenario.policies))
        self.refuse_over(len(self.units) * self.replications, limits.RUNS, "runs")

    def _add_units(self, point: int, policies: list[PolicyModel]) -> None:
        rivals: dict[int, int] = {}
        for place, policy in enumerate(policies[:]):
            titles, rival = [each.title for each in policies], None
            if policy.versus is not None:
                rival = titles.index(policy.versus)
            elif twin := policy.twin():
                behaviours = list(map(_behaviour, policies))
                if _behaviour(twin) in behaviours:
                    rival = behaviours.index(_behaviour(twin))
                elif self.price_keys:
                    label, rival = f"{policy.title} (no probes)", len(policies)
                    while label in titles:
                        label += "*"
                    policies.append(twin.model_copy(update={"label": label}))
            if rival is not None:
                rivals[place] = len(self.units) + rival
        self.units += [Unit(point, each, rivals.get(place)) for place, each in enumerate(policies)]

    def has_twin(self, unit: int) -> bool:
        """Whether its rival is the same policy without probes."""
        _, policy, rival = self.units[unit]
        if rival is None or not (twin := policy.twin()):
            return False
        return _behaviour(twin) == _behaviour(self.units[rival].policy)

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

    def groups(self, jobs: Iterable[Job], most_jobs: int) -> list[list[Job]]:
        """Jobs that can share each replication's fading. A user's process has its own."""
        groups = defaultdict(list)
        for job in jobs:
            groups[self.scenario_of(job.unit).world_key].append(job)
        size = 1 if self.process else most_jobs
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
    return policy.resolved() | {"label": None, "versus": None, "code": policy.content_digest()}
