"""The transmitters of one run: their policies' states, their queues and their accounts."""

from collections.abc import Callable
from typing import Any

from numba.core.errors import NumbaError

from channelsim.core.errors import RunError
from channelsim.core.narrowing import NarrowingError
from channelsim.core.streams import Purpose, stream
from channelsim.plugins.plugin import describe, user_frame
from channelsim.policies.base import InformedPolicy, PolicyModel, UninformedPolicy
from channelsim.radio.adaptation import new_adaptation
from channelsim.sim import delays
from channelsim.sim.accounts import count_decisions, count_regret, new_accounts
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.dispatch import bind, new_team
from channelsim.sim.queues import new_queues, with_arrivals
from channelsim.sim.slotted import BadActionError, Features
from channelsim.sim.world import World


class Transmitters:
    """One policy at one point of a study, in one replication."""

    def __init__(self, world: World, benchmark: Benchmark, policy: PolicyModel) -> None:
        """Join the world, after the `benchmark` that they are measured against."""
        self.world, self.benchmark = world, benchmark
        world.players.append(self.play)
        self.scenario = scenario = benchmark.scenario
        network = scenario.network
        self.radio = scenario.radio(stream(scenario.run.seed, Purpose.POLICY, world.replication))
        self.accounts = new_accounts(scenario)
        self.queues = new_queues(scenario.traffic, network.transmitters, scenario.run.slot_us)
        self.delay_histogram = delays.new_histogram(network.transmitters if scenario.traffic else 0)
        self._adaptation = new_adaptation(self.radio)
        contended = network.transmitters > 1
        self._features = Features(
            contended,
            contended and network.contention == "share",
            scenario.traffic is not None,
            self.radio.measured,
        )
        self._line_up, self._titles = network.line_up(policy), network.titles(policy)
        self._uninformed = [
            new_team(each.steps, size, [each.new_state(self.radio) for _ in range(size)])
            if isinstance(each, UninformedPolicy)
            else None
            for each, size in self._line_up
        ]
        self._informed = None in self._uninformed
        self._bound_to: Any = self
        self.process_set_channel = self.process_set_cost = False
        self.listeners: list[Callable[[int, int], None]] = []
        """Each is given every burst while the world's record still holds this run's decisions."""

    def play(self, start: int, stop: int) -> None:
        world, band, benchmark = self.world, self.world.propagation, self.benchmark
        if self.radio.cost != benchmark.price.cost:
            self.radio = self.radio._replace(cost=benchmark.price.cost)
        if self._features.queued and start == 0:
            self.queues = with_arrivals(self.queues, world.arrivals)
        burst = world.slots_before_block, start, stop
        arrays = band.rate, band.reading, world.record, self.queues, self._adaptation
        oracle = benchmark.oracle if self._informed else None
        try:
            if oracle is not self._bound_to:
                self._bind(oracle)
            self._play_slots(self._states, self.radio[:-1], self.radio.rng, (*arrays, *burst))
        except Exception as error:
            raise RunError(self._explain(error)) from error

        mark = int(self.accounts.checkpoints[:-1].searchsorted(world.slots_played, side="right"))
        count_decisions(self.accounts, world.record, self.radio.cost, mark, *burst)
        if benchmark.scores:
            fading = benchmark.oracle.rule, band.rate[0], band.reading[0], benchmark.rewards
            count_regret(self.accounts, world.record, *fading, mark, *burst)
        for n, histogram in enumerate(self.delay_histogram):
            delays.add_delays(histogram, self.queues.delays[n, : self.queues.finished[n]])
            self.queues.finished[n] = 0
        for listen in self.listeners:
            listen(start, stop)

    def _bind(self, oracle: Any) -> None:
        """Make the informed policies' states anew; the others' carry on."""
        names = self.scenario.channel_names
        teams = []
        for (policy, size), team in zip(self._line_up, self._uninformed, strict=True):
            if isinstance(policy, InformedPolicy):
                state = policy.informed_state(self.radio, oracle, names)
                team = new_team(policy.steps, size, [state])
            assert team
            teams.append(team)
        self._play_slots, self._states = bind(teams, self._features, self.radio)
        self._bound_to = oracle

    def _explain(self, error: Exception) -> str:
        if isinstance(error, NumbaError | NarrowingError):
            own = {policy.title for policy, _ in self._line_up if not policy.steps.built_in}
            return f"{', '.join(own)} does not compile: {error}"
        slot, transmitter, channel = self.world.record.cursor
        if isinstance(error, BadActionError):
            problem = str(error).format(channel)
        elif isinstance(error, TypeError | ValueError) and not user_frame(error):
            problem = f"returned something other than send(...) or probe(...) of a channel: {error}"
        else:
            problem = f"raised {describe(error)}"
        return f"in slot {slot}, {self._titles[transmitter]} {problem}"
