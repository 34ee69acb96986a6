"""A run in slotted time."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.boxes import boxed
from channelsim.radio.base import NO_CHANNEL
from channelsim.sim.accounts import Burst
from channelsim.sim.slotted.counting import count_decisions, count_regret
from channelsim.sim.slotted.rates import SlotRates
from channelsim.sim.slotted.slots import Block, Features, Medium
from channelsim.sim.transmitters import Stretch, Transmitters

_EXCERPT_SLOTS = 100


class Slot(NamedTuple):
    """The columns of the slot log, for one of a transmitter's slots or as arrays for many."""

    slot: Any
    probed: Any
    backup: Any
    used: Any
    reading: Any
    rate: Any  # Of the channel used; 0 after a collision.
    reward: Any
    probes: Any
    named_rate: Any


class SlottedTransmitters(Transmitters):
    """Its listeners get ranges of the block's slots, while the world holds this run's decisions."""

    def _open_medium(self) -> Features:
        scenario, network = self.scenario, self.scenario.network
        self._channels = cast(SlotRates, self.world.propagation)
        senders, winner = np.zeros((2, self.radio.channels), np.int64)
        senses = np.array([one.senses_collisions for one, ns in self._line_up for _ in ns])
        self._medium = Medium(senders, winner, self.further_probes, self._acting, senses)
        for turn in self.turns:
            turn.last_turn_us = scenario.run.slot_us
        contended = network.transmitters > 1
        shared = contended and network.contention == "share"
        queued = scenario.queued_traffic is not None
        sensed = contended and bool(senses.any())
        pauses = self._line_up[0][0].pauses
        all_pause = pauses and contended and not network.has_neighbours
        adaptation = scenario.link.adaptation
        return Features(contended, shared, sensed, queued, adaptation, pauses, all_pause)

    def _stretches(self, burst: Burst) -> Iterator[Stretch]:
        if burst.start == 0:
            channels = self._channels
            arrays = channels.rate, channels.reading, channels.further_reading, self.world.decisions
            states = self._medium, self.queues, self._selector
            self._block = boxed(Block(burst.slots_before_block, *arrays, *states))
        yield self._block, burst.start, burst.stop
        count_decisions(self.accounts, self._block, burst)
        if self.benchmark.scores:
            count_regret(self.accounts, self._block, self.benchmark.played, burst)
        self._report(burst.start, burst.stop)

    def log(self, start: int, stop: int) -> Iterator[tuple[int, Slot]]:
        return ((n, self._slots(n, np.arange(start, stop))) for n in range(self.radio.transmitters))

    def follow_last_rows(self) -> Callable[[int], Slot | None]:
        last: dict[int, Slot] = {}

        def listen(_start: int, stop: int) -> None:
            for n in range(self.radio.transmitters):
                last[n] = self._slots(n, stop - 1, _either)

        self.listeners.append(listen)
        return last.get

    def _slots(self, n: int, t: int | Ints, where: Callable[..., Any] = np.where) -> Slot:
        """Transmitter n's slots t of the burst just played. `NO_CHANNEL` and NaN stand for none."""
        decisions, channels = self.world.decisions, self._channels
        probes, used = decisions.probes[n, t], decisions.used[n, t]
        probed = where(probes, decisions.probed[n, t], NO_CHANNEL)
        sent = used != NO_CHANNEL
        rate = where(decisions.collided[n, t], 0.0, channels.rate[n, used, t])
        return Slot(
            slot=self.world.slots_before_block + t + 1,
            probed=probed,
            backup=where(probes, decisions.backup[n, t], NO_CHANNEL),
            used=used,
            reading=where(probes, channels.reading[n, probed, t], np.nan),
            rate=where(sent, rate, np.nan),
            reward=decisions.throughput[n, t] - decisions.paid[n, t],
            probes=probes,
            named_rate=where(self.radio.measured and sent, decisions.named_rate[n, t], np.nan),
        )

    def record_excerpt(self) -> Callable[[], Floats]:
        """The first transmitter's last slots: number, channels probed and used, all rates."""
        slots = min(_EXCERPT_SLOTS, self.scenario.run.slots)
        slots_before = self.scenario.run.played_slots - slots
        excerpt = np.empty((slots, 3 + self.radio.channels))

        def listen(start: int, stop: int) -> None:
            start = max(start, slots_before - self.world.slots_before_block)
            if start < stop:
                played = self._slots(0, np.arange(start, stop))
                rates = self._channels.rate[0, :, start:stop]
                rows = np.vstack([played.slot, played.probed, played.used, rates]).T
                excerpt[played.slot - 1 - slots_before] = rows

        self.listeners.append(listen)
        return lambda: excerpt


def _either(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`np.where` for one slot, in a tenth of its time."""
    return if_true if condition else if_false
