"""Thompson sampling over each channel's whole distribution of rates.

The posterior is a Dirichlet distribution over the rates seen so far, with a prior of one count on
the top rate. In each slot the policy draws a distribution for every channel, and plays the action
that would earn most in this slot if those were true.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step
from channelsim.policies.base import Learner, Steps, observe_with
from channelsim.radio import rewards
from channelsim.radio.base import NO_CHANNEL, Radio, level_of
from channelsim.radio.turn import Action, Turn, choose_after_probe, probe, send_or_idle


class _State(NamedTuple):
    """An atom is a level that has been seen. They are numbered in the order first seen."""

    probing: bool
    atoms: Ints  # (channel,): how many it has.
    atom_of_level: Ints
    counts: Floats  # (channel, atom), like the next two.
    rates: Floats  # The mean of the rates that fell on the atom's level.
    drawn: Floats
    drawn_mean: Floats


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    means = state.drawn_mean
    if turn.probes:
        _learn(state, radio, turn.probed, turn.reading)
        return send_or_idle(choose_after_probe(radio, turn, turn.reading, means[turn.backup]))
    best, highest, backups = NO_CHANNEL, -1.0, rewards.NO_BACKUPS
    for channel in range(radio.channels):
        means[channel] = mean = _draw_distribution(state, radio, channel)
        backups = rewards.with_backup(backups, channel, rewards.backup_merit(radio, channel, mean))
        throughput = rewards.send_share(radio, turn.tuned, channel) * mean
        if throughput > highest:
            best, highest = channel, throughput
    action = send_or_idle(best if highest >= radio.send_cost else NO_CHANNEL)
    highest = rewards.to_beat(max(highest, radio.send_cost))
    if state.probing and (radio.channels > 1 or radio.send_cost > 0):
        for channel in range(radio.channels):
            backup = rewards.backup_for(backups, channel)
            price = rewards.probe_price(radio, turn.tuned, channel, backup)
            fallback = rewards.if_backup(price, means[backup]) * (backup != NO_CHANNEL)
            reward, fallback = -price.cost, rewards.or_idle(price, fallback)
            for atom in range(state.atoms[channel]):
                throughput = rewards.after_probe(price, state.rates[channel, atom], fallback)
                reward += state.drawn[channel, atom] * throughput
            if reward > highest:
                action, highest = probe(channel, backup), reward
    return action


@step
def _draw_distribution(state: _State, radio: Radio, channel: int) -> float:
    """Draw from a channel's posterior, as normalised gamma variates, and return the draw's mean."""
    mass = moment = 0.0
    for atom in range(state.atoms[channel]):
        state.drawn[channel, atom] = weight = radio.rng.standard_gamma(state.counts[channel, atom])
        mass += weight
        moment += weight * state.rates[channel, atom]
    for atom in range(state.atoms[channel]):
        state.drawn[channel, atom] /= mass
    return moment / mass


@step
def _learn(state: _State, radio: Radio, channel: int, rate: float) -> None:
    level = level_of(radio, rate)
    if state.atom_of_level[channel, level] < 0:
        state.atom_of_level[channel, level] = state.atoms[channel]
        state.atoms[channel] += 1
    atom = state.atom_of_level[channel, level]
    state.counts[channel, atom] += 1
    state.rates[channel, atom] += (rate - state.rates[channel, atom]) / state.counts[channel, atom]


class Thompson(Learner):
    """Plays the best action of a draw from Dirichlet posteriors, with one count on the top rate."""

    steps: ClassVar = Steps(_decide, observe_with(_learn))
    name: Literal["thompson"] = "thompson"

    def new_state(self, radio: Radio) -> _State:
        shape = radio.channels, len(radio.levels)
        counts, rates, drawn = np.zeros((3, *shape))
        atom_of_level = np.full(shape, -1)
        atom_of_level[:, -1], counts[:, 0], rates[:, 0] = 0, 1, radio.max_rate
        atoms, means = np.ones(radio.channels, np.int64), np.zeros(radio.channels)
        return _State(self.probing, atoms, atom_of_level, counts, rates, drawn, means)
