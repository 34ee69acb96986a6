"""The logic of a slot. Numba compiles it; for a plain-Python policy it runs as it stands."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from channelsim.core.arrays import Floats, Ints
from channelsim.policies.base import NO_CHANNEL, NO_RATE, Action
from channelsim.radio.adaptation import Adaptation, name_rate, note_probe, note_send
from channelsim.radio.base import Radio, data_share, delivered
from channelsim.sim.queues import Queues, admit, serve


class BadActionError(Exception):
    """A policy broke a rule; the record's cursor says where, and with which channel."""


class Features(NamedTuple):
    """What a scenario needs. Numba leaves the rest out of its kernel."""

    contended: bool
    shared: bool
    queued: bool
    measured: bool


class Record(NamedTuple):
    """The decisions of a block, of shape (transmitters, slots)."""

    probes: Ints
    probed: Ints
    """The first channel probed; like `backup`, it holds a value only where `probes` > 0."""
    backup: Ints
    """The channel used if that is not `probed`, else the backup that was named."""
    used: Ints
    """-1 with nothing to send."""
    lost: NDArray[np.bool_]
    carried: Floats
    """What was delivered, in Mbit/s over the whole slot."""
    senders: Ints
    """Scratch, for each channel; so is `winner`."""
    winner: Ints
    later_probes: Ints
    """For each channel, the probes that were not a slot's first, until the accounts take them."""
    cursor: Ints
    """The slot, the transmitter and the channel at which a policy failed."""


def new_record(transmitters: int, channels: int, slots: int) -> Record:
    probes, probed, backup, used = np.zeros((4, transmitters, slots), np.int16)
    by_channel = np.zeros((3, channels), np.int64)
    lost, carried = np.zeros((transmitters, slots), bool), np.zeros((transmitters, slots))
    return Record._make(
        (probes, probed, backup, used, lost, carried, *by_channel, np.zeros(3, int))
    )


def build_slots(
    decide: Callable[[Any, int, Radio, int], Action],
    observe: Callable[[Any, int, Radio, int, int, float, bool], None],
    features: Features,
) -> Callable[..., None]:
    """The function that plays a burst, for policies with these steps."""
    contended, shared, queued, measured = features

    def play_slots(
        states: Any,
        radio: Radio,
        rate: Floats,
        reading: Floats,
        record: Record,
        queues: Queues,
        adaptation: Adaptation,
        slots_before_block: int,
        start: int,
        stop: int,
    ) -> None:
        probes, probed, backups, used, lost, carried, senders, winner, later_probes, cursor = record
        channels, max_probes = radio.channels, radio.max_probes
        transmitters = range(radio.transmitters if contended else 1)
        further = len(reading) - len(
            rate
        )  # Where `Propagation` has the readings of further probes.
        for t in range(start, stop):
            cursor[0] = slot = slots_before_block + t + 1

            # Each transmitter admits its packets, probes, and picks a channel.
            for n in transmitters:
                if contended:
                    cursor[1] = n
                if queued and not admit(queues, n, slot):
                    probes[n, t], used[n, t], carried[n, t], lost[n, t] = 0, NO_CHANNEL, 0.0, False
                    continue
                count, first, tuned_to = 0, NO_CHANNEL, NO_CHANNEL
                while True:
                    is_probe, channel, backup, named = decide(states, n, radio, slot)
                    if not 0 <= channel < channels:
                        cursor[2] = channel
                        raise BadActionError("chose channel {}, which does not exist")
                    if not is_probe:
                        break
                    if backup == channel or not NO_CHANNEL <= backup < channels:
                        cursor[2] = backup
                        raise BadActionError("named the backup {}, which is not another channel")
                    if count == max_probes:
                        raise BadActionError("probed more often than probe.max_per_slot allows")
                    if count == 0:
                        probed[n, t] = first = channel
                        backups[n, t] = backup
                    else:
                        later_probes[channel] += 1
                    count, tuned_to = count + 1, channel
                    seen = reading[n + further * (channel != first), channel, t]
                    if measured:
                        note_probe(adaptation, radio, n, channel, slot, seen)
                    observe(states, n, radio, slot, channel, seen, True)

                gets = rate[n, channel, t]
                if named != NO_RATE and not named >= 0:
                    raise BadActionError("named a rate that is negative or not a number")
                if measured:
                    if named == NO_RATE:
                        named = name_rate(adaptation, radio, n, channel, slot)
                    gets = delivered(True, gets, named)
                if count:
                    gets *= data_share(radio, count, count - (channel == tuned_to))
                    backups[n, t] = backups[n, t] if channel == first else channel
                probes[n, t], used[n, t], carried[n, t] = count, channel, gets
                if contended:
                    senders[channel] += 1
                    if senders[channel] == 1:
                        winner[channel] = n
                    elif not shared:
                        winner[channel] = -1
                    elif radio.rng.random() * senders[channel] < 1:
                        winner[channel] = n

            # Contention is settled; each learns the outcome and serves its queue.
            for n in transmitters:
                channel = used[n, t]
                if queued and channel == NO_CHANNEL:
                    continue
                outcome = rate[n, channel, t]
                if contended:
                    cursor[1], senders[channel], lost[n, t] = n, 0, winner[channel] != n
                    if lost[n, t]:
                        outcome = carried[n, t] = 0.0
                if measured:
                    note_send(adaptation, radio, n, channel, slot, outcome)
                observe(states, n, radio, slot, channel, outcome, False)
                if queued:
                    carried[n, t] = serve(queues, n, slot, carried[n, t])

    return play_slots
