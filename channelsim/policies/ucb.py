"""The upper confidence bound that UCB1, UCBP and the other UCB policies share.

An arm with N observations of mean m has the bound m + b in slot t, with the bonus
b = R sqrt(α ln t / N). R is the range of the rates, and α the key `exploration`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record
from channelsim.core.jit import step
from channelsim.radio.base import Radio

NO_ARM = -1
TIE = 1e-9  # Indices of rewards in [0, 1] that are closer than this are equal but for rounding.


class _Opening(Record):
    tried: int = 0


class Arms(NamedTuple):
    """Each arm's observations so far. Every array has the shape (arms,)."""

    exploration: float
    counts: Floats
    total: Floats
    mean: Floats
    uncertainty: Floats  # 1 / sqrt(N), so that b = `bonus_scale` x uncertainty.
    opening_order: Ints
    opening: _Opening


def opening_order(radio: Radio, arms: int) -> Ints:
    """The order in which to try the arms first: a random one if there are other transmitters."""
    return radio.rng.permutation(arms) if radio.transmitters > 1 else np.arange(arms)


def new_arms(radio: Radio, arms: int, exploration: float) -> Arms:
    counts, total, mean, uncertainty = np.zeros((4, arms))
    order = opening_order(radio, arms)
    return Arms(exploration, counts, total, mean, uncertainty, order, _Opening())


@step
def untried_arm(arms: Arms) -> int:
    """The next arm of the opening round, in which each is played once; after it, `NO_ARM`."""
    tried = arms.opening.tried
    if tried == len(arms.counts):
        return NO_ARM
    arms.opening.tried = tried + 1
    return int(arms.opening_order[tried])


@step
def bonus_scale(arms: Arms, radio: Radio, slot: int) -> float:
    """R sqrt(α ln t): the factor of the bonus that all arms share."""
    return (radio.max_rate - radio.min_rate) * math.sqrt(arms.exploration * math.log(slot))


@step
def upper_bound(arms: Arms, scale: float, arm: int | slice) -> Any:
    """m + b, where `scale` is this slot's `bonus_scale`."""
    return arms.mean[arm] + scale * arms.uncertainty[arm]


@step
def add_observation(arms: Arms, radio: Radio, arm: int, value: float) -> None:
    _set_sums(arms, radio, arm, arms.counts[arm] + 1, arms.total[arm] + value)


@step
def forget_observation(arms: Arms, radio: Radio, arm: int, value: float) -> None:
    """Undo `add_observation`. An arm that is left with none has an infinite bound."""
    if arms.counts[arm] > 1:
        _set_sums(arms, radio, arm, arms.counts[arm] - 1, arms.total[arm] - value)
    else:
        arms.counts[arm], arms.total[arm], arms.mean[arm] = 0, 0, np.inf


@step
def _set_sums(arms: Arms, radio: Radio, arm: int, count: float, total: float) -> None:
    arms.counts[arm], arms.total[arm], arms.mean[arm] = count, total, total / count
    arms.uncertainty[arm] = 1 / math.sqrt(count + jitter(radio))


@step
def jitter(radio: Radio) -> float:
    """A random part of a count, without which learners with one history would collide for ever."""
    return radio.rng.random() if radio.transmitters > 1 else 0.0


@step
def unit_reward(radio: Radio, rate: float) -> float:
    """A send's feedback, scaled to [0, 1]. With acknowledgements alone, a lost frame reads 0."""
    least = 0.0 if radio.acks_only else radio.min_rate
    return min((rate - least) / (radio.max_rate - least), 1.0) if rate > least else 0.0
