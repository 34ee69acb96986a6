"""Runs that are played from one decision to the next, many in one call of a kernel."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from channelsim.core.arrays import Ints
from channelsim.core.boxes import Box, box_at
from channelsim.core.digest import PACKAGE
from channelsim.core.errors import InputError
from channelsim.core.jit import kernel, step
from channelsim.core.streams import Purpose, stream
from channelsim.radio.base import Radio
from channelsim.rl.actions import Actions, new_actions
from channelsim.rl.agents import AgentPolicy, Agents, AgentState, inform, new_agents, refund
from channelsim.rl.observations import Sighting
from channelsim.scenario.loading import ScenarioSource, load_scenario
from channelsim.scenario.schema import Scenario
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.dispatch import MediumFeatures, address_book, by_address
from channelsim.sim.media import new_run
from channelsim.sim.world import World, usual_block_slots

TRAINING = range(2**32, 2**63)
"""The replications of plain resets. No study has so many: see `limits.REPLICATIONS`."""

NO_EPISODE = "no episode is running; call reset() first"
_MOST_BLOCK_SLOTS = 4000  # Hundreds of runs each hold a block.


class Episodes:
    """An episode in each of `count` environments, whose agents act through `agents`."""

    def __init__(
        self,
        source: ScenarioSource,
        set: Mapping[str, Any] | None,
        rates: Sequence[float] | None,
        count: int,
    ) -> None:
        self.scenario = scenario = load_scenario(source, set)
        radio = scenario.radio(stream(0, Purpose.POLICY))
        self.actions = new_actions(radio, rates)
        agents = 1 if scenario.network.has_neighbours else radio.transmitters
        self.agents = new_agents(count, agents, radio.channels, self.actions)
        self.action_count = len(self.actions.first_mask)
        self.replications = np.zeros(count, np.int64)
        self.is_over = np.ones(count, bool)
        self._episodes: dict[int, _Episode] = {}
        self._addresses = np.zeros(count, np.intp)  # Of each one's box, or 0 if it has none.
        self._resume: Callable[[Ints], int] | None = None

    def new_spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        """One agent's observations and actions."""
        shape = self.agents.observations.shape[-1:]
        return spaces.Box(0, 1, shape, np.float32), spaces.Discrete(self.action_count)

    def replication(self, asked: Any, rng: np.random.Generator) -> int:
        """The one that a user has `asked` for or, for None, one to train on."""
        if isinstance(asked, Integral) and 0 <= int(asked) < TRAINING.stop:
            return int(asked)
        if asked is not None:
            raise InputError(f"options: a replication is a whole number from 0, not {asked!r}")
        if any(entry.model == "trace" for entry in self.scenario.channels):
            warnings.warn(
                "a trace replays one recording in every episode and every study; "
                "train on another recording than the one that scores the agent",
                skip_file_prefixes=(str(PACKAGE),),
            )
        return int(rng.integers(TRAINING.start, TRAINING.stop))

    def begin(self, index: int, replication: int) -> None:
        """Begin an episode, and play up to its first decision."""
        agents = Agents._make(array[index] for array in self.agents)
        agents.rewards[:], agents.charged[:], agents.sightings[:][:] = 0.0, 0.0, Sighting()
        self.is_over[index], self._addresses[index] = True, 0  # Should what follows fail.
        self._episodes[index] = _Episode(self.scenario, replication, agents, self.actions)
        self.replications[index], self.is_over[index] = replication, False
        self._play_on(index)

    def step(self) -> None:
        """Play the agents' choices, and on to the next decision, in all that are not over."""
        if not self._resume:
            for index in np.flatnonzero(~self.is_over).tolist():
                if not self._episodes[index].resume():
                    self._play_on(index)
        elif self._resume(self._addresses):
            for index in np.flatnonzero(~(self.agents.acts.any(axis=1) | self.is_over)).tolist():
                self._play_on(index)

    def info(self, index: int, n: int) -> dict[str, Any]:
        """What one agent is told besides its observation."""
        agents = self.agents
        return {
            "action_mask": agents.masks[index, n].copy(),
            "slot": agents.slots.item(index, n),
            "time_s": agents.times_s.item(index, n),
            "replication": self.replications.item(index),
        }

    def take_reward(self, index: int, n: int) -> float:
        reward, self.agents.rewards[index, n] = self.agents.rewards.item(index, n), 0.0
        return reward

    def _play_on(self, index: int) -> None:
        """Take up an episode's next stretches, until one has a decision or the episode ends."""
        episode, address = self._episodes[index], self._addresses[index : index + 1]
        address[0] = 0
        while episode.next_stretch():
            if episode.is_compiled:
                address[0] = episode.boxed()
                self._resume = self._resume or episode.resumer()
                if not self._resume(address):
                    return
                address[0] = 0
            elif episode.resume():
                return
        episode.end()
        self.is_over[index] = True


class _Episode:
    """One run, whose stretches are played from outside its world."""

    def __init__(
        self, scenario: Scenario, replication: int, agents: Agents, actions: Actions
    ) -> None:
        world = World(scenario, replication, min(usual_block_slots(scenario), _MOST_BLOCK_SLOTS))
        policy = AgentPolicy.model_construct(state=AgentState(agents, actions))
        self._agents = agents
        self._run = run = new_run(world, Benchmark(scenario, world, scores=False), policy)
        world.players.clear()
        self._stretches = (stretch for burst in world.bursts() for stretch in run.stretches(*burst))
        steps = (one.steps for one, _ in scenario.network.line_up(policy))
        self.is_compiled = all(one.compiled and one.built_in for one in steps)
        """Whether a kernel can play it. If not, `resume` does, and explains a plug-in's errors."""

    def next_stretch(self) -> bool:
        """Count the last one and go to the next, or say that there is none."""
        self._stretch: Any = next(self._stretches, None)
        return self._stretch is not None

    def resume(self) -> bool:
        """Play on in the stretch, and say whether it waits for an agent."""
        self._run.take_turns(*self._stretch)
        return inform(self._agents, self._run.radio, self._run.turns)

    def boxed(self) -> int:
        """The address of all that a kernel needs to do the same."""
        run, (block, start, stop) = self._run, self._stretch
        members = run.members()[0].state
        if run.scenario.network.has_neighbours:
            members = address_book(run.members(), Box(run.radio))
        self._box = Box(_Stretch(self._agents, members, run.radio, run.turns, block, start, stop))
        return self._box.address

    def resumer(self) -> Callable[[Ints], int]:
        """That kernel, for any of the scenario's episodes."""
        has_neighbours = self._run.scenario.network.has_neighbours
        return partial(_resume_kernel(self._run.features, has_neighbours), self._box)

    def end(self) -> None:
        """Show the agents the run's end as the start of one more turn."""
        run, timing = self._run, self._run.scenario.run
        for n in range(len(self._agents.acts)):
            run.turns[n].time_s, run.turns[n].probes = timing.played_slots * timing.slot_us / 1e6, 0
            refund(self._agents, n)  # Under CSMA a turn may be unfinished, and then does not count.
        inform(self._agents, run.radio, run.turns)


class _Stretch(NamedTuple):
    """The agents, and the arguments of the medium's `play`."""

    agents: Agents
    members: Any
    radio: Radio
    turns: Any
    block: Any
    start: int
    stop: int


@cache
def _resume_kernel(features: MediumFeatures, has_neighbours: bool) -> Callable[..., int]:
    # Agents alone are inlined, and read only this box. Hundreds of runs overflow the cache.
    play = step(features.build(by_address(False) if has_neighbours else AgentPolicy.steps))

    def resume(like: _Stretch, addresses: Ints) -> int:
        """Play on in each boxed stretch, and return how many came to their end."""
        ended = 0
        for address in addresses:
            if address:
                agents, members, radio, turns, block, start, stop = box_at(like, address)
                play(members, radio, turns, block, start, stop)
                ended += not inform(agents, radio, turns)
        return ended

    return kernel(resume)
