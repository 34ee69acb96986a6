"""IMED's index, as a time: how often the leader may be played before a rival is due again.

With N observations and a divergence D, IMED's time is N exp(N D). Its D must allow that any channel
may now and then reach the top rate, which costs many observations where none comes near it. So
there are two tests, and the earlier counts: a bold one, which allows for no rate above the highest
yet seen on any channel, and IMED's own as a backstop, put off by a constant factor.
"""

import math

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import rare_step
from channelsim.policies.imed.divergence import VALUE, delivery_divergence, mean_divergence

_BOLD_WEIGHT = 1.4
_BACKSTOP_DELAY = 10.0
_RIVALS_PER_DELAY = 8
"""Among K rivals each is less likely to be the best, so every test waits 1 + K / 8 as long."""


@rare_step
def due_time(
    law: Floats,
    names_rate: bool,
    observed: int,
    rivals: int,
    target: float,
    top_seen: float,
    top: float,
) -> float:
    """For a law whose mean, or its delivery if it `names_rate`, must reach `target` to win."""
    if observed == 0:
        return 0.0 if target < top else np.inf
    for atom in range(len(law)):
        top_seen = max(top_seen, law[atom, VALUE])
    due, top = np.inf, max(top, top_seen)
    # A channel that has shown only one rate may be all or nothing: its backstop does not wait.
    backstop = _BACKSTOP_DELAY if len(law) > 1 else 1.0
    for ceiling, weight, delay in (top_seen, _BOLD_WEIGHT, 1.0), (top, 1.0, backstop):
        soonest = observed * delay * (1 + rivals / _RIVALS_PER_DELAY)
        if soonest < due:
            if names_rate:
                evidence = observed * delivery_divergence(law, target, ceiling)
            else:
                evidence = observed * mean_divergence(law, target, ceiling)
            # Such bad luck is rarer than exp(-N D) by about this root, as in a normal tail.
            due = min(due, soonest * math.exp(weight * evidence) * math.sqrt(1 + 4 * evidence))
    return due
