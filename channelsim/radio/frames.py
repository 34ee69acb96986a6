"""How long frames last under CSMA/CA (IEEE 802.11-2020, clauses 10.3 and 17). Times are in µs."""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Ints, Record, Records
from channelsim.core.jit import step

HEADER_BYTES = 36  # Of a data frame: LLC, the MAC header and the checksum.
REPLY_BYTES = 14  # Of an ACK, and of a probe's reply.
LOWEST_CONTROL_RATE = 6.0


class FrameFormat(NamedTuple):
    preamble_us: float
    symbol_us: float


OFDM = FrameFormat(20.0, 4.0)


class ChannelTiming(Record):
    """The frames on one channel. Probes, replies and ACKs have the *control* format."""

    preamble_us: float = 0.0
    symbol_us: float = 0.0
    control_preamble_us: float = 0.0
    control_symbol_us: float = 0.0
    lowest_rate: float = 0.0  # In Mbit/s. No data is sent more slowly, and a probe needs it.
    probe_us: float = 0.0
    reply_us: float = 0.0
    timeout_us: float = 0.0  # From a frame's end until its sender knows that no answer comes.
    switch_us: float = 0.0  # Retuning to the channel after a probe,
    hop_us: float = 0.0  # and at the start of a turn.


class Mac(NamedTuple):
    """The rules of the medium: the keys of `[csma]`, and the frames."""

    backoff_slot_us: float
    sifs_us: float
    difs_us: float
    cw_min: int
    cw_max: int
    tries: int
    txop_us: float
    packet_bytes: int
    channels: Records[ChannelTiming]


@step
def next_window(mac: Mac, cw: int) -> int:
    """CW after a failed try."""
    return min(2 * cw + 1, mac.cw_max)


def windows(mac: Mac, tries: int) -> Ints:
    """CW at a packet's first tries."""
    later = range(tries - 1)
    return np.array([*accumulate(later, lambda cw, _: next_window(mac, cw), initial=mac.cw_min)])


@step
def frame_us(preamble_us: float, symbol_us: float, size_bytes: int, rate_mbps: float) -> float:
    """The preamble, and whole symbols for the frame with its 22 service and tail bits."""
    return preamble_us + symbol_us * math.ceil((22 + 8 * size_bytes) / (symbol_us * rate_mbps))


@step
def data_us(timing: ChannelTiming, packet_bytes: int, rate_mbps: float) -> float:
    return frame_us(timing.preamble_us, timing.symbol_us, packet_bytes + HEADER_BYTES, rate_mbps)


@step
def ack_us(timing: ChannelTiming, data_rate: float) -> float:
    """At the fastest of 6, 12 and 24 Mbit/s that is not above the data's rate, else at that."""
    rate = 24.0 if data_rate >= 24 else 12.0 if data_rate >= 12 else min(data_rate, 6.0)
    return frame_us(timing.control_preamble_us, timing.control_symbol_us, REPLY_BYTES, rate)


@step
def send_exchange_us(mac: Mac, channel: int, rate_mbps: float) -> float:
    """DATA, SIFS and ACK."""
    timing = mac.channels[channel]
    return data_us(timing, mac.packet_bytes, rate_mbps) + mac.sifs_us + ack_us(timing, rate_mbps)


@step
def probe_exchange_us(mac: Mac, channel: int) -> float:
    """A probe, SIFS and its reply."""
    return mac.channels[channel].probe_us + mac.sifs_us + mac.channels[channel].reply_us


def goodput_mbps(mac: Mac, channel: int, rate_mbps: float) -> float:
    """What a lone sender delivers at a rate, with no loss: a TXOP's packets for each contention."""
    packet_us = send_exchange_us(mac, channel, rate_mbps) + mac.sifs_us
    packets = max((mac.txop_us + mac.sifs_us) // packet_us, 1)
    return 8 * mac.packet_bytes * packets / (packets * packet_us + contention_us(mac))


def contention_us(mac: Mac) -> float:
    """By how much DIFS and a mean first backoff are longer than SIFS."""
    return mac.difs_us - mac.sifs_us + mac.cw_min / 2 * mac.backoff_slot_us
