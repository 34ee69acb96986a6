"""What a reading is worth, for every learner that holds a distribution of rates.

A reading, exact or not, leaves a distribution of the rate. Its best send has a *delivery*, and the
keep rule then takes the better of that and the fallback. A learner supplies the joint weights of
readings and rates, as counts or as probabilities, and the results have the same scale.
"""

from channelsim.core.arrays import Floats
from channelsim.core.jit import step


@step
def best_send(weights: Floats, goodputs: Floats, names_rate: bool) -> tuple[int, float]:
    """The level to name, and the delivery, given the weight of each of some ascending levels.

    A send that names level n delivers goodputs[n] x the weight of n and above. One that names no
    rate delivers each level's goodput.
    """
    best, most, mean, reached = 0, 0.0, 0.0, 0.0
    for n in range(len(weights) - 1, -1, -1):
        reached, mean = reached + weights[n], mean + weights[n] * goodputs[n]
        best = n if reached * goodputs[n] > most else best
        most = max(most, reached * goodputs[n])
    return best, most if names_rate else mean


@step
def after_reading(
    weights: Floats, deliveries: Floats, keep_share: float, fallback: float
) -> tuple[float, float]:
    """The sum over the readings of max(f x delivery, weight x `fallback`).

    The second result is the weight of the readings after which the sender falls back.
    """
    delivered = fallbacks = 0.0
    for n in range(len(weights)):
        kept, left = keep_share * deliveries[n], weights[n] * fallback
        delivered += max(kept, left)
        fallbacks += weights[n] if left > kept else 0.0
    return delivered, fallbacks
