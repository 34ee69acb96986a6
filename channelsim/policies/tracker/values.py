"""What each action is worth in this slot, under the forecasts and with optimism.

An action's *total* is its expected throughput less its probe's cost, plus V of the channel that it
ends on. V is the oracle's `tuning_values`, but from one round of relative value iteration a slot.
So a channel's lead adds up while it lasts, until it has paid for the hop. Free hops leave V at 0.
"""

import math

import numpy as np

from channelsim.core.arrays import Ints, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.forecast import Forecasts, ceiling
from channelsim.policies.tracker.laws import Place, excess, locate
from channelsim.policies.tracker.long_run import OPTIMISM
from channelsim.policies.tracker.readings import Readings, noisy_excess
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import (
    ELSEWHERE,
    NO_BACKUPS,
    Price,
    backup_for,
    backup_merit,
    if_backup,
    if_kept,
    keep_threshold,
    or_idle,
    probe_price,
    send_share,
    with_backup,
)
from channelsim.radio.turn import Turn

BARRED = -1.0
_DISCOUNT = 0.998  # A lead that would take over 500 slots to pay for a hop is not worth one.


class Value(Record):
    """One channel's."""

    rate: float = 0.0  # What a send delivers in a whole slot, or `BARRED`.
    send: float = 0.0  # The totals, from where the radio is tuned.
    probe: float = 0.0
    staying: float = 0.0  # The best total without a hop, were the radio tuned here.
    tuning: float = 0.0  # V, of which the lowest is 0.
    counted: float = 0.0  # The V that this slot's totals count, from the round before.
    index: float = 0.0  # `rate`, with what the look will gain later.


@step
def value_sends(
    values: Records[Value], forecasts: Forecasts, barred_until: Ints, radio: Radio, turn: Turn
) -> tuple[int, float, float]:
    """Return the leader, which is `NO_CHANNEL` if idling is best; its total; and the next best."""
    leader, runner_up = NO_CHANNEL, 0.0
    best = radio.send_cost + values[turn.tuned].tuning if radio.send_cost else BARRED
    for channel in range(radio.channels):
        own, value = forecasts.channels[channel], values[channel]
        hoped = total = own.worth + own.hope * (ceiling(forecasts, channel) - own.worth)
        if radio.pays_hops:
            total = send_share(radio, turn.tuned, channel) * hoped + value.tuning
        if turn.slot < barred_until[channel]:
            hoped = total = BARRED
        value.rate, value.send = hoped, total
        # Arithmetic in place of a branch, which no processor could predict.
        leader += (total > best) * (channel - leader)
        best, runner_up = max(best, total), max(runner_up, min(best, total))
    return leader, best, runner_up


@step
def fallback(values: Records[Value], price: Price, probed: int, backup: int, rate: float) -> float:
    """g m + V_backup - V_probed, for a backup of which the `rate` m is expected."""
    later = values[backup].tuning - values[probed].tuning
    return 0.0 if backup == NO_CHANNEL else if_backup(price, rate) + later


@step
def _threshold(forecasts: Forecasts, radio: Radio, price: Price, otherwise: float) -> Place:
    """The rate above which a probed channel is kept, given the fallback."""
    return locate(forecasts.knots, radio, keep_threshold(price, or_idle(price, otherwise)))


@rare_step
def _tail_optimism(gain: float, headroom: float, count: float) -> float:
    """Where only a law's tail earns anything, its error counts, which is far below the mean's."""
    variance = max(gain + headroom / (count + 1), 0.0) * headroom
    return OPTIMISM * math.sqrt(variance / (count + 1))


@step
def _probe_worth(
    forecasts: Forecasts,
    readings: Readings,
    radio: Radio,
    price: Price,
    channel: int,
    threshold: Place,
) -> float:
    """E[max(f x the reading's worth, the fallback, e)] - c."""
    own = forecasts.channels[channel]
    gain = excess(forecasts.law[channel], threshold)
    if not radio.exact_readings:
        gain = noisy_excess(readings, forecasts, channel, threshold, gain)
    headroom = max(ceiling(forecasts, channel) - threshold.rate, 0.0)
    hoped = own.hope * (headroom - gain)
    if radio.send_cost:
        count = forecasts.long_run.channels[channel].count
        hoped = min(hoped, _tail_optimism(gain, headroom, count))
    gain += hoped
    return if_kept(price, threshold.rate + gain) - price.cost + own.correction


@step
def value_probes_at_one_price(
    values: Records[Value],
    forecasts: Forecasts,
    readings: Readings,
    radio: Radio,
    ranking: tuple[int, float, float],
) -> None:
    """The leader backs up all others, so two thresholds serve for all probes."""
    leader, best, runner_up = ranking
    price = probe_price(radio, NO_CHANNEL, 0, 0)
    of_leader = _threshold(forecasts, radio, price, if_backup(price, runner_up))
    of_others = _threshold(forecasts, radio, price, if_backup(price, best))
    for channel in range(radio.channels):
        if channel != leader:
            worth = _probe_worth(forecasts, readings, radio, price, channel, of_others)
            values[channel].probe = worth
    if leader != NO_CHANNEL:
        values[leader].probe = _probe_worth(forecasts, readings, radio, price, leader, of_leader)


@step
def value_probes_and_tunings(
    values: Records[Value],
    forecasts: Forecasts,
    readings: Readings,
    radio: Radio,
    tuned: int,
    probing: bool,
) -> None:
    """Value each probe at its own price, without a hop and with one, and take V a round on."""
    backups, arriving, lowest = NO_BACKUPS, 0.0, np.inf
    for channel in range(radio.channels):
        value = values[channel]
        if value.rate != BARRED:
            merit = backup_merit(radio, channel, value.rate) + value.tuning
            backups = with_backup(backups, channel, merit)
    for channel in range(radio.channels):
        value, backup = values[channel], backup_for(backups, channel)
        value.staying = radio.send_cost + value.tuning
        for hops in range(0 if value.rate == BARRED else 1 + radio.pays_hops):
            start = ELSEWHERE if hops else channel
            total = send_share(radio, start, channel) * value.rate + value.tuning
            if probing:
                price = probe_price(radio, start, channel, backup)
                otherwise = fallback(values, price, channel, backup, values[backup].rate)
                threshold = _threshold(forecasts, radio, price, otherwise)
                worth = _probe_worth(forecasts, readings, radio, price, channel, threshold)
                # After a long hop, the threshold can lie above every rate.
                worth += max(or_idle(price, otherwise) - if_kept(price, threshold.rate), 0.0)
                total = max(total, worth + value.tuning)
                if not hops or channel != tuned:
                    value.probe = worth + value.tuning
            if hops:
                arriving = max(arriving, total)
            else:
                value.staying = max(value.staying, total)
        lowest = min(lowest, value.staying)
    for channel in range(radio.channels * radio.pays_hops):
        value = values[channel]
        value.counted = value.tuning
        value.tuning = _DISCOUNT * (max(value.staying, arriving) - max(lowest, arriving))
