"""The tracker's rule: an action is worth what it earns now, and what it teaches.

The *lead* λ is the most that a blind send or idling earns. An action that would find the goodput X
teaches horizon x E[max(X - λ, 0)], and the offer's `patrol`. A probe is valued as if it were the
turn's last, and after it the rule is applied again.
"""

import math

from channelsim.core.jit import step
from channelsim.policies.tracker.belief import Beliefs
from channelsim.policies.tracker.copula import correlation
from channelsim.policies.tracker.offers import Offers
from channelsim.policies.tracker.outlook import HOPE, READING_GOODPUT, READING_HOPE
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import (
    NO_BACKUPS,
    Backups,
    backup_for,
    backup_merit,
    if_backup,
    or_idle,
    paced_price,
    paced_share,
    price_leaving,
    to_beat,
    with_backup,
)
from channelsim.radio.turn import Action, Turn, idle, probe, send, share_on


@step
def choose(offers: Offers, beliefs: Beliefs, radio: Radio, turn: Turn) -> Action:
    count, lead, runner_up, backups = _shortlist(offers, radio, turn)
    if not turn.probes:
        offers.outset.lead = lead
        if radio.turn_mbps:
            goodput = offers.outlooks[offers.channels[backups.first].shelf].goodput
            offers.outset.pace = goodput / radio.turn_mbps
    pace, may_probe = offers.outset.pace, offers.probing and turn.probes < radio.max_probes
    action, highest = idle(), -math.inf
    if radio.send_cost:
        highest = radio.send_cost + offers.channels[turn.tuned].tuning
    for place in range(count):
        channel = offers.listed[place]
        offer, share = offers.channels[channel], share_on(radio, turn, channel)
        earns, named_rate, teaches = offer.earns, offer.named_rate, 0.0
        rival = runner_up if earns == lead else lead  # What would be had in its place.
        horizon, is_unread = offers.outlooks[offer.shelf].horizon * pace, offer.read_in != turn.slot
        if is_unread and radio.acks_only:
            earns, teaches, named_rate = _best_trial(offers, beliefs, channel, lead, horizon)
        elif is_unread:
            teaches = horizon * (_better_of(offers, beliefs, channel, True, 1.0, rival) - lead)
            teaches += offer.patrol
        total = paced_share(share, pace) * earns + teaches + offer.tuning
        if total > highest:
            action, highest = send(channel, named_rate), total
        if may_probe and is_unread:
            exact, backup = radio.exact_readings, backup_for(backups, channel)
            if radio.acks_only or not exact:
                teaches = horizon * max(
                    _better_of(offers, beliefs, channel, exact, 1.0, rival) - lead, 0.0
                )
                teaches += offer.patrol * correlation(beliefs.channels[channel].clarity)
            earns = _probe_reward(offers, beliefs, radio, channel, backup, share)
            total = earns + teaches + offer.tuning
            # The first guess never quite fades, so even a useless probe seems to gain a little.
            if total > to_beat(highest, math.sqrt(beliefs.constants.least_chance)):
                action, highest = probe(channel, backup), total
    if radio.pays_hops and not turn.probes:
        _value_tunings(offers, beliefs, radio, backups)
    return action


@step
def _shortlist(offers: Offers, radio: Radio, turn: Turn) -> tuple[int, float, float, Backups]:
    """List the channels that are worth weighing. Return how many, two leads, and the backups."""
    lead = runner_up = radio.send_cost
    backups, count = NO_BACKUPS, 0
    if turn.probes == radio.max_probes:
        offers.listed[0], offers.listed[1] = turn.probed, turn.backup
        kept, fallback = offers.channels[turn.probed].earns, offers.channels[turn.backup].earns
        lead, runner_up = max(lead, kept, fallback), max(lead, min(kept, fallback))
        return 1 + (turn.backup != NO_CHANNEL), lead, runner_up, backups
    for channel in range(radio.channels):
        offer = offers.channels[channel]
        lead, runner_up = max(lead, offer.earns), max(runner_up, min(lead, offer.earns))
        merit = backup_merit(radio, channel, offer.earns) + offer.tuning
        backups = with_backup(backups, channel, merit)
    for channel in range(radio.channels):
        offer, is_at_hand = (
            offers.channels[channel],
            (channel == turn.tuned) | (channel == backups.first),
        )
        offers.listed[count] = channel
        count += is_at_hand | (offer.reservation > lead)
    return count, lead, runner_up, backups


@step
def _better_of(
    offers: Offers, beliefs: Beliefs, channel: int, exact: bool, share: float, other: float
) -> float:
    """E[max(share x X, other)], for the goodput X: `exact`, or as expected after a reading."""
    shelf = offers.channels[channel].shelf
    outlook, rows = offers.outlooks[shelf], offers.rows[shelf]
    survival, goodputs, rungs = rows[HOPE], beliefs.goodputs[channel], outlook.rungs
    if not exact:
        survival, goodputs = rows[READING_HOPE], rows[READING_GOODPUT]
        rungs = beliefs.channels[channel].rungs
    mean, above = other, 0.0
    for n in range(rungs - 1, -1, -1):
        excess = share * outlook.free * goodputs[n] - other
        if excess <= 0:
            break
        mean, above = mean + (survival[n] - above) * excess, survival[n]
    return mean


@step
def _probe_reward(
    offers: Offers, beliefs: Beliefs, radio: Radio, channel: int, backup: int, share: float
) -> float:
    """E[max(f X, g m + V_backup - V, e)] - c, for a probe that begins with `share` of the slot."""
    price = price_leaving(radio, share - radio.airtime_shares[channel], channel, backup)
    price, other = paced_price(price, offers.outset.pace), offers.channels[backup]
    fallback = if_backup(price, other.earns) + other.tuning - offers.channels[channel].tuning
    fallback, exact = or_idle(price, fallback * (backup != NO_CHANNEL)), radio.exact_readings
    return _better_of(offers, beliefs, channel, exact, price.keep_share, fallback) - price.cost


@step
def _best_trial(
    offers: Offers, beliefs: Beliefs, channel: int, lead: float, horizon: float
) -> tuple[float, float, float]:
    """An ACK finds only the rate named. Return what the best earns and teaches, and that rate."""
    shelf, best, earns, teaches = offers.channels[channel].shelf, 1, 0.0, 0.0
    own = beliefs.channels[channel]
    unproven = min(own.low + 1, own.rungs - 1)  # A lower rate could find no change for the better.
    for n in range(1, offers.outlooks[shelf].rungs):
        chance = offers.rows[shelf, HOPE, n]
        goodput = offers.outlooks[shelf].free * beliefs.goodputs[channel, n]
        later = horizon * chance * max(goodput - lead, 0.0)
        if goodput > lead and n >= unproven:
            later += offers.channels[channel].patrol
        if chance * goodput + later > earns + teaches:
            best, earns, teaches = n, chance * goodput, later
    return earns, teaches, beliefs.rates[channel, best]


@step
def _value_tunings(offers: Offers, beliefs: Beliefs, radio: Radio, backups: Backups) -> None:
    """One round of relative value iteration, so that a lead adds up until it pays for the hop."""
    arriving, lowest = 0.0, math.inf
    for channel in range(radio.channels):
        offer, backup = offers.channels[channel], backup_for(backups, channel)
        earns = max(offer.earns, radio.send_cost)
        if offers.probing:
            earns = max(earns, _probe_reward(offers, beliefs, radio, channel, backup, 1.0))
        offer.staying = earns + offer.tuning
        after_hop = paced_share(1 - radio.hop_shares[channel], offers.outset.pace) * earns
        arriving, lowest = max(arriving, after_hop + offer.tuning), min(lowest, offer.staying)
    for channel in range(radio.channels):
        offer = offers.channels[channel]
        offer.tuning = max(offer.staying, arriving) - max(lowest, arriving)
