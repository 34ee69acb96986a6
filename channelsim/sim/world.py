"""The SimPy model of one replication.

The clock counts slots: slot t lasts from t - 1 to t. Channels, packets and changes act on whole
numbers. The medium wakes in the middle of a slot, where nothing else does, and plays in one burst
every slot whose middle comes before the next event. Floats hold such times exactly. Under CSMA a
burst plays all that happens during those slots.
"""

import math
from collections.abc import Callable, Generator, Iterator

import simpy

from channelsim.core.streams import Purpose, stream
from channelsim.scenario.schema import Scenario
from channelsim.scenario.sections import Event
from channelsim.sim.csma.reception import FrameSinr
from channelsim.sim.slotted.rates import SlotRates
from channelsim.sim.slotted.slots import new_decisions
from channelsim.sim.traffic import ArrivalSource, next_arrivals

Process = Generator[simpy.Event]

# A block's rates stay in the processor's last cache, and are many against Python's share.
_BLOCK_CELLS = 500_000
_BLOCK_PACKETS = 1_000_000


def usual_block_slots(scenario: Scenario) -> int:
    """How many slots are drawn at a time, unless the world is told otherwise."""
    transmitters = scenario.network.transmitters
    slots = min(max(_BLOCK_CELLS // (transmitters * len(scenario.channel_names)), 200), 30_000)
    slots -= slots % 8  # Whole vectors, and whole words of random bits.
    if traffic := scenario.queued_traffic:
        packets = transmitters * traffic.peak_packets_per_slot(scenario.run.slot_us)
        slots = int(min(slots, _BLOCK_PACKETS / packets + 1))
    return slots


class World:
    """One replication's fading and packets, and the runs and benchmarks that play on them."""

    def __init__(self, scenario: Scenario, replication: int, block_slots: int = 0) -> None:
        self.scenario, self.replication = scenario, replication
        block_slots = block_slots or usual_block_slots(scenario)
        self.block_slots = min(block_slots, scenario.run.played_slots)
        self.propagation = (FrameSinr if scenario.is_csma else SlotRates)(scenario, replication)
        self.decisions = new_decisions(scenario.network.transmitters, self.block_slots)
        """In slotted time, the decisions of the run that played last."""
        self.players: list[Callable[[int, int], None]] = []
        """Each is given every burst, in turn, as a range of the block's slots."""
        self.slots_played = 0
        self.slots_before_block = 0
        self.env = simpy.Environment()
        self.env.process(self._channels())
        self.env.process(self._events())
        if scenario.queued_traffic:
            self.env.process(self._packets())
        self.env.timeout(scenario.run.warmup_slots)  # No burst spans the end of the warm-up.
        self._finished = self.env.process(self._medium())

    @property
    def is_warm(self) -> bool:
        """Whether the burst that is being played counts."""
        return self.slots_played >= self.scenario.run.warmup_slots

    def run(self) -> None:
        """Play all the slots that are left."""
        self.env.run(until=self._finished)

    def bursts(self) -> Iterator[tuple[int, int]]:
        """The same, but stop after the players of each burst, and yield what they were given."""
        while (played := self.slots_played) < self.scenario.run.played_slots:
            while self.slots_played == played:
                self.env.step()
            yield played - self.slots_before_block, self.slots_played - self.slots_before_block

    def change(self, event: Event) -> None:
        """Change a channel from the next slot on, and its readings once they are that recent."""
        channels, channel = self.propagation, self.scenario.channel_names.index(event.channel)
        gain = event.gain(channels.first_mean_snr[channel])
        channels.set_gain(channels.now, channel, gain)
        seen_after = self.slots_played + self.scenario.reading_lag_slots(channel)
        if seen_after == self.slots_played:
            channels.set_gain(channels.at_reading, channel, gain)
        elif seen_after < self.scenario.run.played_slots:
            seen = self.env.timeout(seen_after - self.env.now)
            seen.callbacks.append(lambda _: channels.set_gain(channels.at_reading, channel, gain))

    def _blocks(self) -> Generator[tuple[int, int]]:
        slots = self.scenario.run.played_slots
        for first in range(0, slots, self.block_slots):
            yield first, min(self.block_slots, slots - first)

    def _channels(self) -> Process:
        for self.slots_before_block, slots in self._blocks():  # noqa: B020
            self.propagation.publish(slots)
            yield self.env.timeout(slots)

    def _packets(self) -> Process:
        run, traffic = self.scenario.run, self.scenario.queued_traffic
        assert traffic
        transmitters = range(self.scenario.network.transmitters)
        streams = (stream(run.seed, Purpose.TRAFFIC, self.replication, n) for n in transmitters)
        tick_us = self.scenario.tick_us
        sources = [ArrivalSource(traffic, tick_us, rng) for rng in streams]
        for first, slots in self._blocks():
            self.arrivals = next_arrivals(sources, (first + slots) * (run.slot_us / tick_us))
            yield self.env.timeout(slots)

    def _events(self) -> Process:
        scenario = self.scenario
        for event in sorted(scenario.events, key=lambda event: event.at_s):
            yield self.env.timeout(scenario.slots_before(event.at_s) - self.env.now)
            self.change(event)

    def _medium(self) -> Process:
        slots = self.scenario.run.played_slots
        yield self.env.timeout(0.5)
        while self.slots_played < slots:
            burst = math.ceil(min(self.env.peek(), slots) - 0.5) - self.slots_played
            if burst:
                start = self.slots_played - self.slots_before_block
                for play in self.players:
                    play(start, start + burst)
                self.slots_played += burst
            yield self.env.timeout(burst)
