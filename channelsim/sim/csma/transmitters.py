"""A run under CSMA."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.boxes import boxed
from channelsim.core.streams import Purpose, stream
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.frames import Mac, send_exchange_us
from channelsim.sim.accounts import Burst
from channelsim.sim.csma import dcf, logbook
from channelsim.sim.csma.backoff import new_schedule
from channelsim.sim.csma.draws import draws_left, new_draws, refill
from channelsim.sim.csma.reception import FrameSinr, new_reception
from channelsim.sim.csma.turns import Block, Features
from channelsim.sim.transmitters import Stretch, Transmitters

_BUFFER = 8192  # Turns between two visits to Python, at most.
_TIMELINE_TXOPS, _TIMELINE_SENDS = 3, (12, 100)  # It shows so many TXOPs, within these limits.


class CsmaSlot(NamedTuple):
    """The columns of the slot log, for one turn or as arrays for many."""

    slot: Any
    probed: Any
    backup: Any
    used: Any
    reading: Any
    rate: Any
    reward: Any
    probes: Any
    named_rate: Any
    time_s: Any  # When the turn began. The next two are when its first probe and data frame did.
    probe_s: Any
    send_s: Any
    end_s: Any
    attempt: Any
    collisions: Any
    packets: Any


class CsmaTransmitters(Transmitters):
    """Its listeners get ranges of the logbook's rows."""

    def _open_medium(self) -> Features:
        scenario, run, count = self.scenario, self.scenario.run, self.radio.transmitters
        mac = cast(Mac, scenario.mac)
        stations, size = (
            dcf.Station.array(count),
            int(min(_BUFFER, scenario.most_turns)) + 8 + count,
        )
        stations["cw"][:] = mac.cw_min
        counted_us = run.warmup_slots * run.slot_us, run.played_slots * run.slot_us
        self._book = logbook.new_logbook(count, size, *counted_us)
        self._dcf = dcf.Dcf(
            mac,
            stations,
            new_schedule(count, self.radio.channels),
            new_reception(scenario),
            new_draws(2 * size),
            self._book,
            self.further_probes,
            scenario.queued_traffic is None,
            self.queues,
        )
        self._rng = stream(run.seed, Purpose.MEDIUM, self.world.replication)
        self._lowest_rates = mac.channels["lowest_rate"].copy()
        share = scenario.turn_us / run.slot_us
        packet, send = 8 * mac.packet_bytes / run.slot_us, self.radio.send_cost * share
        self._units = logbook.Units(run.slot_us, packet, share, send)
        self._spans = [np.empty((0, len(logbook.SPAN_COLUMNS)))]
        return Features(scenario.link.adaptation, self._line_up[0][0].pauses)

    def _stretches(self, burst: Burst) -> Iterator[Stretch]:
        channels, before = cast(FrameSinr, self.world.propagation), burst.slots_before_block
        if burst.start == 0:
            reception = self._dcf.reception._replace(
                slots_before=before, at_frames=channels.at_frames, at_readings=channels.at_readings
            )
            self._dcf = self._dcf._replace(reception=reception, queues=self.queues)
            views = self._dcf.stations, self.queues.length, self._lowest_rates
            self._block = boxed(Block(self._dcf, *views, self._acting, self._selector, self._units))
        self._acting[0] = dcf.BUFFERS_FULL
        while self._acting[0] == dcf.BUFFERS_FULL:
            if draws_left(self._dcf.draws) < len(self._book.rows):
                refill(self._dcf.draws, self._rng)
            yield self._block, before + burst.start, before + burst.stop
            self._empty_logbook(burst)
        if before + burst.stop == self.scenario.run.played_slots:
            dcf.close(boxed(self._dcf))
            for row in self._book.rows[: self._book.status.rows]:  # Of unfinished TXOPs.
                self.turns[row.transmitter].reward += logbook.reward(row, self._units)
            self._empty_logbook(burst)
            self._close_accounts()

    def _empty_logbook(self, burst: Burst) -> None:
        book, status = self._book, self._book.status
        rows, spans, status.rows, status.spans = status.rows, status.spans, 0, 0
        if spans:
            self._spans.append(book.spans[:spans].copy())
        if rows:
            logbook.count_rows(self.accounts, book, rows, self._units, burst.next_checkpoint)
        self._report(0, rows)  # With no rows too: a TXOP delivers packets before its turn ends.

    def _close_accounts(self) -> None:
        counters, curve, spent_us = (
            self.accounts.counters,
            self.accounts.curves,
            self._book.spent_us,
        )
        curve["delivered"][:] = curve["delivered"].cumsum()
        counters["switching_us"][:] = spent_us[:, logbook.RETUNING]
        counters["probing_us"][:] = spent_us[:, logbook.PROBE : logbook.DATA].sum(axis=1)
        counters["data_us"][:] = spent_us[:, logbook.DATA :].sum(axis=1)
        counters["lost_data_us"][:] = spent_us[:, logbook.FADED_DATA :].sum(axis=1)

    def _forget_warmup(self) -> None:
        super()._forget_warmup()
        self._book.open_rows["packets"][:] = 0  # Those of TXOPs in progress.

    def log(self, start: int, stop: int) -> Iterator[tuple[Ints, CsmaSlot]]:
        rows = self._book.rows[start:stop]
        yield rows["transmitter"].copy(), self._columns(rows)

    def follow_last_rows(self) -> Callable[[int], CsmaSlot | None]:
        last: dict[int, Any] = {}

        def listen(start: int, stop: int) -> None:
            rows = self._book.rows[start:stop].copy()
            places = dict(zip(rows["transmitter"].tolist(), range(len(rows)), strict=True))
            last.update((n, rows[place : place + 1]) for n, place in places.items())

        self.listeners.append(listen)
        return lambda n: self._columns(last[n]) if n in last else None

    def _columns(self, rows: Any) -> CsmaSlot:
        """`NO_CHANNEL` and NaN stand for none."""
        probed, sent = rows["probes"] > 0, rows["used"] != NO_CHANNEL
        return CsmaSlot(
            probed=np.where(probed, rows["probed"], NO_CHANNEL).astype(np.int16),
            backup=np.where(probed, rows["backup"], NO_CHANNEL).astype(np.int16),
            used=rows["used"].astype(np.int16),
            reading=np.where(probed, rows["reading"], np.nan),
            rate=np.where(sent, rows["rate"], np.nan),
            reward=logbook.reward(rows, self._units),
            probes=rows["probes"].astype(np.int16),
            named_rate=np.where(sent, rows["named_rate"], np.nan),
            time_s=rows["begin_us"] / 1e6,
            probe_s=np.where(probed, rows["probe_us"] / 1e6, np.nan),
            send_s=np.where(sent, rows["send_us"] / 1e6, np.nan),
            end_s=rows["end_us"] / 1e6,
            **{name: rows[name].copy() for name in ("slot", "attempt", "collisions", "packets")},
        )

    def record_excerpt(self) -> Callable[[], Floats]:
        """What all transmitters did in the last few milliseconds: (span, `SPAN_COLUMNS`)."""
        mac, status = self._dcf.mac, self._book.status
        send_us = mac.difs_us + send_exchange_us(mac, 0, self.radio.max_rate / 2)
        shown_us = send_us * np.clip(_TIMELINE_TXOPS * mac.txop_us / send_us, *_TIMELINE_SENDS)
        status.spans_from_us = max(status.end_us - shown_us, status.counted_from_us)
        return lambda: np.concatenate(self._spans)
