"""The model as SimPy users get it: its `Environment`, and handles to watch and to change it."""

import simpy

from channelsim.core.errors import InputError, suggest
from channelsim.results.outcome import outcome
from channelsim.scenario.checks import snr_channel
from channelsim.scenario.loading import ScenarioSource, explained, load_scenario
from channelsim.scenario.sections import Event, Probe
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.decisions import Slot, decisions
from channelsim.sim.transmitters import Transmitters
from channelsim.sim.world import World


class Controls:
    """What a user's process holds. At time t, slots 1 to t have been played."""

    def __init__(self, run: Transmitters) -> None:
        self._run = run
        self.env: simpy.Environment = run.world.env
        """Its clock counts slots."""
        self.scenario = run.scenario
        self.replication = run.world.replication
        self.channel_names = run.scenario.channel_names
        self._last: list[Slot] = []
        run.listeners.append(self._keep_last)

    def _keep_last(self, start: int, stop: int) -> None:
        transmitters = range(self.scenario.network.transmitters)
        self._last = [decisions(self._run, n, stop - 1, stop) for n in transmitters]

    def last_slot(self, transmitter: int = 0) -> Slot | None:
        """The slot that has just ended, with channels by name or None; None before the first."""
        if not self._last:
            return None
        last = Slot(*(column.item() for column in self._last[transmitter]))
        names = [*self.channel_names, None]
        return last._replace(
            probed=names[last.probed], backup=names[last.backup], used=names[last.used]
        )

    def sends(self) -> dict[str, int]:
        """How many sends each channel has had so far, from all transmitters."""
        counts = self._run.accounts.channel_use[:, 1].tolist()
        return dict(zip(self.channel_names, counts, strict=True))

    def set_channel(
        self, channel: str, *, mean_snr_db: float | None = None, offset_db: float | None = None
    ) -> None:
        """From the next slot on, do what an `[[events]]` entry with these keys does."""
        with explained("set_channel"):
            snr_channel(self.scenario, channel)
            event = Event(at_s=0, channel=channel, mean_snr_db=mean_snr_db, offset_db=offset_db)
        self._run.world.change(event)
        self._run.process_set_channel = True

    def set_probe_cost(self, cost: float) -> None:
        """From the next slot on, a probe costs this; the policies and the oracle know it."""
        with explained("set_probe_cost"):
            cost = Probe(cost=cost).cost
        self._run.benchmark.price = self._run.benchmark.price._replace(cost=cost)
        self._run.process_set_cost = True


class Simulation(Controls):
    """One replication of one policy (by label; the first by default), sweep aside."""

    def __init__(
        self, scenario: ScenarioSource, policy: str | None = None, replication: int = 0
    ) -> None:
        scenario = load_scenario(scenario)
        policies = {each.title: each for each in scenario.policies}
        if policy is not None and policy not in policies:
            raise InputError(f"no policy is {policy!r}; {suggest(policy, policies)}")
        world = World(scenario, replication)
        chosen = scenario.policies[0] if policy is None else policies[policy]
        super().__init__(Transmitters(world, Benchmark(scenario, world), chosen))

    def run(self) -> dict[str, float]:
        """Play the slots that are left, and return the figures of a row of `replications.csv`."""
        self._run.world.run()
        return outcome(self._run).figures
