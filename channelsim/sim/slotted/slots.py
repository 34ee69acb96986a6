"""The slotted medium: every transmitter takes a turn, and then contention is settled.

Numba compiles it without the features that a scenario lacks. For a plain-Python policy it runs as
it stands. `n` counts the transmitters, and `t` the slots of the block.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Bools, Floats, Ints, Records
from channelsim.core.jit import nonnegative, step
from channelsim.policies.base import Steps
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.turn import UNDECIDED, Turn, delivered_rate
from channelsim.sim.traffic import Queues, admit, serve
from channelsim.sim.turn import build_turn

_NOBODY = -1


class Features(NamedTuple):
    """What a scenario needs of the medium."""

    contended: bool
    shared: bool  # Of the senders on one channel a random one gets through, not none.
    sensed: bool  # Some policy `senses_collisions`.
    queued: bool
    adaptation: str
    pauses: bool  # The first transmitter's policy does.
    all_pause: bool  # So do the others', and they decide side by side.

    def build(self, policy: Steps) -> Callable[..., None]:
        return _build_slots(policy, self)


class Decisions(NamedTuple):
    """What the transmitters did in a block. Each array has the shape (transmitters, slots)."""

    probes: Ints
    probed: Ints
    """The first channel probed. Like the next two, it holds a value only where `probes` > 0."""
    backup: Ints  # The channel used if that is not `probed`, else the backup that was named.
    keep_share: Floats  # What that probe left of the slot.
    used: Ints  # `NO_CHANNEL` with no send.
    named_rate: Floats  # It holds a value only where a send names one.
    collided: Bools
    throughput: Floats  # In Mbit/s over the whole slot, like `paid`.
    paid: Floats


def new_decisions(transmitters: int, slots: int) -> Decisions:
    probes, probed, backup, used = np.zeros((4, transmitters, slots), np.int16)
    keep_share, named_rate, throughput, paid = np.zeros((4, transmitters, slots))
    collided = np.zeros(used.shape, bool)
    return Decisions(
        probes, probed, backup, keep_share, used, named_rate, collided, throughput, paid
    )


class Medium(NamedTuple):
    """The medium's state, by channel."""

    senders: Ints  # How many send on it in this slot, of whom `winner` gets through.
    winner: Ints
    further_probes: Ints  # Like `acting`, that of `Transmitters`.
    acting: Ints
    senses: Bools  # By transmitter: whether its policy `senses_collisions`.


class Block(NamedTuple):
    """All that a burst is played on, but for the policies' states."""

    slots_before: int
    rate: Floats
    """(transmitter, channel, slot), like the readings of a slot's first probe and of others."""
    reading: Floats
    further_reading: Floats
    decisions: Decisions
    medium: Medium
    queues: Queues
    selector: Any  # The state of the rate selector or the rate controller.


def _build_slots(policy: Steps, features: Features) -> Callable[..., None]:
    """The function that plays the slots from `start` up to `stop` of a block.

    If a policy pauses it returns early, and goes on from there when it is given the same again.
    """
    contended, shared, sensed, queued, adaptation, pauses, all_pause = features
    probes_next, hear_reading, hear_outcome = build_turn(policy, adaptation, pauses)
    measured = adaptation != "ideal"

    def play(
        states: Any, radio: Radio, turns: Records[Turn], block: Block, start: int, stop: int
    ) -> None:
        slots_before, rates, _, _, decisions, medium, queues, selector = block
        transmitters = range(radio.transmitters if contended else 1)
        slot_s = radio.slot_us / 1e6
        if pauses:
            start = max(start, turns[0].slot - 1 - slots_before)
        for t in range(start, stop):
            t = nonnegative(t)
            for n in transmitters:
                turn, before = turns[n], slots_before + t
                if not pauses or turn.slot == before:
                    turn.slot, turn.time_s, turn.probes = before + 1, before * slot_s, 0
                    turn.share_left, turn.paid = 1.0, 0.0
                    if queued:
                        turn.queued_packets = queues.length[n]
                        if not admit(queues, n, turn.slot):
                            turn.used = NO_CHANNEL
                            continue
                elif turn.used != UNDECIDED:
                    continue
                if contended:
                    medium.acting[0] = n
                while probes_next(states, radio, selector, turn):
                    hear_reading(radio, selector, turn, _measure(block, turn, n, t))
                if all_pause:
                    continue
                if pauses and turn.used == UNDECIDED:
                    return
                if contended and turn.used != NO_CHANNEL:
                    _contend(medium, radio, shared, turn.used, n)
            if all_pause and not _contend_if_decided(medium, radio, shared, turns):
                return

            for n in transmitters:
                turn, throughput = turns[n], 0.0
                rate = rates[n, turn.used, t]
                collided = contended and _collides(medium, decisions, turn.used, n, t)
                if sensed and medium.senses[n] and turn.used != NO_CHANNEL:
                    turn.collided = collided
                    turn.sensed_rate = delivered_rate(radio.acks_only, rate, turn.named_rate)
                if collided:
                    rate = 0.0
                if not queued or queues.eligible[n]:
                    throughput = hear_outcome(states, radio, selector, turn, rate)
                    if queued:
                        throughput = serve(queues, n, turn.slot, throughput)
                if measured:
                    decisions.named_rate[n, t] = turn.named_rate
                if pauses:
                    turn.reward += throughput - turn.paid
                _write_down(decisions, turn, throughput, n, t)

    return play


@step
def _measure(block: Block, turn: Turn, n: int, t: int) -> float:
    """Write down the turn's latest probe, and return its reading."""
    decisions, channel, readings = block.decisions, turn.probed, block.reading
    if turn.probes == 1:
        decisions.probed[n, t], decisions.backup[n, t] = channel, turn.backup
        decisions.keep_share[n, t] = turn.share_left
    else:
        block.medium.further_probes[channel] += 1
        readings = readings if channel == decisions.probed[n, t] else block.further_reading
    reading: float = readings[n, channel, t]
    return reading


@step
def _contend(medium: Medium, radio: Radio, shared: bool, channel: int, n: int) -> None:
    """Add a sender to a channel. If it is `shared`, the k-th wins with probability 1 / k."""
    medium.senders[channel] += 1
    if medium.senders[channel] == 1:
        medium.winner[channel] = n
    elif not shared:
        medium.winner[channel] = _NOBODY
    elif radio.rng.random() * medium.senders[channel] < 1:
        medium.winner[channel] = n


@step
def _contend_if_decided(medium: Medium, radio: Radio, shared: bool, turns: Records[Turn]) -> bool:
    """Once no turn waits, add all senders in order, so that the draws are those of any run."""
    for n in range(len(turns)):
        if turns[n].used == UNDECIDED:
            return False
    for n in range(len(turns)):
        if turns[n].used != NO_CHANNEL:
            _contend(medium, radio, shared, turns[n].used, n)
    return True


@step
def _collides(medium: Medium, decisions: Decisions, channel: int, n: int, t: int) -> bool:
    """Whether a send was lost to contention. It frees the channel for the next slot."""
    medium.senders[channel], medium.acting[0] = 0, n
    decisions.collided[n, t] = collided = bool(
        channel != NO_CHANNEL and medium.winner[channel] != n
    )
    return collided


@step
def _write_down(decisions: Decisions, turn: Turn, throughput: float, n: int, t: int) -> None:
    decisions.probes[n, t], decisions.used[n, t] = turn.probes, turn.used
    decisions.throughput[n, t], decisions.paid[n, t] = throughput, turn.paid
    if turn.probes and turn.used != decisions.probed[n, t] and turn.used != NO_CHANNEL:
        decisions.backup[n, t] = turn.used
