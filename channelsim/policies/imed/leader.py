"""The action that looks best, and what it takes to displace it."""

from typing import Any

import numpy as np

from channelsim.core.arrays import Ints, new_record
from channelsim.core.jit import rare_step, step
from channelsim.policies.base import NO_CHANNEL
from channelsim.policies.imed.histograms import BLIND, Experience, probe_worth, summarise_channel
from channelsim.radio.base import Radio

TIE = 1e-12
"""Worths this close, as a share of the top rate, are equal but for rounding."""


def new_leader(probing: bool) -> Any:
    """The leader sends on `channel` or `probes` it, and so fills a `row`, `observed` so often.

    The channels `best` and `second` have the greatest blind worths. One whose blind worth passed
    `backup_target` would win as the backup of `prober`, and be used in `backup_use` of its probes.
    """
    return new_record(
        channel=0,
        worth=0.0,
        best=0,
        second=0,
        prober=0,
        backup_target=0.0,
        backup_use=0.0,
        top_seen=0.0,
        row=BLIND,
        observed=0,
        probes=False,
        probing=probing,
    )


@step
def backup_of(leader: Any, channel: int) -> int:
    backup: int = leader.second if channel == leader.best else leader.best
    return backup


@step
def fallback_on(seen: Experience, radio: Radio, backup: int) -> float:
    """g times the backup's blind worth."""
    return 0.0 if backup == NO_CHANNEL else radio.backup_share * seen.rows[backup, BLIND].worth


@rare_step
def elect(leader: Any, seen: Experience, radio: Radio, order: Ints) -> None:
    """Find the best action. A tie goes to sending, and then to the first channel in `order`."""
    leader.best = leader.second = NO_CHANNEL
    leader.worth = second_worth = -np.inf
    for channel in order:
        summarise_channel(seen, radio, channel)
        blind = seen.rows[channel, BLIND]
        leader.top_seen = max(leader.top_seen, blind.top, seen.rows[channel, seen.probe_row].top)
        if blind.worth > leader.worth:
            leader.second, second_worth = leader.best, leader.worth
            leader.best, leader.worth = channel, blind.worth
        elif blind.worth > second_worth:
            leader.second, second_worth = channel, blind.worth
    leader.channel, leader.probes, leader.row = leader.best, False, BLIND
    leader.prober, leader.backup_target, leader.backup_use = NO_CHANNEL, leader.worth, 0.0
    if leader.probing:
        for channel in order:
            fallback = fallback_on(seen, radio, backup_of(leader, channel))
            worth, use = probe_worth(seen, radio, channel, fallback)
            if worth > leader.worth + TIE * radio.max_rate:
                leader.channel, leader.probes, leader.row = channel, True, seen.probe_row
                leader.worth, leader.prober, leader.backup_use = worth, channel, use
        _lower_backup_target(leader, seen, radio)
    leader.observed = seen.rows[leader.channel, leader.row].observed


@step
def _lower_backup_target(leader: Any, seen: Experience, radio: Radio) -> None:
    """To where a probe of the best channel draws level. Its worth is convex: Newton's method."""
    fallback = fallback_on(seen, radio, leader.best)
    while True:
        worth, use = probe_worth(seen, radio, leader.best, fallback)
        if worth <= leader.worth + TIE * radio.max_rate or use == 0:
            return
        fallback -= (worth - leader.worth) / use
        leader.prober, leader.backup_use = leader.best, use
        leader.backup_target = fallback / radio.backup_share
