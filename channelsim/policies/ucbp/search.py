"""The exact maximum of UCBP's K² indices, found without computing most of them. It adds only speed.

Few indices are ever near the top, so the search scans a shortlist. An observation lifts an index by
no more than it lifts the channel's mean, which uses up that channel's headroom, as the probed
channel and as the backup. Every action off the list has

    index + headroom_i + headroom_j <= ceiling + what the bonuses have grown since

When a headroom runs out, that channel's actions are checked again. When the list's best falls
below the ceiling, the list is rebuilt. The pair (i, i) stands for sending on i. Many slots need no
scan, since the last one's best action, the *leader*, is still above a bound on its rivals.

All that is of the indices after a hop. Where hops are paid, the actions on the channel that the
radio is tuned to have higher ones, and those K are computed in every slot. Where too many
indices are near the top the list gives way: for a while to `table.py`, and among many channels for
good to `envelope.py`.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Bools, Floats, Ints, Record
from channelsim.core.jit import disjoint_step, nonnegative, rare_step, step
from channelsim.policies.ucbp.envelope import Envelope, best_by_envelope, note_in_envelope
from channelsim.policies.ucbp.index import ROUNDING, Estimates, probe_index, send_index
from channelsim.policies.ucbp.table import Crowding, best_in_table, new_crowding, table_slots
from channelsim.radio.base import Radio
from channelsim.radio.rewards import ELSEWHERE, common_price

_PROBED, _BACKUP = range(2)
_DEPTH = 6  # How many margins below the best index the ceiling lies.


class _Status(Record):
    scale: float = 0.0  # This slot's R sqrt(α ln t).
    length: int = 0
    leader: int = 0  # Its place on the list.
    rivals: float = np.inf  # The bound, less what the bonuses have grown since the list was built.
    scanned: int = 0
    """How many indices have been scanned since the list was built; at most about `budget`."""
    budget: int = 0
    margin: float = 0.0
    ceiling: float = np.inf
    listed_scale: float = 0.0
    """The scale when the list was built; the next two are of that time too."""
    listed_cost: float = 0.0
    top_uncertainty: float = 0.0
    least_share: float = 0.0  # No bonus is weighed by less.
    table_slots: int = 0  # How many more are played without the list.


class Search(NamedTuple):
    status: _Status
    shortlist: Ints  # (place, 2): the pairs (i, j).
    listed: Bools  # (K, K): whether each pair is on the shortlist.
    headroom: Floats
    """(role, channel): how far its indices may still rise before they are checked again."""
    scratch: Floats
    crowding: Crowding | None


def new_search(radio: Radio) -> Search:
    channels, most_taken = radio.channels, (radio.hop_shares + radio.airtime_shares).max()
    least_share = max(0.0, 1 - most_taken - radio.switch_shares.max())
    return Search(
        _Status(margin=radio.max_rate / 64, budget=channels**2 + 8000, least_share=least_share),
        np.zeros((channels**2, 2), np.uint16),  # Unsigned indices need no test for a wraparound.
        np.zeros((channels, channels), bool),
        np.full((2, channels), np.inf),
        np.zeros(channels),
        new_crowding(radio),
    )


@step
def best_pair(
    search: Search,
    envelope: Envelope | None,
    estimates: Estimates,
    radio: Radio,
    scale: float,
    tuned: int,
) -> tuple[int, int]:
    """The pair with the highest index. `scale` never falls from call to call."""
    search.status.scale = scale
    if envelope is None:  # Numba compiles only the branch that is taken.
        i, j, highest = _best_of_few(search, search.crowding, estimates, radio)
    else:
        i, j, highest = best_by_envelope(envelope, estimates, radio, scale)
    if radio.pays_hops:
        indices = search.scratch
        _write_row(indices, estimates, radio, scale, tuned, tuned)
        for backup in range(len(indices)):
            if indices[backup] > highest:
                i, j, highest = tuned, backup, indices[backup]
    return i, j


@step
def best_of_all(
    indices: Floats,
    estimates: Estimates,
    radio: Radio,
    scale: float,
    tuned: int,
    proposed: tuple[int, int],
) -> tuple[int, int]:
    """The pair with the highest index under any bonus, from all K². `indices` is scratch.

    The `proposed` pair wins a tie, also one that rounding has broken.
    """
    tuned = tuned if radio.pays_hops else ELSEWHERE
    best, highest, of_proposed = proposed, -np.inf, -np.inf
    for i in range(radio.channels):
        _write_row(indices, estimates, radio, scale, tuned, i)
        for j in range(radio.channels):
            if indices[j] > highest:
                best, highest = (i, j), indices[j]
        if i == proposed[0]:
            of_proposed = indices[proposed[1]]
    return best if highest - of_proposed > ROUNDING * abs(highest) else proposed


@step
def note_change(
    search: Search,
    envelope: Envelope | None,
    estimates: Estimates,
    radio: Radio,
    channel: int,
    before: tuple[float, float],
) -> None:
    """Take in an observation of a channel, whose mean and uncertainty were those `before`."""
    if envelope is None:
        if not search.status.table_slots:
            _use_headrooms(search, estimates, radio, channel, before)
    else:
        note_in_envelope(envelope, estimates, radio, channel, before)


@step
def _best_of_few(
    search: Search, crowding: Crowding | None, estimates: Estimates, radio: Radio
) -> tuple[int, int, float]:
    status = search.status
    if crowding is None or not status.table_slots:
        return _best_listed(search, estimates, radio)
    i, j, highest = best_in_table(search.scratch, estimates, radio, status.scale)
    status.table_slots -= 1
    if not status.table_slots:
        _rebuild(search, estimates, radio, highest)
    return i, j, highest


@step
def _best_listed(search: Search, estimates: Estimates, radio: Radio) -> tuple[int, int, float]:
    status = search.status
    status.scanned += status.length
    growth = 2 * (status.scale - status.listed_scale) * status.top_uncertainty
    highest = _listed_index(search, estimates, radio, nonnegative(status.leader))
    is_repriced = status.listed_cost != common_price(radio).cost
    if highest <= status.rivals + growth or is_repriced:
        highest = _scan(search, estimates, radio, growth)
    if highest < status.ceiling + growth or status.scanned > status.budget or is_repriced:
        status.table_slots = table_slots(search.crowding, radio, status.length)
        _adapt_margin(status, radio)
        _rebuild(search, estimates, radio, highest)
        highest = _scan(search, estimates, radio, 0.0)
    best = nonnegative(status.leader)
    return int(search.shortlist[best, 0]), int(search.shortlist[best, 1]), highest


@step
def _use_headrooms(
    search: Search, estimates: Estimates, radio: Radio, channel: int, before: tuple[float, float]
) -> None:
    """Take from a channel's headroom the most that its latest observation has added to an index."""
    (arms, pairs, _), (old_mean, old_uncertainty) = estimates, before
    rise = max(0.0, arms.mean[channel] - old_mean + pairs.rounding * pairs.inverse_count[channel])
    least_scale = search.status.least_share * search.status.listed_scale
    rise -= least_scale * (old_uncertainty - arms.uncertainty[channel])
    search.status.rivals += max(rise, 0.0)
    for role in range(2):
        search.headroom[role, channel] -= rise
        if search.headroom[role, channel] < 0:
            _renew_headroom(search, estimates, radio, role, channel)


@step
def _index(estimates: Estimates, radio: Radio, scale: float, i: int, j: int) -> float:
    if i == j:
        return send_index(estimates, radio, scale, ELSEWHERE, i)
    return probe_index(estimates, radio, scale, ELSEWHERE, i, j)


@disjoint_step
def _write_row(
    indices: Floats, estimates: Estimates, radio: Radio, scale: float, tuned: int, i: int
) -> None:
    """The indices of all actions on i, in a loop that runs on vector instructions."""
    for j in range(len(indices)):
        indices[j] = probe_index(estimates, radio, scale, tuned, i, j)
    indices[i] = send_index(estimates, radio, scale, tuned, i)


@step
def _enlist(search: Search, i: int, j: int) -> None:
    place = search.status.length
    search.listed[i, j] = True
    search.shortlist[place, 0], search.shortlist[place, 1] = i, j
    search.status.length = place + 1


@step
def _listed_index(search: Search, estimates: Estimates, radio: Radio, place: int) -> float:
    i, j = search.shortlist[place, 0], search.shortlist[place, 1]
    return _index(estimates, radio, search.status.scale, i, j)


@step
def _scan(search: Search, estimates: Estimates, radio: Radio, growth: float) -> float:
    """Find the shortlist's leader, and return its index."""
    status, leader, highest, second = search.status, 0, -np.inf, -np.inf
    for place in range(status.length):
        index = _listed_index(search, estimates, radio, place)
        second = max(second, min(index, highest))
        if index > highest:
            leader, highest = place, index
    status.leader = leader
    status.rivals = max(second - growth, status.ceiling) + ROUNDING * abs(highest)
    return highest


@step
def _adapt_margin(status: _Status, radio: Radio) -> None:
    """Seek the margin at which scans cost as much as rebuilds."""
    status.margin *= 0.8 if status.scanned > status.budget / 4 else 1.25
    status.margin = min(max(status.margin, 1e-12 * radio.max_rate), radio.max_rate)


@rare_step
def _rebuild(search: Search, estimates: Estimates, radio: Radio, highest: float) -> None:
    """List the actions near `highest`."""
    status, shortlist, listed, headroom, indices, _ = search
    status.leader, status.rivals = 0, np.inf
    status.ceiling = highest - _DEPTH * status.margin
    status.listed_scale, status.listed_cost = status.scale, common_price(radio).cost
    for place in range(status.length):
        listed[shortlist[place, 0], shortlist[place, 1]] = False
    status.length, status.scanned, status.top_uncertainty = 0, 0, 0.0
    threshold, channels = status.ceiling - 2 * status.margin, radio.channels
    for i in range(channels):
        headroom[_PROBED, i] = headroom[_BACKUP, i] = status.margin
        status.top_uncertainty = max(status.top_uncertainty, estimates.arms.uncertainty[i])
        _write_row(indices, estimates, radio, status.scale, ELSEWHERE, i)
        found = 0
        for j in range(channels):  # Free of branches, so that it runs on vector instructions.
            found += indices[j] >= threshold
        for j in range(channels if found else 0):
            if indices[j] >= threshold:
                _enlist(search, i, j)


@rare_step
def _renew_headroom(
    search: Search, estimates: Estimates, radio: Radio, role: int, channel: int
) -> None:
    """List the channel's actions that have no slack, and give it half of the least."""
    (status, _, listed, headroom, indices, _), channel = search, nonnegative(channel)
    if role == _PROBED:
        _write_row(indices, estimates, radio, status.scale, ELSEWHERE, channel)
    else:
        for i in range(len(indices)):
            indices[i] = _index(estimates, radio, status.scale, nonnegative(i), channel)
    limit, room, of_others = status.ceiling - status.margin, radio.max_rate, headroom[1 - role]
    for other in range(len(indices)):
        other = nonnegative(other)
        i, j = (channel, other) if role == _PROBED else (other, channel)
        slack = limit - of_others[other] - indices[other]
        if slack <= 0 and not listed[i, j]:
            _enlist(search, i, j)
        room = min(room, room if listed[i, j] else slack)
    headroom[role, channel] = status.margin + room / 2
