"""The tracker: one model of a channel, one belief about it, and one rule for what to do.

Read `copula`, `belief`, `outlook`, `choice` and `learning`, in that order, or docs/tracker.md.
"""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step
from channelsim.policies.base import Learner, Steps
from channelsim.policies.tracker.belief import (
    Beliefs,
    find_between,
    new_beliefs,
    read_roughly,
    rung_of,
)
from channelsim.policies.tracker.choice import Choice, choose, new_choice
from channelsim.policies.tracker.constants import Constants
from channelsim.policies.tracker.learning import learn, learn_clarity, learn_collisions, learn_rung
from channelsim.policies.tracker.outlook import FORECAST, Outlooks, choose_rate, new_outlooks
from channelsim.policies.tracker.shortcuts import Shelves, new_shelves, refresh
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.turn import Action, Turn


class _State(NamedTuple):
    beliefs: Beliefs
    outlooks: Outlooks
    choice: Choice
    shelves: Shelves
    listed: Ints  # The channels whose outlooks are due; then, those observed in this turn.
    after_reading: Floats


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    beliefs, outlooks, choice, shelves, listed, _ = state
    if turn.probes:
        _take_reading(state, radio, turn)
    else:
        beliefs.band.clock, count = int(turn.time_s * 1e6 / radio.turn_us + 1.5), 0
        for channel in range(radio.channels):
            listed[count] = channel
            count += beliefs.band.clock >= choice.plans[channel].due_at
        for place in range(count):
            refresh(choice, shelves, outlooks, beliefs, radio, listed[place])
    return choose(choice, outlooks, beliefs, radio, turn)


@step
def _take_reading(state: _State, radio: Radio, turn: Turn) -> None:
    beliefs, channel, reading = state.beliefs, turn.probed, turn.reading
    outlook, forecast = state.outlooks.channels[channel], state.outlooks.rows[channel, FORECAST]
    plan, rung = state.choice.plans[channel], rung_of(beliefs, channel, reading)
    plan.read_in, plan.reading, outlook.reservation = turn.slot, reading, math.inf
    state.listed[turn.probes - 1] = channel
    if radio.exact_readings:
        find_between(beliefs, channel, forecast, rung, rung + 1, 0.0)
        outlook.throughput, outlook.named_rate = outlook.free * reading, reading
        learn_rung(beliefs, radio, channel, rung, reading)
        return
    contends = radio.turn_mbps > 0 and radio.transmitters > 1
    chance = beliefs.channels[channel].collision_chance * (contends and reading == 0)
    collided = read_roughly(beliefs, channel, forecast, rung, chance)
    if contends:
        learn_collisions(beliefs, channel, collided)
    outlook.rungs = beliefs.channels[channel].rungs
    choose_rate(outlook, beliefs, radio, channel, beliefs.now[channel])


@step
def _take_feedback(state: _State, radio: Radio, turn: Turn, was_read: bool) -> None:
    beliefs, channel, reading = state.beliefs, turn.used, state.choice.plans[turn.used].reading
    own, low = beliefs.channels[channel], rung_of(beliefs, channel, turn.feedback)
    high, holds_air = low + 1, was_read and radio.turn_mbps > 0
    if holds_air and reading == 0:  # No frame follows an unanswered probe.
        return
    if radio.acks_only:
        high = own.rungs if turn.feedback else max(rung_of(beliefs, channel, turn.named_rate), 1)
    elif turn.feedback:
        learn_rung(beliefs, radio, channel, low, turn.feedback)
    prior = state.outlooks.rows[channel, FORECAST]
    if was_read:
        prior = state.after_reading
        for n in range(own.rungs + 1):
            prior[n] = beliefs.now[channel, n]
    contends = radio.transmitters > 1 and not holds_air
    chance = own.collision_chance * (contends and turn.feedback == 0)
    collided = find_between(beliefs, channel, prior, low, high, chance)
    if contends:
        learn_collisions(beliefs, channel, collided)
    if was_read and not radio.exact_readings:
        learn_clarity(beliefs, channel, rung_of(beliefs, channel, reading), prior)


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    count, plans = turn.probes, state.choice.plans
    if turn.used != NO_CHANNEL:
        was_read = plans[turn.used].read_in == turn.slot
        if not (was_read and radio.exact_readings and radio.transmitters == 1):
            _take_feedback(state, radio, turn, was_read)
        state.listed[count], count = turn.used, count + (not was_read)
    for place in range(count):
        channel = state.listed[place]
        outlook, forecast = state.outlooks.channels[channel], state.outlooks.rows[channel, FORECAST]
        learn(state.beliefs, radio, channel, forecast, outlook.dependence)
        plans[channel].due_at = 0


class Tracker(Learner):
    """Uses the fading's memory, follows change, and keeps out of other transmitters' way."""

    steps: ClassVar = Steps(_decide, _observe, names_rates=True)
    constants: ClassVar = Constants()
    name: Literal["tracker"] = "tracker"

    def new_state(self, radio: Radio) -> _State:
        beliefs = new_beliefs(radio, self.constants)
        outlooks = new_outlooks(radio, beliefs, self.probing)
        return _State(
            beliefs,
            outlooks,
            new_choice(radio, self.probing),
            new_shelves(radio, outlooks),
            np.zeros(radio.channels + 1, int),
            np.zeros(beliefs.usual.shape[1]),
        )
