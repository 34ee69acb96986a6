"""The tracker: one model of a channel, one belief about it, and one rule for what to do.

Read docs/tracker.md, and then `copula`, `belief`, `outlook`, `choice` and `learning`.
"""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import nonnegative, step
from channelsim.policies.base import Learner, Steps
from channelsim.policies.tracker.belief import (
    Beliefs,
    find_between,
    find_on,
    new_beliefs,
    read_roughly,
    rung_of,
)
from channelsim.policies.tracker.choice import choose, keep_or_leave
from channelsim.policies.tracker.constants import Constants
from channelsim.policies.tracker.learning import (
    learn,
    learn_clarity,
    learn_collisions,
    learn_misreading,
    learn_rung,
)
from channelsim.policies.tracker.offers import Offers, new_offers, renew_offers
from channelsim.policies.tracker.outlook import FORECAST
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.readings import best_send
from channelsim.radio.turn import Action, Turn


class _State(NamedTuple):
    beliefs: Beliefs
    offers: Offers
    observed: Ints  # The channels of this turn's probes, and then that of its send.
    after_reading: Floats  # The belief about the channel of the send.


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    if turn.probes:
        _take_reading(state, radio, turn)
        if turn.probes == radio.max_probes:
            return keep_or_leave(state.offers, radio, turn)
    else:
        state.beliefs.band.clock = 1 + int(turn.time_s * 1e6 / radio.turn_us + 0.5)
        renew_offers(state.offers, state.beliefs, radio)
    return choose(state.offers, state.beliefs, radio, turn)


@step
def _probes_collide(radio: Radio) -> bool:
    """Then a reading of 0 need not be the channel's."""
    return radio.is_csma and radio.transmitters > 1


@step
def _take_reading(state: _State, radio: Radio, turn: Turn) -> None:
    beliefs, offers = state.beliefs, state.offers
    channel, reading = nonnegative(turn.probed), turn.reading
    own, offer = beliefs.channels[channel], offers.channels[channel]
    prior, rung = offers.rows[offer.shelf, FORECAST], rung_of(beliefs, channel, reading)
    offer.read_in, offer.reading, offer.reservation = turn.slot, reading, math.inf
    state.observed[turn.probes - 1] = channel
    goodput = offer.named_rate = reading
    if radio.exact_readings:
        if beliefs.shows_rungs:
            find_on(beliefs, channel, rung)
        else:
            find_between(beliefs, channel, prior, rung, rung + 1, 0.0)
        if not radio.acks_only:
            learn_rung(beliefs, radio, channel, rung, reading)
    else:
        contends = _probes_collide(radio)
        chance = own.collision_chance * (contends and reading == 0)
        collided = read_roughly(beliefs, channel, prior, rung, chance)
        if contends:
            learn_collisions(beliefs, channel, collided)
        now, chances = beliefs.now[channel], beliefs.scratch[0, : own.rungs]
        for n in range(own.rungs):
            chances[n] = now[n] - now[n + 1]
        rung, goodput = best_send(chances, beliefs.goodputs[channel], radio.measured)
        offer.named_rate = beliefs.rates[channel, rung]
    offer.earns = offers.outlooks[offer.shelf].free * goodput


@step
def _take_feedback(state: _State, radio: Radio, turn: Turn, was_read: bool) -> None:
    beliefs, channel = state.beliefs, nonnegative(turn.used)
    offer = state.offers.channels[channel]
    own, low = beliefs.channels[channel], rung_of(beliefs, channel, turn.feedback)
    high, holds_air = low + 1, was_read and radio.is_csma
    if holds_air and offer.reading == 0:  # No frame follows an unanswered probe.
        return
    if radio.acks_only:
        high = own.rungs if turn.feedback else max(rung_of(beliefs, channel, turn.named_rate), 1)
    elif turn.feedback:
        learn_rung(beliefs, radio, channel, low, turn.feedback)
    if beliefs.shows_rungs:
        find_on(beliefs, channel, low)
        return
    prior = state.offers.rows[offer.shelf, FORECAST]
    if was_read:
        prior = state.after_reading
        for n in range(len(prior)):
            prior[n] = beliefs.now[channel, n]
    contends = radio.transmitters > 1 and not holds_air
    chance = own.collision_chance * (contends and turn.feedback == 0)
    collided = find_between(beliefs, channel, prior, low, high, chance)
    if contends:
        learn_collisions(beliefs, channel, collided)
    if was_read and not radio.exact_readings:
        learn_clarity(beliefs, channel, rung_of(beliefs, channel, offer.reading), prior)


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    offers, count = state.offers, turn.probes
    if turn.used != NO_CHANNEL:
        was_read = offers.channels[turn.used].read_in == turn.slot
        if not (was_read and radio.exact_readings and radio.transmitters == 1):
            _take_feedback(state, radio, turn, was_read)
        state.observed[count], count = turn.used, count + (not was_read)
    for place in range(count):
        channel = nonnegative(state.observed[nonnegative(place)])
        offer = offers.channels[channel]
        shelf = nonnegative(offer.shelf)
        expected, outlook = offers.rows[shelf, FORECAST], offers.outlooks[shelf]
        if place < turn.probes and not (radio.exact_readings or _probes_collide(radio)):
            learn_misreading(state.beliefs, channel, rung_of(state.beliefs, channel, offer.reading))
        learn(state.beliefs, radio, channel, expected, outlook.rho)
        offer.due_at = 0


class Tracker(Learner):
    """Uses the fading's memory, follows change, and keeps out of other transmitters' way."""

    steps: ClassVar = Steps(_decide, _observe, names_rates=True)
    constants: ClassVar = Constants()
    name: Literal["tracker"] = "tracker"

    def new_state(self, radio: Radio) -> _State:
        beliefs = new_beliefs(radio, self.constants)
        offers, width = new_offers(radio, beliefs, self.probing), beliefs.usual.shape[1]
        return _State(beliefs, offers, np.zeros(radio.channels + 1, int), np.zeros(width))
