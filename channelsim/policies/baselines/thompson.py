"""Thompson sampling over each channel's whole law."""

from typing import Any, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step
from channelsim.policies.base import Action, Learner, Steps, probe, send
from channelsim.policies.probe_then_keep import probe_then_keep, with_turn
from channelsim.radio.base import Radio, level_of


class _State(NamedTuple):
    """Each channel's atoms, in the order first seen. Continuous rates share one within a level."""

    probing: bool
    atoms: Ints
    atom_of_level: Ints
    counts: Floats
    value: Floats
    drawn: Floats
    drawn_mean: Floats


@step
def _draw_law(state: _State, radio: Radio, channel: int) -> float:
    """Realisation from the Dirichlet posterior, and return the draw's mean."""
    mass = moment = 0.0
    for atom in range(state.atoms[channel]):
        state.drawn[channel, atom] = weight = radio.rng.standard_gamma(state.counts[channel, atom])
        mass += weight
        moment += weight * state.value[channel, atom]
    for atom in range(state.atoms[channel]):
        state.drawn[channel, atom] /= mass
    return moment / mass


@step
def _choose(state: _State, radio: Radio, slot: int) -> Action:
    means = state.drawn_mean
    first = second = -1
    for channel in range(radio.channels):
        means[channel] = _draw_law(state, radio, channel)
        if first < 0 or means[channel] > means[first]:
            first, second = channel, first
        elif second < 0 or means[channel] > means[second]:
            second = channel
    # The margin gives a tie to sending, whatever the rounding.
    action, highest = send(first), means[first] * (1 + 1e-12)
    if state.probing and second >= 0:
        for channel in range(radio.channels):
            backup = second if channel == first else first
            worth, fallback = -radio.cost, radio.backup_share * means[backup]
            for atom in range(state.atoms[channel]):
                kept = radio.keep_share * state.value[channel, atom]
                worth += state.drawn[channel, atom] * max(kept, fallback)
            if worth > highest:
                action, highest = probe(channel, backup), worth
    return action


@step
def _keep(state: _State, radio: Radio, channel: int, backup: int, reading: float) -> bool:
    fallback: float = radio.backup_share * state.drawn_mean[backup]
    return radio.keep_share * reading > fallback


@step
def _learn(state: _State, radio: Radio, channel: int, rate: float) -> None:
    level = level_of(radio, rate)
    if state.atom_of_level[channel, level] < 0:
        state.atom_of_level[channel, level] = state.atoms[channel]
        state.atoms[channel] += 1
    atom = state.atom_of_level[channel, level]
    state.counts[channel, atom] += 1
    state.value[channel, atom] += (rate - state.value[channel, atom]) / state.counts[channel, atom]


_STEPS = probe_then_keep(_choose, _keep, _learn)


class Thompson(Learner):
    """Plays the best action of a draw from Dirichlet posteriors, with one count on the top rate."""

    name: Literal["thompson"] = "thompson"

    @property
    def steps(self) -> Steps:
        return _STEPS

    def new_state(self, radio: Radio) -> Any:
        shape = radio.channels, len(radio.levels)
        count, value, drawn = np.zeros((3, *shape))
        atom_of_level = np.full(shape, -1)
        atom_of_level[:, -1], count[:, 0], value[:, 0] = 0, 1, radio.max_rate
        atoms, means = np.ones(radio.channels, np.int64), np.zeros(radio.channels)
        return with_turn(_State(self.probing, atoms, atom_of_level, count, value, drawn, means))
