"""The plan of a study: its points, its cases with their rivals, and its hashes."""

from pathlib import Path
from typing import Any, NamedTuple

from channelsim.core import limits
from channelsim.core.digest import results_digest
from channelsim.core.errors import InputError
from channelsim.plugins.plugin import Plugin
from channelsim.results.pooled import Case
from channelsim.scenario.axes import keys_of, swept_keys
from channelsim.scenario.loading import load_points
from channelsim.scenario.prices import ENERGY, price_kind
from channelsim.scenario.schema import Scenario
from channelsim.scenario.sweep import featured_point
from channelsim.study import identity
from channelsim.study.identity import JobId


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
        self.is_network = any(point.scenario.network.transmitters > 1 for point in self.points)
        self.has_csma = any(point.scenario.is_csma for point in self.points)
        self.featured_point = featured_point(scenario)
        self.sweep_axes, keys = list(map(keys_of, scenario.sweep)), swept_keys(scenario.sweep)
        prices = list(filter(self._is_price, keys))
        # A search moves a price while all else is held, which a paired key is not.
        self.price_keys = [key for key in prices if [key] in self.sweep_axes]
        self.paired_prices = [key for key in prices if key not in self.price_keys]
        self.source_digest = results_digest()
        # Each point's value of each swept key, in the one type that the key's column has.
        types = {key: _common_type([p.values[key] for p in self.points]) for key in keys}
        self.swept_values = [
            {key: kind(point.values[key]) for key, kind in types.items()} for point in self.points
        ]
        self.cases: list[Case] = []
        for point in range(len(self.points)):
            self._add_cases(point)
        self.refuse_over(len(self.cases) * self.replications, limits.RUNS, "runs")
        self.point_ids = [identity.point_id(point.scenario, process) for point in self.points]
        self._policy_ids = [identity.policy_id(case.policy) for case in self.cases]
        self.digest = identity.digest(sorted(map(self.job_id, self.swept_jobs)))
        """A hash of all that decides the numbers, except how many replications there are."""
        self.folder_digest = identity.folder_digest(scenario, process)

    @property
    def swept_jobs(self) -> list[Job]:
        return [Job(case) for case in range(len(self.cases))]

    def job_id(self, job: Job) -> JobId:
        """What its runs are stored under. Jobs that play alike share it, in any study."""
        case = self.cases[job.case]
        point = self.point_ids[case.point]
        if not job.is_swept:
            point = identity.point_id(case.scenario.at_price(*job[1:]), self.process)
        return JobId(point, self._policy_ids[job.case])

    def _is_price(self, key: str) -> bool:
        """Whether a swept key is a price. A probe's energy is one if energy has a price."""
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


def _common_type(values: list[Any]) -> type:
    kinds = set(map(type, values))
    return kinds.pop() if len(kinds) == 1 else float if kinds == {int, float} else str
