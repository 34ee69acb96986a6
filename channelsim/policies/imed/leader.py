"""The leader: the action with the highest estimated reward, and what it takes to displace it.

Rewards here leave out the price e of a send, so that idling earns e.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Ints, Record
from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.policies.imed import histograms, hops
from channelsim.policies.imed.histograms import BLIND, Histograms
from channelsim.policies.imed.hops import FREE, HOP_AND_PROBE, PROBE_BACKUP, WayBack
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import TIE, Price, after_probe, if_backup, or_idle, probe_price

_MOST_ROUNDS = 30  # Policy iteration seldom takes six.
_OFTEN = 1 / 8
"""A backup that this share of probes fall back on needs no other observations."""


class Leader(Record):
    channel: int = 0  # `NO_CHANNEL` to idle.
    partner: int = NO_CHANNEL  # Its backup, if that is probed in turn after a fallback.
    backup: int = NO_CHANNEL  # Its backup, if it falls back often enough to keep that observed.
    reward: float = 0.0
    row: int = BLIND  # The row that it fills of these two channels.
    observed: int = 0  # `times_played`, at the election.
    idled: int = 0
    best: int = 0  # The best channel to send on; `second` is the next.
    second: int = 0
    fallback_target: float = 0.0
    """A channel that gave a higher fallback would win as the backup of a probe of `prober`."""
    prober: int = 0
    backup_use: float = 0.0  # The share of those probes that would fall back.
    top_seen: float = 0.0
    probes: bool = False
    may_probe: bool = True


class Probe(NamedTuple):
    """A probe of the channel that the radio is tuned to."""

    backup: int
    price: Price
    fallback: float  # g m_j + V_j - V_i, or e if it would rather idle.
    back: WayBack


@step
def times_played(leader: Leader, seen: Histograms) -> int:
    """The leader's count of observations, by which rivals fall due."""
    if leader.channel == NO_CHANNEL:
        return leader.idled
    of_partner = seen.rows[leader.partner, leader.row].observed * (leader.partner != NO_CHANNEL)
    return seen.rows[leader.channel, leader.row].observed + of_partner


@step
def probe_with(leader: Leader, seen: Histograms, radio: Radio, channel: int, backup: int) -> Probe:
    price, back = probe_price(radio, channel, channel, backup), FREE
    if backup == NO_CHANNEL:
        return Probe(backup, price, price.send_cost, WayBack(HOP_AND_PROBE, -np.inf, 0.0))
    if radio.pays_hops:
        back = hops.best_way_back(seen, radio, leader.reward, channel, backup)
    fallback = if_backup(price, seen.rows[backup, BLIND].throughput) + back.worth
    return Probe(backup, price, or_idle(price, fallback), back)


@step
def best_probe(leader: Leader, seen: Histograms, radio: Radio, channel: int) -> Probe:
    """The probe of `channel` with the highest fallback."""
    backup = leader.second if channel == leader.best else leader.best
    if not leader.may_probe:
        backup = NO_CHANNEL
    elif not radio.has_one_price:
        backup = _best_backup(leader, seen, radio, channel)
    return probe_with(leader, seen, radio, channel, backup)


@rare_step
def _best_backup(leader: Leader, seen: Histograms, radio: Radio, channel: int) -> int:
    """The one with the highest g m_j, unless another gains more by being probed in turn."""
    to_send = to_probe = NO_CHANNEL
    most_sent = most_probed = -np.inf
    for backup in range(radio.channels):
        if backup != channel:
            price = probe_price(radio, channel, channel, backup)
            sent = if_backup(price, seen.rows[backup, BLIND].throughput)
            if sent > most_sent:
                to_send, most_sent = backup, sent
            probed = sent + hops.worth_of_probing(seen, radio, channel, backup)
            if radio.pays_hops and probed > most_probed:
                to_probe, most_probed = backup, probed
    if to_probe in (NO_CHANNEL, to_send):
        return to_send
    worth = hops.best_way_back(seen, radio, leader.reward, channel, to_send).worth
    return to_probe if most_probed > most_sent + worth else to_send


@rare_step
def elect(leader: Leader, seen: Histograms, radio: Radio, order: Ints) -> None:
    """Find the best action. A tie goes to sending, and then to the first channel in `order`."""
    leader.best = leader.second = leader.partner = leader.backup = leader.prober = NO_CHANNEL
    leader.reward = second_reward = -np.inf
    for place in range(radio.channels):
        channel = nonnegative(order[place])
        blind, probed = seen.rows[channel, BLIND], seen.rows[channel, seen.probe_row]
        if blind.summarised != blind.observed or seen.probe_row != BLIND:  # Spares a call.
            histograms.summarise_channel(seen, radio, channel)
        leader.top_seen = max(leader.top_seen, blind.top_rate, probed.top_rate)
        if blind.throughput > leader.reward:
            leader.second, second_reward = leader.best, leader.reward
            leader.best, leader.reward = channel, blind.throughput
        elif blind.throughput > second_reward:
            leader.second, second_reward = channel, blind.throughput
    leader.channel, leader.probes, leader.row, leader.backup_use = leader.best, False, BLIND, 0.0
    if leader.reward < radio.send_cost:
        leader.channel, leader.reward = NO_CHANNEL, radio.send_cost
    if leader.may_probe:
        # With paid hops, fallbacks depend on the leader's reward, so this is policy iteration. Its
        # first round takes no backups, so that no later one meets a way back that never ends.
        for done in range(_MOST_ROUNDS if radio.pays_hops else 1):
            if done:
                for channel in order:
                    hops.set_needed_fallback(seen, radio, leader.reward, channel)
            improved = _challenge(leader, seen, radio, order, done > 0 or not radio.pays_hops)
            if done and not improved:
                break
        _set_fallback_target(leader, seen, radio)
    leader.observed = times_played(leader, seen)


@step
def _challenge(leader: Leader, seen: Histograms, radio: Radio, order: Ints, backups: bool) -> bool:
    """Make the best probe the leader if it earns more a slot, and say whether it does."""
    before = most = leader.reward
    for place in range(radio.channels):
        channel = nonnegative(order[place])
        if backups:
            probe = best_probe(leader, seen, radio, channel)
        else:
            probe = probe_with(leader, seen, radio, channel, NO_CHANNEL)
        highest = after_probe(probe.price, seen.rows[channel, BLIND].top_rate, probe.fallback)
        if seen.probe_row == BLIND and highest - probe.price.cost < most:
            continue  # Not even its top rate would do.
        reward, use = histograms.probe_reward(seen, probe.price, channel, probe.fallback)
        # The fallback has credited the slots of the way back with all that they earn above ν.
        away = use * probe.back.slots * (probe.fallback > radio.send_cost)
        reward = (reward + away * before) / (1 + away)
        if reward > most + TIE * radio.max_rate:
            leader.channel, leader.probes, leader.row, most = channel, True, seen.probe_row, reward
    leader.reward = most
    return most > before


@step
def _set_fallback_target(leader: Leader, seen: Histograms, radio: Radio) -> None:
    """The fallback with which a probe of the best channel would draw level with the leader.

    If no backup that is worse to send on can give that, it is the leader's own fallback.
    """
    if leader.probes:
        probe = best_probe(leader, seen, radio, leader.channel)
        use = histograms.probe_reward(seen, probe.price, leader.channel, probe.fallback)[1]
        leader.prober, leader.fallback_target = leader.channel, probe.fallback
        leader.backup_use = use
        if use > 0 and probe.fallback > radio.send_cost:
            leader.partner = probe.backup if probe.back.way == PROBE_BACKUP else NO_CHANNEL
            leader.backup = probe.backup if use > _OFTEN else NO_CHANNEL
    best, nearest = leader.best, leader.second
    for backup in range(radio.channels):
        if backup != best and radio.switch_shares[backup] < radio.switch_shares[nearest]:
            nearest = backup
    price = probe_price(radio, best, best, nearest)
    highest = if_backup(price, seen.rows[best, BLIND].throughput)
    fallback, use = histograms.lower_fallback(seen, radio, price, best, highest, leader.reward)
    if use > 0:
        leader.prober, leader.fallback_target, leader.backup_use = best, fallback, use
