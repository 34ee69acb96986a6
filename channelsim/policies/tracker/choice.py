"""The tracker's rule: an action is worth what it earns now, and what it teaches.

With the *lead* λ, the most that any blind send or idling earns, an action that would find X teaches

    horizon x E[max(X - λ, 0)]  +  patrol x (what the channel may have gained on λ by a change)

A probe is valued as if it were the turn's last, and after it the rule is applied again.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.belief import Beliefs
from channelsim.policies.tracker.copula import correlation
from channelsim.policies.tracker.outlook import HOPE, READING_HOPE, READING_THROUGHPUT, Outlooks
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


class Plan(Record):
    """One channel's."""

    due_at: int = 0  # When its outlook has to be made again.
    patrol: float = 0.0  # The chance of finding a change, times the slots for which that would pay.
    read_in: int = 0  # The turn of its latest reading.
    reading: float = 0.0
    tuning: float = 0.0  # V: what later turns gain if this one ends here.
    staying: float = 0.0  # That, and the most that this turn could earn here without a hop.


class _Outset(Record):
    """At the turn's start."""

    lead: float = 0.0
    pace: float = 1.0  # Under CSMA, how many turns at the lead's rate fit in a typical one.


class Choice(NamedTuple):
    probing: bool
    plans: Records[Plan]
    turn: _Outset
    candidates: Ints


def new_choice(radio: Radio, probing: bool) -> Choice:
    return Choice(probing, Plan.array(radio.channels), _Outset(), np.zeros(radio.channels + 1, int))


@step
def _excess(survival: Floats, values: Floats, rungs: int, scale: float, floor: float) -> float:
    """E[max(scale x X - floor, 0)], for an X whose values ascend."""
    excess, above = 0.0, 0.0
    for n in range(rungs - 1, -1, -1):
        if scale * values[n] <= floor:
            break
        excess, above = excess + (survival[n] - above) * (scale * values[n] - floor), survival[n]
    return excess


@step
def _found_above(
    outlooks: Outlooks, beliefs: Beliefs, channel: int, exactly: bool, share: float, floor: float
) -> float:
    """That excess for a channel's throughput, known `exactly` or else from a reading."""
    outlook, rows = outlooks.channels[channel], outlooks.rows[channel]
    scale = share * outlook.free
    if exactly:
        return _excess(rows[HOPE], beliefs.goodputs[channel], outlook.rungs, scale, floor)
    rungs = beliefs.channels[channel].rungs
    return _excess(rows[READING_HOPE], rows[READING_THROUGHPUT], rungs, scale, floor)


@step
def _probe_reward(
    choice: Choice,
    outlooks: Outlooks,
    beliefs: Beliefs,
    radio: Radio,
    channel: int,
    backup: int,
    share: float,
) -> float:
    """E[max(f X, g m + V_backup - V, e)] - c, for a probe that begins with `share` of the slot."""
    price = price_leaving(radio, share - radio.airtime_shares[channel], channel, backup)
    if radio.turn_mbps:
        price = paced_price(price, choice.turn.pace)
    fallback = if_backup(price, outlooks.channels[backup].throughput)
    fallback += choice.plans[backup].tuning - choice.plans[channel].tuning
    fallback = or_idle(price, fallback * (backup != NO_CHANNEL))
    exactly = radio.exact_readings
    excess = _found_above(outlooks, beliefs, channel, exactly, price.keep_share, fallback)
    return fallback + excess - price.cost


@step
def _best_trial(
    outlooks: Outlooks, beliefs: Beliefs, channel: int, lead: float, horizon: float
) -> tuple[float, float, float]:
    """An ACK shows only the rate named. Return what the best one earns and teaches, and that rate."""
    outlook, best, earns, teaches = outlooks.channels[channel], 1, 0.0, 0.0
    for n in range(1, outlook.rungs):
        chance = outlooks.rows[channel, HOPE, n]
        goodput = outlook.free * beliefs.goodputs[channel, n]
        later = horizon * chance * max(goodput - lead, 0.0)
        if chance * goodput + later > earns + teaches:
            best, earns, teaches = n, chance * goodput, later
    return earns, teaches, beliefs.rates[channel, best]


@step
def _shortlist(
    choice: Choice, outlooks: Outlooks, radio: Radio, turn: Turn
) -> tuple[int, float, float, Backups]:
    """List the channels that are worth weighing. Return how many, the two leads and the backups."""
    candidates, lead, runner_up, backups = (
        choice.candidates,
        radio.send_cost,
        radio.send_cost,
        NO_BACKUPS,
    )
    if turn.probes == radio.max_probes and turn.probes:
        candidates[0], candidates[1] = turn.probed, turn.backup
        kept = outlooks.channels[turn.probed].throughput
        fallback = outlooks.channels[turn.backup].throughput
        lead, runner_up = max(lead, kept, fallback), max(lead, min(kept, fallback))
        return 1 + (turn.backup != NO_CHANNEL), lead, runner_up, backups
    for channel in range(radio.channels):
        earns = outlooks.channels[channel].throughput
        lead, runner_up = max(lead, earns), max(runner_up, min(lead, earns))
        merit = backup_merit(radio, channel, earns) + choice.plans[channel].tuning
        backups = with_backup(backups, channel, merit)
    count = 0
    for channel in range(radio.channels):
        candidates[count] = channel
        is_near = (channel == turn.tuned) | (channel == backups.first)
        count += is_near | (outlooks.channels[channel].reservation > lead)
    return count, lead, runner_up, backups


@step
def choose(
    choice: Choice, outlooks: Outlooks, beliefs: Beliefs, radio: Radio, turn: Turn
) -> Action:
    count, lead, runner_up, backups = _shortlist(choice, outlooks, radio, turn)
    if not turn.probes:
        choice.turn.lead, choice.turn.pace = (
            lead,
            lead / radio.turn_mbps if radio.turn_mbps else 1.0,
        )
    pace, may_probe = choice.turn.pace, choice.probing and turn.probes < radio.max_probes
    action, highest = idle(), -math.inf
    if radio.send_cost:
        highest = radio.send_cost + choice.plans[turn.tuned].tuning
    for place in range(count):
        channel = choice.candidates[place]
        outlook, plan, share = (
            outlooks.channels[channel],
            choice.plans[channel],
            share_on(radio, turn, channel),
        )
        earns, named_rate, teaches, patrol = outlook.throughput, outlook.named_rate, 0.0, 0.0
        rival, horizon = runner_up if earns == lead else lead, outlook.horizon * pace
        is_unread = plan.read_in != turn.slot
        if is_unread:
            # A change may as well take it anywhere from 0 to twice the lead, or to its top rate.
            top = outlook.free * beliefs.goodputs[channel, beliefs.channels[channel].rungs - 1]
            room = min(top - lead, lead)
            patrol = plan.patrol * room * room / (lead + room) if room > 0 else 0.0
            if radio.acks_only:
                earns, teaches, named_rate = _best_trial(outlooks, beliefs, channel, lead, horizon)
            else:
                excess = _found_above(outlooks, beliefs, channel, True, 1.0, rival)
                teaches = horizon * (rival + excess - lead)
        total = (paced_share(share, pace) if radio.turn_mbps else max(share, 0.0)) * earns
        total += teaches + patrol + plan.tuning
        if total > highest:
            action, highest = send(channel, named_rate), total
        if may_probe and is_unread:
            if radio.acks_only or not radio.exact_readings:
                excess = _found_above(outlooks, beliefs, channel, radio.exact_readings, 1.0, rival)
                teaches = horizon * max(rival + excess - lead, 0.0)
                patrol *= correlation(beliefs.channels[channel].clarity)
            backup = backup_for(backups, channel)
            total = _probe_reward(choice, outlooks, beliefs, radio, channel, backup, share)
            total += teaches + patrol + plan.tuning
            if total > to_beat(highest):
                action, highest = probe(channel, backup), total
    if radio.pays_hops and not turn.probes:
        _value_tunings(choice, outlooks, beliefs, radio, backups)
    return action


@rare_step
def _value_tunings(
    choice: Choice, outlooks: Outlooks, beliefs: Beliefs, radio: Radio, backups: Backups
) -> None:
    """One round of relative value iteration, so that a lead adds up until it pays for the hop."""
    arriving, lowest = 0.0, math.inf
    for channel in range(radio.channels):
        plan, backup = choice.plans[channel], backup_for(backups, channel)
        earns = max(outlooks.channels[channel].throughput, radio.send_cost)
        if choice.probing:
            earns = max(
                earns, _probe_reward(choice, outlooks, beliefs, radio, channel, backup, 1.0)
            )
        plan.staying = earns + plan.tuning
        after_hop = paced_share(1 - radio.hop_shares[channel], choice.turn.pace) * earns
        arriving, lowest = max(arriving, after_hop + plan.tuning), min(lowest, plan.staying)
    for channel in range(radio.channels):
        plan = choice.plans[channel]
        plan.tuning = max(plan.staying, arriving) - max(lowest, arriving)
