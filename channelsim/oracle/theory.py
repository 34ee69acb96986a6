"""What follows from the statistics alone: gaps, break-even prices and the paper's bound."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import brentq

from channelsim.oracle.best import PRECISION, Action, Oracle
from channelsim.radio.base import NO_CHANNEL


class Gap(NamedTuple):
    """An action, its expected reward, and how far that falls short of ν*, in Mbit/s."""

    action: Action
    reward: float
    gap: float


def best_actions(oracle: Oracle, most: int) -> list[Gap]:
    """The best few sends and probes with a fixed backup, best first; a send wins a tie.

    Where hops are paid, the radio is on the oracle's first channel, and an action's reward counts
    what later slots gain or lose by the channel that it ends on.
    """
    tuned, channels = oracle.action().channel, range(len(oracle.statistics))
    send_cost, here = oracle.prices.send_cost, np.r_[oracle.tuning_values, 0][tuned]
    sends = oracle.send_totals(tuned)
    totals = {Action(i, False, NO_CHANNEL): sends[i] for i in channels}
    if send_cost:
        totals[Action(NO_CHANNEL, False, NO_CHANNEL)] = send_cost + here
    pairs = np.array([oracle.pair_totals(tuned, i) for i in channels])
    if len(channels) > 1 or not (oracle.measured or send_cost):
        np.fill_diagonal(pairs, -np.inf)  # A backup is never worse than none.
    for i in np.argsort(-pairs.max(axis=1))[:most].tolist():
        for j in np.argsort(-pairs[i])[:most].tolist():
            if pairs[i, j] > -np.inf:
                totals[Action(i, True, NO_CHANNEL if i == j else j)] = pairs[i, j]
    gaps = []
    for action in sorted(totals, key=lambda action: -totals[action])[:most]:
        reward = float(totals[action] - here - send_cost)
        gap = oracle.reward - reward
        gaps.append(Gap(action, reward, gap if gap > PRECISION * abs(oracle.reward) else 0.0))
    return gaps


def break_even(gain: Callable[[float], float], limit: float) -> float:
    """The price from which the oracle's `gain` is gone, or falls no further by `limit`.

    The gain is convex in a price and may be flat from there on, so secants approach that point
    from below. Only a fitted oracle's gain can take them past it.
    """
    floor = max(gain(limit), 0.0)
    if (tolerance := PRECISION * (gain(0) - floor)) <= PRECISION**2 * floor:
        return 0.0
    before, price = 0.0, limit / 2
    while gain(price) - floor <= tolerance and price > PRECISION**2 * limit:
        price /= 2
    while (left := gain(price) - floor) > tolerance:
        fall = (gain(before) - gain(price)) / (price - before)
        before, price = price, min(price + left / fall, limit) if fall > 0 else limit
    return price if left > -tolerance else brentq(lambda at: gain(at) - floor, before, price)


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
