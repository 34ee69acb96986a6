"""When each channel is next worth observing, and the cheapest way to do it."""

from typing import Any

import numpy as np

from channelsim.arrays import Floats, new_record
from channelsim.jit import rare_step, step
from channelsim.policies.experience import BLIND, Experience, probe_worth
from channelsim.policies.imed_index import probe_due, send_due
from channelsim.policies.imed_leader import TIE, backup_of, fallback_on
from channelsim.radio import Radio

BY_SEND, BY_PROBE, AS_BACKUP = range(3)


def new_rivals(channels: int) -> Any:
    """Each channel is `due` when the leader has been observed that often, in that `way`."""
    return np.full(channels, new_record(due=0.0, way=BY_SEND))


@step
def _price(radio: Radio, cost: float, gap: float, T) -> float:
    """An observation's cost over the gap that it tests: cheap ones come sooner."""
    tie = TIE * radio.max_rate
    return max((cost + tie) / (max(gap, 0.0) + tie), T[5]) ** T[6] if tie > 0 else 1.0


@step
def _offer(rival: Any, due: float, way: int) -> None:
    if due < rival.due:
        rival.due, rival.way = due, way


@rare_step
def assess(
    rival: Any,
    channel: int,
    leader: Any,
    seen: Experience,
    radio: Radio,
    scratch: Floats,
    probing: bool,
    T,
) -> bool:
    """Set the rival's due time and way, and say whether it has overtaken the leader."""
    blind, top_seen = seen.rows[channel, BLIND], leader.top_seen
    fallback = fallback_on(seen, radio, backup_of(leader, channel))
    send_gap, probe_gap = leader.worth - blind.worth, np.inf
    if probing:
        probe_gap = leader.worth - probe_worth(seen, radio, channel, fallback)[0]
    one_law, leads = seen.probe_row == BLIND, channel == leader.channel

    if blind.observed == 0:
        # Of a channel that is yet unknown, a send is guessed to lose a quarter.
        cheap = (
            probing
            and one_law
            and fallback - radio.cost > 0.75 * seen.rows[leader.best, BLIND].worth
        )
        rival.due, rival.way = -1.0, BY_PROBE if cheap else BY_SEND
        return False

    cost, way = send_gap, BY_SEND
    if one_law and probe_gap < cost:
        cost, way = probe_gap, BY_PROBE
    backs_up = leader.backup_use > 0 and channel != leader.prober and channel != leader.best
    backup_gap = radio.backup_share * (leader.backup_target - blind.worth)
    fallbacks = leader.backup_use * seen.rows[leader.channel, leader.row].observed
    if backs_up and backup_gap < cost and fallbacks > T[7] * blind.observed:
        cost, way = max(backup_gap, 0.0), AS_BACKUP

    rival.due = np.inf
    if not (leads and leader.row == BLIND):
        due = send_due(scratch, seen, radio, channel, BLIND, leader.worth, top_seen, T)
        _offer(rival, due * _price(radio, cost, send_gap, T), way)
        if backs_up:
            due = send_due(scratch, seen, radio, channel, BLIND, leader.backup_target, top_seen, T)
            _offer(rival, due * _price(radio, cost, backup_gap, T) / leader.backup_use, way)
    if probing and not (leads and leader.row == seen.probe_row):
        due = probe_due(scratch, seen, radio, channel, fallback, leader.worth, top_seen, T)
        if one_law:
            _offer(rival, due * _price(radio, cost, probe_gap, T), way)
        else:
            _offer(rival, due, BY_PROBE)
    if radio.transmitters > 1:
        rival.due *= 1 + radio.rng.random()
    return bool(probe_gap < 0 or blind.worth > leader.backup_target)
