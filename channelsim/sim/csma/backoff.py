"""DCF's backoff, which counts down only while its channel is idle.

A channel's backoff slots begin DIFS after it fell free. Each contender knows when it will reach 0
if the channel stays idle, so idle slots cost nothing; every frame moves those times.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.frames import Mac

ROUNDING = 1e-3  # In backoff slots.


class Schedule(NamedTuple):
    """What happens next. All but `free_us` have an element for each station."""

    wake_us: Floats  # The time of its next event, of any kind.
    contends_on: Ints  # `NO_CHANNEL` unless that event is the end of a backoff.
    backoff: Floats  # The slots that were left when the channel last fell busy.
    free_us: Floats  # By channel: the end of its latest frame or exchange.


def new_schedule(stations: int, channels: int) -> Schedule:
    wake_us, backoff = np.zeros((2, stations))
    return Schedule(wake_us, np.full(stations, NO_CHANNEL), backoff, np.zeros(channels))


@step
def earliest(schedule: Schedule) -> int:
    """The station that wakes next; of several at one time, the first."""
    first, soonest = 0, schedule.wake_us[0]
    for n in range(1, len(schedule.wake_us)):
        wake_us = schedule.wake_us[n]
        first, soonest = n if wake_us < soonest else first, min(wake_us, soonest)
    return first


@step
def join(schedule: Schedule, mac: Mac, n: int, channel: int, backoff: int) -> None:
    """Begin a backoff, at the channel's first backoff slot that is DIFS or more from now."""
    free_us = schedule.free_us[channel]
    missed = max(math.ceil((schedule.wake_us[n] - free_us) / mac.backoff_slot_us - ROUNDING), 0)
    schedule.contends_on[n], schedule.backoff[n] = channel, backoff
    schedule.wake_us[n] = free_us + mac.difs_us + (missed + backoff) * mac.backoff_slot_us


@step
def seize(schedule: Schedule, n: int, channel: int) -> bool:
    """Begin a frame. It collides if another has begun, or begins, at the same time."""
    now_us, rivals = schedule.wake_us[n], 0
    schedule.contends_on[n] = NO_CHANNEL
    for other in range(len(schedule.wake_us)):
        rivals += (schedule.contends_on[other] == channel) & (schedule.wake_us[other] == now_us)
    return bool(rivals > 0 or schedule.free_us[channel] > now_us)


@step
def occupy(schedule: Schedule, mac: Mac, channel: int, now_us: float, until_us: float) -> None:
    """Make a channel busy: its backoffs freeze now, and go on DIFS after it falls free."""
    wake_us, contends_on, backoff, free_us = schedule
    free_us[channel] = max(free_us[channel], until_us)
    resume_us, slots_per_us = free_us[channel] + mac.difs_us, 1 / mac.backoff_slot_us
    for n in range(len(wake_us)):
        if contends_on[n] == channel and wake_us[n] > now_us:
            # One that has not waited out its DIFS yet has counted nothing.
            backoff[n] = min(backoff[n], np.rint((wake_us[n] - now_us) * slots_per_us))
            wake_us[n] = resume_us + backoff[n] * mac.backoff_slot_us
