"""The transmitters' buffers. Times are in slots: slot t runs from t - 1 to t."""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step
from channelsim.scenario.sections import Traffic


class Queues(NamedTuple):
    """Every array has a row or an element for each transmitter."""

    packet_bits: float
    slot_us: float
    arrivals: Floats
    """This block's."""
    next_arrival: Ints
    ring: Floats
    """When each queued packet arrived."""
    head: Ints
    length: Ints
    eligible: Ints
    """How many were queued when the slot began."""
    head_sent_bits: Floats
    arrived: Ints
    dropped: Ints
    delay_total: Floats
    delays: Floats
    """Of the packets finished in this burst."""
    finished: Ints


def new_queues(traffic: Traffic | None, transmitters: int, slot_us: float) -> Queues:
    next_arrival, head, length, eligible, arrived, dropped, finished = np.zeros(
        (7, transmitters), np.int64
    )
    return Queues(
        packet_bits=8.0 * traffic.packet_bytes if traffic else 0.0,
        slot_us=float(slot_us),
        arrivals=np.empty((transmitters, 1)),
        next_arrival=next_arrival,
        ring=np.empty((transmitters, traffic.buffer_packets if traffic else 1)),
        head=head,
        length=length,
        eligible=eligible,
        head_sent_bits=np.zeros(transmitters),
        arrived=arrived,
        dropped=dropped,
        delay_total=np.zeros(transmitters),
        delays=np.empty((transmitters, 1)),
        finished=finished,
    )


def with_arrivals(queues: Queues, arrivals: Floats) -> Queues:
    """The queues, ready for a new block."""
    queues.next_arrival[:] = 0
    delays = np.empty((len(arrivals), arrivals.shape[1] + queues.length.max()))
    return queues._replace(arrivals=arrivals, delays=delays)


@step
def admit(queues: Queues, n: int, slot: int) -> bool:
    """Take in the packets that arrive during the slot. Was any queued when it began?"""
    capacity, first = queues.ring.shape[1], queues.next_arrival[n]
    queues.eligible[n] = length = queues.length[n]
    tail, index = queues.head[n] + length, first
    while queues.arrivals[n, index] < slot:
        if length < capacity:
            queues.ring[n, tail - capacity * (tail >= capacity)] = queues.arrivals[n, index]
            tail += 1
            length += 1
        else:
            queues.dropped[n] += 1
        index += 1
    queues.arrived[n] += index - first
    queues.next_arrival[n], queues.length[n] = index, length
    has_packets: bool = queues.eligible[n] > 0
    return has_packets


@step
def serve(queues: Queues, n: int, slot: int, rate_mbps: float) -> float:
    """Send what fits of the eligible packets, and return the rate that they amount to."""
    bits, sent_before = rate_mbps * queues.slot_us, queues.head_sent_bits[n]
    eligible, head = queues.eligible[n], queues.head[n]
    # The margin keeps rounding from holding back a packet that fits exactly.
    done = int(min((sent_before + bits) / queues.packet_bits + 1e-9, eligible))
    finished, delay_total = queues.finished[n], queues.delay_total[n]
    for packet in range(finished, finished + done):
        queues.delays[n, packet] = delay = slot - queues.ring[n, head]
        delay_total += delay
        head = head + 1 if head + 1 < queues.ring.shape[1] else 0
    queues.finished[n], queues.delay_total[n] = finished + done, delay_total
    queues.length[n] -= done
    queues.head[n] = head if queues.length[n] else 0  # A short queue stays on a few pages.
    sent = 0.0 if done == eligible else max(0.0, sent_before + bits - done * queues.packet_bits)
    queues.head_sent_bits[n] = sent
    carried: float = (done * queues.packet_bits + sent - sent_before) / queues.slot_us
    return carried
