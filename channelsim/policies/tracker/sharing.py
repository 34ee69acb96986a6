"""Keeping out of other transmitters' way, though a collision looks like a deep fade.

A transmitter's *home* is where most of its recent sends got through, and it may always send
there. A rate of 0 anywhere else bars that channel for a random time, which doubles as long as
the channel fails more often than home does. So owners sit out their fades, and intruders leave.
While home itself fails, bars are short, and the transmitter soon finds a free channel.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record
from channelsim.core.jit import step
from channelsim.radio.base import Radio

_RECENT_SENDS = 256
_RECENT_READINGS = 16
_FIRST_BAR = 4.0
_HOMELESS_BAR = 16.0
_SETTLED_BAR = 4096.0  # The longest bars, in slots for each transmitter.
_SETTLED = 0.75  # The success rate at home from which a transmitter counts as settled.
_TOLERATED_LOSS = 0.05  # How much more often than home a channel may fail and stay open.


class _Home(Record):
    channel: int = 0
    success_rate: float = 0.0
    free: float = 1.0  # The chance that nobody else sends there, as far as exact readings show it.


class Sharing(NamedTuple):
    barred_until: Ints
    strikes: Floats  # How often each channel's bar has doubled.
    successes: Floats  # The share of the recent sends that got through on each channel.
    home: _Home


def new_sharing(radio: Radio, home: int) -> Sharing:
    strikes, successes = np.zeros((2, radio.channels))
    barred_until = np.zeros(radio.channels, np.int64)
    return Sharing(barred_until, strikes, successes, _Home(channel=home))


@step
def chance_free(sharing: Sharing, channel: int) -> float:
    """A probe sees no other sender, so a shared home would always look worth keeping."""
    return sharing.home.free if channel == sharing.home.channel else 1.0


@step
def note_contended_send(
    sharing: Sharing, radio: Radio, slot: int, channel: int, rate: float, known_good: bool
) -> bool:
    """Say whether to take the rate for the channel's own: a 0 away from home is not."""
    barred_until, strikes, successes, home = sharing
    for each in range(radio.channels):
        successes[each] = max(successes[each] * (1 - 1 / _RECENT_SENDS), 1e-9)  # No subnormals.
    successes[channel] += (rate > 0) / _RECENT_SENDS
    if channel == home.channel:
        home.success_rate += ((rate > 0) - home.success_rate) / _RECENT_SENDS
        if known_good or rate > 0:
            home.free += ((rate > 0) - home.free) / _RECENT_READINGS
    standard = max(home.success_rate, _SETTLED) - _TOLERATED_LOSS
    if rate > 0:
        strikes[channel] = max(0.0, strikes[channel] - (1 - standard))
        if successes[channel] > successes[home.channel]:
            home.channel, home.free = channel, 1.0
        return True

    settled = min(home.success_rate / _SETTLED, 1.0)
    longest = radio.transmitters * _HOMELESS_BAR * (_SETTLED_BAR / _HOMELESS_BAR) ** settled
    if channel == home.channel:
        for each in range(radio.channels):
            if barred_until[each] > slot + longest:
                barred_until[each] = slot + int(radio.rng.random() * longest)
        return True
    strikes[channel] = min(strikes[channel] + standard, np.log2(longest / _FIRST_BAR))
    barred_until[channel] = slot + int(radio.rng.random() * _FIRST_BAR * 2 ** strikes[channel])
    return False
