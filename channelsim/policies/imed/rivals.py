"""The rivals: what each lacks to displace the leader, and the cheapest way to observe it."""

import numpy as np

from channelsim.core.arrays import Records
from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.policies.imed import histograms, hops
from channelsim.policies.imed.due import BACKUP, PROBED, SENT_ON, Rival, set_bound
from channelsim.policies.imed.histograms import BLIND, Histograms
from channelsim.policies.imed.leader import Leader, Probe, best_probe, probe_with
from channelsim.radio.base import Radio
from channelsim.radio.rewards import TIE, if_backup, if_kept

_UNTRIED_SHARE = 0.75
"""What a send on an untried channel is guessed to get, as a share of the best one's throughput."""
_DRIFT = 1 / 16
"""An assessment stands while its targets move by less than this share of the gap to them."""


@rare_step
def assess(
    rivals: Records[Rival], start: int, stop: int, leader: Leader, seen: Histograms, radio: Radio
) -> bool:
    """Assess anew those of these channels that need it. Say whether one overtakes the leader."""
    overtakes = False
    for channel in range(nonnegative(start), stop):
        if radio.pays_hops & leader.may_probe:
            hops.set_needed_fallback(seen, radio, leader.reward, channel)
        rival, probe = rivals[channel], best_probe(leader, seen, radio, channel)
        as_backup = _as_backup(leader, seen, radio, channel)
        if not _still_stands(rival, channel, leader, seen, probe, as_backup[0]):
            overtakes |= _assess(rival, channel, leader, seen, radio, probe, as_backup)
    return overtakes


@step
def _still_stands(
    rival: Rival, channel: int, leader: Leader, seen: Histograms, probe: Probe, backup_target: float
) -> bool:
    """Whether so little has changed that the rival need not be assessed again."""
    unchanged = (_observed(seen, channel) == rival.observed) & (leader.prober == rival.prober)
    drift = max(
        abs(leader.reward - rival.leader_reward),
        abs(backup_target - rival.backup_target),
        abs(probe.fallback - rival.fallback),
        abs(probe.price.cost - rival.cost),
    )
    return unchanged & (leader.observed < rival.expiry) & (drift < rival.slack)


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


@step
def _assess(
    rival: Rival,
    channel: int,
    leader: Leader,
    seen: Histograms,
    radio: Radio,
    probe: Probe,
    as_backup: tuple[float, float],
) -> bool:
    """Set the rival's gaps and targets, and say whether it has overtaken the leader."""
    blind, trusts_readings = seen.rows[channel, BLIND], seen.probe_row == BLIND
    price, fallback = probe.price, probe.fallback
    if blind.observed == 0:
        guess = _UNTRIED_SHARE * seen.rows[leader.best, BLIND].throughput
        probes = leader.may_probe & trusts_readings & (fallback - price.cost > guess)
        rival.due, rival.role, rival.is_settled = -1.0, PROBED if probes else SENT_ON, True
        return False

    send_gap, probe_gap = leader.reward - blind.throughput, np.inf
    backup_target, backup_gap = as_backup
    # The target has been rounded, so only the gap tells an exact tie.
    to_backup_target = backup_target - blind.throughput if backup_gap else 0.0
    backup_gap = max(backup_gap, 0.0)
    rival.pair_target, rival.pair_gap = _as_partner(probe, seen, channel)
    if leader.may_probe:
        probe_gap = leader.reward - histograms.probe_reward(seen, price, channel, fallback)[0]
    loss, cheapest = send_gap, SENT_ON
    if trusts_readings & (probe_gap < loss):
        loss, cheapest = probe_gap, PROBED
    # A backup is observed only at a fallback, and those must be frequent enough to serve.
    if (backup_gap < loss) & (leader.backup_use * leader.observed > 2 * blind.observed):
        loss, cheapest = backup_gap, BACKUP

    leads = (channel == leader.channel) | (channel == leader.partner)
    backs = channel == leader.backup  # The leader's fallbacks observe it at no loss.
    rival.tests_sends = not (backs | (leads & (leader.row == BLIND)))
    tests_readings = not (leads & (leader.row == seen.probe_row))
    rival.tests_probes = leader.may_probe & (
        rival.tests_sends if trusts_readings else tests_readings
    )
    rival.send_gap, rival.backup_gap, rival.probe_gap = send_gap, backup_gap, probe_gap
    rival.loss, rival.role, rival.backup_use = loss, cheapest, leader.backup_use
    if radio.transmitters > 1:  # Keeps identical learners out of step.
        rival.jitter = 1 + radio.rng.random()

    lead = min(probe_gap, to_backup_target)
    rival.slack, rival.expiry = _DRIFT * lead, 4 * leader.observed
    rival.observed, rival.prober, rival.fallback = _observed(seen, channel), leader.prober, fallback
    rival.leader_reward, rival.backup_target = leader.reward, backup_target
    rival.cost, rival.keep_share, rival.top_seen = price.cost, price.keep_share, leader.top_seen
    set_bound(rival, channel, seen, radio)
    return bool(lead < 0)
