"""Packets: when they arrive, and the queues in which they wait.

Times are in ticks. In slotted time those are slots, and slot t runs from t - 1 to t. Under CSMA
they are µs.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step
from channelsim.scenario.sections import Traffic

_PACKETS_A_BATCH = 4096


class ArrivalSource:
    """One transmitter's arrival times, drawn in batches whose size is not the block's."""

    def __init__(self, traffic: Traffic, tick_us: float, rng: np.random.Generator) -> None:
        self._model, self._rng = traffic.model, rng
        self._gap = 1 / traffic.peak_packets_per_slot(tick_us)
        self._on, self._off = (period_ms * 1e3 / tick_us for period_ms in traffic.periods_ms)
        self._pending = np.empty(0)
        self._drawn = 0
        if self._model == "periodic":
            self._latest = (rng.random() - 1) * self._gap
        else:
            starts_off = rng.random() < self._off / (self._on + self._off)
            self._latest = starts_off * rng.exponential(self._off)
        self._origin = self._latest

    def _batch(self) -> Floats:
        if self._model == "periodic":
            counts = np.arange(self._drawn + 1, self._drawn + 1 + _PACKETS_A_BATCH)
            self._drawn += _PACKETS_A_BATCH
            return self._origin + self._gap * counts
        gaps = self._rng.exponential(self._gap, _PACKETS_A_BATCH)
        if self._model == "onoff":
            # Off times interrupt a gap as a Poisson process, and their sum is gamma distributed.
            gaps += self._rng.gamma(self._rng.poisson(np.minimum(gaps / self._on, 1e18)), self._off)
        return self._latest + np.cumsum(gaps)

    def before(self, time: float) -> Floats:
        """The arrivals before `time` that have not been returned yet."""
        batches = [self._pending]
        while not len(batches[-1]) or self._latest < time:
            batches.append(self._batch())
            self._latest = batches[-1][-1]
        times = np.concatenate(batches)
        due, self._pending = np.split(times, [np.searchsorted(times, time)])
        return due


def next_arrivals(sources: list[ArrivalSource], time: float) -> Floats:
    """The new arrivals before `time`: a row for each transmitter, which ends in infinity."""
    rows = [source.before(time) for source in sources]
    arrivals = np.full((len(rows), max(map(len, rows)) + 1), np.inf)
    for padded, row in zip(arrivals, rows, strict=True):
        padded[: len(row)] = row
    return arrivals


class Queues(NamedTuple):
    """The transmitters' buffers. Every array has a row or an element for each."""

    packet_bits: float
    tick_us: float
    arrivals: Floats  # The arrival times of this block.
    next_arrival: Ints
    ring: Floats  # A ring buffer of the queued packets' arrival times, which begins at `head`.
    head: Ints
    length: Ints
    eligible: Ints  # How many were queued before the latest `admit`.
    head_sent_bits: Floats
    arrived: Ints
    dropped: Ints
    delay_total: Floats
    delays: Floats  # The delays of the packets that were `finished` in this burst.
    finished: Ints


def new_queues(traffic: Traffic | None, transmitters: int, tick_us: float) -> Queues:
    next_arrival, head, length, eligible, arrived, dropped, finished = np.zeros(
        (7, transmitters), np.int64
    )
    return Queues(
        packet_bits=8.0 * traffic.packet_bytes if traffic else 0.0,
        tick_us=float(tick_us),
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
    """The same queues, with the arrivals of a new block."""
    queues.next_arrival[:] = 0
    delays = np.empty((len(arrivals), arrivals.shape[1] + queues.length.max()))
    return queues._replace(arrivals=arrivals, delays=delays)


@step
def admit(queues: Queues, n: int, time: float) -> bool:
    """Take in the packets that arrive before `time`, and say if any was queued already."""
    capacity, first = queues.ring.shape[1], queues.next_arrival[n]
    queues.eligible[n] = length = queues.length[n]
    tail, index = queues.head[n] + length, first
    while queues.arrivals[n, index] < time:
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
def serve(queues: Queues, n: int, time: float, rate_mbps: float) -> float:
    """Send what fits of the eligible packets in the tick up to `time`. Return the throughput."""
    bits, sent_before = rate_mbps * queues.tick_us, queues.head_sent_bits[n]
    eligible, head = queues.eligible[n], queues.head[n]
    # The margin keeps rounding from holding back a packet that fits exactly.
    done = int(min((sent_before + bits) / queues.packet_bits + 1e-9, eligible))
    finished, delay_total = queues.finished[n], queues.delay_total[n]
    for packet in range(finished, finished + done):
        queues.delays[n, packet] = delay = time - queues.ring[n, head]
        delay_total += delay
        head = head + 1 if head + 1 < queues.ring.shape[1] else 0
    queues.finished[n], queues.delay_total[n] = finished + done, delay_total
    queues.length[n] -= done
    queues.head[n] = head if queues.length[n] else 0  # A short queue stays on a few pages.
    sent = 0.0 if done == eligible else max(0.0, sent_before + bits - done * queues.packet_bits)
    queues.head_sent_bits[n] = sent
    throughput: float = (done * queues.packet_bits + sent - sent_before) / queues.tick_us
    return throughput


@step
def discard(queues: Queues, n: int) -> None:
    """Drop the packet at the head of the queue."""
    queues.head[n] = (queues.head[n] + 1) % queues.ring.shape[1]
    queues.length[n] -= 1
    queues.dropped[n] += 1
