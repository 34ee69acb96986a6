"""`imed-probe`: IMED (Honda and Takemura, JMLR 2015), extended to probes.

It plays the leader, the action with the highest estimated reward, until a rival channel is due for
an observation. A plan stands until a channel has been observed a set share more often, so nearly
every slot only follows the plan and counts what it sees.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.base import Learner, Steps
from channelsim.policies.imed import histograms
from channelsim.policies.imed.histograms import BLIND, FIRST_BIN, READINGS, Histograms
from channelsim.policies.imed.index import due_time
from channelsim.policies.imed.leader import Leader, best_probe, elect
from channelsim.policies.imed.rivals import BACKUP, PROBED, Rival, assess, still_stands
from channelsim.policies.ucb import opening_order
from channelsim.radio import rewards
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.turn import NO_RATE, Action, Turn, kept, price_at_hand, probe, send

_GROWTH_BITS = 4  # A row is summarised again when it has grown by one part in 2 to this power.
_BINS, _BINS_AMONG_OTHERS = 128, 16
_EVERY_CHANNEL = -2
_UNTIL_OUTGROWN = 2**62


class _Plan(Record):
    """The action in force, and for how long."""

    channel: int = 0
    backup: int = 0
    fallback: float = 0.0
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
    cost = radio.cost
    if plan.cost != cost:
        plan.cost, plan.outgrown, plan.slots_left = cost, _EVERY_CHANNEL, 0
    if plan.slots_left == 0:
        if plan.outgrown != NO_CHANNEL:
            _review(state, radio)
        _make_plan(state, radio)
    plan.slots_left -= 1
    if plan.probes:
        return probe(plan.channel, plan.backup)
    return send(plan.channel, state.seen.rows[plan.channel, BLIND].named_rate)


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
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
    if summary.observed - summary.summarised > summary.summarised >> _GROWTH_BITS:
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
    price = price_at_hand(radio, turn)
    stays = rewards.keeps(price, throughput, plan.fallback) | (turn.backup == NO_CHANNEL)
    if seen.probe_row != BLIND and not stays:
        readings = seen.counts[turn.probed, READINGS, plan.reading_row - FIRST_BIN]
        if readings > state.retest_at[turn.probed, plan.reading_row]:
            stays = _is_bin_due(
                state, radio, readings, rewards.keep_threshold(price, plan.fallback)
            )
    if stays:
        return send(turn.probed, named_rate if radio.measured else NO_RATE)
    return send(turn.backup, seen.rows[turn.backup, BLIND].named_rate)


@rare_step
def _is_bin_due(state: _State, radio: Radio, readings: float, target: float) -> bool:
    """Whether to try a send after the latest reading, though its bin falls short of `target`."""
    seen, channel, row = state.seen, state.plan.channel, state.plan.reading_row
    histograms.summarise(seen, radio, channel, row)
    count = histograms.list_rates(state.scratch, 0, seen, radio, channel, row, radio.measured)
    atoms, observed = state.scratch[:count], seen.rows[channel, row].observed
    top_seen = state.leader.top_seen
    due = due_time(atoms, radio.measured, observed, 1, target, top_seen, radio.max_rate)
    state.retest_at[channel, row] = min(due, 2 * readings)
    return readings > due


@rare_step
def _review(state: _State, radio: Radio) -> None:
    """Assess the channel that has outgrown its summary; if that unsettles the leader, all."""
    seen, leader, channel = state.seen, state.leader, state.plan.outgrown
    backup = best_probe(leader, seen, radio, leader.channel)[0] if leader.probes else leader.best
    if channel not in (_EVERY_CHANNEL, leader.channel, leader.best, backup):
        histograms.summarise_channel(seen, radio, channel)
        if not assess(state.rivals[channel], channel, leader, seen, radio, state.scratch):
            return
    elect(leader, seen, radio, state.order)
    for channel in range(radio.channels):
        rival = state.rivals[channel]
        if not still_stands(rival, channel, leader, seen, radio):
            assess(rival, channel, leader, seen, radio, state.scratch)


@rare_step
def _make_plan(state: _State, radio: Radio) -> None:
    """Observe the rival that is most overdue; with none, play the leader until one is due."""
    seen, plan, leader = state.seen, state.plan, state.leader
    plan.outgrown, plan.slots_left = NO_CHANNEL, _UNTIL_OUTGROWN
    first, due = NO_CHANNEL, np.inf
    for channel in state.order:
        if state.rivals[channel].due < due:
            first, due = channel, state.rivals[channel].due
    wait = due - seen.rows[leader.channel, leader.row].observed
    if wait >= 0:
        plan.probes, plan.channel = leader.probes, leader.channel
        plan.slots_left = int(min(wait + 1, _UNTIL_OUTGROWN))
    elif state.rivals[first].role == BACKUP:
        plan.probes, plan.channel, plan.backup = True, leader.prober, first
        price = rewards.probe_price(radio, NO_CHANNEL, leader.prober, first)
        plan.fallback = (
            rewards.if_backup(price, leader.backup_target) + rewards.TIE * radio.max_rate
        )
        return
    else:
        plan.probes, plan.channel = state.rivals[first].role == PROBED, first
    plan.backup, _, plan.fallback = best_probe(leader, seen, radio, plan.channel)


class ImedProbe(Learner):
    """Observes a channel only while the evidence that it is not better is weak."""

    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["imed-probe"] = "imed-probe"

    def new_state(self, radio: Radio) -> _State:
        may_probe = self.probing and (radio.channels > 1 or radio.measured)
        bins = 0 if radio.exact_readings else _BINS
        if radio.transmitters > 1:  # No reading foresees a collision, so none is trusted.
            bins = _BINS_AMONG_OTHERS
        seen = histograms.new_histograms(radio, bins if may_probe else 0)
        return _State(
            seen,
            _Plan(),
            Leader(may_probe=may_probe),
            Rival.array(radio.channels),
            opening_order(radio, radio.channels),
            np.zeros(seen.rows.shape),
            np.zeros((seen.counts[0].size, 2)),
        )
