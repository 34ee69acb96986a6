"""The engine's side of a turn: asking a policy, checking its action, and telling it the outcome.

It knows nothing of time or of other transmitters. A medium plays a turn so:

    while probes_next(...):
        hear_reading(..., the reading)
    throughput = hear_outcome(..., the rate of turn.used)

A policy that `pauses` can end that loop with `turn.used` left `UNDECIDED`. The medium then returns,
and enters the loop again when it is next played.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from channelsim.core.jit import step
from channelsim.policies.base import Steps
from channelsim.radio import rate_control, rate_selection
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.turn import IDLES, NO_RATE, UNDECIDED, Turn, end_send, share_on


class BadActionError(Exception):
    """A policy broke a rule. The message is a template, to be filled in with its `turn`."""


class TurnSteps(NamedTuple):
    """The argument before the turn is the state that `new_selector` makes."""

    probes_next: Callable[[Any, Radio, Any, Turn], bool]
    hear_reading: Callable[[Radio, Any, Turn, float], None]
    hear_outcome: Callable[[Any, Radio, Any, Turn, float], float]


def new_selector(radio: Radio) -> Any:
    """The state of what names a rate where the policy names none."""
    if radio.acks_only:
        return rate_control.new_rate_controller(radio)
    return rate_selection.new_rate_selector(radio)


def build_turn(policy: Steps, adaptation: str, pauses: bool) -> TurnSteps:
    """The steps of a turn for one policy. Under ideal adaptation they name no rate."""
    decide, observe, measured = policy.decide, policy.observe, adaptation != "ideal"
    choice = rate_control if adaptation == "ack" else rate_selection
    select_rate, note_reading = choice.select_rate, choice.note_reading
    note_feedback, selects = choice.note_feedback, measured and not policy.names_rates

    @step
    def probes_next(state: Any, radio: Radio, selector: Any, turn: Turn) -> bool:
        """Carry out the policy's next action on the turn, and say whether it is a probe."""
        is_probe, channel, backup, named_rate = decide(state, radio, turn)
        turn.used = channel
        if not 0 <= channel < radio.channels:
            if not is_probe and channel == NO_CHANNEL and backup == IDLES:
                return False
            if pauses and channel == UNDECIDED and backup == UNDECIDED:
                return False
            raise BadActionError("chose channel {turn.used}, which does not exist")
        if radio.pays_retuning:
            turn.share_left = share_on(radio, turn, channel)
        turn.switches += (turn.tuned != channel) & (turn.tuned != NO_CHANNEL)
        turn.tuned = channel
        if is_probe:
            turn.probed, turn.backup = channel, backup
            if backup == channel or not NO_CHANNEL <= backup < radio.channels:
                raise BadActionError("named the backup {turn.backup}, which is not another channel")
            if turn.probes == radio.max_probes:
                raise BadActionError("probed more often than probe.max_per_slot allows")
            turn.probes += 1
            turn.share_left -= radio.airtime_shares[channel]
            turn.paid += radio.costs[channel]
            return True
        if named_rate != NO_RATE and not named_rate >= 0:
            raise BadActionError("named a rate that is negative or not a number")
        if selects and named_rate == NO_RATE:
            turn.named_rate = select_rate(selector, radio, turn)
        elif measured:
            turn.named_rate = named_rate
        return False

    @step
    def hear_reading(radio: Radio, selector: Any, turn: Turn, reading: float) -> None:
        turn.reading = reading
        if selects:
            note_reading(selector, radio, turn)

    @step
    def hear_outcome(state: Any, radio: Radio, selector: Any, turn: Turn, rate: float) -> float:
        """End the turn, whose send, if any, found this `rate`. Return its throughput."""
        throughput = 0.0
        if turn.used != NO_CHANNEL:
            throughput = end_send(radio, turn, rate)
            if selects:
                note_feedback(selector, radio, turn)
        observe(state, radio, turn)
        if measured:
            turn.was_silent = turn.used == NO_CHANNEL
        return throughput

    return TurnSteps(probes_next, hear_reading, hear_outcome)
