"""The plan of a study: its points, its cases with their rivals, and its hash."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from channelsim import __version__
from channelsim.core import limits
from channelsim.core.digest import results_digest
from channelsim.core.errors import InputError
from channelsim.plugins.plugin import Plugin
from channelsim.results.pooled import Case
from channelsim.scenario.loading import load_points
from channelsim.scenario.prices import ENERGY, price_kind
from channelsim.scenario.schema import Scenario
from channelsim.scenario.sweep import featured_point


class Job(NamedTuple):
    """A case, by its index, as it is swept or, for the break-even search, at a further price."""

    case: int
    price_key: str = ""
    price: float = 0.0

    @property
    def is_swept(self) -> bool:
        return not self.price_key


class Study:
    """All that a worker needs to play any run, with the scenarios' traces and plug-ins."""

    def __init__(self, scenario: Scenario, process: Plugin | None = None) -> None:
        self.scenario, self.process = scenario, process
        self._origin = scenario.draft.origin
        self.name = Path(self._origin).stem
        self.replications = scenario.run.replications
        self.points = load_points(scenario)
        self.featured_point = featured_point(scenario)
        self.price_keys = [key for key in scenario.sweep if self._is_price(key)]
        self.source_digest = results_digest()
        # Each point's value of each swept key, in the one type that the key's column has.
        types = {key: _common_type([p.values[key] for p in self.points]) for key in scenario.sweep}
        self.swept_values = [
            {key: kind(point.values[key]) for key, kind in types.items()} for point in self.points
        ]
        self.cases: list[Case] = []
        for point in range(len(self.points)):
            self._add_cases(point)
        self.refuse_over(len(self.cases) * self.replications, limits.RUNS, "runs")

    def _is_price(self, key: str) -> bool:
        """Whether a swept key has a break-even. A probe's energy has one if energy has a price."""
        scenarios = [point.scenario for point in self.points]
        if price_kind(key) == ENERGY:
            return any(s.energy and s.energy.bits_per_uj for s in scenarios)
        if price_kind(key) and not all(s.entries_priced_by(key) for s in scenarios):
            problem = f"every entry has its own; sweep channels.{key}, or channels.NAME.{key}"
            raise InputError(f"{self._origin}: sweep.{key}: {problem}")
        return price_kind(key) is not None

    def _add_cases(self, point: int) -> None:
        """Add a case for each policy and, in a price sweep, for each twin that is not listed."""
        scenario, first = self.points[point].scenario, len(self.cases)
        policies = list(scenario.policies)
        rivals: dict[int, tuple[int, bool]] = {}
        for index, policy in enumerate(scenario.policies):
            titles, twin = [other.title for other in policies], policy.twin()
            wanted = twin and twin.behaviour()
            listed_twins = [
                i for i, one in enumerate(policies) if twin and one.behaviour() == wanted
            ]
            if policy.versus is not None:
                rival = titles.index(policy.versus)
                rivals[index] = first + rival, rival in listed_twins
            elif listed_twins:
                rivals[index] = first + listed_twins[0], True
            elif twin and self.price_keys:
                label = f"{policy.title} (no probes)"
                while label in titles:
                    label += "*"
                rivals[index] = first + len(policies), True
                policies.append(twin.model_copy(update={"label": label}))
        for index, policy in enumerate(policies):
            keys = self.swept_values[point] | {"policy": policy.title}
            rival_case, is_twin = rivals.get(index, (None, False))
            self.cases.append(Case(point, scenario, policy, keys, rival_case, is_twin))

    def refuse_over(self, amount: int, limit: int, what: str) -> None:
        """Raise an `InputError` if an amount that grows with the replications is over its limit."""
        if amount > limit:
            raise InputError(
                f"{self._origin}: run.replications: {amount:,} {what} is over the limit "
                f"of {limit:,}; lower run.replications or run.slots, or sweep fewer values"
            )

    def most_turns(self) -> int:
        """About the most turns that the sweep plays, summed over runs and transmitters."""
        return self.replications * sum(round(case.scenario.most_turns) for case in self.cases)

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides the numbers, except how many replications there are."""
        digest = hashlib.sha256(f"{__version__} {self.source_digest}".encode())
        digest.update(f"{self.featured_point} {self.process and self.process.digest}".encode())
        for values, scenario in self.points:
            resolved = scenario.resolved()
            del resolved["run"]["replications"]
            contents = [model.content_digest() for model in models(scenario)]
            digest.update(json.dumps([values, resolved, contents]).encode())
        return digest.hexdigest()


def models(scenario: Scenario) -> list[Any]:
    """The entries that can hold a trace or a plug-in: channels, policies and neighbours."""
    return [*scenario.channels, *scenario.policies, *scenario.network.neighbours]


def _common_type(values: list[Any]) -> type:
    kinds = set(map(type, values))
    return kinds.pop() if len(kinds) == 1 else float if kinds == {int, float} else str
