"""How one observation of a channel depends on another: Plackett's copula (JASA, 1965).

A distribution over a ladder of rates is held as its *survival function*, S[n] = P(rung >= n), from
S[0] = 1 to S[rungs] = 0. Two observations X and Y have one distribution, and one odds ratio k² for
any two rungs m and n:

    odds(Y >= n | X >= m) = k² odds(Y >= n | X < m)

The *dependence* k is 1 for independent slots, large for slow fading, and under 1 where good and bad
slots alternate. A channel's *memory* is (1 + ρ) / (1 - ρ), for its correlation ρ across one slot.
Across more, ρ falls geometrically. So every chain of two states with ρ >= 0 is modelled exactly.
"""

import math

from channelsim.core.arrays import Floats
from channelsim.core.jit import step


@step
def correlation(memory: float) -> float:
    return (memory - 1) / (memory + 1)


@step
def aged(memory: float, age: int) -> float:
    """ρ across `age` slots."""
    rho, factor = 1.0, correlation(memory)
    while age:  # By squaring, which rounds alike whether it is compiled or not.
        rho, factor, age = rho * factor if age & 1 else rho, factor * factor, age >> 1
    return rho


@step
def dependence_at(rho: float, variance: float, least: float) -> float:
    """The k at which reaching a rung has the correlation ρ and the variance v = S (1 - S).

    k² = 1 + ρ / (v (1 - ρ)²). Not every negative ρ is possible, so there k is that of -ρ, inverted.
    """
    forgotten = 1 - abs(rho)
    dependence = math.sqrt(min(1 + abs(rho) / (variance * forgotten * forgotten), 1 / least))
    return dependence if rho > 0 else 1 / dependence


@step
def both(u: float, v: float, dependence: float) -> float:
    """P(X >= m and Y >= n), where u = S[m] and v = S[n]."""
    excess = dependence * dependence - 1
    apart = excess * (u - v)
    root = math.sqrt(1 + 2 * excess * (u + v - 2 * u * v) + apart * apart)
    return 2 * u * v * (excess + 1) / (1 + excess * (u + v) + root)


@step
def carry(
    belief: Floats, low: int, high: int, usual: Floats, dependence: float, start: int, out: Floats
) -> None:
    """Write Y's survival function from rung `start` into `out`, given a `belief` about X.

    Both have the distribution `usual`. The belief lies on the rungs from `low` up to `high`.
    """
    later, before = usual[start:], 0.0
    for n in range(len(out)):
        out[n] = 0.0
    for m in range(low, high + 1):
        density = (belief[m] - belief[m + 1]) / (usual[m] - usual[m + 1]) if m < high else 0.0
        weight, u, before = density - before, usual[m], density
        for n in range(len(out)):
            out[n] += weight * both(u, later[n], dependence)
