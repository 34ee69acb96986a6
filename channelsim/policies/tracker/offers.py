"""Each channel's offer for this turn, and the shortcuts that keep it cheap.

An offer stands until its age has grown by half. Its outlook is then taken from a shelf, by the last
rung and the age, unless much has been learnt since. A channel is weighed only while the lead is
under its *reservation*, the lead at which an action on it would just pay.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record, Records
from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.policies.tracker.belief import Beliefs, age_of, still_holds
from channelsim.policies.tracker.change import change_odds
from channelsim.policies.tracker.outlook import HOPED, Outlook, foresee_readings, look_ahead
from channelsim.radio.base import Radio
from channelsim.radio.rewards import paced_share

_SHELF_FLOATS = 2**20  # For each row, of all channels together. It bounds the memory.


class Offer(Record):
    due_at: int = 0  # When it has to be made again; 0 once the channel has been observed.
    renewals: int = 0  # How often it has been since then.
    shelf: int = 0  # Its outlook's.
    earns: float = 0.0  # With the best send,
    named_rate: float = 0.0  # which names this.
    reservation: float = 0.0
    patrol: float = 0.0  # What an observation is worth for the change that it may find.
    read_in: int = 0  # The turn of the latest reading.
    reading: float = 0.0
    probe_teaches: float = 0.0  # What a probe is worth to later turns.
    tuning: float = 0.0  # V: what later turns gain if this one ends here.
    staying: float = 0.0  # That, and the most that this turn could earn here without a hop.


class _Outset(Record):
    """As the latest turn began."""

    lead: float = 0.0
    pace: float = 1.0  # Under CSMA, how many turns at the lead fit in a typical one.
    changes: int = 0


class Offers(NamedTuple):
    probing: bool
    only_cost: bool  # Neither a probe nor retuning takes time, so a probe earns what it finds.
    outset: _Outset
    channels: Records[Offer]
    shelves: int  # For each channel.
    outlooks: Records[Outlook]
    """By shelf: every channel's first, then its second. Those in use are then close in memory."""
    rows: Floats  # (shelf, row, rung).
    chances: Floats  # (channel, reading, rung); empty where readings are exact.
    listed: Ints  # Scratch, for channels.


def new_offers(radio: Radio, beliefs: Beliefs, probing: bool) -> Offers:
    (channels, width), rough = beliefs.usual.shape, probing and not radio.exact_readings
    sends_show_rungs = radio.transmitters == 1 and not radio.acks_only
    shelves = 1 + min(16 * width, _SHELF_FLOATS // (channels * width)) * sends_show_rungs
    return Offers(
        probing,
        not (radio.airtime_shares.any() or radio.pays_retuning or radio.is_csma),
        _Outset(),
        Offer.array(channels),
        shelves,
        Outlook.array(channels * shelves),
        np.zeros((channels * shelves, 5 if rough else 3, width)),
        np.zeros((channels * rough, width, width)),
        np.zeros(channels + 1, int),
    )


@rare_step
def renew_offers(offers: Offers, beliefs: Beliefs, radio: Radio) -> None:
    """Make those that are due; after a change, which may move the lead far, all."""
    band, count = beliefs.band, 0
    until = band.clock if band.changes == offers.outset.changes else 2 * band.clock
    offers.outset.changes = band.changes
    for channel in range(radio.channels):  # Listing them first takes no branch.
        offers.listed[count] = channel
        count += until >= offers.channels[channel].due_at
    for place in range(count):
        channel = nonnegative(offers.listed[nonnegative(place)])
        _renew(offers, beliefs, radio, channel, _shelve(offers, beliefs, radio, channel))


@step
def _shelve(offers: Offers, beliefs: Beliefs, radio: Radio, channel: int) -> Outlook:
    """Point the offer to an outlook for this turn. A channel's first shelf keeps none."""
    band, own, offer = beliefs.band, beliefs.channels[channel], offers.channels[channel]
    offer.renewals = (offer.renewals + 1) * (offer.due_at != 0)
    place = 1 + offer.renewals * own.rungs + own.low
    place *= (own.high - own.low == 1) & (place < offers.shelves)
    offer.shelf = shelf = nonnegative(place * radio.channels + channel)
    outlook, age = offers.outlooks[shelf], age_of(beliefs, channel)
    upheavals, cost = band.changes + band.ceiling, radio.costs[channel]
    fits = (place > 0) & (outlook.age == age) & (outlook.upheavals == upheavals)
    if not fits & (outlook.cost == cost) & still_holds(beliefs, channel, outlook.observed):
        outlook.age, outlook.upheavals = age, upheavals
        outlook.observed, outlook.cost = own.observed, cost
        _make_outlook(offers, beliefs, radio, channel)
    return outlook


@rare_step
def _make_outlook(offers: Offers, beliefs: Beliefs, radio: Radio, channel: int) -> None:
    channel = nonnegative(channel)
    shelf = nonnegative(offers.channels[channel].shelf)
    outlook, rows = offers.outlooks[shelf], offers.rows[shelf]
    look_ahead(outlook, rows, beliefs, radio, channel)
    if len(offers.chances):
        foresee_readings(outlook, rows, offers.chances[channel], beliefs, radio.measured, channel)
    outlook.reservation = _reservation(offers, beliefs, radio, channel)


@step
def _renew(offers: Offers, beliefs: Beliefs, radio: Radio, channel: int, outlook: Outlook) -> None:
    constants, band, own = beliefs.constants, beliefs.band, beliefs.channels[channel]
    offer, lead = offers.channels[channel], offers.outset.lead
    alternates = band.memory * own.own_memory < 1 and abs(outlook.rho) > constants.drift
    offer.due_at = band.clock + max(int(outlook.age * constants.staleness) * (not alternates), 1)
    offer.earns, offer.named_rate = outlook.free * outlook.goodput, outlook.named_rate

    # After a change its mean is taken as uniform up to lead + room, whose mean excess over the lead
    # goes as `gain`. Finding it pays until the next check, about as far off as the last.
    top = beliefs.goodputs[channel, nonnegative(own.rungs - 1)]
    room = min((1 - own.collision_chance) * top - lead, lead)
    gain = room * room / (lead + room) if room > 0 else 0.0
    unchecked = band.clock - own.bounded_at
    # Signs of a rise say little of a channel that is far behind.
    nearness = math.sqrt(offer.earns / lead) if offer.earns < lead else 1.0
    odds = min(own.rise_odds * nearness + change_odds(beliefs, unchecked), 1.0)
    offer.patrol = (
        constants.patrol * odds * gain * unchecked * (1 - abs(outlook.rho)) * outlook.free
    )
    price = lead - offer.earns
    if offers.probing:
        price = min(price, radio.costs[channel] * offers.outset.pace)
    offer.reservation = math.inf if offer.patrol > price else outlook.reservation


@step
def _reservation(offers: Offers, beliefs: Beliefs, radio: Radio, channel: int) -> float:
    """The lead at which its advantage falls to 0, were hops free and observations exact."""
    shelf, pace = offers.channels[channel].shelf, offers.outset.pace
    outlook, keep_share = (
        offers.outlooks[shelf],
        paced_share(1 - radio.airtime_shares[channel], pace),
    )
    higher = outlook.free * beliefs.goodputs[channel, outlook.rungs - 1]
    excess = shortfall = reached = 0.0
    for n in range(outlook.rungs - 1, -1, -1):
        lead = outlook.free * beliefs.goodputs[channel, n]
        excess += reached * (higher - lead)
        earns = outlook.free * outlook.goodput
        if offers.probing:
            earns = max(earns, keep_share * (lead + excess) - radio.costs[channel] * pace)
        advantage = earns + outlook.horizon * pace * excess - lead
        if advantage > 0:
            return float(lead + (higher - lead) * advantage / (advantage + shortfall))
        higher, shortfall, reached = lead, -advantage, offers.rows[shelf, HOPED, n]
    return 0.0
