"""Several probes a slot, in the order of Weitzman's reservation values (Econometrica, 1979).

Weitzman's rule is optimal when only an opened box can be taken. Here an unprobed channel can be
used too, probes are capped, and they shorten the slot, so this is a heuristic. It goes on while
some probe, taken as the last, has a higher expected reward than stopping. Of those it takes the
one with the highest reservation value or, for the last that is allowed, the highest reward.
It treats the channels as independent.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Bools, Floats, Ints, Record
from channelsim.core.jit import step
from channelsim.oracle.best import Oracle, expected_maximum
from channelsim.oracle.rule import Rule, given_reading, reading_cell
from channelsim.policies.base import InformedPolicy, Steps
from channelsim.radio import rewards
from channelsim.radio.base import Radio, level_of
from channelsim.radio.turn import NO_CHANNEL, Action, Turn, probe, send


class _Best(Record):
    """The best of the channels probed in this turn."""

    channel: int = NO_CHANNEL
    throughput: float = 0.0
    named_rate: float = 0.0


class _State(NamedTuple):
    rule: Rule
    blind_throughput: Floats
    by_blind_throughput: Ints
    by_reservation: Ints
    with_floor: Floats
    """(channel, level): E[max(X, level)], where X is the expected throughput given the reading."""
    probed: Bools
    best: _Best


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    if not turn.probes:
        for channel in range(radio.channels):
            state.probed[channel] = False
    action, reward = _best_send(state, radio, turn)
    if turn.probes == radio.max_probes:
        return action
    price, highest = rewards.further_probe_price(radio, turn.probes), rewards.to_beat(reward)
    for channel in state.by_reservation:
        if state.probed[channel]:
            continue
        backup, otherwise = _best_unprobed(state, channel)
        if turn.probes:
            otherwise = max(otherwise, state.best.throughput)
        reward = _reward_of_last_probe(state, radio, price, channel, otherwise)
        if reward > highest:
            action, highest = probe(channel, backup), reward
            if turn.probes + 1 < radio.max_probes:
                break
    return action


@step
def _best_send(state: _State, radio: Radio, turn: Turn) -> tuple[Action, float]:
    """Take in the latest reading, if any, and return the best send with its expected throughput."""
    rule, best, latest, latest_rate = state.rule, state.best, 0.0, 0.0
    if turn.probes:
        state.probed[turn.probed] = True
        cell = reading_cell(rule, turn.probed, turn.reading)
        latest, latest_rate = given_reading(rule, turn.probed, cell, turn.reading)
        if turn.probes == 1 or latest > best.throughput:
            best.channel, best.throughput, best.named_rate = turn.probed, latest, latest_rate
    channel, throughput = _best_unprobed(state, NO_CHANNEL)
    rate = rule.blind_rate[max(channel, 0)]
    if not turn.probes:
        return send(channel, rate), throughput
    if best.throughput >= throughput:
        channel, throughput, rate = best.channel, best.throughput, best.named_rate
    price = rewards.further_probe_price(radio, turn.probes - 1)
    fallback = rewards.if_backup(price, throughput)
    if rewards.keeps(price, latest, fallback):
        channel, rate = turn.probed, latest_rate
    return send(channel, rate), rewards.after_probe(price, latest, fallback)


@step
def _best_unprobed(state: _State, other_than: int) -> tuple[int, float]:
    for channel in state.by_blind_throughput:
        if not state.probed[channel] and channel != other_than:
            return channel, state.blind_throughput[channel]
    return NO_CHANNEL, -1.0


@step
def _reward_of_last_probe(
    state: _State, radio: Radio, price: rewards.Price, channel: int, otherwise: float
) -> float:
    """f E[max(X, g m / f)] - c, where m is the best expected throughput `otherwise`."""
    floor = max(0.0, rewards.keep_threshold(price, rewards.if_backup(price, otherwise)))
    level, levels = level_of(radio, floor), radio.levels
    expected: float = state.with_floor[channel, level]
    if floor > levels[level] and level + 1 < len(levels):
        along = (floor - levels[level]) / (levels[level + 1] - levels[level])
        expected += along * (state.with_floor[channel, level + 1] - expected)
    return rewards.probe_reward(price, True, expected)


class Sequential(InformedPolicy):
    """Knows the statistics, and probes up to `probe.max_per_slot` channels."""

    steps: ClassVar = Steps(_decide)
    name: Literal["sequential"] = "sequential"

    def informed_state(self, radio: Radio, oracle: Oracle, channel_names: list[str]) -> _State:
        with_floor = np.array(
            [
                expected_maximum(channel.kept_throughput, channel.cell_probability, radio.levels)
                for channel in oracle.statistics
            ]
        )
        # The reservation value z solves E[(X - z)+] = cost, with lost airtime counted as cost.
        price = rewards.common_price(radio)
        cost = price.cost + (1 - price.backup_share) * oracle.reward + 1e-9 * radio.max_rate
        excess = with_floor - radio.levels
        reservation = [np.interp(-cost, -row, radio.levels, left=row[0] - cost) for row in excess]
        return _State(
            oracle.rule,
            oracle.send_rewards,
            np.argsort(-oracle.send_rewards, kind="stable"),
            np.argsort(-np.array(reservation), kind="stable"),
            with_floor,
            np.zeros(radio.channels, bool),
            _Best(),
        )
