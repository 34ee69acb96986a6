"""UCBP's highest index from the whole table of K², a span of backups at once. It adds only speed.

Where all probes leave the same shares of a slot, P_ij is the mean after the probe, plus a part that
is the probed channel's, plus one that is the backup's.
"""

from typing import Any

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import nonnegative, step
from channelsim.core.lanes import LANES, span, spread
from channelsim.policies.ucbp.index import Estimates, send_index_with
from channelsim.policies.ucbp.pair_sums import mean_after_probe
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import ELSEWHERE, Price, if_backup, if_kept, probe_price, send_share


def has_equal_shares(radio: Radio) -> bool:
    return not np.ptp([radio.hop_shares, radio.airtime_shares, radio.switch_shares], axis=1).any()


@step
def probed_part(estimates: Estimates, radio: Radio, price: Price, scale: float, i: Any) -> Any:
    """f b_i - c_i."""
    return if_kept(price, scale * estimates.arms.uncertainty[i]) - radio.costs[i]


@step
def backup_part(estimates: Estimates, price: Price, scale: float, j: Any) -> Any:
    """g b_j, with what breaks a tie."""
    arms, _, backup_bias = estimates
    return if_backup(price, scale * arms.uncertainty[j] + backup_bias * arms.mean[j])


@step
def best_in_table(
    scratch: Floats, estimates: Estimates, radio: Radio, scale: float
) -> tuple[int, int, float]:
    """The pair with the highest index after a hop, and that index. It takes K ≥ `LANES`."""
    price, share = probe_price(radio, ELSEWHERE, 0, 0), send_share(radio, ELSEWHERE, 0)
    last, best_i, best_j, highest = radio.channels - LANES, 0, 0, -np.inf
    for start in range(0, radio.channels, LANES):
        channels = span(min(start, last))
        scratch[channels] = probed_part(estimates, radio, price, scale, channels)
    for start in range(0, radio.channels, LANES):
        backups, best, probed = span(min(start, last)), spread(-np.inf), spread(0)
        fallbacks = if_backup(price, estimates.arms.mean[backups])
        for i in range(radio.channels):
            i = nonnegative(i)
            row = mean_after_probe(estimates.pairs, ELSEWHERE, i, backups, fallbacks) + scratch[i]
            best, probed = np.maximum(row, best), np.where(row > best, i, probed)
        best = best + backup_part(estimates, price, scale, backups)
        sends = send_index_with(estimates, radio, scale, share, backups)
        best, probed = np.maximum(sends, best), np.where(sends > best, NO_CHANNEL, probed)
        lane = np.argmax(best)
        if best[lane] > highest:
            best_i, best_j, highest = int(probed[lane]), min(start, last) + int(lane), best[lane]
    return best_j if best_i == NO_CHANNEL else best_i, best_j, highest
