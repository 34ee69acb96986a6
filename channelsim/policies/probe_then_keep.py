"""The paper's slot as an adapter: choose; after a probe, keep or fall back; learn."""

from collections.abc import Callable
from typing import Any, NamedTuple

from channelsim.core.arrays import new_record
from channelsim.core.jit import step
from channelsim.policies.base import Action, Steps, send
from channelsim.radio.base import Radio

NO_PROBE_YET = {"slot": 0, "channel": 0, "backup": 0, "reading": 0.0}


class WithTurn(NamedTuple):
    """A policy's own state, and its latest probe."""

    own: Any
    turn: Any


def with_turn(own: Any) -> WithTurn:
    """The state that the steps of `probe_then_keep` take."""
    return WithTurn(own, new_record(**NO_PROBE_YET))


def probe_then_keep(
    choose: Callable[[Any, Radio, int], Action],
    keep: Callable[[Any, Radio, int, int, float], bool],
    learn: Callable[[Any, Radio, int, float], None],
) -> Steps:
    """Build steps from three simpler ones.

    `choose(state, radio, slot)` returns the slot's action. After a probe with a backup,
    `keep(state, radio, channel, backup, reading)` says whether to stay. `learn(state, radio,
    channel, rate)` is called once for each channel observed: for a probed one, with the reading.
    """

    @step
    def decide(state: WithTurn, radio: Radio, slot: int) -> Action:
        own, turn = state
        if turn.slot == slot:
            keeps = turn.backup < 0 or keep(own, radio, turn.channel, turn.backup, turn.reading)
            return send(turn.channel if keeps else turn.backup)
        is_probe, channel, backup, _ = action = choose(own, radio, slot)
        if is_probe:
            turn.slot, turn.channel, turn.backup = slot, channel, backup
        return action

    @step
    def observe(
        state: WithTurn, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
    ) -> None:
        own, turn = state
        turn.reading = rate
        if is_reading or channel != turn.channel or turn.slot != slot:
            learn(own, radio, channel, rate)

    return Steps(decide, observe)
