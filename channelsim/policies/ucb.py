"""The running means and exploration bonuses that the UCB family shares."""

import math
from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, new_record
from channelsim.core.jit import step
from channelsim.radio.base import Radio


class Means(NamedTuple):
    """An arm's index is `mean + bonus_scale(...) x weight`."""

    exploration: float
    counts: Floats
    total: Floats
    mean: Floats
    weight: Floats
    """1 / sqrt(count)."""
    opening_order: Ints
    opening: Any


def opening_order(radio: Radio, arms: int) -> Ints:
    """The order in which to try arms first: among other transmitters, a private one."""
    return radio.rng.permutation(arms) if radio.transmitters > 1 else np.arange(arms)


def new_means(radio: Radio, arms: int, exploration: float) -> Means:
    count, total, mean, weight = np.zeros((4, arms))
    order = opening_order(radio, arms)
    return Means(exploration, count, total, mean, weight, order, new_record(tried=0))


@step
def untried_arm(means: Means) -> int:
    """The next arm of the opening round, or -1 after it."""
    tried = means.opening.tried
    if tried == len(means.counts):
        return -1
    means.opening.tried = tried + 1
    arm: int = means.opening_order[tried]
    return arm


@step
def bonus_scale(means: Means, radio: Radio, slot: int) -> float:
    """R sqrt(α ln t)."""
    return (radio.max_rate - radio.min_rate) * math.sqrt(means.exploration * math.log(slot))


@step
def add_observation(means: Means, radio: Radio, arm: int, value: float) -> None:
    count, total = means.counts[arm] + 1, means.total[arm] + value
    means.counts[arm], means.total[arm], means.mean[arm] = count, total, total / count
    if radio.transmitters > 1:
        # Learners with one history would collide for ever; a random part of a count parts them.
        count += radio.rng.random()
    means.weight[arm] = 1 / math.sqrt(count)
