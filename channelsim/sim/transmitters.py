"""The transmitters of one run: their policies' states, their queues and their accounts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from channelsim.core.arrays import Floats, Ints
from channelsim.core.boxes import boxed
from channelsim.core.errors import RunError
from channelsim.core.streams import Purpose, stream
from channelsim.oracle.best import Oracle
from channelsim.plugins.compiling import NarrowingError
from channelsim.plugins.plugin import describe, user_frame
from channelsim.policies.base import InformedPolicy, Knowledge, PolicyModel, UninformedPolicy
from channelsim.policies.rates import RatePolicy
from channelsim.scenario.radio import price_fields
from channelsim.sim import delays
from channelsim.sim.accounts import Burst, new_accounts
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.dispatch import MediumFeatures, Member, bind, new_member, new_turns
from channelsim.sim.traffic import new_queues, with_arrivals
from channelsim.sim.turn import BadActionError, new_selector
from channelsim.sim.world import World

Stretch = tuple[Any, int, int]
"""What the medium can play without Python: its boxed `block`, `start` and `stop`."""


class Transmitters(ABC):
    """One run: a policy at one point of a study, in one replication. Each medium has a subclass."""

    def __init__(self, world: World, benchmark: Benchmark, policy: PolicyModel) -> None:
        """Join the world, after the `benchmark` that they are measured against."""
        self.world, self.benchmark = world, benchmark
        world.players.append(self.play)
        self.scenario = scenario = benchmark.scenario
        network = scenario.network
        self.radio = scenario.radio(stream(scenario.run.seed, Purpose.POLICY, world.replication))
        self.accounts = boxed(new_accounts(scenario))
        traffic = scenario.queued_traffic
        self.queues = new_queues(traffic, network.transmitters, scenario.tick_us)
        self.delay_histogram = delays.new_histogram(network.transmitters if traffic else 0)
        self.further_probes = np.zeros(self.radio.channels, np.int64)
        """How often each channel was probed after a turn's first probe."""
        self.warmup_sends = np.zeros(self.radio.channels, int)
        self.process_set_channel = self.process_set_cost = False
        self.listeners: list[Callable[[int, int], None]] = []
        """Each is given the turns just played, as a range that `log` takes."""

        self._acting = np.zeros(1, np.int64)  # Whose policy was called last, to blame for an error.
        self._selector = new_selector(self.radio)
        self._line_up, self._titles = network.line_up(policy), network.titles(policy)
        compiled = all(policy.steps.compiled for policy, _ in self._line_up)
        self.turns = new_turns(network.transmitters, compiled)
        self.features = self._open_medium()
        self._learners = {
            n: new_member(policy.steps, self._first_state(policy))
            for policy, members in self._line_up
            if isinstance(policy, UninformedPolicy | RatePolicy)
            for n in members
        }
        self._priced = scenario
        self._oracle: Oracle | None = None
        self._members: list[Member] = []
        self._play_stretch: Callable[..., None] | None = None

    def play(self, start: int, stop: int) -> None:
        """Play the block's slots from `start` up to `stop`, and add them to the accounts."""
        for stretch in self.stretches(start, stop):
            self.take_turns(*stretch)

    def stretches(self, start: int, stop: int) -> Iterator[Stretch]:
        """The same, but for the turns: the caller takes all of a stretch's before the next."""
        world, benchmark = self.world, self.benchmark
        played = world.slots_before_block + start
        if self._priced is not benchmark.priced:  # A user's process has changed the cost.
            self._priced = benchmark.priced
            self.radio = self.radio._replace(**price_fields(self._priced))
            self._play_stretch = None
        if played == self.scenario.run.warmup_slots > 0:
            self._forget_warmup()
        if self.scenario.queued_traffic and start == 0:
            self.queues = with_arrivals(self.queues, world.arrivals)
        checkpoint = int(self.accounts.checkpoints[:-1].searchsorted(played, "right"))
        return self._stretches(Burst(world.slots_before_block, start, stop, checkpoint))

    def take_turns(self, block: Any, start: int, stop: int) -> None:
        """Play a stretch to its end, or until a policy pauses."""
        oracle = self._known_oracle()
        try:
            self._bound(oracle)(self.turns, block, start, stop)
        except Exception as error:
            raise RunError(self._explain(error)) from error

    def compile_policies(self) -> None:
        """Do so now, before anything else that the first stretch needs."""
        self._bound(self._known_oracle())

    def members(self) -> list[Member]:
        """Each transmitter's steps and state, for the stretch at hand."""
        self._inform(self._known_oracle())
        return self._members

    @abstractmethod
    def log(self, start: int, stop: int) -> Iterator[tuple[int | Ints, Any]]:
        """The rows of the slot log: their transmitters, and a named tuple of their columns."""

    @abstractmethod
    def follow_last_rows(self) -> Callable[[int], Any]:
        """Keep each transmitter's latest such row. The function returns one's, or None."""

    @abstractmethod
    def record_excerpt(self) -> Callable[[], Floats]:
        """Keep the run's last moments for a figure. The function returns them once it is over."""

    @abstractmethod
    def _open_medium(self) -> MediumFeatures:
        """Make the medium's state."""

    @abstractmethod
    def _stretches(self, burst: Burst) -> Iterator[Stretch]:
        """Yield a burst's stretches; once they are played, count them and `_report` them."""

    def _report(self, start: int, stop: int) -> None:
        """Count the delays of the turns just played, and call the listeners."""
        for n, histogram in enumerate(self.delay_histogram):
            delays.add_delays(histogram, self.queues.delays[n, : self.queues.finished[n]])
            self.queues.finished[n] = 0
        for listen in self.listeners:
            listen(start, stop)

    def _first_state(self, policy: UninformedPolicy | RatePolicy) -> Any:
        if isinstance(policy, UninformedPolicy):
            return policy.new_state(self.radio)
        names, merits = self.scenario.channel_names, self.world.propagation.first_mean_snr
        if np.isnan(merits).any():  # Discrete channels have no SNR.
            merits = np.array([channel.mean_rate for channel in self.benchmark.oracle().statistics])
        channel = int(merits.argmax()) if policy.channel is None else names.index(policy.channel)
        return policy.state_on(self.radio, channel, self.scenario.mac)

    def _known_oracle(self) -> Oracle | None:
        """The first transmitter's, if any policy is informed."""
        return self.benchmark.oracle() if len(self._learners) < len(self.turns) else None

    def _bound(self, oracle: Oracle | None) -> Callable[..., None]:
        self._inform(oracle)
        if not self._play_stretch:
            self._play_stretch = bind(self._members, self.features, boxed(self.radio))
        return self._play_stretch

    def _inform(self, oracle: Oracle | None) -> None:
        """With a new oracle, make the informed policies' states anew; the others' carry on."""
        if self._members and oracle is self._oracle:
            return
        members = dict(self._learners)
        for policy, group in self._line_up:
            if isinstance(policy, InformedPolicy):
                differ = len(set(map(self.benchmark.oracle, group))) > 1
                known = map(self._knowledge, group if differ else group[:1])
                states = (policy.informed_state(self.radio, one) for one in known)
                informed = cycle(new_member(policy.steps, state) for state in states)
                members.update(zip(group, informed, strict=False))
        self._oracle, self._members = oracle, [members[n] for n in range(len(members))]
        self._play_stretch = None

    def _knowledge(self, n: int) -> Knowledge:
        scenario, channels = self.scenario, self.world.propagation
        oracle, gains = self.benchmark.oracle(n), channels.offsets[n] * channels.now.gains
        return Knowledge(oracle, scenario.channel_names, scenario.placed_by_channel, gains)

    def _forget_warmup(self) -> None:
        """Count from 0 again. The packets that are queued stay."""
        self.warmup_sends = self.accounts.channel_use["used"]
        self.accounts, queues = boxed(new_accounts(self.scenario)), self.queues
        sums = queues.arrived, queues.dropped, queues.delay_total
        for counts in *sums, self.delay_histogram, self.further_probes:
            counts[:] = 0
        for turn in self.turns:
            turn.switches = 0

    def _explain(self, error: Exception) -> str:
        if isinstance(error, NumbaError | NarrowingError):
            plugins = {policy.title for policy, _ in self._line_up if not policy.steps.built_in}
            return f"{', '.join(plugins)} does not compile: {error}"
        turn = self.turns[self._acting[0]]
        if isinstance(error, BadActionError):
            problem = str(error).format(turn=turn)
        elif isinstance(error, TypeError | ValueError) and not user_frame(error):
            problem = f"returned something other than send(...), probe(...) or idle(): {error}"
        else:
            problem = f"raised {describe(error)}"
        when = f"at {turn.time_s:.6f} s, in turn" if self.scenario.is_csma else "in slot"
        return f"{when} {turn.slot}, {self._titles[turn.transmitter]} {problem}"
