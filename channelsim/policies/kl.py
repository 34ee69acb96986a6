"""The KL-UCB index (Garivier and Cappé, COLT 2011), which three of the baselines share.

An arm with N rewards in [0, 1], of mean m, has in round t the index max {q: N kl(m, q) <= ln t}.
It is held as x = -ln(1 - q), which ranks alike and keeps its precision where q is near 1. Solving
for it is slow, but whether it exceeds a given bound takes a few products.
"""

import math
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Ints, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.ucb import TIE, opening_order
from channelsim.radio.base import Radio

_CERTAIN = 1e300  # The index of an arm whose mean is 1. One with no rewards has infinity.
_LAST_STEP = 1e-6  # Newton's method then leaves an error of about its square.


class Arm(Record):
    rewards: float = 0.0  # N.
    total: float = 0.0
    average: float = 0.0  # m.
    entropy: float = 0.0  # -m ln m - (1 - m) ln(1 - m).
    at_average: float = 0.0  # -ln(1 - m).
    weight: float = 0.0  # N, with any jitter.
    restarted: int = 0  # The round after which it counts t.


class Clock(Record):
    t: int = 0  # The turns so far, with this one.
    log_t: float = 0.0
    arm: int = 0  # The one that was chosen last.


class Arms(NamedTuple):
    each: Records[Arm]
    order: Ints  # In which ties are broken.
    clock: Clock


def new_arms(radio: Radio) -> Arms:
    order = opening_order(radio, radio.channels)
    return Arms(Arm.array(radio.channels), order, Clock(arm=order[0]))


@step
def entropy(mean: float) -> float:
    """Of a Bernoulli variable, in nats."""
    if not 0 < mean < 1:
        return 0.0
    return -mean * math.log(mean) - (1 - mean) * math.log(1 - mean)


@step
def add_reward(arm: Arm, reward: float, jitter: float) -> None:
    arm.rewards += 1
    arm.total += reward
    arm.average = mean = arm.total / arm.rewards
    arm.entropy, arm.weight = entropy(mean), arm.rewards + jitter
    arm.at_average = -math.log(1 - mean) if mean < 1 else _CERTAIN


@step
def next_round(clock: Clock) -> None:
    clock.t += 1
    clock.log_t = math.log(clock.t)


@step
def log_age(arm: Arm, clock: Clock) -> float:
    """ln t, with t counted from the arm's restart."""
    return math.log(clock.t - arm.restarted) if arm.restarted else clock.log_t


@rare_step
def index(arm: Arm, log_t: float) -> float:
    """Solve kl = (1 - m) x - m ln q - entropy = ln t / N, convex in x, by Newton's method."""
    if not arm.rewards:
        return np.inf
    mean, x, level = arm.average, arm.at_average, log_t / arm.weight
    if mean == 1 or level == 0:
        return x
    x += level + math.sqrt(2 * level * mean / (1 - mean))  # From the normal approximation.
    for _ in range(50):
        q = 1 - math.exp(-x)
        change = ((1 - mean) * x - mean * math.log(q) - arm.entropy - level) * q / (q - mean)
        x -= change
        if abs(change) < _LAST_STEP * x:
            break
    return x


@step
def to_exceed(x: float) -> tuple[float, float]:
    """The bound that an index must pass to count as larger than x, as x and as ln q."""
    x = x * (1 + TIE) + TIE
    return x, math.log(1 - math.exp(-x))


@step
def exceeds(arm: Arm, log_t: float, bound: tuple[float, float]) -> bool:
    """Whether the arm's index is above a bound from `to_exceed`."""
    x, log_q = bound
    if not arm.rewards or x >= _CERTAIN:
        return not arm.rewards and x < np.inf
    divergence = (1 - arm.average) * x - arm.average * log_q - arm.entropy
    return (arm.at_average > x) | (arm.weight * divergence < log_t)


@step
def largest(arms: Arms) -> int:
    """The arm of the largest index. The one chosen last wins a tie, and is often the only solve."""
    each, order, clock = arms
    best = clock.arm
    bound = to_exceed(index(each[best], log_age(each[best], clock)))
    for channel in order:
        arm = each[channel]
        if exceeds(arm, log_age(arm, clock), bound) and channel != best:
            best, bound = channel, to_exceed(index(arm, log_age(arm, clock)))
    clock.arm = best
    return best
