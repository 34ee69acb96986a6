"""What makes the tracker quick: it seldom makes an outlook anew, and weighs few channels a turn.

An outlook stands until its age has grown by half. It is then looked up by the channel, its last
rung and the age, unless much has been learnt since. A channel is weighed only while the lead is
under its *reservation*, the lead at which an action on it would just pay.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Record, Records
from channelsim.core.jit import step
from channelsim.policies.tracker.belief import Beliefs, memory, stands
from channelsim.policies.tracker.choice import Choice
from channelsim.policies.tracker.learning import change_odds
from channelsim.policies.tracker.outlook import HOPE, Outlook, Outlooks, look_ahead
from channelsim.radio.base import Radio
from channelsim.radio.rewards import paced_share

_SHELVES = 4093  # A prime, to spread the keys. They take a few MB.


class _Label(Record):
    """What an outlook is of, and what had been learnt when it was made."""

    key: int = -1
    observed: int = 0
    upheavals: int = 0
    cost: float = 0.0


class Shelves(NamedTuple):
    labels: Records[_Label]
    outlooks: Records[Outlook]
    rows: Floats


def new_shelves(radio: Radio, outlooks: Outlooks) -> Shelves:
    """There are none where a send seldom shows the rung."""
    count = _SHELVES * (radio.transmitters == 1 and not radio.acks_only)
    return Shelves(
        _Label.array(count), Outlook.array(count), np.zeros((count, outlooks.rows[0].size))
    )


@step
def refresh(
    choice: Choice,
    shelves: Shelves,
    outlooks: Outlooks,
    beliefs: Beliefs,
    radio: Radio,
    channel: int,
) -> None:
    """Bring a channel's outlook and its plan up to the clock."""
    constants, clock, own = beliefs.constants, beliefs.band.clock, beliefs.channels[channel]
    age = max(clock - own.seen_at, 1)
    _fetch(choice, shelves, outlooks, beliefs, radio, channel, age)
    outlook, plan, lead = outlooks.channels[channel], choice.plans[channel], choice.turn.lead
    alternates = memory(beliefs, channel) < 1 and outlook.forgotten < 1 - constants.drift
    plan.due_at = clock + 1 + int(age * constants.staleness) * (not alternates)
    odds = min(own.rise_odds + change_odds(beliefs, channel), 1.0)
    plan.patrol = constants.patrol * odds * age * outlook.forgotten
    price = lead - outlook.throughput
    if choice.probing:
        price = min(price, radio.costs[channel] * choice.turn.pace)
    if plan.patrol * lead > price:
        outlook.reservation = math.inf


@step
def _fetch(
    choice: Choice,
    shelves: Shelves,
    outlooks: Outlooks,
    beliefs: Beliefs,
    radio: Radio,
    channel: int,
    age: int,
) -> None:
    own, band, rows = beliefs.channels[channel], beliefs.band, outlooks.rows[channel]
    width, is_shelved = rows.shape[1], len(shelves.labels) > 0 and own.high - own.low == 1
    key = (age * radio.channels + channel) * width + own.low
    shelf, upheavals = key % _SHELVES, band.changes + band.ceiling
    if is_shelved:
        label = shelves.labels[shelf]
        is_same = (label.key == key) & (label.upheavals == upheavals)
        if (
            is_same
            & (label.cost == radio.costs[channel])
            & stands(beliefs, channel, label.observed)
        ):
            outlooks.channels[channel] = shelves.outlooks[shelf]
            for row in range(len(rows)):
                for n in range(width):
                    rows[row, n] = shelves.rows[shelf, row * width + n]
            return
    look_ahead(outlooks, beliefs, radio, channel, age)
    outlooks.channels[channel].reservation = _reservation(choice, outlooks, beliefs, radio, channel)
    if is_shelved:
        label = shelves.labels[shelf]
        label.key, label.upheavals = key, upheavals
        label.observed, label.cost = own.observed, radio.costs[channel]
        shelves.outlooks[shelf] = outlooks.channels[channel]
        for row in range(len(rows)):
            for n in range(width):
                shelves.rows[shelf, row * width + n] = rows[row, n]


@step
def _reservation(
    choice: Choice, outlooks: Outlooks, beliefs: Beliefs, radio: Radio, channel: int
) -> float:
    """Where the advantage over the lead falls to 0, were hops free and observations exact."""
    outlook, hope, pace = outlooks.channels[channel], outlooks.rows[channel, HOPE], choice.turn.pace
    horizon, keep_share = (
        outlook.horizon * pace,
        paced_share(1 - radio.airtime_shares[channel], pace),
    )
    higher = outlook.free * beliefs.goodputs[channel, outlook.rungs - 1]
    excess = shortfall = reached = 0.0
    for n in range(outlook.rungs - 1, -1, -1):
        lead = outlook.free * beliefs.goodputs[channel, n]
        excess += reached * (higher - lead)
        advantage = outlook.throughput - lead
        if choice.probing:
            by_probe = keep_share * (lead + excess) - radio.costs[channel] * pace
            advantage = max(advantage, by_probe - lead)
        advantage += horizon * excess
        if advantage > 0:
            return float(lead + (higher - lead) * advantage / (advantage + shortfall))
        higher, shortfall, reached = lead, -advantage, hope[n]
    return 0.0
