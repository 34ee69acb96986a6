"""One run that a user drives through SimPy."""

from channelsim.core.errors import InputError, suggest
from channelsim.results.outcome import outcome
from channelsim.scenario.loading import ScenarioSource, load_scenario
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.controls import Controls
from channelsim.sim.transmitters import Transmitters
from channelsim.sim.world import World


class Simulation(Controls):
    """One replication of one policy (by label; the first by default), sweep aside."""

    def __init__(
        self, scenario: ScenarioSource, policy: str | None = None, replication: int = 0
    ) -> None:
        scenario = load_scenario(scenario)
        policies = {entry.title: entry for entry in scenario.policies}
        if policy is not None and policy not in policies:
            raise InputError(f"no policy is {policy!r}; {suggest(policy, policies)}")
        world = World(scenario, replication)
        chosen = scenario.policies[0] if policy is None else policies[policy]
        super().__init__(Transmitters(world, Benchmark(scenario, world), chosen))

    def run(self) -> dict[str, float]:
        """Play the slots that are left, and return the metrics of a row of `replications.csv`."""
        self._run.world.run()
        return outcome(self._run).metrics
