"""The engine's side of a turn: asking a policy, checking its action, and telling it the outcome.

It knows nothing of time or of other transmitters. A medium plays a turn so:

    while probes_next(...):
        hear_reading(..., the reading)
    throughput, cost = hear_outcome(..., the rate of turn.used)
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from channelsim.core.jit import step
from channelsim.policies.base import Steps
from channelsim.radio.base import Radio
from channelsim.radio.rate_selection import RateSelector, note_feedback, note_reading, select_rate
from channelsim.radio.turn import NO_CHANNEL, NO_RATE, Turn, end_turn


class BadActionError(Exception):
    """A policy broke a rule. The message is a template, to be filled in with its `turn`."""


class TurnSteps(NamedTuple):
    probes_next: Callable[[Any, Radio, RateSelector, Turn], bool]
    hear_reading: Callable[[Radio, RateSelector, Turn, float], None]
    hear_outcome: Callable[[Any, Radio, RateSelector, Turn, float], tuple[float, float]]


def build_turn(policy: Steps, measured: bool) -> TurnSteps:
    """The steps of a turn for one policy. Under ideal adaptation they skip the rate selector."""
    decide, observe = policy.decide, policy.observe

    @step
    def probes_next(state: Any, radio: Radio, selector: RateSelector, turn: Turn) -> bool:
        """Write the policy's next action into the turn, and say whether it is a probe."""
        is_probe, channel, backup, named_rate = decide(state, radio, turn)
        turn.used = channel
        if not 0 <= channel < radio.channels:
            raise BadActionError("chose channel {turn.used}, which does not exist")
        if is_probe:
            turn.probed, turn.backup = channel, backup
            if backup == channel or not NO_CHANNEL <= backup < radio.channels:
                raise BadActionError("named the backup {turn.backup}, which is not another channel")
            if turn.probes == radio.max_probes:
                raise BadActionError("probed more often than probe.max_per_slot allows")
            turn.probes += 1
            return True
        if named_rate != NO_RATE and not named_rate >= 0:
            raise BadActionError("named a rate that is negative or not a number")
        if measured:
            is_named = named_rate != NO_RATE
            turn.named_rate = named_rate if is_named else select_rate(selector, radio, turn)
        return False

    @step
    def hear_reading(radio: Radio, selector: RateSelector, turn: Turn, reading: float) -> None:
        turn.reading = reading
        if measured:
            note_reading(selector, radio, turn)

    @step
    def hear_outcome(
        state: Any, radio: Radio, selector: RateSelector, turn: Turn, rate: float
    ) -> tuple[float, float]:
        """End the turn on a channel of this `rate`, and return its throughput and its cost."""
        outcome = end_turn(radio, turn, rate)
        if measured:
            note_feedback(selector, radio, turn)
        observe(state, radio, turn)
        return outcome

    return TurnSteps(probes_next, hear_reading, hear_outcome)
