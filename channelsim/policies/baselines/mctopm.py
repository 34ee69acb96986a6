"""MCTopM (Besson and Kaufmann, ALT 2018): M players seat themselves on the M best channels.

Top is the M channels of a player's largest KL-UCB indices, with any that tie. The player starts
unseated on a random channel A, and in each turn takes the first rule that applies:

1. A is not in Top: unseat, and draw A from those in Top whose last index was at most A's then.
2. It collided while unseated: draw A from Top.
3. Keep A, and be seated.

As in the paper, it is told of a collision, and what the channel would have given without it.
"""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import rare_step, step
from channelsim.policies import kl, ucb
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, send


class _Seat(Record):
    seated: bool = False
    last_index: float = np.inf  # A's, in the turn before.


class _State(NamedTuple):
    arms: kl.Arms  # A is `clock.arm`.
    seat: _Seat
    indices: Floats  # Room for `_list_top`, like the next.
    listed: Ints


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    (each, _, clock), seat = state.arms, state.seat
    kl.next_round(clock)
    own = kl.index(each[clock.arm], clock.log_t)
    bound, above = kl.to_exceed(own), 0
    for channel in range(radio.channels):
        above += kl.exceeds(each[channel], clock.log_t, bound)
    is_out = above >= radio.transmitters
    if is_out or (turn.collided and not seat.seated) or clock.t == 1:
        count = _list_top(state, radio.transmitters, seat.last_index if is_out else np.inf)
        clock.arm, seat.seated = state.listed[int(radio.rng.random() * count)], False
        seat.last_index = state.indices[clock.arm]
    else:
        seat.seated, seat.last_index = True, own
    return send(clock.arm)


@rare_step
def _list_top(state: _State, players: int, last_at_most: float) -> int:
    """List those in Top whose index in the turn before was at most a bound, and count them."""
    (each, _, clock), _, indices, listed = state
    for channel in range(len(each)):
        indices[channel] = kl.index(each[channel], clock.log_t)
    bound, last_log, count = kl.to_exceed(last_at_most), math.log(max(clock.t - 1, 1)), 0
    listed[0] = clock.arm  # In case rounding leaves none.
    for channel in range(len(each)):
        above, limit = 0, kl.to_exceed(indices[channel])[0]
        for other in indices:
            above += other > limit
        if above < players and not kl.exceeds(each[channel], last_log, bound):
            listed[count], count = channel, count + 1
    return count


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    rate = turn.sensed_rate if turn.collided else turn.feedback
    kl.add_reward(state.arms.each[turn.used], ucb.unit_reward(radio, rate), 0.0)


class McTopM(UninformedPolicy):
    """For several transmitters. It is told of collisions, and of the channel's rate in them."""

    steps: ClassVar = Steps(_decide, _observe)
    senses_collisions: ClassVar[bool] = True
    name: Literal["mctopm"] = "mctopm"

    def check(self, radio: Radio, channel_names: list[str]) -> None:
        if radio.is_csma:
            problem = "under CSMA a collision does not show that a channel is taken"
            raise BadKeyError("name", f"mctopm needs slots, since {problem}; use kl-ucb")
        if radio.transmitters > radio.channels:
            problem = f"mctopm needs a channel for each of the {radio.transmitters} transmitters"
            raise BadKeyError("name", f"{problem}; add channels, or use kl-ucb")

    def new_state(self, radio: Radio) -> _State:
        indices, listed = np.zeros(radio.channels), np.zeros(radio.channels, np.int64)
        return _State(kl.new_arms(radio), _Seat(), indices, listed)
