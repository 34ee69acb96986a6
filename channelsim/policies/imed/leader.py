"""The leader: the action with the highest estimated reward, and what it takes to displace it."""

import numpy as np

from channelsim.core.arrays import Ints, Record
from channelsim.core.jit import rare_step, step
from channelsim.policies.imed import histograms
from channelsim.policies.imed.histograms import BLIND, Histograms
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import TIE, Price, if_backup, probe_price


class Leader(Record):
    channel: int = 0
    reward: float = 0.0
    row: int = BLIND  # The row of its channel that it fills, and that has been `observed` so often.
    observed: int = 0
    best: int = 0  # The best channel to send on; `second` is the next.
    second: int = 0
    backup_target: float = 0.0
    """A channel with a higher throughput would win as the backup of a probe of `prober`."""
    prober: int = 0
    backup_use: float = 0.0  # The share of those probes that would fall back.
    top_seen: float = 0.0
    probes: bool = False
    may_probe: bool = True


@step
def best_probe(
    leader: Leader, seen: Histograms, radio: Radio, channel: int
) -> tuple[int, Price, float]:
    """For a probe of `channel`: the best backup j, the price, and the fallback g m_j."""
    backup = leader.second if channel == leader.best else leader.best
    price = probe_price(radio, NO_CHANNEL, channel, backup)
    if backup == NO_CHANNEL:
        return backup, price, 0.0
    return backup, price, if_backup(price, seen.rows[backup, BLIND].throughput)


@rare_step
def elect(leader: Leader, seen: Histograms, radio: Radio, order: Ints) -> None:
    """Find the best action. A tie goes to sending, and then to the first channel in `order`."""
    leader.best = leader.second = NO_CHANNEL
    leader.reward = second_reward = -np.inf
    for channel in order:
        histograms.summarise_channel(seen, radio, channel)
        blind, probed = seen.rows[channel, BLIND], seen.rows[channel, seen.probe_row]
        leader.top_seen = max(leader.top_seen, blind.top_rate, probed.top_rate)
        if blind.throughput > leader.reward:
            leader.second, second_reward = leader.best, leader.reward
            leader.best, leader.reward = channel, blind.throughput
        elif blind.throughput > second_reward:
            leader.second, second_reward = channel, blind.throughput
    leader.channel, leader.probes, leader.row = leader.best, False, BLIND
    leader.prober, leader.backup_target, leader.backup_use = NO_CHANNEL, leader.reward, 0.0
    if leader.may_probe:
        for channel in order:
            _, price, fallback = best_probe(leader, seen, radio, channel)
            reward, use = histograms.probe_reward(seen, price, channel, fallback)
            if reward > leader.reward + TIE * radio.max_rate:
                leader.channel, leader.probes, leader.row = channel, True, seen.probe_row
                leader.reward, leader.prober, leader.backup_use = reward, channel, use
        _lower_backup_target(leader, seen, radio)
    leader.observed = seen.rows[leader.channel, leader.row].observed


@step
def _lower_backup_target(leader: Leader, seen: Histograms, radio: Radio) -> None:
    """Lower it to where a probe of the best channel would draw level with the leader.

    That probe's reward is convex in the fallback, so Newton's method comes down to it from above.
    """
    price = probe_price(radio, NO_CHANNEL, leader.best, leader.second)
    fallback = if_backup(price, seen.rows[leader.best, BLIND].throughput)
    while True:
        reward, use = histograms.probe_reward(seen, price, leader.best, fallback)
        if reward <= leader.reward + TIE * radio.max_rate or use == 0:
            return
        fallback -= (reward - leader.reward) / use
        leader.prober, leader.backup_use = leader.best, use
        leader.backup_target = fallback / price.backup_share
