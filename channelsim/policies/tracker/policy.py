"""The tracker plays the best action under forecasts that use the fading's memory.

docs/tracker.md describes it; the `tracker_*` modules hold its parts.
"""

from typing import Any, Literal, NamedTuple

from channelsim.core.arrays import new_record
from channelsim.core.jit import step
from channelsim.policies.base import NO_CHANNEL, Action, Learner, Steps, probe, send
from channelsim.policies.tracker.choice import Choice, choose, new_choice
from channelsim.policies.tracker.forecast import Forecasts, learn, new_forecasts
from channelsim.policies.tracker.readings import (
    Readings,
    appraise,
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
from channelsim.radio.base import Radio


class _State(NamedTuple):
    forecasts: Forecasts
    readings: Readings
    sharing: Sharing
    choice: Choice
    turn: Any
    """The latest probe, and what its reading says of the channel."""


@step
def _decide(state: _State, radio: Radio, slot: int) -> Action:
    forecasts, readings, sharing, choice, turn = state
    if turn.slot == slot:
        channel = turn.backup
        if channel == NO_CHANNEL or (
            radio.keep_share * turn.worth > radio.backup_share * choice.send_index[channel]
        ):
            return send(turn.channel, turn.named)
    else:
        probes, channel, backup = choose(
            choice, forecasts, readings, sharing.barred_until, radio, slot
        )
        if probes:
            turn.slot, turn.channel, turn.backup = slot, channel, backup
            return probe(channel, backup)
    return send(channel, forecasts.channels[channel].named)


@step
def _observe(
    state: _State, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    forecasts, readings, sharing, _, turn = state
    noisy = not radio.exact_readings
    if is_reading:
        turn.named, turn.mean = rate, rate * chance_free(sharing, channel)
        turn.worth = turn.mean
        if noisy:
            turn.mean, turn.named, turn.worth = appraise(readings, forecasts, radio, channel, rate)
        return
    probed, believed = turn.slot == slot, True
    kept = probed and channel == turn.channel
    if radio.transmitters > 1:
        known_good = kept and not noisy and turn.named > 0
        believed = note_contended_send(sharing, radio, slot, channel, rate, known_good)
    if noisy and kept and believed:
        note_outcome(readings, forecasts, channel, rate)
    learns_reading = (
        probed and not kept and not blurs_memory(readings, forecasts, radio, turn.channel)
    )
    # The channel used, then the one probed and left. A loop compiles `learn` only once.
    for left in range(0 if believed else 1, 2 if learns_reading else 1):
        if left:
            channel, rate = turn.channel, turn.mean
        if learn(forecasts, radio, channel, slot, rate) and noisy:
            forget_readings(readings, channel)


_STEPS = Steps(_decide, _observe)


class Tracker(Learner):
    """Uses the fading's memory, follows change, and keeps out of other transmitters' way."""

    name: Literal["tracker"] = "tracker"

    @property
    def steps(self) -> Steps:
        return _STEPS

    def new_state(self, radio: Radio) -> _State:
        forecasts, choice = new_forecasts(radio), new_choice(radio, self.probing)
        sharing = new_sharing(radio, home=int(choice.opening_order[0]))
        turn = new_record(slot=0, channel=0, backup=0, mean=0.0, named=0.0, worth=0.0)
        return _State(forecasts, new_readings(radio, forecasts), sharing, choice, turn)
