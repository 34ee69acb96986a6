"""`imed-probe`: IMED (Honda and Takemura, JMLR 2015), extended to probes.

It plays the action that looks best, until a rival channel is due for an observation. The thinking
is amortised: a plan stands until a channel has been observed a set share more often, so nearly
every slot only follows the plan and counts what it sees.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, new_record
from channelsim.core.jit import rare_step, step
from channelsim.policies.base import NO_CHANNEL, NO_RATE, Action, Learner, Steps, probe, send
from channelsim.policies.imed.histograms import (
    BLIND,
    FIRST_BIN,
    READINGS,
    Experience,
    add_rate,
    add_reading,
    new_experience,
    summarise,
    summarise_channel,
)
from channelsim.policies.imed.index import due_time
from channelsim.policies.imed.laws import list_rates, new_scratch
from channelsim.policies.imed.leader import TIE, backup_of, elect, fallback_on, new_leader
from channelsim.policies.imed.rivals import BACKUP, PROBED, assess, new_rivals, still_stands
from channelsim.policies.ucb import opening_order
from channelsim.radio.base import Radio

_GROWTH_BITS = 4
"""A row is looked at again when it has grown by one part in 2 to this power."""
_BINS, _BINS_AMONG_OTHERS = 128, 16
_EVERY_CHANNEL = -2
_UNTIL_OUTGROWN = 2**62


class _State(NamedTuple):
    seen: Experience
    plan: Any
    """The action in force and for how long, which channel is `outgrown`, and the latest probe."""
    leader: Any
    rivals: Any
    order: Ints
    """Of the channels, to settle ties."""
    retest_at: Floats
    """(channel, row): at how many readings a bin that looks poor may be worth keeping again."""
    scratch: Floats


@rare_step
def _review(state: _State, radio: Radio) -> None:
    """Assess the channel that has outgrown its summary; if that unsettles the leader, all."""
    seen, leader, channel = state.seen, state.leader, state.plan.outgrown
    backup = backup_of(leader, leader.channel) if leader.probes else leader.best
    if channel not in (_EVERY_CHANNEL, leader.channel, leader.best, backup):
        summarise_channel(seen, radio, channel)
        rival = state.rivals[channel]
        if not assess(rival, channel, leader, seen, radio, state.scratch):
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
        plan.fallback = radio.backup_share * leader.backup_target + TIE * radio.max_rate
        return
    else:
        plan.probes, plan.channel = state.rivals[first].role == PROBED, first
    plan.backup = backup_of(leader, plan.channel)
    plan.fallback = fallback_on(seen, radio, plan.backup)


@rare_step
def _doubts_bin(state: _State, radio: Radio, readings: float) -> bool:
    """Whether a send after such a reading, which looks worse than the backup, is due a trial."""
    seen, plan = state.seen, state.plan
    channel, row, target = plan.channel, plan.row, plan.fallback / radio.keep_share
    summarise(seen, radio, channel, row)
    law = state.scratch[: list_rates(state.scratch, 0, seen, radio, channel, row, radio.measured)]
    observed, top_seen = seen.rows[channel, row].observed, state.leader.top_seen
    due = due_time(law, radio.measured, observed, 1, target, top_seen, radio.max_rate)
    state.retest_at[channel, row] = min(due, 2 * readings)
    return readings > due


@step
def _send_after_reading(state: _State, radio: Radio) -> Action:
    seen, plan = state.seen, state.plan
    worth = named = plan.reading
    if seen.probe_row != BLIND:
        given = seen.rows[plan.channel, plan.row]
        worth, named = given.worth, named if radio.exact_readings else given.named
    keeps = (radio.keep_share * worth > plan.fallback) | (plan.backup == NO_CHANNEL)
    if seen.probe_row != BLIND and not keeps:
        readings = seen.counts[plan.channel, READINGS, plan.row - FIRST_BIN]
        if readings > state.retest_at[plan.channel, plan.row]:
            keeps = _doubts_bin(state, radio, readings)
    if keeps:
        return send(plan.channel, named if radio.measured else NO_RATE)
    return send(plan.backup, seen.rows[plan.backup, BLIND].named)


@step
def _decide(state: _State, radio: Radio, slot: int) -> Action:
    plan = state.plan
    if plan.probed_in == slot:
        return _send_after_reading(state, radio)
    if plan.cost != radio.cost:
        plan.cost, plan.outgrown, plan.slots_left = radio.cost, _EVERY_CHANNEL, 0
    if plan.slots_left == 0:
        if plan.outgrown != NO_CHANNEL:
            _review(state, radio)
        _make_plan(state, radio)
    plan.slots_left -= 1
    if plan.probes:
        return probe(plan.channel, plan.backup)
    return send(plan.channel, state.seen.rows[plan.channel, BLIND].named)


@step
def _observe(
    state: _State, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    seen, plan, row = state.seen, state.plan, BLIND
    if is_reading:
        plan.probed_in, plan.reading, row = slot, rate, seen.probe_row
    elif plan.probes and channel == plan.channel:
        if seen.probe_row == BLIND:
            return
        row = plan.row
    if row == READINGS:
        plan.row = add_reading(seen, radio, channel, rate)
    else:
        add_rate(seen, radio, channel, row, rate)
    summary = seen.rows[channel, row]
    if summary.observed - summary.summarised > summary.summarised >> _GROWTH_BITS:
        if row >= FIRST_BIN:
            summarise(seen, radio, channel, row)
        else:
            plan.slots_left = 0
            plan.outgrown = channel if plan.outgrown == NO_CHANNEL else _EVERY_CHANNEL


_STEPS = Steps(_decide, _observe)


def _reading_bins(radio: Radio) -> int:
    """No reading foresees a collision, so among others even an exact one is not trusted."""
    if radio.transmitters > 1:
        return _BINS_AMONG_OTHERS
    return 0 if radio.exact_readings else _BINS


class ImedProbe(Learner):
    """Observes a channel only while the evidence that it is not better is weak."""

    name: Literal["imed-probe"] = "imed-probe"

    @property
    def steps(self) -> Steps:
        return _STEPS

    def new_state(self, radio: Radio) -> Any:
        probing = self.probing and (radio.channels > 1 or radio.measured)
        seen = new_experience(radio, _reading_bins(radio) if probing else 0)
        plan = new_record(
            channel=0,
            backup=0,
            fallback=0.0,
            slots_left=0,
            cost=0.0,
            outgrown=_EVERY_CHANNEL,
            probed_in=0,
            reading=0.0,
            row=BLIND,
            probes=False,
        )
        rivals, order = new_rivals(radio.channels), opening_order(radio, radio.channels)
        retest_at = np.zeros(seen.rows.shape)
        return _State(seen, plan, new_leader(probing), rivals, order, retest_at, new_scratch(seen))
