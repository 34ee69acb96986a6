"""How unlikely it is that a law is better than it looks: least Kullback-Leibler divergences.

A law is a table with a row for each atom: its probability, and its value. Each function gives the
least KL(law, other) over the other laws that reach a `target` and take no value above a `ceiling`,
which is no less than any atom.
"""

import math

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import rare_step

PROBABILITY, VALUE = 0, 1
_NEWTON_STEPS = 40
_TOLERANCE = 1e-5


@rare_step
def mean_divergence(law: Floats, target: float, ceiling: float) -> float:
    """To a mean of `target`, by Honda and Takemura's dual.

    That is the greatest E[ln(1 - λ z)] for λ in [0, 1], with z = (x - target) / (ceiling - target).
    """
    if ceiling <= target:
        return np.inf
    scale = 1 / (ceiling - target)
    gap = square = edge = 0.0
    for atom in range(len(law)):
        z = (law[atom, VALUE] - target) * scale
        gap -= law[atom, PROBABILITY] * z
        square += law[atom, PROBABILITY] * z * z
        edge += law[atom, PROBABILITY] / max(1 - z, 1e-300)
    if gap <= 0:
        return 0.0
    dual = 1.0
    if edge > 1:  # The slope at λ = 1 is negative, so the peak lies inside.
        low, high, dual = 0.0, 1.0, min(gap / square, 0.5)
        for _ in range(_NEWTON_STEPS):
            slope = curvature = 0.0
            for atom in range(len(law)):
                z = (law[atom, VALUE] - target) * scale
                term = z / (1 - dual * z)
                slope -= law[atom, PROBABILITY] * term
                curvature += law[atom, PROBABILITY] * term * term
            if slope * slope < _TOLERANCE * curvature * min(dual * gap, 1.0):
                break
            low, high = (dual, high) if slope > 0 else (low, dual)
            dual += slope / curvature
            if not low < dual < high:
                dual = (low + high) / 2
    divergence = 0.0
    for atom in range(len(law)):
        z = (law[atom, VALUE] - target) * scale
        divergence += law[atom, PROBABILITY] * math.log(1 - dual * z)
    return max(divergence, 0.0)


@rare_step
def delivery_divergence(law: Floats, target: float, ceiling: float) -> float:
    """To some rate x with x P(rate ≥ x) = `target`. The law's values ascend."""
    if ceiling <= target:
        return np.inf
    least, reached = -math.log1p(-target / ceiling), 0.0
    for atom in range(len(law) - 1, -1, -1):
        if law[atom, VALUE] <= target:
            break
        reached += law[atom, PROBABILITY]
        needed = target / law[atom, VALUE]
        if reached >= needed:
            return 0.0
        missed = (1 - reached) * math.log((1 - reached) / (1 - needed))
        least = min(least, reached * math.log(reached / needed) + missed)
    return least
