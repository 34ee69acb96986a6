"""The tracker's rule: an action is worth what it earns now, and what it teaches.

The *lead* λ is the most that a blind send or idling earns. An action that would find the goodput X
teaches horizon x E[max(X - λ, 0)], and the offer's `patrol`. After a probe the rule is applied
again, while more are allowed.
"""

import math

from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.policies.tracker.belief import Beliefs
from channelsim.policies.tracker.copula import correlation
from channelsim.policies.tracker.offers import Offers
from channelsim.policies.tracker.outlook import HOPED, READINGS, better_of
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.readings import after_reading
from channelsim.radio.rewards import (
    NO_BACKUPS,
    Backups,
    Price,
    backup_for,
    backup_merit,
    best_channel,
    if_backup,
    or_idle,
    paced_price,
    paced_share,
    price_leaving,
    to_beat,
    with_backup,
)
from channelsim.radio.turn import (
    Action,
    Turn,
    idle,
    price_at_hand,
    probe,
    send,
    send_or_idle,
    share_on,
)


@step
def choose(offers: Offers, beliefs: Beliefs, radio: Radio, turn: Turn) -> Action:
    count, lead, runner_up, backups = _shortlist(offers, radio, turn)
    if not turn.probes:
        offers.outset.lead = lead
        if radio.turn_mbps:
            goodput = offers.outlooks[offers.channels[backups.first].shelf].goodput
            offers.outset.pace = goodput / radio.turn_mbps
    pace, action, highest = offers.outset.pace, idle(), -math.inf
    if radio.send_cost:
        highest = radio.send_cost + offers.channels[turn.tuned].tuning
    probed, most = NO_CHANNEL, -math.inf
    for place in range(count):
        channel = nonnegative(offers.listed[nonnegative(place)])
        offer, share = offers.channels[channel], share_on(radio, turn, channel)
        earns, named_rate, teaches = offer.earns, offer.named_rate, 0.0
        rival = runner_up if earns == lead else lead  # What would be had in its place.
        horizon = offers.outlooks[nonnegative(offer.shelf)].horizon * pace
        is_unread, found = offer.read_in != turn.slot, 0.0
        if is_unread and radio.acks_only:
            earns, teaches, named_rate = _best_trial(offers, beliefs, channel, lead, horizon)
        elif is_unread:
            found = _better_of(offers, beliefs, channel, True, 1.0, rival)
            teaches = horizon * (found - lead) + offer.patrol
        total = paced_share(share, pace) * earns + teaches + offer.tuning
        if total > highest:
            action, highest = send(channel, named_rate), total
        if offers.probing and is_unread:
            if radio.acks_only or not radio.exact_readings:
                found = _better_of(offers, beliefs, channel, radio.exact_readings, 1.0, rival)
                clarity = correlation(beliefs.channels[channel].clarity)
                teaches = horizon * max(found - lead, 0.0) + offer.patrol * clarity
            if offers.only_cost:
                earns = found - radio.costs[channel]
            else:
                backup = backup_for(backups, channel)
                earns = _probe_reward(offers, beliefs, radio, channel, backup, share, -math.inf)
            offer.probe_teaches, total = teaches, earns + teaches + offer.tuning
            if total > most:
                probed, most = channel, total
    if probed != NO_CHANNEL and turn.probes + 1 < radio.max_probes:
        probed, most = _best_of_two_probes(offers, beliefs, radio, turn, probed, count, backups)
    if radio.pays_hops and not turn.probes:
        _value_tunings(offers, beliefs, radio, backups)
    # The first guess never quite fades, so even a useless probe seems to gain a little.
    if most > to_beat(highest, math.sqrt(beliefs.constants.least_chance)):
        return probe(probed, backup_for(backups, probed))
    return action


@step
def keep_or_leave(offers: Offers, radio: Radio, turn: Turn) -> Action:
    """The keep rule, after the last probe that is allowed."""
    price = _paced(offers, radio, price_at_hand(radio, turn))
    earns = offers.channels[turn.probed].earns
    fallback = _fallback(offers, price, turn.probed, turn.backup)
    channel = best_channel(price, turn.probed, turn.backup, earns, fallback)
    return send_or_idle(channel, offers.channels[channel].named_rate)


@step
def _shortlist(offers: Offers, radio: Radio, turn: Turn) -> tuple[int, float, float, Backups]:
    """List the channels that are worth weighing. Return how many, two leads, and the backups."""
    lead = runner_up = radio.send_cost
    backups, count = NO_BACKUPS, 0
    if radio.pays_retuning:
        for channel in range(radio.channels):
            offer = offers.channels[channel]
            lead, runner_up = max(lead, offer.earns), max(runner_up, min(lead, offer.earns))
            backups = _with_backup(offers, radio, backups, channel)
    else:  # What a channel earns is then its merit too.
        for channel in range(radio.channels):
            backups = with_backup(backups, channel, offers.channels[channel].earns)
        lead, runner_up = max(lead, backups.first_merit), max(lead, backups.second_merit)
    bar = runner_up if turn.probes + 1 < radio.max_probes else lead  # The leader may read poorly.
    for channel in range(radio.channels):
        is_at_hand = (channel == turn.tuned) | (channel == backups.first)
        offers.listed[count] = channel
        count += is_at_hand | (offers.channels[channel].reservation > bar)
    return count, lead, runner_up, backups


@step
def _with_backup(offers: Offers, radio: Radio, backups: Backups, channel: int) -> Backups:
    offer = offers.channels[channel]
    return with_backup(backups, channel, backup_merit(radio, channel, offer.earns) + offer.tuning)


@step
def _better_of(
    offers: Offers, beliefs: Beliefs, channel: int, exact: bool, share: float, other: float
) -> float:
    """E[max(share x X, other)], for the goodput X: `exact`, or as expected after a reading."""
    shelf = nonnegative(offers.channels[channel].shelf)
    outlook, rows = offers.outlooks[shelf], offers.rows[shelf]
    if exact:
        return better_of(outlook, rows, beliefs, channel, share * outlook.free, other)
    chances = rows[READINGS, : beliefs.channels[channel].rungs]
    return after_reading(chances, rows[READINGS + 1], share * outlook.free, other)[0]


@step
def _paced(offers: Offers, radio: Radio, price: Price) -> Price:
    """The test spares two divisions where the pace is always 1."""
    return paced_price(price, offers.outset.pace) if radio.turn_mbps else price


@step
def _fallback(offers: Offers, price: Price, probed: int, backup: int) -> float:
    """g m + V_backup - V_probed."""
    later = offers.channels[backup].tuning - offers.channels[probed].tuning
    return (if_backup(price, offers.channels[backup].earns) + later) * (backup != NO_CHANNEL)


@rare_step
def _probe_reward(
    offers: Offers,
    beliefs: Beliefs,
    radio: Radio,
    channel: int,
    backup: int,
    share: float,
    going_on: float,
) -> float:
    """E[max(f X, the fallback, `going_on`, e)] - c, for a probe that begins with `share` left."""
    price = price_leaving(radio, share - radio.airtime_shares[channel], channel, backup)
    price = _paced(offers, radio, price)
    other = or_idle(price, max(_fallback(offers, price, channel, backup), going_on))
    found = _better_of(offers, beliefs, channel, radio.exact_readings, price.keep_share, other)
    return found - price.cost


@rare_step
def _best_of_two_probes(
    offers: Offers,
    beliefs: Beliefs,
    radio: Radio,
    turn: Turn,
    best: int,
    count: int,
    backups: Backups,
) -> tuple[int, float]:
    """Set the `best` single probe against the leader's, each with the best that could follow it."""
    others = NO_BACKUPS
    for channel in range(radio.channels):
        if channel != backups.first:
            others = _with_backup(offers, radio, others, channel)
    chosen, most = best, -math.inf
    for first in best, backups.first:
        offer, share, going_on = offers.channels[first], share_on(radio, turn, first), -math.inf
        if offer.read_in == turn.slot or (first == best and most > -math.inf):
            continue
        for second in offers.listed[:count]:
            if second != first and offers.channels[second].read_in != turn.slot:
                backup = backups.first
                if backup in (first, second):
                    backup = backup_for(others, first + second - backup)
                left = share - radio.airtime_shares[first] - radio.switch_shares[second]
                earns = _probe_reward(offers, beliefs, radio, second, backup, left, -math.inf)
                going_on = max(going_on, earns + offers.channels[second].tuning - offer.tuning)
        backup = backup_for(backups, first)
        earns = _probe_reward(offers, beliefs, radio, first, backup, share, going_on)
        total = earns + offer.probe_teaches + offer.tuning
        if total > most:
            chosen, most = first, total
    return chosen, most


@rare_step
def _best_trial(
    offers: Offers, beliefs: Beliefs, channel: int, lead: float, horizon: float
) -> tuple[float, float, float]:
    """An ACK finds only the rate named. Return what the best earns and teaches, and that rate."""
    own, shelf = beliefs.channels[channel], offers.channels[channel].shelf
    unproven = min(own.low + 1, own.rungs - 1)  # A lower rate could find no change for the better.
    best, earns, teaches = 1, 0.0, 0.0
    for n in range(offers.outlooks[shelf].rungs - 1, 0, -1):
        chance = offers.rows[shelf, HOPED, n]
        goodput = offers.outlooks[shelf].free * beliefs.goodputs[channel, n]
        later = horizon * chance * max(goodput - lead, 0.0)
        if goodput > lead and n >= unproven:
            later += offers.channels[channel].patrol
        if chance * goodput + later >= earns + teaches:
            best, earns, teaches = n, chance * goodput, later
    return earns, teaches, beliefs.rates[channel, best]


@rare_step
def _value_tunings(offers: Offers, beliefs: Beliefs, radio: Radio, backups: Backups) -> None:
    """One round of relative value iteration, so that a lead adds up until it pays for the hop."""
    arriving, lowest = 0.0, math.inf
    for channel in range(radio.channels):
        offer, backup = offers.channels[channel], backup_for(backups, channel)
        earns = max(offer.earns, radio.send_cost)
        if offers.probing:
            earns = max(
                earns, _probe_reward(offers, beliefs, radio, channel, backup, 1.0, -math.inf)
            )
        offer.staying = earns + offer.tuning
        after_hop = paced_share(1 - radio.hop_shares[channel], offers.outset.pace) * earns
        arriving, lowest = max(arriving, after_hop + offer.tuning), min(lowest, offer.staying)
    for channel in range(radio.channels):
        offer = offers.channels[channel]
        offer.tuning = max(offer.staying, arriving) - max(lowest, arriving)
