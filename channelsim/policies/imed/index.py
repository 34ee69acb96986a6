"""IMED's index (Honda and Takemura, JMLR 2015), and the divergences that it is made of.

A rival with N observations has the index N D + ln N, where D is the smallest Kullback-Leibler
divergence from its empirical distribution to one that would beat the leader. Here the index is a
time, N exp(N D): the rival is due when the leader has been observed that often.

A distribution is a table `atoms` of shape (atoms, 2), with a probability and a value in each row.
"""

import math

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import rare_step, step

PROBABILITY, VALUE = range(2)

_RIVALS_PER_DELAY = 8
"""Among K candidates each is less likely to be the best, so a rival waits longer as K grows."""
_HEAD_START = 10_000
"""H, in slots. An observation loses no more for coming early, and a find pays longer."""
_CONCLUSIVE = 300.0
"""With this much evidence N D, no run is long enough for another test, and exp would overflow."""
_NEWTON_STEPS = 40
_TOLERANCE = 1e-5
_SAFETY = 0.999  # Keeps a bound on D under what Newton's method finds.


@rare_step
def due_time(
    atoms: Floats,
    names_rate: bool,
    observed: float,
    candidates: int,
    target: float,
    top_seen: float,
    top: float,
) -> float:
    """The index of a rival whose expected throughput must reach `target` to win.

    Among K `candidates` it is the earlier of two tests, but at least N (1 + K / 8):

        bold      K N exp(N D)                                   no rate above `top_seen`
        backstop  N² (exp(N D) - 1) (K - 1) / 8 - H / (K - 1)    no rate above `top`

    The backstop looks for bursts that have not been seen. Those that N observations miss have a
    probability of the order of 1 / N, and so a gain of the order of `top` / N. UCB pays
    `top`² / gain to settle such a gap, which is what a wait of N² slots loses.
    """
    if observed == 0:
        return 0.0 if target < top else np.inf
    for atom in range(len(atoms)):
        top_seen = max(top_seen, atoms[atom, VALUE])
    evidence = observed * _divergence(atoms, names_rate, target, top_seen)
    bold = math.exp(evidence) if evidence < _CONCLUSIVE else np.inf
    if top > top_seen:
        evidence = observed * _divergence(atoms, names_rate, target, top)
    backstop = math.expm1(evidence) if evidence < _CONCLUSIVE else np.inf
    return _earlier_test(observed, candidates, bold, backstop)


@step
def least_due_time(
    observed: int, candidates: int, mean: float, gap: float, low: float, high: float, top: float
) -> float:
    """A lower bound on `due_time`, for values from `low` to `high` whose `mean` misses by `gap`.

    For any c >= `top`, exp(D) is at least the harmonic mean of (c - x) / (c - target), which is
    least if the values x lie at the two ends. This is tight for one value, and takes no logarithm.
    """
    above, below = max(high - mean, 0.0), max(mean - low, 0.0)
    spread = above * (below + gap)
    room = max((top - low) * gap, 2 * spread)  # c - low, times the gap, for nearly the best c.
    divisor = (room - (below + gap) * gap) * (room - above * gap)
    y = _SAFETY * (room - spread) * gap * gap / divisor if (gap > 0) & (divisor > 0) else 0.0
    n = float(observed)  # The first terms of (1 + y)^n - 1.
    growth = n * y * (1 + (n - 1) * y * (1 / 2 + (n - 2) * y * (1 / 6 + (n - 3) * y * (1 / 24))))
    return _earlier_test(n, candidates, 1 + growth, growth)


@step
def _earlier_test(observed: float, candidates: int, bold: float, backstop: float) -> float:
    """The time, given exp(N D) of the `bold` test, and exp(N D) - 1 of the `backstop`."""
    rivals = max(candidates - 1, 1)
    wait = observed**2 * backstop * rivals / _RIVALS_PER_DELAY
    due = min(candidates * observed * bold, wait - _HEAD_START / rivals)
    # In a tie the leader must still be observed too.
    return max(due, observed * (1 + candidates / _RIVALS_PER_DELAY))


@step
def _divergence(atoms: Floats, names_rate: bool, target: float, ceiling: float) -> float:
    if names_rate:
        return delivery_divergence(atoms, target, ceiling)
    return mean_divergence(atoms, target, ceiling)


@rare_step
def mean_divergence(atoms: Floats, target: float, ceiling: float) -> float:
    """Smallest KL divergence to a distribution with the mean `target`, and none above `ceiling`.

    D = max over 0 <= λ <= 1 of E[ln(1 - λ z)], with z = (x - target) / (ceiling - target). This is
    Honda and Takemura's dual, solved by Newton's method. No atom may lie above `ceiling`.
    """
    if ceiling <= target:
        return np.inf
    scale = 1 / (ceiling - target)
    gap = square = edge = 0.0
    for atom in range(len(atoms)):
        z = (atoms[atom, VALUE] - target) * scale
        gap -= atoms[atom, PROBABILITY] * z
        square += atoms[atom, PROBABILITY] * z * z
        edge += atoms[atom, PROBABILITY] / max(1 - z, 1e-300)
    if gap <= 0:
        return 0.0
    dual = 1.0
    if edge > 1:  # The slope at λ = 1 is negative, so the peak lies inside.
        low, high, dual = 0.0, 1.0, min(gap / square, 0.5)
        for _ in range(_NEWTON_STEPS):
            slope = curvature = 0.0
            for atom in range(len(atoms)):
                z = (atoms[atom, VALUE] - target) * scale
                term = z / (1 - dual * z)
                slope -= atoms[atom, PROBABILITY] * term
                curvature += atoms[atom, PROBABILITY] * term * term
            if slope * slope < _TOLERANCE * curvature * min(dual * gap, 1.0):
                break
            low, high = (dual, high) if slope > 0 else (low, dual)
            dual += slope / curvature
            if not low < dual < high:
                dual = (low + high) / 2
    divergence = 0.0
    for atom in range(len(atoms)):
        z = (atoms[atom, VALUE] - target) * scale
        divergence += atoms[atom, PROBABILITY] * math.log(1 - dual * z)
    return max(divergence, 0.0)


@rare_step
def delivery_divergence(atoms: Floats, target: float, ceiling: float) -> float:
    """Smallest KL divergence to a distribution in which some named rate x delivers `target`.

    D = min over x <= ceiling of the Bernoulli divergence from P(r >= x) to target / x.
    The atoms' values must ascend.
    """
    if ceiling <= target:
        return np.inf
    least, reached = -math.log1p(-target / ceiling), 0.0
    for atom in range(len(atoms) - 1, -1, -1):
        if atoms[atom, VALUE] <= target:
            break
        reached += atoms[atom, PROBABILITY]
        needed = target / atoms[atom, VALUE]
        if reached >= needed:
            return 0.0
        missed = (1 - reached) * math.log((1 - reached) / (1 - needed))
        least = min(least, reached * math.log(reached / needed) + missed)
    return least
