"""Thompson sampling over each channel's whole distribution of rates.

The posterior is a Dirichlet distribution over the rates seen so far, with a prior of one count on
the top rate. In each slot the policy draws a distribution for every channel, and plays the action
that would earn most in this slot if those were true.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Singles
from channelsim.core.jit import nonnegative, step
from channelsim.core.variates import draw_gammas, gamma_scratch
from channelsim.policies.base import Learner, Steps, observe_with
from channelsim.radio import rewards
from channelsim.radio.base import NO_CHANNEL, Radio, level_of
from channelsim.radio.turn import Action, Turn, choose_after_probe, probe, send_or_idle


class _State(NamedTuple):
    """An atom is a level that a channel has shown. They lie in one row, channel after channel."""

    probing: bool
    first_atom: Ints  # (channel + 1,).
    level: Ints  # (atom,), like the next three.
    counts: Floats
    rates: Floats  # The mean of the rates that fell on the atom's level.
    weights: Floats  # Gamma variates. Over their channel's `mass`, they are a Dirichlet draw.
    mass: Floats  # (channel,), like `drawn_mean`.
    drawn_mean: Floats
    scratch: Singles


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    means = state.drawn_mean
    if turn.probes:
        _learn(state, radio, turn.probed, turn.reading)
        return send_or_idle(choose_after_probe(radio, turn, turn.reading, means[turn.backup]))
    best, highest, backups = NO_CHANNEL, -1.0, rewards.NO_BACKUPS
    draw_gammas(radio.rng, state.counts[: state.first_atom[-1]], state.scratch, state.weights)
    for channel in range(radio.channels):
        mass = moment = 0.0
        for atom in _atoms(state, channel):
            atom = nonnegative(atom)
            mass += state.weights[atom]
            moment += state.weights[atom] * state.rates[atom]
        state.mass[channel] = mass
        means[channel] = mean = moment / mass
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
            moment, fallback = 0.0, rewards.or_idle(price, fallback)
            for atom in _atoms(state, channel):
                atom = nonnegative(atom)
                throughput = rewards.after_probe(price, state.rates[atom], fallback)
                moment += state.weights[atom] * throughput
            reward = moment / state.mass[channel] - price.cost
            if reward > highest:
                action, highest = probe(channel, backup), reward
    return action


@step
def _atoms(state: _State, channel: int) -> range:
    return range(state.first_atom[channel], state.first_atom[channel + 1])


@step
def _learn(state: _State, radio: Radio, channel: int, rate: float) -> None:
    level = level_of(radio, rate)
    atom, stop = state.first_atom[channel], state.first_atom[channel + 1]
    while atom < stop and state.level[atom] != level:
        atom += 1
    if atom == stop:
        _make_room(state, channel, atom)
        state.level[atom], state.counts[atom], state.rates[atom] = level, 0, 0
    state.counts[atom] += 1
    state.rates[atom] += (rate - state.rates[atom]) / state.counts[atom]


@step
def _make_room(state: _State, channel: int, atom: int) -> None:
    for place in range(state.first_atom[-1], atom, -1):
        state.level[place] = state.level[place - 1]
        state.counts[place], state.rates[place] = state.counts[place - 1], state.rates[place - 1]
    for later in range(channel + 1, len(state.first_atom)):
        state.first_atom[later] += 1


class Thompson(Learner):
    """Plays the best action of a draw from Dirichlet posteriors, with one count on the top rate."""

    steps: ClassVar = Steps(_decide, observe_with(_learn))
    name: Literal["thompson"] = "thompson"

    def new_state(self, radio: Radio) -> _State:
        most, top = radio.channels * len(radio.levels), len(radio.levels) - 1
        first_atom = np.arange(radio.channels + 1)
        atoms = np.full(most, top), np.ones(most), np.full(most, radio.max_rate), np.zeros(most)
        mass, means = np.zeros((2, radio.channels))
        return _State(self.probing, first_atom, *atoms, mass, means, gamma_scratch(most))
