"""The rivals: when each channel is next due for an observation, and the cheapest way to make it."""

import numpy as np

from channelsim.core.arrays import Floats, Record
from channelsim.core.jit import rare_step, step
from channelsim.policies.imed import histograms, hops
from channelsim.policies.imed.histograms import BLIND, Histograms
from channelsim.policies.imed.index import due_time
from channelsim.policies.imed.leader import Leader, Probe, best_probe, probe_with
from channelsim.radio.base import Radio
from channelsim.radio.rewards import TIE, if_backup, if_kept

SENT_ON, BACKUP, PROBED, PAIRED = range(4)
"""A channel's roles: the ways in which it can win. It is observed in one of the first three."""

_UNTRIED_SHARE = 0.75
"""What a send on an untried channel is guessed to get, as a share of the best one's throughput."""
_LEAST_PRICE = 0.01
_WEIGHT_WITH_HOPS = 0.7
"""Of an observation, as evidence: a pair can win by the errors of both, and a test sees one's."""
_DRIFT = 1 / 16
"""An assessment stands while its targets move by less than this share of the gap to them."""


class Rival(Record):
    """A channel is `due` to be observed in `role` when the leader has been observed that often.

    The other fields hold what that was worked out from, and how far it may move.
    """

    due: float = 0.0
    role: int = SENT_ON
    observed: int = 0
    prober: int = 0
    leader_reward: float = 0.0
    backup_target: float = 0.0
    fallback: float = 0.0
    cost: float = 0.0
    slack: float = 0.0
    expiry: int = 0


@step
def still_stands(
    rival: Rival, channel: int, leader: Leader, seen: Histograms, radio: Radio
) -> bool:
    """Whether so little has changed that the rival need not be assessed again."""
    unchanged = (_observed(seen, channel) == rival.observed) & (leader.prober == rival.prober)
    if not unchanged or rival.slack <= 0 or leader.observed >= rival.expiry:
        return False
    _, price, fallback, _ = best_probe(leader, seen, radio, channel)
    drift = max(
        abs(leader.reward - rival.leader_reward),
        abs(_as_backup(leader, seen, radio, channel)[0] - rival.backup_target),
        abs(fallback - rival.fallback),
        abs(price.cost - rival.cost),
    )
    return drift < rival.slack


@step
def _observed(seen: Histograms, channel: int) -> int:
    return seen.rows[channel, BLIND].observed + seen.rows[channel, seen.probe_row].observed


@step
def _as_backup(leader: Leader, seen: Histograms, radio: Radio, channel: int) -> tuple[float, float]:
    """The throughput at which it would win as a backup, and by how much its fallback falls short.

    If it is no candidate, they are the best channel's throughput and infinity.
    """
    if leader.backup_use > 0 and channel != leader.prober and channel != leader.partner:
        _, price, _, back = probe_with(leader, seen, radio, leader.prober, channel)
        target = leader.fallback_target - back.worth
        gap = target - if_backup(price, seen.rows[channel, BLIND].throughput)
        if price.backup_share > 0 and (channel != leader.best or gap > TIE * radio.max_rate):
            return target / price.backup_share, gap
    return seen.rows[leader.best, BLIND].throughput, np.inf


@step
def _as_partner(probe: Probe, seen: Histograms, channel: int) -> tuple[float, float]:
    """The throughput at which it would win as one of two that are probed in turn, and its gap.

    There a rise of all its rates by δ pays twice: g δ at a fallback to it, and f δ in each probe
    that keeps it. Either alone may need a rise that would long seem impossible.
    """
    price, use = probe.price, seen.channels[channel].fallback_use
    if use == 0 or price.backup_share == 0:  # The use stays 0 where hops are free.
        return np.inf, np.inf
    fallback = if_backup(price, seen.rows[probe.backup, BLIND].throughput) + probe.back.worth
    gap = use * max(seen.channels[channel].needed_fallback - fallback, 0.0)
    rise = gap / (if_backup(price, use) + if_kept(price, 1 - use))
    return seen.rows[channel, BLIND].throughput + rise, gap


@rare_step
def assess(
    rival: Rival, channel: int, leader: Leader, seen: Histograms, radio: Radio, scratch: Floats
) -> bool:
    """Set when the rival is due and in which role, and say whether it has overtaken the leader."""
    blind, trusts_readings = seen.rows[channel, BLIND], seen.probe_row == BLIND
    weight = 1.0
    if radio.pays_hops & leader.may_probe:
        weight = _WEIGHT_WITH_HOPS
        hops.set_needed_fallback(seen, radio, leader.reward, channel)
    probe = best_probe(leader, seen, radio, channel)
    price, fallback = probe.price, probe.fallback
    if blind.observed == 0:
        guess = _UNTRIED_SHARE * seen.rows[leader.best, BLIND].throughput
        probes = leader.may_probe & trusts_readings & (fallback - price.cost > guess)
        rival.due, rival.role = -1.0, PROBED if probes else SENT_ON
        return False

    # The gap in a role is also what an observation in that role loses.
    send_gap, probe_gap = leader.reward - blind.throughput, np.inf
    backup_target, backup_gap = _as_backup(leader, seen, radio, channel)
    # The target has been rounded, so only the gap tells an exact tie.
    to_backup_target = backup_target - blind.throughput if backup_gap else 0.0
    backup_gap = max(backup_gap, 0.0)
    pair_target, pair_gap = _as_partner(probe, seen, channel)
    if leader.may_probe:
        probe_gap = leader.reward - histograms.probe_reward(seen, price, channel, fallback)[0]
    loss, cheapest = send_gap, SENT_ON
    if trusts_readings & (probe_gap < loss):
        loss, cheapest = probe_gap, PROBED
    # A backup is observed only at a fallback, and those must be frequent enough to serve.
    if (backup_gap < loss) & (leader.backup_use * leader.observed > 2 * blind.observed):
        loss, cheapest = backup_gap, BACKUP

    rival.due, tie = np.inf, TIE * radio.max_rate
    targets = leader.reward, backup_target, leader.reward + price.cost, pair_target
    leads = (channel == leader.channel) | (channel == leader.partner)
    backs = channel == leader.backup  # The leader's fallbacks observe it at no loss.
    for role, gap in enumerate((send_gap, backup_gap, probe_gap, pair_gap)):
        row = seen.probe_row if role == PROBED else BLIND
        unavailable = not leader.may_probe if role == PROBED else gap == np.inf
        if unavailable | (leads & (row == leader.row)) | (backs & (row == BLIND)):
            continue
        top, target = seen.channels[channel].max_rate, targets[role]
        top_seen = min(leader.top_seen, top)
        if role == PROBED:
            count = histograms.list_probe_outcomes(scratch, seen, radio, price, channel, fallback)
            top_seen, top, names_rate = if_kept(price, top_seen), if_kept(price, top), False
        else:
            names_rate = histograms.names_rates(radio)
            count = histograms.list_rates(scratch, 0, seen, radio, channel, BLIND, names_rate)
        observed = weight * seen.rows[channel, row].observed
        due = due_time(scratch[:count], names_rate, observed, radio.channels, target, top_seen, top)
        due /= weight
        if row == BLIND and due < np.inf:
            # An observation that loses less than the gap that it tests comes sooner.
            due *= max(_LEAST_PRICE, (loss + tie) / (max(gap, 0.0) + tie))
        if role == BACKUP:  # A better backup gains only at a fallback.
            due /= leader.backup_use
        if due < rival.due:
            rival.due, rival.role = due, cheapest if row == BLIND else PROBED
    if radio.transmitters > 1:  # Keeps identical learners out of step.
        rival.due *= 1 + radio.rng.random()

    lead = min(probe_gap, to_backup_target)
    rival.slack, rival.expiry = _DRIFT * lead, 4 * leader.observed
    rival.observed, rival.prober, rival.fallback = _observed(seen, channel), leader.prober, fallback
    rival.leader_reward, rival.backup_target = leader.reward, backup_target
    rival.cost = price.cost
    return bool(lead < 0)
