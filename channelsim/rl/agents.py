"""The policy that stands for the agents in a run: it pauses, and then plays what they chose."""

from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Bools, Floats, Ints, Records
from channelsim.core.jit import step
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.turn import UNDECIDED, Action, Turn, pause
from channelsim.rl.actions import Actions, action_of, write_mask
from channelsim.rl.observations import (
    Observation,
    Sighting,
    note,
    observation_size,
    write_observation,
)


class Agents(NamedTuple):
    """What passes between the agents and their runs.

    The first axes are (run, agent); one run is given its own rows. Agent n is transmitter n.
    """

    choices: Ints  # The number of its next action.
    acts: Bools  # Whether its turn waits for that.
    observations: Observation
    masks: Ints
    rewards: Floats  # Since they were last taken.
    slots: Ints
    times_s: Floats
    charged: Floats  # What the probes of its turn have taken from `rewards` so far.
    sightings: Any  # A `Sighting` for each channel.


def new_agents(runs: int, agents: int, channels: int, actions: Actions) -> Agents:
    choices, slots = np.zeros((2, runs, agents), np.int64)
    rewards, times_s, charged = np.zeros((3, runs, agents))
    return Agents(
        choices=choices,
        acts=np.zeros((runs, agents), bool),
        observations=np.zeros((runs, agents, observation_size(channels)), np.float32),
        masks=np.tile(actions.first_mask, (runs, agents, 1)),
        rewards=rewards,
        slots=slots,
        times_s=times_s,
        charged=charged,
        sightings=Sighting.array(runs, agents, channels),
    )


class AgentState(NamedTuple):
    """What the transmitters of one run share."""

    agents: Agents
    actions: Actions


@step
def _decide(state: AgentState, radio: Radio, turn: Turn) -> Action:
    (agents, actions), n = state, turn.transmitter
    if turn.used != UNDECIDED:
        if turn.probes:
            note(agents.sightings[n], turn, turn.probed, turn.reading)
        return pause()
    action = action_of(actions, radio, turn, agents.choices[n])
    if action[0]:  # A probe is paid for at once. Under CSMA its price is for a turn, not a slot.
        charged = (turn.paid + radio.costs[action[1]]) * (radio.turn_us / radio.slot_us)
        agents.rewards[n] -= charged - agents.charged[n]
        agents.charged[n] = charged
    return action


@step
def _observe(state: AgentState, radio: Radio, turn: Turn) -> None:
    agents, n = state.agents, turn.transmitter
    if turn.used != NO_CHANNEL:
        note(agents.sightings[n], turn, turn.used, turn.feedback)
    refund(agents, n)


@step
def refund(agents: Agents, n: int) -> None:
    """A turn is over, and its own reward counts its probes."""
    agents.rewards[n] += agents.charged[n]
    agents.charged[n] = 0.0


@step
def inform(agents: Agents, radio: Radio, turns: Records[Turn]) -> bool:
    """Tell a run's agents where the medium has stopped, and say whether it waits for any."""
    waits = False
    for n in range(len(agents.acts)):
        turn = turns[n]
        agents.rewards[n] += turn.reward
        turn.reward = 0.0
        agents.acts[n] = turn.used == UNDECIDED
        agents.slots[n], agents.times_s[n] = turn.slot, turn.time_s
        write_observation(agents.sightings[n], radio, turn, agents.observations[n])
        write_mask(radio, turn, agents.masks[n])
        waits |= turn.used == UNDECIDED
    return waits


class AgentPolicy(UninformedPolicy):
    steps = Steps(_decide, _observe)
    pauses = True

    name: str = "agent"
    state: Any  # An `AgentState`.

    def new_state(self, radio: Radio) -> Any:
        return self.state
