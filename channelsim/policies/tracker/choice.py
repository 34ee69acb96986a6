"""The slot's action: the best one under the forecasts, counting what a look will be worth later.

The *leader* is the best channel to send on, or none if idling earns more. Any other can be looked
at by a send or by a probe. A small allowance pays for *patrols*, looks at the channel unseen for
longest, which find one that has become better.
"""

from typing import NamedTuple

from channelsim.core.arrays import Ints, Record, Records
from channelsim.core.jit import step
from channelsim.policies.tracker.forecast import Forecasts, ceiling
from channelsim.policies.tracker.laws import Place, excess, locate
from channelsim.policies.tracker.readings import Readings, clarity
from channelsim.policies.tracker.values import (
    BARRED,
    Value,
    value_probes_and_tunings,
    value_probes_at_one_price,
    value_sends,
)
from channelsim.policies.ucb import opening_order
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import backup_merit, to_beat
from channelsim.radio.turn import Turn

_LATER_OF_SEND = 0.7
_LATER_OF_PROBE = 1.4
"""The weights of what a look gains later, found by trial on Rayleigh channels."""
_USUAL_SLOTS = 500
_PATROL_SHARE = 0.0007  # Of the reward.
_LEAST_PATROL_PRICE = 0.02
"""Of a slot's reward, so that nearly free patrols do not crowd out the looks that pay."""
_SILENT_PATROLS = 2.0
"""Idling in slot t adds this many sends' energy / t to the allowance: early evidence is thin."""
_FOLLOWED_SURPRISE = 1.5
"""A patrol that finds a channel this many spreads above its forecast looks again."""
_PRECISION = 1e-6  # Laws are in single precision, and a tie goes to sending on the leader.


class _Progress(Record):
    opened: int = 0
    allowance: float = 0.0
    patrolled: int = NO_CHANNEL
    usual_lead: float = 0.0


class Choice(NamedTuple):
    probing: bool
    values: Records[Value]
    opening_order: Ints
    progress: _Progress


def new_choice(radio: Radio, probing: bool) -> Choice:
    probing = probing and bool(radio.airtime_shares.min() < 1)
    order = opening_order(radio, radio.channels)
    return Choice(probing, Value.array(radio.channels), order, _Progress())


@step
def _later_gain(forecasts: Forecasts, channel: int, lead: Place) -> float:
    """What later slots gain, should a look find the channel above the leader."""
    own, headroom = forecasts.channels[channel], ceiling(forecasts, channel) - lead.rate
    gain: float = own.horizon * (excess(forecasts.law[channel], lead) + own.unseen * headroom)
    return gain


@step
def _patrol(choice: Choice, forecasts: Forecasts, leader: int, slot: int) -> int:
    """The channel that is due for a patrol, if any."""
    last, evidence = choice.progress.patrolled, forecasts.long_run.channels
    due, most_overdue = NO_CHANNEL, 0.0
    follows_up = last != NO_CHANNEL and evidence[last].surprise > _FOLLOWED_SURPRISE
    if follows_up and last != leader and choice.values[last].rate != BARRED:
        due = last
    elif choice.progress.allowance > 0:
        for channel in range(len(evidence)):
            unseen_for = slot - forecasts.channels[channel].seen_in
            overdue = unseen_for * (1 + evidence[channel].rise) ** 3
            is_open = choice.values[channel].rate != BARRED
            if overdue > most_overdue and channel != leader and is_open:
                due, most_overdue = channel, overdue
    choice.progress.patrolled = due
    return due


@step
def _lead(choice: Choice, forecasts: Forecasts, radio: Radio, leader: int) -> Place:
    """The rate that a look must beat to pay later. A lead under the usual one will not last."""
    progress, lead = choice.progress, radio.send_cost
    if leader != NO_CHANNEL:
        lead = max(choice.values[leader].rate, forecasts.channels[leader].mean_rate)
    if choice.probing and radio.send_cost:  # Where sends do not pay, probes may.
        for channel in range(radio.channels):
            lead = max(lead, choice.values[channel].probe - choice.values[channel].counted)
    progress.usual_lead += (lead - progress.usual_lead) / _USUAL_SLOTS
    return locate(forecasts.knots, radio, max(lead, (lead + progress.usual_lead) / 2))


@step
def _best_backup(values: Records[Value], radio: Radio, probed: int) -> int:
    backup, highest = NO_CHANNEL, BARRED
    for channel in range(radio.channels):
        index = BARRED if channel == probed else values[channel].index
        if not radio.has_one_price and index != BARRED:
            index = backup_merit(radio, channel, index) + values[channel].tuning
        backup += (index > highest) * (channel - backup)
        highest = max(highest, index)
    return backup


@step
def choose(
    choice: Choice,
    forecasts: Forecasts,
    readings: Readings,
    barred_until: Ints,
    radio: Radio,
    turn: Turn,
) -> tuple[bool, int, int]:
    """Whether to probe; the channel, or `NO_CHANNEL` to idle; and a probe's backup."""
    probing, values, order, progress = choice
    ranking = value_sends(values, forecasts, barred_until, radio, turn)
    if progress.opened < radio.channels:
        progress.opened += 1
        return False, order[progress.opened - 1], NO_CHANNEL
    if not radio.has_one_price:
        value_probes_and_tunings(values, forecasts, readings, radio, turn.tuned, probing)
    elif probing:
        value_probes_at_one_price(values, forecasts, readings, radio, ranking)

    leader, highest, _ = ranking
    chosen, probes, best_now = leader, False, highest
    if probing and leader != NO_CHANNEL:
        index = values[leader].probe + forecasts.channels[leader].sharpening
        if index > to_beat(highest, _PRECISION):
            probes, highest, best_now = True, index, max(highest, values[leader].probe)

    lead = _lead(choice, forecasts, radio, leader)
    patrolled = _patrol(choice, forecasts, leader, turn.slot)
    patrol_now, patrol_probes = 0.0, False
    for channel in range(radio.channels):
        value = values[channel]
        value.index, now = value.rate, value.send
        if channel == leader or now == BARRED:
            continue
        later, by_probe = _later_gain(forecasts, channel, lead), False
        value.index += _LATER_OF_SEND * later
        index = now + _LATER_OF_SEND * later
        if probing:
            later *= _LATER_OF_PROBE * clarity(readings, forecasts, radio, channel)
            if value.probe + later > to_beat(index, _PRECISION):
                now, index, by_probe = value.probe, value.probe + later, True
        if index > to_beat(highest, _PRECISION):
            chosen, probes, highest = channel, by_probe, index
        best_now = max(best_now, now)
        if channel == patrolled:
            patrol_now, patrol_probes = now, by_probe

    if chosen == NO_CHANNEL:
        progress.allowance += radio.send_cost * (_PATROL_SHARE + _SILENT_PATROLS / turn.slot)
    else:
        progress.allowance += _PATROL_SHARE * (best_now - radio.send_cost)
    if patrolled != NO_CHANNEL:
        progress.allowance -= max(best_now - patrol_now, _LEAST_PATROL_PRICE * best_now)
        chosen, probes = patrolled, patrol_probes
    return probes, chosen, _best_backup(values, radio, chosen) if probes else NO_CHANNEL
