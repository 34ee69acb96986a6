"""Thompson sampling over each channel's whole distribution of rates.

The posterior is a Dirichlet distribution over the rates seen so far, with a prior of one count on
the top rate. In each slot the policy draws a distribution for every channel, and plays the action
that would earn most in this slot if those were true.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record
from channelsim.core.jit import disjoint_step, nonnegative, step
from channelsim.core.lanes import LANES, span, spread
from channelsim.policies.base import Learner, Steps, observe_with
from channelsim.policies.baselines.thompson.gammas import Gammas, draw_gammas, new_gammas, set_shape
from channelsim.radio import rewards
from channelsim.radio.base import NO_CHANNEL, Radio, level_of
from channelsim.radio.turn import Action, Turn, choose_after_probe, probe, send_or_idle

_UNSEEN = -1


class _Tallest(Record):
    rows: int = 1


class _State(NamedTuple):
    """An atom is a level that a channel has shown. Channel i's n-th has the place n K + i.

    Arrays by atom or by channel end in a spare span, so that a span can start at any channel.
    The spare weights are 1, so that no lane divides by 0.
    """

    probing: bool
    tallest: _Tallest  # The most atoms of any channel.
    atoms: Ints  # How many each channel has.
    place_of: Ints  # (channel, level): its atom's place, or `_UNSEEN`.
    counts: Floats  # By atom, like the next three.
    rates: Floats  # The mean of the rates that fell on the atom's level.
    gammas: Gammas
    weights: Floats  # Gamma variates. Over their channel's `mass`, they are a Dirichlet draw.
    mass: Floats  # By channel, like the rest.
    drawn_mean: Floats
    keep_shares: Floats
    fallbacks: Floats
    after_probes: Floats


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    means = state.drawn_mean
    if turn.probes:
        _learn(state, radio, turn.probed, turn.reading)
        return send_or_idle(choose_after_probe(radio, turn, turn.reading, means[turn.backup]))
    draw_gammas(radio.rng, state.gammas, state.weights[: state.tallest.rows * radio.channels])
    _write_means(state, radio.channels)
    best, highest, backups = NO_CHANNEL, -1.0, rewards.NO_BACKUPS
    for channel in range(radio.channels):
        merit = rewards.backup_merit(radio, channel, means[channel])
        backups = rewards.with_backup(backups, channel, merit)
        throughput = rewards.send_share(radio, turn.tuned, channel) * means[channel]
        if throughput > highest:
            best, highest = channel, throughput
    action = send_or_idle(best if highest >= radio.send_cost else NO_CHANNEL)
    highest = rewards.to_beat(max(highest, radio.send_cost))
    if state.probing and (radio.channels > 1 or radio.send_cost > 0):
        _write_after_probes(state, radio, turn.tuned, backups)
        for channel in range(radio.channels):
            reward = state.after_probes[channel] - radio.costs[channel]
            if reward > highest:
                action, highest = probe(channel, rewards.backup_for(backups, channel)), reward
    return action


@step
def _write_means(state: _State, channels: int) -> None:
    for start in range(0, channels, LANES):
        mass, moment = spread(0.0), spread(0.0)
        for row in range(state.tallest.rows):
            atoms = span(row * channels + start)
            mass = mass + state.weights[atoms]
            moment = moment + state.weights[atoms] * state.rates[atoms]
        state.mass[span(start)], state.drawn_mean[span(start)] = mass, moment / mass


@step
def _write_after_probes(state: _State, radio: Radio, tuned: int, backups: rewards.Backups) -> None:
    """Each channel's expected throughput after a probe, under the drawn distributions."""
    (first, _, second, _), terms = backups, (state.keep_shares, state.fallbacks, state.drawn_mean)
    _write_terms(*terms, radio, tuned, range(radio.channels), first)
    _write_terms(*terms, radio, tuned, range(first, first + 1), second)
    for start in range(0, radio.channels, LANES):
        own, moment = span(start), spread(0.0)
        prices = rewards.Price(0.0, state.keep_shares[own], 0.0, 0.0)  # type: ignore[arg-type]
        for row in range(state.tallest.rows):
            atoms = span(row * radio.channels + start)
            throughputs = rewards.after_probe(prices, state.rates[atoms], state.fallbacks[own])
            moment = moment + state.weights[atoms] * throughputs
        state.after_probes[own] = moment / state.mass[own]


@disjoint_step
def _write_terms(
    keep_shares: Floats,
    fallbacks: Floats,
    means: Floats,
    radio: Radio,
    tuned: int,
    probed: range,
    backup: int,
) -> None:
    """f and max(g m, e) for some probes with one backup."""
    mean = means[backup] * (backup != NO_CHANNEL)
    for channel in probed:
        channel = nonnegative(channel)
        price = rewards.probe_price(radio, tuned, channel, backup)
        keep_shares[channel] = price.keep_share
        fallbacks[channel] = rewards.or_idle(price, rewards.if_backup(price, mean))


@step
def _learn(state: _State, radio: Radio, channel: int, rate: float) -> None:
    level = level_of(radio, rate)
    if state.place_of[channel, level] == _UNSEEN:
        state.place_of[channel, level] = state.atoms[channel] * radio.channels + channel
        state.atoms[channel] += 1
        state.tallest.rows = max(state.tallest.rows, state.atoms[channel])
    atom = nonnegative(state.place_of[channel, level])
    state.counts[atom] += 1
    state.rates[atom] += (rate - state.rates[atom]) / state.counts[atom]
    set_shape(state.gammas, atom, state.counts[atom])


class Thompson(Learner):
    """Plays the best action of a draw from Dirichlet posteriors, with one count on the top rate."""

    steps: ClassVar = Steps(_decide, observe_with(_learn))
    name: Literal["thompson"] = "thompson"

    def new_state(self, radio: Radio) -> _State:
        places = np.full((radio.channels, len(radio.levels)), _UNSEEN)
        counts, rates = np.zeros((2, places.size + LANES))
        by_atom = counts, rates, new_gammas(radio.rng, places.size), np.ones_like(rates)
        atoms, by_channel = np.zeros(radio.channels, int), np.ones((5, radio.channels + LANES))
        state = _State(self.probing, _Tallest(), atoms, places, *by_atom, *by_channel)
        for channel in range(radio.channels):
            _learn(state, radio, channel, radio.max_rate)
        return state
