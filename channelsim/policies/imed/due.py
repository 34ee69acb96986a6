"""When a rival is due: a lower bound at once, and the time itself only if that bound is reached.

Among many channels the leader changes so often that most times are outdated before they matter.
"""

import numpy as np

from channelsim.core.arrays import Floats, Record
from channelsim.core.jit import rare_step, step
from channelsim.policies.imed import histograms
from channelsim.policies.imed.histograms import BLIND, Histograms
from channelsim.policies.imed.index import due_time, least_due_time
from channelsim.radio.base import Radio
from channelsim.radio.rewards import TIE, Price, after_probe, if_kept

SENT_ON, BACKUP, PROBED, PAIRED = range(4)
"""A channel's roles: the ways in which it can win. It is observed in one of the first three."""

_LEAST_PRICE = 0.01
_WEIGHT_WITH_HOPS = 0.7
"""Of an observation, as evidence: a pair can win by the errors of both, and a test sees one's."""


class Rival(Record):
    """A channel is `due` to be observed in `role` when the leader has been observed that often.

    The other fields hold what that is worked out from, and how far it may move.
    """

    due: float = 0.0
    role: int = SENT_ON
    is_settled: bool = True  # Until then `due` is a lower bound, and `role` the cheapest.
    tests_sends: bool = True  # Not if the leader fills its row `BLIND` anyway,
    tests_probes: bool = True  # and likewise for its readings.
    observed: int = 0
    prober: int = 0
    leader_reward: float = 0.0
    backup_target: float = 0.0
    pair_target: float = 0.0
    fallback: float = 0.0
    cost: float = 0.0
    keep_share: float = 1.0
    send_gap: float = 0.0  # The gap in a role is also what an observation in that role loses.
    backup_gap: float = 0.0
    probe_gap: float = 0.0
    pair_gap: float = 0.0
    loss: float = 0.0  # In the cheapest role.
    backup_use: float = 0.0
    top_seen: float = 0.0
    jitter: float = 1.0  # A factor of its time.
    slack: float = 0.0
    expiry: int = 0


@rare_step
def settle(
    rival: Rival, channel: int, may_probe: bool, seen: Histograms, radio: Radio, scratch: Floats
) -> None:
    """Set when the rival is due and in which role. It must be unobserved since its assessment."""
    weight = _WEIGHT_WITH_HOPS if radio.pays_hops & may_probe else 1.0
    price, fallback = _price(rival), rival.fallback
    cheapest, rival.due, rival.is_settled = rival.role, np.inf, True
    for role in PROBED, SENT_ON, BACKUP, PAIRED:  # The first often spares the rest.
        least = _least_time(rival, role, channel, seen, radio)
        if least == np.inf or least > rival.due:
            continue
        row, top = _row(seen, role), seen.channels[channel].max_rate
        top_seen, target = min(rival.top_seen, top), _target(rival, role)
        if role == PROBED:
            count = histograms.list_probe_outcomes(scratch, seen, radio, price, channel, fallback)
            top_seen, top, names_rate = if_kept(price, top_seen), if_kept(price, top), False
        else:
            names_rate = histograms.names_rates(radio)
            count = histograms.list_rates(scratch, 0, seen, radio, channel, BLIND, names_rate)
        observed = weight * seen.rows[channel, row].observed
        due = due_time(scratch[:count], names_rate, observed, radio.channels, target, top_seen, top)
        due = _priced(rival, role, seen, radio, due / weight)
        if due < rival.due or (due == rival.due and role < PROBED):
            rival.due, rival.role = due, cheapest if row == BLIND else PROBED
    rival.due *= rival.jitter


@step
def set_bound(rival: Rival, channel: int, seen: Histograms, radio: Radio) -> None:
    """Leave a rival that has just been assessed with a lower bound on what `settle` will find."""
    sent = _least_time(rival, SENT_ON, channel, seen, radio)
    backup = _least_time(rival, BACKUP, channel, seen, radio)
    probed = _least_time(rival, PROBED, channel, seen, radio)
    # A plan that a bound ends early is made again as it was, unless it has a way back.
    rival.due, rival.is_settled = 0.0 if radio.pays_hops else min(sent, backup, probed), False


@step
def _least_time(rival: Rival, role: int, channel: int, seen: Histograms, radio: Radio) -> float:
    """A lower bound on the time in one role. It is infinite if that role is not tested."""
    gap, row = _gap(rival, role), _row(seen, role)
    if not (rival.tests_probes if role == PROBED else rival.tests_sends & (gap < np.inf)):
        return np.inf
    summary, top = seen.rows[channel, row], seen.channels[channel].max_rate
    if radio.pays_hops or summary.observed == 0:
        return 0.0
    target, mean, low, high = _target(rival, role), summary.throughput, 0.0, top
    if role == PROBED:
        mean = target - gap
        high = top = max(top, rival.fallback)
        if row == BLIND:
            low, high = rival.fallback, after_probe(_price(rival), summary.top_rate, rival.fallback)
    elif not histograms.names_rates(radio):
        high = summary.top_rate
    due = least_due_time(summary.observed, radio.channels, mean, target - mean, low, high, top)
    return _priced(rival, role, seen, radio, due)


@step
def _priced(rival: Rival, role: int, seen: Histograms, radio: Radio, due: float) -> float:
    """A test's time, scaled by what an observation loses and what a find gains."""
    if _row(seen, role) == BLIND:
        # An observation that loses less than the gap that it tests comes sooner.
        tie = TIE * radio.max_rate
        due *= max(_LEAST_PRICE, (rival.loss + tie) / (max(_gap(rival, role), 0.0) + tie))
    return due / rival.backup_use if role == BACKUP else due  # It gains only at a fallback.


@step
def _price(rival: Rival) -> Price:
    """Of its probe, as far as a keep depends on it."""
    return Price(rival.cost, rival.keep_share, 0.0, 0.0)


@step
def _row(seen: Histograms, role: int) -> int:
    return seen.probe_row if role == PROBED else BLIND


@step
def _gap(rival: Rival, role: int) -> float:
    return (rival.send_gap, rival.backup_gap, rival.probe_gap, rival.pair_gap)[role]


@step
def _target(rival: Rival, role: int) -> float:
    reward = rival.leader_reward
    return (reward, rival.backup_target, reward + rival.cost, rival.pair_target)[role]
