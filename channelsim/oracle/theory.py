"""What follows from the statistics alone: gaps, break-even prices and the paper's bound."""

import math
from typing import NamedTuple

import numpy as np

from channelsim.oracle.best import PRECISION, Oracle
from channelsim.radio.rewards import new_price
from channelsim.radio.turn import NO_CHANNEL


class Gap(NamedTuple):
    """An action, its expected reward, and how far that falls short of ν*, in Mbit/s."""

    channel: int
    probes: bool
    backup: int
    reward: float
    gap: float


def best_actions(oracle: Oracle, most: int) -> list[Gap]:
    """The best few sends and probes with a fixed backup, best first; a send wins a tie."""
    actions = [
        (i, False, NO_CHANNEL, float(reward)) for i, reward in enumerate(oracle.send_rewards)
    ]
    channels = len(actions)
    for i in np.argsort(-oracle.probe_rewards)[:most].tolist():
        rewards = oracle.pair_rewards(i)
        backups = [j for j in np.argsort(-rewards)[:most].tolist() if j != i]
        actions += [(i, True, j, float(rewards[j])) for j in backups]
    if channels == 1 and oracle.measured:
        actions.append((0, True, NO_CHANNEL, float(oracle.probe_rewards[0])))
    actions.sort(key=lambda action: -action[3])

    def gap(reward: float) -> float:
        return oracle.reward - reward if oracle.reward - reward > PRECISION * oracle.reward else 0.0

    return [Gap(*action, gap(action[3])) for action in actions[:most]]


def break_even_cost(oracle: Oracle) -> float:
    """The cost above which no probe beats sending, at the oracle's airtime."""
    free = Oracle(oracle.statistics, oracle.price._replace(cost=0.0), oracle.measured)
    return free.reward - free.no_probe_reward


def at_airtime(oracle: Oracle, share: float) -> Oracle:
    """The oracle if a probe took this share of a slot."""
    cost, keep_share, backup_share = oracle.price
    price = new_price(cost, share, keep_share - backup_share)
    return Oracle(oracle.statistics, price, oracle.measured)


def break_even_airtime(oracle: Oracle) -> float:
    """The share of a slot above which no probe beats sending, at the oracle's cost."""
    from scipy.optimize import brentq

    if not at_airtime(oracle, 0).probes:
        return 0.0
    no_probe_reward = oracle.no_probe_reward
    return brentq(
        lambda share: at_airtime(oracle, share).probe_rewards.max() - no_probe_reward, 0, 1
    )


def epsilon(oracle: Oracle) -> float | None:
    """The least P(r_i <= μ_j) over i != j, which the paper assumes to be above 0."""
    if len(oracle.statistics) < 2:
        return None
    means = np.array([channel.mean_rate for channel in oracle.statistics])
    return min(
        channel.probability_at_most(np.delete(means, i).min())
        for i, channel in enumerate(oracle.statistics)
    )


def action_regret_bound(channels: int, slots: int, epsilon: float, rate_range: float) -> float:
    """The paper's gap-independent bound on UCBP's regret, less its term R_ref, scaled by R.

    R (4 sqrt(6 K T ln T) / ε + 2 π² K² / 3 + K), for K channels and T slots.
    """
    exploring = 4 * math.sqrt(6 * channels * slots * math.log(slots)) / epsilon
    return rate_range * (exploring + 2 * math.pi**2 * channels**2 / 3 + channels)
