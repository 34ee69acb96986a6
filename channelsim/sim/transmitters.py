"""The transmitters of one run: their policies' states, their queues and their accounts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.core.errors import NumbaError

from channelsim.core.errors import RunError
from channelsim.core.streams import Purpose, stream
from channelsim.oracle.best import Oracle
from channelsim.plugins.compiling import NarrowingError
from channelsim.plugins.plugin import describe, user_frame
from channelsim.policies.base import InformedPolicy, PolicyModel, UninformedPolicy
from channelsim.radio.base import NO_CHANNEL
from channelsim.scenario.radio import price_fields
from channelsim.sim import delays
from channelsim.sim.accounts import Burst, count_decisions, count_regret, new_accounts
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.dispatch import Group, bind, new_turns
from channelsim.sim.slotted import Block, Features, new_medium
from channelsim.sim.traffic import new_queues, with_arrivals
from channelsim.sim.turn import BadActionError, new_selector
from channelsim.sim.world import World


class Slot(NamedTuple):
    """The columns of the slot log, for one of a transmitter's slots or as arrays for many."""

    slot: Any
    probed: Any
    backup: Any
    used: Any
    reading: Any
    rate: Any  # Of the channel used; 0 after a collision.
    reward: Any
    probes: Any
    named_rate: Any


class Transmitters:
    """One run: a policy at one point of a study, in one replication."""

    def __init__(self, world: World, benchmark: Benchmark, policy: PolicyModel) -> None:
        """Join the world, after the `benchmark` that they are measured against."""
        self.world, self.benchmark = world, benchmark
        world.players.append(self.play)
        self.scenario = scenario = benchmark.scenario
        network = scenario.network
        self.radio = scenario.radio(stream(scenario.run.seed, Purpose.POLICY, world.replication))
        self.accounts, self.medium = new_accounts(scenario), new_medium(self.radio.channels)
        self.queues = new_queues(scenario.traffic, network.transmitters, scenario.run.slot_us)
        self.delay_histogram = delays.new_histogram(network.transmitters if scenario.traffic else 0)
        self.warmup_sends = np.zeros(self.radio.channels, int)
        self.process_set_channel = self.process_set_cost = False
        self.listeners: list[Callable[[int, int], None]] = []
        """Each is given every burst, while the world still holds this run's decisions."""

        contended = network.transmitters > 1
        shared, queued = contended and network.contention == "share", scenario.traffic is not None
        self._features = Features(contended, shared, queued, scenario.link.adaptation)
        self._selector = new_selector(self.radio)
        self._line_up, self._titles = network.line_up(policy), network.titles(policy)
        compiled = all(policy.steps.compiled for policy, _ in self._line_up)
        self.turns = new_turns(network.transmitters, compiled)
        self._learners = {
            members: self._group(policy, members, [policy.new_state(self.radio) for _ in members])
            for policy, members in self._line_up
            if isinstance(policy, UninformedPolicy)
        }
        self._priced = scenario
        self._oracle: Oracle | None = None
        self._play_burst: Callable[..., None] | None = None

    def play(self, start: int, stop: int) -> None:
        """Play the block's slots from `start` up to `stop`, and add them to the accounts."""
        world, channels, benchmark = self.world, self.world.propagation, self.benchmark
        if self._priced is not benchmark.priced:  # A user's process has changed the cost.
            self._priced = benchmark.priced
            self.radio = self.radio._replace(**price_fields(self._priced))
        if world.slots_played == self.scenario.run.warmup_slots > 0:
            self._forget_warmup()
        if self._features.queued and start == 0:
            self.queues = with_arrivals(self.queues, world.arrivals)
        block = Block(
            world.slots_before_block,
            channels.rate,
            channels.reading,
            channels.further_reading,
            world.decisions,
            self.medium,
            self.queues,
            self._selector,
        )
        oracle = benchmark.oracle() if len(self._learners) < len(self._line_up) else None
        try:
            if self._play_burst is None or oracle is not self._oracle:
                self._oracle, self._play_burst = oracle, self._bind()
            self._play_burst(self.radio, self.turns, block, start, stop)
        except Exception as error:
            raise RunError(self._explain(error)) from error
        self._count(start, stop)
        for listen in self.listeners:
            listen(start, stop)

    def slots(self, n: int, start: int, stop: int) -> Slot:
        """Transmitter n's slots in the burst just played. `NO_CHANNEL` and NaN stand for none."""
        decisions, channels = self.world.decisions, self.world.propagation
        t = np.arange(start, stop)
        probes, used = decisions.probes[n, t], decisions.used[n, t]
        probed = np.where(probes > 0, decisions.probed[n, t], NO_CHANNEL)
        sent = used != NO_CHANNEL
        rate = np.where(decisions.collided[n, t], 0.0, channels.rate[n, used, t])
        return Slot(
            slot=self.world.slots_before_block + t + 1,
            probed=probed,
            backup=np.where(probes > 0, decisions.backup[n, t], NO_CHANNEL),
            used=used,
            reading=np.where(probes > 0, channels.reading[n, probed, t], np.nan),
            rate=np.where(sent, rate, np.nan),
            reward=decisions.throughput[n, t] - decisions.paid[n, t],
            probes=probes,
            named_rate=np.where(sent & self.radio.measured, decisions.named_rate[n, t], np.nan),
        )

    def _group(self, policy: PolicyModel, members: range, states: list[Any]) -> Group:
        return Group(policy.steps, members, states, self._features.contended)

    def _bind(self) -> Callable[..., None]:
        """Make the informed policies' states anew for their oracles; the others' carry on."""
        groups, names = dict(self._learners), self.scenario.channel_names
        for policy, members in self._line_up:
            if isinstance(policy, InformedPolicy):
                oracles = list(map(self.benchmark.oracle, members))
                oracles = oracles if len(set(oracles)) > 1 else oracles[:1]
                states = [policy.informed_state(self.radio, oracle, names) for oracle in oracles]
                groups[members] = self._group(policy, members, states)
        return bind([groups[members] for _, members in self._line_up], self._features, self.radio)

    def _count(self, start: int, stop: int) -> None:
        world, accounts, benchmark = self.world, self.accounts, self.benchmark
        checkpoint = int(accounts.checkpoints[:-1].searchsorted(world.slots_played, side="right"))
        burst = Burst(world.slots_before_block, start, stop, checkpoint)
        count_decisions(accounts, world.decisions, burst)
        if benchmark.scores:
            count_regret(accounts, world.decisions, benchmark.played, burst)
        for n, histogram in enumerate(self.delay_histogram):
            delays.add_delays(histogram, self.queues.delays[n, : self.queues.finished[n]])
            self.queues.finished[n] = 0

    def _forget_warmup(self) -> None:
        """Count from 0 again. The packets that are queued stay."""
        self.warmup_sends = self.accounts.channel_use["used"]
        self.accounts, queues = new_accounts(self.scenario), self.queues
        sums = queues.arrived, queues.dropped, queues.delay_total
        for counts in *sums, self.delay_histogram, self.medium.further_probes:
            counts[:] = 0
        for turn in self.turns:
            turn.switches = 0

    def _explain(self, error: Exception) -> str:
        if isinstance(error, NumbaError | NarrowingError):
            plugins = {policy.title for policy, _ in self._line_up if not policy.steps.built_in}
            return f"{', '.join(plugins)} does not compile: {error}"
        turn = self.turns[self.medium.acting[0]]
        if isinstance(error, BadActionError):
            problem = str(error).format(turn=turn)
        elif isinstance(error, TypeError | ValueError) and not user_frame(error):
            problem = f"returned something other than send(...), probe(...) or idle(): {error}"
        else:
            problem = f"raised {describe(error)}"
        return f"in slot {turn.slot}, {self._titles[turn.transmitter]} {problem}"
