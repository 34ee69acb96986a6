"""The tracker: it plays the best action under forecasts that use the fading's memory."""

from typing import Any, Literal, NamedTuple

import numpy as np

from channelsim.arrays import Floats, Ints, new_record
from channelsim.jit import step
from channelsim.policies.base import NO_CHANNEL, Action, Learner, Steps, probe, send
from channelsim.policies.means import opening_order
from channelsim.policies.tracker_forecast import Forecasts, learn, new_forecasts, refresh
from channelsim.policies.tracker_laws import excess, locate
from channelsim.policies.tracker_readings import (
    Readings,
    appraise,
    forget_readings,
    new_readings,
    noisy_excess,
    note_outcome,
)
from channelsim.policies.tracker_sharing import Sharing, new_sharing, note_contended_send
from channelsim.radio import Radio


class _State(NamedTuple):
    probing: bool
    forecasts: Forecasts
    readings: Readings
    sharing: Sharing
    value: Floats
    opening_order: Ints
    turn: Any


@step
def _rank(state: _State, radio: Radio, slot: int) -> tuple[int, int]:
    forecasts = state.forecasts
    first = second = NO_CHANNEL
    best = next_best = -1.0
    ceiling = forecasts.seen.ceiling
    for channel in range(radio.channels):
        own = forecasts.channels[channel]
        value = -1.0
        if slot >= state.sharing.barred_until[channel]:
            if slot >= own.due:
                refresh(forecasts, radio, channel, slot)
            value = own.worth + own.hope * (ceiling - own.worth)
        state.value[channel] = value
        if value > best:
            first, second, best, next_best = channel, first, value, best
        elif value > next_best:
            second, next_best = channel, value
    return first, second


@step
def _excess(forecasts: Forecasts, channel: int, rate: float, place: tuple[int, float]) -> float:
    hope: float = forecasts.channels[channel].hope
    hoped: float = max(forecasts.seen.ceiling - rate, 0.0)
    return (1 - hope) * excess(forecasts.law[channel], place) + hope * hoped


@step
def _probe_worth(
    state: _State, radio: Radio, channel: int, bar: float, place: tuple[int, float]
) -> float:
    gain = _excess(state.forecasts, channel, bar, place)
    if not radio.exact_readings:
        cell = state.forecasts.channels[channel].cell
        gain = noisy_excess(state.readings, channel, cell, place, gain)
    return radio.keep_share * (bar + gain) - radio.cost


@step
def _choose(state: _State, radio: Radio, slot: int) -> Action:
    forecasts, turn, value = state.forecasts, state.turn, state.value
    first, second = _rank(state, radio, slot)
    if turn.opened < radio.channels:
        turn.opened += 1
        return send(state.opening_order[turn.opened - 1])
    probing = state.probing and radio.keep_share > 0
    ratio = radio.backup_share / radio.keep_share if probing else 0.0
    chosen, probes, highest = first, False, value[first]
    if probing:
        bar = ratio * value[second] if second >= 0 else 0.0
        worth = _probe_worth(state, radio, first, bar, locate(forecasts.knots, radio, bar))
        if worth > highest * (1 + 1e-6):
            probes, highest = True, worth
    bar = ratio * value[first]
    place = locate(forecasts.knots, radio, bar)
    lead = max(value[first], forecasts.channels[first].mean)
    lead_place = locate(forecasts.knots, radio, lead)
    plain = highest
    patrols = turn.allowance > 0
    most_overdue = 0.0
    for channel in range(radio.channels):
        if channel == first or value[channel] < 0:
            continue
        own = forecasts.channels[channel]
        now, by_probe = value[channel], False
        if probing:
            worth = _probe_worth(state, radio, channel, bar, place)
            if worth > now:
                now, by_probe = worth, True
        if patrols:
            overdue = (slot - own.seen_in) * (1 + own.rise) ** 3
            if overdue > most_overdue:
                chosen, probes, most_overdue, highest = channel, by_probe, overdue, now
            plain = max(plain, now)
        else:
            index = now + own.horizon * excess(forecasts.law[channel], lead_place)
            if index > highest * (1 + 1e-6):
                chosen, probes, highest = channel, by_probe, index
    turn.allowance += forecasts.tune[6] * plain
    if patrols:
        turn.allowance -= max(plain - highest, 0.02 * plain)
    if not probes:
        return send(chosen, forecasts.channels[chosen].named)
    backup = second if chosen == first else first
    turn.slot, turn.channel, turn.backup = slot, chosen, backup
    turn.fallback = radio.backup_share * value[backup] if backup >= 0 else -1.0
    return probe(chosen, backup)


@step
def _decide(state: _State, radio: Radio, slot: int) -> Action:
    turn = state.turn
    if turn.slot != slot:
        return _choose(state, radio, slot)
    if radio.keep_share * turn.worth > turn.fallback:
        return send(turn.channel, turn.named)
    return send(turn.backup, state.forecasts.channels[turn.backup].named)


@step
def _observe(
    state: _State, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    forecasts, turn = state.forecasts, state.turn
    if is_reading:
        turn.mean = turn.named = turn.worth = rate
        if not radio.exact_readings:
            turn.mean, turn.named, turn.worth = appraise(
                state.readings, forecasts, radio, channel, rate
            )
        return
    believed = radio.transmitters == 1 or note_contended_send(
        state.sharing, radio, slot, channel, rate
    )
    probed = turn.slot == slot
    kept = probed and channel == turn.channel
    if kept and believed and not radio.exact_readings:
        note_outcome(state.readings, forecasts, channel, rate)
    for seen in range(0 if believed else 1, 2 if probed and not kept else 1):
        if seen:
            channel, rate = turn.channel, turn.mean
        if learn(forecasts, radio, channel, slot, rate) and not radio.exact_readings:
            forget_readings(state.readings, channel)


_STEPS = Steps("tracker", _decide, _observe)


class Tracker(Learner):
    """Uses the fading's memory, follows change, and keeps out of other transmitters' way."""

    name: Literal["tracker"] = "tracker"

    @property
    def steps(self) -> Steps:
        return _STEPS

    def new_state(self, radio: Radio) -> _State:
        forecasts, order = new_forecasts(radio), opening_order(radio, radio.channels)
        turn = new_record(
            opened=0,
            allowance=0.0,
            slot=0,
            channel=0,
            backup=0,
            fallback=0.0,
            mean=0.0,
            named=0.0,
            worth=0.0,
        )
        readings, sharing = new_readings(radio, forecasts), new_sharing(radio, int(order[0]))
        value = np.zeros(radio.channels)
        return _State(self.probing, forecasts, readings, sharing, value, order, turn)
