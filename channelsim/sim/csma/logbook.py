"""What the medium writes down: a row for each turn, and how each station spends its time."""

from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Record, Records
from channelsim.core.jit import kernel, step
from channelsim.radio.base import NO_CHANNEL
from channelsim.sim.accounts import Accounts

ACTIVITIES = (
    *("backoff", "retuning"),
    *("probe", "faded probe", "collided probe"),
    *("data", "faded data", "collided data"),
)
BACKOFF, RETUNING, PROBE, FADED_PROBE, COLLIDED_PROBE, DATA, FADED_DATA, COLLIDED_DATA = range(8)
SPAN_COLUMNS = "transmitter", "channel", "activity", "start_us", "end_us"


class TurnRow(Record):
    transmitter: int = 0
    slot: int = 0
    attempt: int = 0
    begin_us: float = 0.0
    end_us: float = 0.0
    contentions: int = 0
    collisions: int = 0
    packets: int = 0  # Delivered.
    given_up: int = 0
    probe_costs: float = 0.0  # In Mbit/s over `Scenario.turn_us`.
    probes: int = 0
    """The next four are of the first probe, and hold only if there is one."""
    probe_us: float = 0.0
    probed: int = NO_CHANNEL
    backup: int = NO_CHANNEL
    reading: float = 0.0
    used: int = NO_CHANNEL
    """The next three are of the send's first frame, and hold only if there is one."""
    send_us: float = 0.0
    named_rate: float = 0.0
    rate: float = 0.0


class _Status(Record):
    rows: int = 0
    spans: int = 0
    spans_from_us: float = np.inf
    counted_from_us: float = 0.0
    end_us: float = 0.0


class Logbook(NamedTuple):
    """The first `status.rows` and `status.spans` are written, and wait to be taken."""

    status: _Status
    open_rows: Records[TurnRow]  # Each station's turn in progress.
    rows: Records[TurnRow]  # In the order in which the turns ended.
    spans: Floats  # (span, SPAN_COLUMNS)
    spent_us: Floats  # (station, ACTIVITIES), in the counted time.


def new_logbook(stations: int, rows: int, counted_from_us: float, end_us: float) -> Logbook:
    open_rows, spans = TurnRow.array(stations), np.empty((rows, len(SPAN_COLUMNS)))
    open_rows["transmitter"][:] = range(stations)
    status = _Status(counted_from_us=counted_from_us, end_us=end_us)
    spent_us = np.zeros((stations, len(ACTIVITIES)))
    return Logbook(status, open_rows, TurnRow.array(rows), spans, spent_us)


@step
def lines_left(logbook: Logbook) -> int:
    return len(logbook.rows) - max(logbook.status.rows, logbook.status.spans)


@step
def open_row(logbook: Logbook, n: int, attempt: int, now_us: float) -> None:
    row = logbook.open_rows[n]
    row.slot, row.attempt, row.begin_us, row.used = row.slot + 1, attempt, now_us, NO_CHANNEL
    row.contentions = row.collisions = row.packets = row.given_up = row.probes = 0


@step
def close_row(logbook: Logbook, n: int, now_us: float) -> None:
    logbook.open_rows[n].end_us = now_us
    logbook.rows[logbook.status.rows] = logbook.open_rows[n]
    logbook.status.rows += 1


@step
def spend(
    logbook: Logbook, n: int, channel: int, activity: int, start_us: float, end_us: float
) -> None:
    """Book a span of a station's time, as far as it lies within the run."""
    status, end_us = logbook.status, min(end_us, logbook.status.end_us)
    logbook.spent_us[n, activity] += max(end_us - max(start_us, status.counted_from_us), 0.0)
    if end_us > max(start_us, status.spans_from_us):
        span = logbook.spans[status.spans]
        span[0], span[1], span[2] = n, channel, activity
        span[3], span[4] = max(start_us, status.spans_from_us), end_us
        status.spans += 1


class Units(NamedTuple):
    """A slot's length; and what a packet, a probe cost of 1 and a send are in Mbit/s x slots."""

    slot_us: float
    packet: float
    probe_cost: float
    send: float


@step
def paid(row: Any, units: Units) -> Any:
    """What a turn's probes and send cost, in Mbit/s x slots. Python may give an array of rows."""
    return row["probe_costs"] * units.probe_cost + (row["used"] != NO_CHANNEL) * units.send


@step
def reward(row: Any, units: Units) -> Any:
    """What it delivered, less that."""
    return row["packets"] * units.packet - paid(row, units)


@kernel
def count_rows(
    accounts: Accounts, logbook: Logbook, rows: int, units: Units, checkpoint: int
) -> None:
    """Add turns to the counters, and their packets to the first checkpoint after their end."""
    use, last = accounts.channel_use, len(accounts.curves) - 1
    for index in range(rows):
        row = logbook.rows[index]
        sums, sent = accounts.counters[row.transmitter], row.used != NO_CHANNEL
        while checkpoint < last and row.end_us >= accounts.checkpoints[checkpoint] * units.slot_us:
            checkpoint += 1
        accounts.curves[checkpoint].delivered += row.packets * units.packet
        sums.delivered += row.packets * units.packet
        sums.paid += paid(row, units)
        sums.turns += 1
        sums.tries += row.contentions
        sums.collisions += row.collisions
        sums.given_up += row.given_up
        sums.sends += sent
        use[row.used].used += sent
        if row.probes:
            sums.probes += row.probes
            sums.backups += sent & (row.used != row.probed)
            use[row.probed].probed += 1
            use[row.backup].backup += row.backup != NO_CHANNEL
