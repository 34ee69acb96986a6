"""The tracker plays the best action under forecasts that use the fading's memory.

docs/tracker.md describes it.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Record
from channelsim.core.jit import step
from channelsim.policies.base import Learner, Steps
from channelsim.policies.tracker.acks import Acks, calibrate, infer_rate, new_acks
from channelsim.policies.tracker.choice import Choice, choose, new_choice
from channelsim.policies.tracker.forecast import Forecasts, learn, new_forecasts, refresh
from channelsim.policies.tracker.readings import (
    Readings,
    appraise,
    benefit_of_doubt,
    blurs_memory,
    forget_readings,
    new_readings,
    note_outcome,
)
from channelsim.policies.tracker.sharing import (
    Sharing,
    chance_free,
    new_sharing,
    note_contended_send,
)
from channelsim.policies.tracker.values import fallback
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import best_channel
from channelsim.radio.turn import Action, Turn, kept, price_at_hand, probe, send_or_idle


class _Appraisal(Record):
    """What the latest reading says of its channel."""

    mean_rate: float = 0.0
    named: float = 0.0


class _State(NamedTuple):
    forecasts: Forecasts
    readings: Readings
    sharing: Sharing
    choice: Choice
    appraisal: _Appraisal
    acks: Acks


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    forecasts, readings, sharing, choice, appraisal, acks = state
    if turn.probes:
        channel = turn.probed
        named: float = np.float64(turn.reading)
        mean = throughput = named * chance_free(sharing, channel)
        if not radio.exact_readings:
            mean, named, throughput = appraise(readings, forecasts, radio, channel, named)
        appraisal.mean_rate, appraisal.named = mean, named
        price, backup, values = price_at_hand(radio, turn), turn.backup, choice.values
        otherwise = fallback(values, price, channel, backup, values[backup].index)
        if not radio.exact_readings and otherwise < radio.send_cost and radio.send_cost:
            throughput = benefit_of_doubt(readings, channel, turn.slot, throughput)
        channel = best_channel(price, channel, backup, throughput, otherwise)
    else:
        refresh(forecasts, radio, turn.slot)
        if radio.acks_only:
            calibrate(acks, forecasts, turn.slot)
        barred_until = sharing.barred_until
        probes, channel, backup = choose(choice, forecasts, readings, barred_until, radio, turn)
        if probes:
            return probe(channel, backup)
    if radio.acks_only:
        return send_or_idle(channel)
    stays = turn.probes > 0 and channel == turn.probed
    return send_or_idle(channel, appraisal.named if stays else forecasts.channels[channel].named)


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    forecasts, readings, sharing, choice, appraisal, acks = state
    # Beside the single-precision tables, a plain float would be rounded when it runs uncompiled.
    rate: float = np.float64(turn.feedback)
    if radio.acks_only:
        rate = np.float64(infer_rate(acks, forecasts, choice.values, radio, turn))
    slot, channel = turn.slot, turn.used
    noisy, stayed, believed = not radio.exact_readings, kept(turn), channel != NO_CHANNEL
    if believed and radio.transmitters > 1:
        known_good = stayed and not noisy and appraisal.named > 0
        believed = note_contended_send(sharing, radio, slot, channel, rate, known_good)
    if noisy and stayed and believed:
        note_outcome(readings, forecasts, channel, rate)
    learns_reading = (
        turn.probes > 0 and not stayed and not blurs_memory(readings, forecasts, radio, turn.probed)
    )
    # The channel used, then the one probed and left. A loop compiles `learn` only once.
    for left in range(0 if believed else 1, 2 if learns_reading else 1):
        if left:
            channel, rate = turn.probed, appraisal.mean_rate
        if learn(forecasts, radio, channel, slot, rate) and noisy:
            forget_readings(readings, channel)


class Tracker(Learner):
    """Uses the fading's memory, follows change, and keeps out of other transmitters' way."""

    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["tracker"] = "tracker"

    def new_state(self, radio: Radio) -> _State:
        forecasts, choice = new_forecasts(radio), new_choice(radio, self.probing)
        sharing = new_sharing(radio, home=int(choice.opening_order[0]))
        readings = new_readings(radio, forecasts)
        return _State(forecasts, readings, sharing, choice, _Appraisal(), new_acks(radio))
