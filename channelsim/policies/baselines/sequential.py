"""Several probes a slot, in the order of Weitzman's reservation values (Econometrica, 1979).

Weitzman's rule is optimal when only an opened box can be taken. Here an unprobed channel can be
used too, probes are capped, and they shorten the slot, so this is a heuristic. It goes on while
some probe, taken as the last, has a higher expected reward than stopping. Of those it takes the
one with the highest reservation value or, for the last that is allowed, the highest reward.
It treats the channels as independent, and values the tuning that it ends in as the oracle does.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Bools, Floats, Ints, Record
from channelsim.core.jit import step
from channelsim.oracle.best import Oracle, expected_maximum
from channelsim.oracle.rule import Rule, given_reading, reading_cell
from channelsim.policies.base import InformedPolicy, Steps
from channelsim.radio import rewards
from channelsim.radio.base import NO_CHANNEL, Radio, level_of
from channelsim.radio.turn import Action, Turn, probe, send_or_idle, share_on


class _Best(Record):
    """The best of the channels probed in this turn, as a backup."""

    channel: int = NO_CHANNEL
    throughput: float = 0.0
    named_rate: float = 0.0


class _State(NamedTuple):
    rule: Rule
    blind_throughput: Floats
    best_send: Ints  # For each tuning, the channel for a slot without probes.
    by_merit: Ints  # The channels as backups, from the best down.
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
    action, total = _best_send(state, radio, turn)
    if turn.probes == radio.max_probes:
        return action
    highest = total + rewards.TIE * abs(total)
    for channel in state.by_reservation:
        if state.probed[channel]:
            continue
        backup = _best_unprobed(state, channel)
        total = _total_of_last_probe(state, radio, turn, channel, backup)
        if total > highest:
            action, highest = probe(channel, backup), total
            if turn.probes + 1 < radio.max_probes:
                break
    return action


@step
def _best_send(state: _State, radio: Radio, turn: Turn) -> tuple[Action, float]:
    """Take in the latest reading, if any, and return the best way to end the turn, with its total.

    A total is the expected throughput, less further costs, plus the value of the tuning it ends in.
    """
    rule, best, values = state.rule, state.best, state.rule.tuning_values
    channel = state.best_send[turn.tuned]
    throughput, rate = state.blind_throughput[channel], rule.blind_rate[channel]
    if turn.probes:
        state.probed[turn.probed] = True
        cell = reading_cell(rule, turn.probed, turn.reading)
        latest, latest_rate = given_reading(rule, turn.probed, cell, turn.reading)
        if turn.probes == 1 or _is_better(state, radio, turn.probed, latest):
            best.channel, best.throughput, best.named_rate = turn.probed, latest, latest_rate
        channel, throughput, rate = _best_backup(
            state, radio, turn, _best_unprobed(state, NO_CHANNEL)
        )
        kept = _total(state, radio, turn, turn.probed, latest)
        if kept > _total(state, radio, turn, channel, throughput):
            channel, throughput, rate = turn.probed, latest, latest_rate
    total = _total(state, radio, turn, channel, throughput)
    idling = radio.send_cost + (0.0 if turn.tuned == NO_CHANNEL else values[turn.tuned])
    return send_or_idle(NO_CHANNEL if idling > total else channel, rate), max(total, idling)


@step
def _total(state: _State, radio: Radio, turn: Turn, channel: int, throughput: float) -> float:
    share = max(share_on(radio, turn, channel), 0.0)
    return float(share * throughput + state.rule.tuning_values[channel])


@step
def _is_better(state: _State, radio: Radio, channel: int, throughput: float) -> bool:
    """Whether a channel is a better backup than the best of those probed."""
    best, values = state.best, state.rule.tuning_values
    merit = rewards.backup_merit(radio, channel, throughput) + values[channel]
    return bool(
        merit > rewards.backup_merit(radio, best.channel, best.throughput) + values[best.channel]
    )


@step
def _best_unprobed(state: _State, other_than: int) -> int:
    for channel in state.by_merit:
        if not state.probed[channel] and channel != other_than:
            return int(channel)
    return NO_CHANNEL


@step
def _best_backup(
    state: _State, radio: Radio, turn: Turn, unprobed: int
) -> tuple[int, float, float]:
    """That channel, or the best of those probed; with its throughput and the rate to name."""
    best, throughput = state.best, state.blind_throughput[unprobed]
    if turn.probes and (
        unprobed == NO_CHANNEL or not _is_better(state, radio, unprobed, throughput)
    ):
        return best.channel, best.throughput, best.named_rate
    return unprobed, throughput, state.rule.blind_rate[unprobed]


@step
def _total_of_last_probe(
    state: _State, radio: Radio, turn: Turn, channel: int, unprobed: int
) -> float:
    """f E[max(X, fallback / f)] - c + V, with the best backup among `unprobed` and those probed."""
    values = state.rule.tuning_values
    backup, throughput, _ = _best_backup(state, radio, turn, unprobed)
    share_left = share_on(radio, turn, channel) - radio.airtime_shares[channel]
    price = rewards.price_leaving(radio, share_left, channel, backup)
    fallback = rewards.if_backup(price, throughput) + (values[backup] - values[channel])
    fallback = rewards.or_idle(price, fallback * (backup != NO_CHANNEL))
    floor = rewards.keep_threshold(price, fallback)
    level, levels = level_of(radio, floor), radio.levels
    expected: float = state.with_floor[channel, level]
    if floor > levels[level] and level + 1 < len(levels):
        along = (floor - levels[level]) / (levels[level + 1] - levels[level])
        expected += along * (state.with_floor[channel, level + 1] - expected)
    return float(rewards.if_kept(price, expected) - price.cost + values[channel])


class Sequential(InformedPolicy):
    """Knows the statistics, and probes up to `probe.max_per_slot` channels."""

    steps: ClassVar = Steps(_decide, names_rates=True)
    name: Literal["sequential"] = "sequential"

    def informed_state(self, radio: Radio, oracle: Oracle, channel_names: list[str]) -> _State:
        with_floor = np.array(
            [
                expected_maximum(channel.kept_throughput, channel.cell_probability, radio.levels)
                for channel in oracle.statistics
            ]
        )
        # The reservation value z solves E[(X - z)+] = cost, with lost airtime counted as cost.
        lost_shares = np.minimum(radio.airtime_shares + radio.switch_shares, 1)
        costs = (
            radio.costs + lost_shares * (oracle.reward + radio.send_cost) + 1e-9 * radio.max_rate
        )
        reservation = [
            np.interp(-cost, -excess, radio.levels, left=excess[0] - cost)
            for cost, excess in zip(costs, with_floor - radio.levels, strict=True)
        ]
        channels, blind = np.arange(radio.channels), oracle.send_throughputs
        merits = rewards.backup_merit(radio, channels, blind) + oracle.tuning_values
        return _State(
            oracle.rule,
            blind,
            oracle.send_totals(np.r_[channels, NO_CHANNEL][:, None]).argmax(axis=1),
            np.argsort(-merits, kind="stable"),
            np.argsort(-np.array(reservation), kind="stable"),
            with_floor,
            np.zeros(radio.channels, bool),
            _Best(),
        )
