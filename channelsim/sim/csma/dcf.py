"""The stations' side of 802.11's DCF: contending, frames and their answers, retries and TXOPs.

It knows nothing of policies. `next_to_ask` plays events, in the order of their times in µs, until
some station needs a decision, and `begin_action` carries it out.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Ints, Record, Records
from channelsim.core.boxes import opaque
from channelsim.core.jit import inlined_kernel, kernel, nonnegative, step
from channelsim.radio import frames
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.frames import Mac
from channelsim.sim import traffic
from channelsim.sim.csma import backoff, logbook
from channelsim.sim.csma.draws import Draws, draw, draws_left
from channelsim.sim.csma.logbook import Logbook, spend
from channelsim.sim.csma.reception import Reception, found_rate, reading, slot_at

BURST_OVER, BUFFERS_FULL = -1, -2
_ROOM = 4  # An event and an action together need no more draws, rows or spans.

# What a station waits for.
_PACKET, _RETUNING, _BACKOFF, _SIFS, _REPLY, _ACK, _TURN_END = range(7)


class Station(Record):
    awaits: int = _PACKET
    channel: int = NO_CHANNEL  # The one that it is tuned to.
    cw: int = 0
    failures: int = 0  # Of its packet's tries.
    backoff_from_us: float = 0.0
    txop_end_us: float = 0.0
    is_probe: bool = False  # Like the next two, of its next or latest frame.
    named_rate: float = 0.0
    answered: bool = False

    # What its policy is to hear: a reading, or else the end of a turn, the start of one, or both.
    has_reading: bool = False
    ends_turn: bool = False
    begins_turn: bool = False
    heard_rate: float = 0.0  # The reading, or what the send found.
    last_turn_us: float = 0.0
    time_s: float = 0.0


@opaque
class Dcf(NamedTuple):
    """The medium's whole state."""

    mac: Mac
    stations: Records[Station]
    schedule: backoff.Schedule
    reception: Reception
    draws: Draws
    logbook: Logbook
    further_probes: Ints
    is_saturated: bool
    queues: traffic.Queues


@inlined_kernel
def next_to_ask(dcf: Dcf, stop: int) -> int:
    """Play on until `stop` slots have ended. Return a station, or why there is none."""
    while min(draws_left(dcf.draws), logbook.lines_left(dcf.logbook)) >= _ROOM:
        n = nonnegative(backoff.earliest(dcf.schedule))
        now_us = dcf.schedule.wake_us[n]
        if slot_at(dcf.reception, now_us) >= stop:
            for other in range(0 if dcf.is_saturated else len(dcf.stations)):
                traffic.admit(dcf.queues, other, stop * dcf.reception.slot_us)
            return BURST_OVER
        if _wake(dcf, n, now_us, stop * dcf.reception.slot_us):
            dcf.stations[n].time_s = now_us / 1e6
            return n
    return BUFFERS_FULL


@inlined_kernel
def begin_action(
    dcf: Dcf, n: int, is_probe: bool, channel: int, backup: int, rate: float, paid: float
) -> None:
    """Begin a probe, a send at a named `rate` or, on `NO_CHANNEL`, idling to the slot's end."""
    station, row, now_us = dcf.stations[n], dcf.logbook.open_rows[n], dcf.schedule.wake_us[n]
    holds = station.has_reading and station.answered and channel == station.channel
    station.is_probe, station.named_rate, row.probe_costs = is_probe, rate, paid
    if not row.probes:
        row.backup = backup
    if channel == NO_CHANNEL:
        _wait(dcf, n, _TURN_END, (slot_at(dcf.reception, now_us) + 1) * dcf.reception.slot_us)
    elif holds:
        _go_on(dcf, n, logbook.PROBE, now_us)
    elif channel != station.channel and station.channel != NO_CHANNEL:
        timing = dcf.mac.channels[channel]
        tuned_us = now_us + (timing.switch_us if row.probes else timing.hop_us)
        station.channel, station.has_reading = channel, False
        spend(dcf.logbook, n, channel, logbook.RETUNING, now_us, tuned_us)
        _wait(dcf, n, _RETUNING, tuned_us)
    else:
        station.channel = channel
        _contend(dcf, n, now_us)


@inlined_kernel
def last_reward(dcf: Dcf, units: logbook.Units) -> float:
    """The reward of the turn that has just ended."""
    return float(logbook.reward(dcf.logbook.rows[dcf.logbook.status.rows - 1], units))


@kernel
def close(dcf: Dcf) -> None:
    """At the run's end, book the backoffs that are running and the packets of unfinished TXOPs."""
    book, end_us = dcf.logbook, dcf.logbook.status.end_us
    for n in range(len(dcf.stations)):
        station = dcf.stations[n]
        if station.awaits == _BACKOFF:
            spend(book, n, station.channel, logbook.BACKOFF, station.backoff_from_us, end_us)
        elif station.awaits != _PACKET and book.open_rows[n].packets:
            logbook.close_row(book, n, end_us)


@step
def _wake(dcf: Dcf, n: int, now_us: float, stop_us: float) -> bool:
    """Play a station's event, and say whether its policy is to hear of it."""
    station, awaited = dcf.stations[n], dcf.stations[n].awaits
    if not dcf.is_saturated:
        traffic.admit(dcf.queues, n, now_us)
    if awaited == _RETUNING:
        _contend(dcf, n, now_us)
        return False
    if awaited == _BACKOFF or awaited == _SIFS:  # noqa: SIM109
        _transmit(dcf, n, now_us)
        return False
    if (awaited == _REPLY or awaited == _ACK) and not station.answered:  # noqa: SIM109
        _fail(dcf, n)
    elif awaited == _ACK and _deliver(dcf, n, now_us):
        _go_on(dcf, n, logbook.DATA, now_us)
        return False
    station.has_reading = awaited == _REPLY
    return station.has_reading or _between_turns(dcf, n, now_us, stop_us)


@step
def _between_turns(dcf: Dcf, n: int, now_us: float, stop_us: float) -> bool:
    """End the station's turn, if it has one, and begin the next or wait for a packet."""
    station, row, queues = dcf.stations[n], dcf.logbook.open_rows[n], dcf.queues
    station.ends_turn, station.begins_turn = station.awaits != _PACKET, _has_packet(dcf, n)
    if station.ends_turn:
        station.heard_rate = row.rate if row.used != NO_CHANNEL else 0.0
        station.last_turn_us = now_us - row.begin_us
        logbook.close_row(dcf.logbook, n, now_us)
    if station.begins_turn:
        logbook.open_row(dcf.logbook, n, station.failures + 1, now_us)
    else:  # The next block's arrivals are not known yet, so it looks again then.
        arrival_us = np.nextafter(queues.arrivals[n, queues.next_arrival[n]], np.inf)
        _wait(dcf, n, _PACKET, min(arrival_us, stop_us))
    return station.ends_turn or station.begins_turn


@step
def _contend(dcf: Dcf, n: int, now_us: float) -> None:
    """Draw a backoff. No send follows an unanswered probe of its channel, or its packet's drop."""
    station = dcf.stations[n]
    if not station.is_probe and (station.has_reading or not _has_packet(dcf, n)):
        _wait(dcf, n, _TURN_END, now_us)
        return
    station.awaits, station.backoff_from_us = _BACKOFF, now_us
    slots = int(draw(dcf.draws) * (station.cw + 1))
    backoff.join(dcf.schedule, dcf.mac, n, station.channel, slots)


@step
def _transmit(dcf: Dcf, n: int, now_us: float) -> None:
    """Begin a frame. Its fate is known at once, and so is how long it keeps the channel busy."""
    mac, station, row = dcf.mac, dcf.stations[n], dcf.logbook.open_rows[n]
    channel, timing, collided = station.channel, mac.channels[station.channel], False
    if station.awaits == _BACKOFF:
        collided, station.txop_end_us = (
            backoff.seize(dcf.schedule, n, channel),
            now_us + mac.txop_us,
        )
        row.contentions, row.collisions = row.contentions + 1, row.collisions + collided
        spend(dcf.logbook, n, channel, logbook.BACKOFF, station.backoff_from_us, now_us)
    rate = 0.0 if collided else found_rate(dcf.reception, dcf.draws, n, channel, now_us)
    if station.is_probe:
        station.answered, activity, awaited = rate >= timing.lowest_rate, logbook.PROBE, _REPLY
        frame_us, answer_us = timing.probe_us, timing.reply_us
        _note_probe(dcf, n, now_us)
    else:
        station.answered, activity, awaited = rate >= station.named_rate, logbook.DATA, _ACK
        frame_us = frames.data_us(timing, mac.packet_bytes, station.named_rate)
        answer_us = frames.ack_us(timing, station.named_rate)
        _note_send(dcf, n, now_us, rate)
    end_us = now_us + frame_us + (mac.sifs_us + answer_us) * station.answered
    backoff.occupy(dcf.schedule, mac, channel, now_us, end_us)
    spend(dcf.logbook, n, channel, activity + (not station.answered) + collided, now_us, end_us)
    _wait(dcf, n, awaited, end_us + timing.timeout_us * (not station.answered))


@step
def _note_probe(dcf: Dcf, n: int, now_us: float) -> None:
    station, row, channel = dcf.stations[n], dcf.logbook.open_rows[n], dcf.stations[n].channel
    read = reading(dcf.reception, dcf.draws, n, channel, now_us) if station.answered else 0.0
    station.heard_rate, row.probes = read, row.probes + 1
    if row.probes == 1:
        row.probe_us, row.probed, row.reading = now_us, channel, read
    else:
        dcf.further_probes[channel] += 1


@step
def _note_send(dcf: Dcf, n: int, now_us: float, rate: float) -> None:
    station, row = dcf.stations[n], dcf.logbook.open_rows[n]
    if row.used == NO_CHANNEL:
        row.used, row.send_us = station.channel, now_us
        row.named_rate, row.rate = station.named_rate, rate
        if row.probes and row.used != row.probed:
            row.backup = row.used


@step
def _deliver(dcf: Dcf, n: int, now_us: float) -> bool:
    """Count an acknowledged packet, and say whether another fits in the TXOP."""
    mac, station = dcf.mac, dcf.stations[n]
    station.cw, station.failures = mac.cw_min, 0
    dcf.logbook.open_rows[n].packets += 1
    if not dcf.is_saturated:
        traffic.serve(dcf.queues, n, now_us, dcf.queues.packet_bits)
    if not (mac.txop_us and _has_packet(dcf, n)):
        return False
    next_us = mac.sifs_us + frames.send_exchange_us(mac, station.channel, station.named_rate)
    return now_us + next_us <= station.txop_end_us + backoff.ROUNDING * mac.backoff_slot_us


@step
def _fail(dcf: Dcf, n: int) -> None:
    mac, station = dcf.mac, dcf.stations[n]
    if not _has_packet(dcf, n):  # A further probe, after the last packet was dropped.
        return
    station.cw, station.failures = frames.next_window(mac, station.cw), station.failures + 1
    if station.failures == mac.tries:
        station.cw, station.failures = mac.cw_min, 0
        dcf.logbook.open_rows[n].given_up += 1
        if not dcf.is_saturated:
            traffic.discard(dcf.queues, n)


@step
def _go_on(dcf: Dcf, n: int, activity: int, now_us: float) -> None:
    """Keep the channel after an `activity`. No one can cut in, since DIFS is longer than SIFS."""
    spend(dcf.logbook, n, dcf.stations[n].channel, activity, now_us, now_us + dcf.mac.sifs_us)
    _wait(dcf, n, _SIFS, now_us + dcf.mac.sifs_us)


@step
def _wait(dcf: Dcf, n: int, awaited: int, until_us: float) -> None:
    dcf.stations[n].awaits, dcf.schedule.wake_us[n] = awaited, until_us


@step
def _has_packet(dcf: Dcf, n: int) -> bool:
    return dcf.is_saturated or bool(dcf.queues.length[n] > 0)
