"""Several probes a slot, in the order of Weitzman's reservation values (Econometrica, 1979).

Weitzman's rule is optimal when only an opened box can be taken. Here an unprobed channel can be
used too, probes are capped, and they shorten the slot, so this is a heuristic. It goes on while
some probe, taken as the last, is worth more than stopping. Of those it takes the one with the
highest reservation value or, for the last that is allowed, the one that is worth the most.
It treats the channels as independent.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from channelsim.core.arrays import Floats, Ints, new_record
from channelsim.core.jit import step
from channelsim.oracle.best import Oracle, expected_maximum
from channelsim.oracle.rule import Rule, if_kept, reading_cell
from channelsim.policies.base import NO_CHANNEL, Action, InformedPolicy, Steps, probe, send
from channelsim.radio.base import Radio, data_share, level_of


class _State(NamedTuple):
    rule: Rule
    blind_throughput: Floats
    by_blind_worth: Ints
    by_reservation: Ints
    with_floor: Floats
    """(channel, level): E[max(worth after the reading, level)]."""
    probed: NDArray[np.bool_]
    turn: Any


@step
def _best_unprobed(state: _State, other_than: int) -> tuple[int, float]:
    for channel in state.by_blind_worth:
        if not state.probed[channel] and channel != other_than:
            return channel, state.blind_throughput[channel]
    return NO_CHANNEL, -1.0


@step
def _worth_of_last_probe(state: _State, radio: Radio, channel: int, fallback: float) -> float:
    """E[max(this channel, fallback)] - c, in what one more probe leaves of the slot."""
    probes = state.turn.probes + 1
    share = data_share(radio, probes, probes - 1)
    if share == 0:
        return -radio.cost
    floor = max(0.0, fallback * data_share(radio, probes, probes) / share)
    level = level_of(radio, floor)
    worth: float = state.with_floor[channel, level]
    if floor > radio.levels[level] and level + 1 < len(radio.levels):
        along = (floor - radio.levels[level]) / (radio.levels[level + 1] - radio.levels[level])
        worth += along * (state.with_floor[channel, level + 1] - worth)
    return share * worth - radio.cost


@step
def _best_send(state: _State, radio: Radio) -> tuple[Action, float]:
    turn = state.turn
    channel, worth = _best_unprobed(state, NO_CHANNEL)
    rate = state.rule.blind_rate[max(channel, 0)]
    if turn.probes and turn.best_worth >= worth:
        channel, worth, rate = turn.best, turn.best_worth, turn.best_rate
    worth *= data_share(radio, turn.probes, turn.probes)
    if turn.probes:
        staying = turn.last_worth * data_share(radio, turn.probes, turn.probes - 1)
        if staying > worth:
            channel, worth, rate = turn.last, staying, turn.last_rate
    return send(channel, rate), worth


@step
def _decide(state: _State, radio: Radio, slot: int) -> Action:
    turn = state.turn
    action, highest = _best_send(state, radio)
    highest *= 1 + 1e-12  # A tie goes to sending, whatever the rounding.
    if turn.probes < radio.max_probes:
        for channel in state.by_reservation:
            if state.probed[channel]:
                continue
            backup, fallback = _best_unprobed(state, channel)
            if turn.probes:
                fallback = max(fallback, turn.best_worth)
            worth = _worth_of_last_probe(state, radio, channel, fallback)
            if worth > highest:
                action, highest = probe(channel, backup), worth
                if turn.probes + 1 < radio.max_probes:
                    break
    if not action[0]:
        turn.probes = 0
        for channel in range(radio.channels):
            state.probed[channel] = False
    return action


@step
def _observe(
    state: _State, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    if is_reading:
        turn = state.turn
        worth, named = if_kept(state.rule, channel, reading_cell(state.rule, channel, rate), rate)
        turn.last, turn.last_worth, turn.last_rate = channel, worth, named
        if turn.probes == 0 or worth > turn.best_worth:
            turn.best, turn.best_worth, turn.best_rate = channel, worth, named
        turn.probes += 1
        state.probed[channel] = True


_STEPS = Steps(_decide, _observe)


class Sequential(InformedPolicy):
    """Knows the statistics, and probes up to `probe.max_per_slot` channels."""

    name: Literal["sequential"] = "sequential"

    @property
    def steps(self) -> Steps:
        return _STEPS

    def informed_state(self, radio: Radio, oracle: Oracle, channel_names: list[str]) -> _State:
        with_floor = np.array(
            [
                expected_maximum(own.kept_throughput, own.cell_probability, radio.levels)
                for own in oracle.statistics
            ]
        )
        # The reservation value z solves E[(X - z)+] = cost, with lost airtime counted as cost.
        cost = radio.cost + (1 - radio.backup_share) * oracle.reward + 1e-9 * radio.max_rate
        excess = with_floor - radio.levels
        reservation = [np.interp(-cost, -row, radio.levels, left=row[0] - cost) for row in excess]
        turn = new_record(
            probes=0, last=0, last_worth=0.0, last_rate=0.0, best=0, best_worth=0.0, best_rate=0.0
        )
        return _State(
            oracle.rule,
            oracle.send_rewards,
            np.argsort(-oracle.send_rewards, kind="stable"),
            np.argsort(-np.array(reservation), kind="stable"),
            with_floor,
            np.zeros(radio.channels, bool),
            turn,
        )
