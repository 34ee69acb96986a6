"""Keeping out of other transmitters' way, though a collision looks like a deep fade.

A transmitter's *home* is where most of its recent sends got through, and it may always send
there. A rate of 0 anywhere else bars that channel for a random time, which doubles as long as
the channel fails more often than home does. So owners sit out their fades, and intruders leave.
"""

from typing import Any, NamedTuple

import numpy as np

from channelsim.arrays import Floats, Ints, new_record
from channelsim.jit import step
from channelsim.radio import Radio

_RECENT_SENDS = 256
_LONGEST_BAR_PER_TRANSMITTER = 1024
_TOLERATED_LOSS = 0.05
_LEAST_STRIKE = 0.1


class Sharing(NamedTuple):
    barred_until: Ints
    strikes: Floats
    """log2 of the channel's next bar."""
    successes: Floats
    """Each channel's share of the recent sends, counting those that got through."""
    home: Any


def new_sharing(radio: Radio, home: int) -> Sharing:
    strikes, successes = np.zeros((2, radio.channels))
    barred_until = np.zeros(radio.channels, np.int64)
    return Sharing(barred_until, strikes, successes, new_record(channel=home, success_rate=0.0))


@step
def note_contended_send(
    sharing: Sharing, radio: Radio, slot: int, channel: int, rate: float
) -> bool:
    """Say whether the rate is to be taken for the channel's own."""
    home, successes, strikes = sharing.home, sharing.successes, sharing.strikes
    for each in range(radio.channels):
        successes[each] = max(successes[each] * (1 - 1 / _RECENT_SENDS), 1e-9)
    successes[channel] += (rate > 0) / _RECENT_SENDS
    if channel == home.channel:
        home.success_rate += ((rate > 0) - home.success_rate) / _RECENT_SENDS
        return True
    if rate > 0:
        strikes[channel] = max(0.0, strikes[channel] - (1 + _TOLERATED_LOSS - home.success_rate))
        if successes[channel] > successes[home.channel]:
            home.channel = channel
        return True
    longest = np.log2(_LONGEST_BAR_PER_TRANSMITTER * radio.transmitters)
    strikes[channel] = min(strikes[channel] + max(home.success_rate, _LEAST_STRIKE), longest)
    sharing.barred_until[channel] = slot + int(radio.rng.random() * 4 * 2 ** strikes[channel])
    return False
