"""The slot's action: the best one under the forecasts, counting what a look will be worth later.

The *leader* is the best channel to send on. Any other can be looked at by a send, or by a probe,
which is valued with the leader as backup. A small allowance pays for *patrols*, looks at the
channel unseen for longest, which find one that has become better.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record
from channelsim.core.jit import step
from channelsim.policies.tracker.forecast import Forecasts, refresh
from channelsim.policies.tracker.laws import Place, excess, locate
from channelsim.policies.tracker.readings import Readings, clarity, noisy_excess
from channelsim.policies.ucb import opening_order
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import if_backup, if_kept, keep_threshold, probe_price, to_beat

_LATER_OF_SEND = 0.7
_LATER_OF_PROBE = 1.4
"""The weights of what a look gains later, found by trial on Rayleigh channels."""
_USUAL_SLOTS = 500
_PATROL_SHARE = 0.0007  # Of the reward.
_LEAST_PATROL_PRICE = 0.02
"""Of a slot's reward, so that nearly free patrols do not crowd out the looks that pay."""
_FOLLOWED_SURPRISE = 1.5
"""A patrol that finds a channel this many spreads above its forecast looks again."""
_PRECISION = 1e-6  # Laws are in single precision, and a tie goes to sending on the leader.
_BARRED = -1.0


class _Progress(Record):
    opened: int = 0
    allowance: float = 0.0
    patrolled: int = NO_CHANNEL
    usual_lead: float = 0.0


class Choice(NamedTuple):
    probing: bool
    value: Floats  # What a send on each channel is worth, with optimism.
    send_index: Floats  # The same, with what the look will gain later.
    opening_order: Ints
    progress: _Progress


def new_choice(radio: Radio, probing: bool) -> Choice:
    value, send_index = np.zeros((2, radio.channels))
    order = opening_order(radio, radio.channels)
    probing = probing and probe_price(radio, NO_CHANNEL, 0, 0).keep_share > 0
    return Choice(probing, value, send_index, order, _Progress())


@step
def _rank(value: Floats, forecasts: Forecasts, barred_until: Ints, slot: int) -> tuple[int, float]:
    """Value every channel. Return the leader, and the best value of the others."""
    leader, best, runner_up = NO_CHANNEL, _BARRED, 0.0
    ceiling = forecasts.long_run.seen.ceiling
    for channel in range(len(value)):
        own = forecasts.channels[channel]
        hoped = own.worth + own.hope * (ceiling - own.worth)
        value[channel] = hoped = hoped if slot >= barred_until[channel] else _BARRED
        # Arithmetic in place of a branch, which no processor could predict.
        leader += (hoped > best) * (channel - leader)
        best, runner_up = max(best, hoped), max(runner_up, min(best, hoped))
    return leader, runner_up


@step
def _threshold(forecasts: Forecasts, radio: Radio, backup_value: float) -> Place:
    """The rate above which a probed channel is kept."""
    price = probe_price(radio, NO_CHANNEL, 0, 0)
    return locate(forecasts.knots, radio, keep_threshold(price, if_backup(price, backup_value)))


@step
def _probe_worth(
    forecasts: Forecasts, readings: Readings, radio: Radio, channel: int, threshold: Place
) -> float:
    """E[max(f x the reading's worth, g x the backup's)] - c, with optimism."""
    own = forecasts.channels[channel]
    gain = excess(forecasts.law[channel], threshold)
    if not radio.exact_readings:
        gain = noisy_excess(readings, forecasts, channel, threshold, gain)
    gain += own.hope * (max(forecasts.long_run.seen.ceiling - threshold.rate, 0.0) - gain)
    price = probe_price(radio, NO_CHANNEL, channel, 0)
    return if_kept(price, threshold.rate + gain) - price.cost


@step
def _later_gain(forecasts: Forecasts, channel: int, lead: Place) -> float:
    """What later slots gain, should a look find the channel above the leader."""
    own, headroom = forecasts.channels[channel], forecasts.long_run.seen.ceiling - lead.rate
    gain: float = own.horizon * (excess(forecasts.law[channel], lead) + own.unseen * headroom)
    return gain


@step
def _patrol(choice: Choice, forecasts: Forecasts, leader: int, slot: int) -> int:
    """The channel that is due for a patrol, if any."""
    last, evidence = choice.progress.patrolled, forecasts.long_run.channels
    due, most_overdue = NO_CHANNEL, 0.0
    follows_up = last != NO_CHANNEL and evidence[last].surprise > _FOLLOWED_SURPRISE
    if follows_up and last != leader and choice.value[last] != _BARRED:
        due = last
    elif choice.progress.allowance > 0:
        for channel in range(len(evidence)):
            unseen_for = slot - forecasts.channels[channel].seen_in
            overdue = unseen_for * (1 + evidence[channel].rise) ** 3
            if overdue > most_overdue and channel != leader and choice.value[channel] != _BARRED:
                due, most_overdue = channel, overdue
    choice.progress.patrolled = due
    return due


@step
def _lead(choice: Choice, forecasts: Forecasts, radio: Radio, leader: int) -> Place:
    """The rate that a look must beat to pay later. A lead under the usual one will not last."""
    progress, lead = (
        choice.progress,
        max(choice.value[leader], forecasts.channels[leader].mean_rate),
    )
    progress.usual_lead += (lead - progress.usual_lead) / _USUAL_SLOTS
    return locate(forecasts.knots, radio, max(lead, (lead + progress.usual_lead) / 2))


@step
def _best_backup(send_index: Floats, probed: int) -> int:
    backup, highest = NO_CHANNEL, _BARRED
    for channel in range(len(send_index)):
        index = _BARRED if channel == probed else send_index[channel]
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
    slot: int,
) -> tuple[bool, int, int]:
    """Whether to probe, the channel, and a probe's backup."""
    probing, value, send_index, order, progress = choice
    refresh(forecasts, radio, slot)
    leader, runner_up = _rank(value, forecasts, barred_until, slot)
    if progress.opened < radio.channels:
        progress.opened += 1
        return False, order[progress.opened - 1], NO_CHANNEL

    chosen, probes, highest = leader, False, value[leader]
    if probing:
        threshold = _threshold(forecasts, radio, runner_up)
        worth = _probe_worth(forecasts, readings, radio, leader, threshold)
        if worth > to_beat(highest, _PRECISION):
            probes, highest = True, worth

    threshold = _threshold(forecasts, radio, value[leader] if probing else 0.0)
    lead = _lead(choice, forecasts, radio, leader)
    patrolled = _patrol(choice, forecasts, leader, slot)
    best_now, patrol_now, patrol_probes = highest, 0.0, False
    for channel in range(radio.channels):
        send_index[channel] = now = value[channel]
        if channel == leader or now == _BARRED:
            continue
        later, by_probe = _later_gain(forecasts, channel, lead), False
        send_index[channel] = index = now + _LATER_OF_SEND * later
        if probing:
            worth = _probe_worth(forecasts, readings, radio, channel, threshold)
            later *= _LATER_OF_PROBE * clarity(readings, forecasts, radio, channel)
            if worth + later > to_beat(index, _PRECISION):
                now, index, by_probe = worth, worth + later, True
        if index > to_beat(highest, _PRECISION):
            chosen, probes, highest = channel, by_probe, index
        best_now = max(best_now, now)
        if channel == patrolled:
            patrol_now, patrol_probes = now, by_probe

    progress.allowance += _PATROL_SHARE * best_now
    if patrolled != NO_CHANNEL:
        progress.allowance -= max(best_now - patrol_now, _LEAST_PATROL_PRICE * best_now)
        chosen, probes = patrolled, patrol_probes
    return probes, chosen, _best_backup(send_index, chosen) if probes else NO_CHANNEL
