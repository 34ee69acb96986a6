"""`imed-probe`: IMED (Honda and Takemura, JMLR 2015), extended to probes.

It plays the leader, the action with the highest estimated reward, until a rival channel is due for
an observation. A plan stands until a channel has been observed a set share more often, so nearly
every slot only follows the plan and counts what it sees.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record, Records
from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.policies.base import Learner, Steps
from channelsim.policies.imed import histograms
from channelsim.policies.imed.due import BACKUP, PROBED, SENT_ON, Rival, settle
from channelsim.policies.imed.histograms import BLIND, FIRST_BIN, READINGS, Histograms
from channelsim.policies.imed.hops import HOP_AND_PROBE, HOP_AND_SEND
from channelsim.policies.imed.index import due_time
from channelsim.policies.imed.leader import Leader, best_probe, elect, probe_with, times_played
from channelsim.policies.imed.rivals import assess
from channelsim.policies.ucb import opening_order
from channelsim.radio import rewards
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.turn import NO_RATE, Action, Turn, kept, price_at_hand, probe, send_or_idle

_GROWTH_BITS, _GROWTH_BITS_WITH_HOPS = 4, 2
"""A row is summarised again when it has grown by one part in 2 to this power.

Where hops are paid, a batch of observations costs one or two, so the batches are longer.
"""
_BINS, _BINS_AMONG_OTHERS = 128, 16
_EVERY_CHANNEL = -2
_UNTIL_OUTGROWN = 2**62


class _Plan(Record):
    """The action in force, and for how long."""

    channel: int = 0  # `NO_CHANNEL` to idle.
    backup: int = 0
    backup_worth: float = 0.0  # What the keep rule adds to the backup's g m.
    channel_worth: float = 0.0  # And to the channel's, when the backup is probed in turn.
    way_back: int = HOP_AND_PROBE  # What to do when tuned to the backup.
    growth_bits: int = _GROWTH_BITS
    slots_left: int = 0
    cost: float = 0.0  # A probe's, when the plan was made.
    outgrown: int = _EVERY_CHANNEL  # The channel whose histogram has outgrown its summary.
    reading_row: int = BLIND  # The row for the outcome that follows the latest reading.
    probes: bool = False


class _State(NamedTuple):
    seen: Histograms
    plan: _Plan
    leader: Leader
    rivals: Records[Rival]
    order: Ints  # The channels, in the order that settles ties.
    retest_at: Floats
    """(channel, row): at how many readings a bin that seems poor is due for another trial."""
    scratch: Floats  # Room for the atoms of any one distribution.


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    plan = state.plan
    if turn.probes:
        _count(state, radio, turn.probed, state.seen.probe_row, turn.reading)
        return _send_after_reading(state, radio, turn)
    cost = rewards.common_price(radio).cost
    if plan.cost != cost:
        plan.cost, plan.outgrown, plan.slots_left = cost, _EVERY_CHANNEL, 0
    if plan.slots_left == 0:
        if plan.outgrown != NO_CHANNEL:
            _review(state, radio)
        if _make_plan(state, radio):
            return probe(plan.channel, plan.backup)
    plan.slots_left -= 1
    if plan.probes:
        if plan.way_back == HOP_AND_PROBE or turn.tuned != plan.backup:
            return probe(plan.channel, plan.backup)
        if plan.way_back != HOP_AND_SEND:
            return probe(plan.backup, plan.channel)
    return send_or_idle(plan.channel, state.seen.rows[plan.channel, BLIND].named_rate)


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    if turn.used == NO_CHANNEL:
        state.leader.idled += turn.probes == 0
        return
    if radio.acks_only and state.seen.channels[turn.used].practice > 0:
        state.seen.channels[turn.used].practice -= 1
        return
    row = state.plan.reading_row if kept(turn) else BLIND
    if row != BLIND or not kept(turn):  # A trusted reading has been counted as the rate.
        _count(state, radio, turn.used, row, turn.feedback)


@step
def _count(state: _State, radio: Radio, channel: int, row: int, rate: float) -> None:
    """Add a rate to a row, and end the plan if that has outgrown its summary."""
    seen, plan = state.seen, state.plan
    if row == READINGS:
        plan.reading_row = histograms.add_reading(seen, radio, channel, rate)
    else:
        histograms.add_rate(seen, radio, channel, row, rate)
    summary = seen.rows[channel, row]
    if summary.observed - summary.summarised > summary.summarised >> plan.growth_bits:
        if row >= FIRST_BIN:
            histograms.summarise(seen, radio, channel, row)
        else:
            plan.slots_left = 0
            plan.outgrown = channel if plan.outgrown == NO_CHANNEL else _EVERY_CHANNEL


@step
def _send_after_reading(state: _State, radio: Radio, turn: Turn) -> Action:
    seen, plan = state.seen, state.plan
    throughput = named_rate = turn.reading
    if seen.probe_row != BLIND:
        given = seen.rows[turn.probed, plan.reading_row]
        throughput = given.throughput
        named_rate = turn.reading if radio.exact_readings else given.named_rate
    price, backup = price_at_hand(radio, turn), seen.rows[turn.backup, BLIND]
    worth = plan.backup_worth if turn.probed == plan.channel else plan.channel_worth
    fallback = rewards.if_backup(price, backup.throughput) + worth
    channel = rewards.best_channel(price, turn.probed, turn.backup, throughput, fallback)
    if seen.probe_row != BLIND and channel != turn.probed:
        readings = seen.counts[turn.probed, READINGS, plan.reading_row - FIRST_BIN]
        if readings > state.retest_at[turn.probed, plan.reading_row]:
            target = rewards.keep_threshold(price, rewards.or_idle(price, fallback))
            if _is_bin_due(state, radio, turn.probed, readings, target):
                channel = turn.probed
    if channel == turn.probed:
        return send_or_idle(channel, named_rate if histograms.names_rates(radio) else NO_RATE)
    return send_or_idle(channel, backup.named_rate)


@rare_step
def _is_bin_due(state: _State, radio: Radio, channel: int, readings: float, target: float) -> bool:
    """Whether to try a send after the latest reading, though its bin falls short of `target`."""
    seen, row, named = state.seen, state.plan.reading_row, histograms.names_rates(radio)
    histograms.summarise(seen, radio, channel, row)
    count = histograms.list_rates(state.scratch, 0, seen, radio, channel, row, named)
    atoms, observed = state.scratch[:count], float(seen.rows[channel, row].observed)
    top, bins = seen.channels[channel].max_rate, seen.rows.shape[1] - FIRST_BIN
    due = due_time(atoms, named, observed, bins, target, min(state.leader.top_seen, top), top)
    state.retest_at[channel, row] = min(due, 2 * readings)
    return readings > due


@rare_step
def _review(state: _State, radio: Radio) -> None:
    """Assess the channel that has outgrown its summary; if that unsettles the leader, all."""
    seen, leader, channel = state.seen, state.leader, state.plan.outgrown
    backup = best_probe(leader, seen, radio, leader.channel)[0] if leader.probes else leader.best
    if channel not in (_EVERY_CHANNEL, leader.channel, leader.best, backup):
        histograms.summarise_channel(seen, radio, channel)
        if not assess(state.rivals, channel, channel + 1, leader, seen, radio):
            return
    elect(leader, seen, radio, state.order)
    assess(state.rivals, 0, radio.channels, leader, seen, radio)


@step
def _settle(state: _State, radio: Radio, channel: int) -> None:
    if not state.rivals[channel].is_settled:
        settle(
            state.rivals[channel], channel, state.leader.may_probe, state.seen, radio, state.scratch
        )


@step
def _first_due(state: _State, radio: Radio, played: int) -> tuple[int, float]:
    """The rival that is due first, and when. A time beyond `played` may be only a lower bound."""
    first, due, plan_ends = NO_CHANNEL, np.inf, played + 1.0 + (played >> _GROWTH_BITS)
    for channel in state.order:
        rival = state.rivals[nonnegative(channel)]
        if rival.due < due:
            if rival.due < plan_ends:
                _settle(state, radio, channel)
            if rival.due < due:
                first, due = channel, rival.due
    return first, due


@rare_step
def _make_plan(state: _State, radio: Radio) -> bool:
    """Observe the rival that is most overdue; with none, play the leader until one is due.

    Say whether a rival is to be probed, which must begin at once: a way back may take long.
    """
    seen, plan, leader = state.seen, state.plan, state.leader
    plan.outgrown, plan.slots_left = NO_CHANNEL, _UNTIL_OUTGROWN
    played = times_played(leader, seen)
    first, due = _first_due(state, radio, played)
    wait, role, tie = due - played, state.rivals[first].role, rewards.TIE * radio.max_rate
    if wait >= 0:
        plan.probes, plan.channel = leader.probes, leader.channel
        plan.slots_left = int(min(wait + 1, _UNTIL_OUTGROWN))
    else:
        plan.probes, plan.channel = role != SENT_ON, leader.prober if role == BACKUP else first
    _settle(state, radio, plan.channel)  # Before it is observed, as is the backup.
    if not plan.probes:
        return False
    if wait < 0 and role == BACKUP:  # It is credited with the fallback that would make it win.
        plan.backup, price, _, back = probe_with(leader, seen, radio, plan.channel, first)
        sent = rewards.if_backup(price, seen.rows[first, BLIND].throughput)
        plan.backup_worth = leader.fallback_target + tie - sent
    else:
        plan.backup, _, _, back = best_probe(leader, seen, radio, plan.channel)
        plan.backup_worth = back.worth
    _settle(state, radio, plan.backup)
    plan.way_back, plan.channel_worth = back.way, tie - back.worth
    return wait < 0 and role == PROBED


class ImedProbe(Learner):
    """Observes a channel only while the evidence that it is not better is weak."""

    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["imed-probe"] = "imed-probe"

    def new_state(self, radio: Radio) -> _State:
        has_choice = radio.channels > 1 or radio.measured or radio.send_cost > 0
        may_probe = self.probing and has_choice
        # No reading says what the rate controller makes of a channel that has not been probed.
        bins = 0 if radio.exact_readings and not radio.acks_only else _BINS
        if radio.transmitters > 1:  # No reading foresees a collision, so none is trusted.
            bins = _BINS_AMONG_OTHERS
        # An exact reading that looks poor needs no trial, unless there are collisions.
        are_sure = radio.exact_readings and radio.transmitters == 1
        seen = histograms.new_histograms(radio, bins if may_probe else 0)
        return _State(
            seen,
            _Plan(growth_bits=_GROWTH_BITS_WITH_HOPS if radio.pays_hops else _GROWTH_BITS),
            Leader(may_probe=may_probe),
            Rival.array(radio.channels),
            opening_order(radio, radio.channels),
            np.full(seen.rows.shape, np.inf if are_sure else 0.0),
            np.zeros((seen.counts[0].size, 2)),
        )
