"""When each channel is next worth observing, and the cheapest way to do it."""

from typing import Any

import numpy as np

from channelsim.core.arrays import Floats, new_record
from channelsim.core.jit import rare_step, step
from channelsim.policies.imed.histograms import BLIND, Experience, probe_worth
from channelsim.policies.imed.index import due_time
from channelsim.policies.imed.laws import list_payoffs, list_rates
from channelsim.policies.imed.leader import TIE, backup_of, fallback_on
from channelsim.radio.base import Radio

SENT_ON, BACKUP, PROBED = range(3)
"""A channel's roles in an action: the ways in which it can win, and be observed."""

_UNTRIED_SHARE = 0.75
"""What a send on an untried channel is guessed to get, of the best one's worth."""
_LEAST_PRICE = 0.01
_DRIFT = 1 / 16
"""An assessment stands while its targets move by less than this share of the gap to them."""


def new_rivals(channels: int) -> Any:
    """A channel is `due` to be observed in `role` when the leader has been observed that often.

    The other fields say what that was worked out from.
    """
    grounds = dict.fromkeys(("worth", "backup_target", "fallback", "cost", "slack"), 0.0)
    rival = new_record(due=0.0, role=SENT_ON, observed=0, prober=0, expiry=0, **grounds)
    return np.full(channels, rival)


@step
def still_stands(rival: Any, channel: int, leader: Any, seen: Experience, radio: Radio) -> bool:
    """Whether so little has changed that the rival need not be assessed again."""
    drift = max(
        abs(leader.worth - rival.worth),
        abs(leader.backup_target - rival.backup_target),
        abs(fallback_on(seen, radio, backup_of(leader, channel)) - rival.fallback),
        abs(radio.cost - rival.cost),
    )
    unchanged = (_observed(seen, channel) == rival.observed) & (leader.prober == rival.prober)
    stands: bool = unchanged & (drift < rival.slack) & (leader.observed < rival.expiry)
    return stands


@step
def _observed(seen: Experience, channel: int) -> int:
    count: int = seen.rows[channel, BLIND].observed + seen.rows[channel, seen.probe_row].observed
    return count


@rare_step
def assess(
    rival: Any, channel: int, leader: Any, seen: Experience, radio: Radio, scratch: Floats
) -> bool:
    """Set when the rival is due and in which role, and say whether it has overtaken the leader."""
    blind, one_law = seen.rows[channel, BLIND], seen.probe_row == BLIND
    fallback = fallback_on(seen, radio, backup_of(leader, channel))
    if blind.observed == 0:
        guess = _UNTRIED_SHARE * seen.rows[leader.best, BLIND].worth
        probes = leader.probing & one_law & (fallback - radio.cost > guess)
        rival.due, rival.role = -1.0, PROBED if probes else SENT_ON
        return False

    # The gap in a role is also what an observation in that role loses.
    send_gap, backup_gap, probe_gap = leader.worth - blind.worth, np.inf, np.inf
    if (leader.backup_use > 0) & (channel != leader.prober) & (channel != leader.best):
        backup_gap = max(radio.backup_share * (leader.backup_target - blind.worth), 0.0)
    if leader.probing:
        probe_gap = leader.worth - probe_worth(seen, radio, channel, fallback)[0]
    loss, cheapest = send_gap, SENT_ON
    if one_law & (probe_gap < loss):
        loss, cheapest = probe_gap, PROBED
    # A backup is observed only at a fallback, and those must be frequent enough to serve.
    if (backup_gap < loss) & (leader.backup_use * leader.observed > 2 * blind.observed):
        loss, cheapest = backup_gap, BACKUP

    rival.due, tie = np.inf, TIE * radio.max_rate
    for role, gap in enumerate((send_gap, backup_gap, probe_gap)):
        row = seen.probe_row if role == PROBED else BLIND
        unavailable = not leader.probing if role == PROBED else gap == np.inf
        if unavailable | ((channel == leader.channel) & (row == leader.row)):
            continue
        if role == PROBED:
            atoms = list_payoffs(scratch, seen, radio, channel, fallback)
            target, share, names_rate = leader.worth + radio.cost, radio.keep_share, False
        else:
            atoms = list_rates(scratch, 0, seen, radio, channel, BLIND, radio.measured)
            target = leader.backup_target if role == BACKUP else leader.worth
            share, names_rate = 1.0, radio.measured
        law, observed = scratch[:atoms], seen.rows[channel, row].observed
        top_seen, top = share * leader.top_seen, share * radio.max_rate
        due = due_time(law, names_rate, observed, radio.channels, target, top_seen, top)
        if row == BLIND:  # An observation that loses less than the gap that it tests comes sooner.
            due *= max(_LEAST_PRICE, (loss + tie) / (max(gap, 0.0) + tie))
        if role == BACKUP:  # A better backup gains only at a fallback.
            due /= leader.backup_use
        if due < rival.due:
            rival.due, rival.role = due, cheapest if row == BLIND else PROBED
    if radio.transmitters > 1:  # Keeps identical learners out of step.
        rival.due *= 1 + radio.rng.random()

    lead = min(probe_gap, leader.backup_target - blind.worth)
    rival.slack, rival.expiry = _DRIFT * lead, 4 * leader.observed
    rival.observed, rival.prober, rival.fallback = _observed(seen, channel), leader.prober, fallback
    rival.worth, rival.backup_target, rival.cost = leader.worth, leader.backup_target, radio.cost
    return bool(lead < 0)
