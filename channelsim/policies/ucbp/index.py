"""UCBP's indices, as in the paper. With the bonus b_i = R sqrt(α ln t / N_i):

    U_i  = (1 - h) (m_i + b_i)                                                 to send on i
    P_ij = mean over i's rates x of max(f x, g m_j) + f b_i + g b_j - c_i      to probe i, backup j

h, f and g are those of a radio that is `tuned` so. The paper has h = 0 and f = g = R = 1.
"""

from typing import Any, NamedTuple

from channelsim.core.jit import step
from channelsim.policies.ucb import Arms, upper_bound
from channelsim.policies.ucbp.pair_sums import PairSums, mean_after_probe
from channelsim.radio.base import Radio
from channelsim.radio.rewards import common_price, if_backup, if_kept, probe_price, send_share

TIE_BREAK = 1e-11
"""Well above the rounding of an index, as a share of the rates, and far below any real gap."""
ROUNDING = 1e-14  # Of an index, as a share of it.


class Estimates(NamedTuple):
    """What the indices are computed from."""

    arms: Arms
    pairs: PairSums
    backup_bias: float
    """±`TIE_BREAK`. Ties are common: where one channel always beats another, P_ij = P_ji."""


@step
def send_index(estimates: Estimates, radio: Radio, scale: float, tuned: int, i: int) -> float:
    """U_i. `scale` is R sqrt(α ln t)."""
    share = send_share(radio, tuned, i) if radio.pays_hops else 1.0
    return float(send_index_with(estimates, radio, scale, share, i))


@step
def send_index_with(estimates: Estimates, radio: Radio, scale: float, share: float, i: Any) -> Any:
    """U_i of a channel or a span, at the `share` 1 - h. It is raised so that a send wins a tie."""
    return share * upper_bound(estimates.arms, scale, i) + 2 * TIE_BREAK * radio.max_rate


@step
def probe_index(
    estimates: Estimates, radio: Radio, scale: float, tuned: int, i: int, j: int
) -> float:
    """P_ij."""
    arms, pairs, backup_bias = estimates
    price = common_price(radio) if radio.has_one_price else probe_price(radio, tuned, i, j)
    fallback = if_backup(price, arms.mean[j])
    bonus = scale * (if_kept(price, arms.uncertainty[i]) + if_backup(price, arms.uncertainty[j]))
    mean = mean_after_probe(pairs, tuned, i, j, fallback)
    return float(mean + (bonus - price.cost + backup_bias * fallback))
