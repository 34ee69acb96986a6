"""The turns under CSMA: each station's policy is asked whenever the DCF needs a decision.

For a plain-Python policy this runs as it stands, and the DCF stays compiled.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from channelsim.core.arrays import Floats, Ints, Records
from channelsim.policies.base import Steps
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.turn import UNDECIDED, Turn
from channelsim.sim.csma.dcf import Dcf, Station, begin_action, last_reward, next_to_ask
from channelsim.sim.csma.logbook import Units
from channelsim.sim.turn import build_turn


class Features(NamedTuple):
    adaptation: str
    pauses: bool  # Some policy does.

    def build(self, policy: Steps) -> Callable[..., None]:
        return _build_turns(policy, self.adaptation, self.pauses)


class Block(NamedTuple):
    """All that a burst is played on, but for the policies' states."""

    dcf: Dcf
    stations: Records[Station]  # Like the next two, the DCF's own, in a form that is read fast.
    queue_lengths: Ints
    lowest_rates: Floats
    acting: Ints  # The station that was asked last, or why `next_to_ask` had none.
    selector: Any
    units: Units


def _build_turns(policy: Steps, adaptation: str, pauses: bool) -> Callable[..., None]:
    """The function that plays on until `stop` slots end, a buffer is full, or a policy pauses."""
    probes_next, hear_reading, hear_outcome = build_turn(policy, adaptation, pauses)

    def play(
        states: Any, radio: Radio, turns: Records[Turn], block: Block, start: int, stop: int
    ) -> None:
        dcf, stations, queue_lengths, lowest_rates, acting, selector, units = block
        resumes = pauses and acting[0] >= 0
        while True:
            acting[0] = n = acting[0] if resumes else next_to_ask(dcf, stop)
            if n < 0:
                return
            station, turn = stations[n], turns[n]
            turn.time_s, turn.queued_packets = station.time_s, queue_lengths[n]
            if resumes:
                resumes = False
            elif station.has_reading:
                hear_reading(radio, selector, turn, station.heard_rate)
            else:
                if station.ends_turn:
                    turn.last_turn_us = station.last_turn_us
                    hear_outcome(states, radio, selector, turn, station.heard_rate)
                    if pauses:
                        turn.reward += last_reward(dcf, units)
                if not station.begins_turn:
                    continue
                turn.slot, turn.probes, turn.share_left, turn.paid = turn.slot + 1, 0, 1.0, 0.0
            turn.attempt = station.failures + 1
            is_probe = probes_next(states, radio, selector, turn)
            if pauses and turn.used == UNDECIDED:
                return
            if not is_probe and turn.used != NO_CHANNEL:
                turn.named_rate = max(turn.named_rate, lowest_rates[turn.used])
            begin_action(dcf, n, is_probe, turn.used, turn.backup, turn.named_rate, turn.paid)

    return play
