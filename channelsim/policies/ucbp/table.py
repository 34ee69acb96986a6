"""UCBP's highest index from the whole table of K², a span of backups at once. It adds only speed.

Where all probes leave the same shares of a slot, P_ij is the mean after the probe, plus a part that
is the probed channel's, plus one that is the backup's.
"""

from typing import Any

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record
from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.core.lanes import LANES, span, spread
from channelsim.policies.ucbp.index import Estimates, send_index_with
from channelsim.policies.ucbp.pair_sums import mean_after_probe
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import ELSEWHERE, Price, if_backup, if_kept, probe_price, send_share

_SPELL_SLOTS = 1000  # After so many slots on the table, the shortlist is tried again.


class Crowding(Record):
    usual_length: float = 0.0  # Of the shortlist, over its last few rebuilds.


def has_equal_shares(radio: Radio) -> bool:
    return not np.ptp([radio.hop_shares, radio.airtime_shares, radio.switch_shares], axis=1).any()


def new_crowding(radio: Radio) -> Crowding | None:
    """None where the table cannot take a shortlist's place."""
    return Crowding() if radio.channels >= LANES and has_equal_shares(radio) else None


@step
def table_slots(crowding: Crowding | None, radio: Radio, length: int) -> int:
    """How many slots to play on the table, after a shortlist that ended with this `length`."""
    if crowding is None:
        return 0
    crowding.usual_length += (length - crowding.usual_length) / 8
    # A listed index takes as long as about eight in the table.
    return _SPELL_SLOTS if crowding.usual_length > radio.channels**2 / 8 + 4 else 0


@step
def probed_part(estimates: Estimates, radio: Radio, price: Price, scale: float, i: Any) -> Any:
    """f b_i - c_i."""
    return if_kept(price, scale * estimates.arms.uncertainty[i]) - radio.costs[i]


@step
def backup_part(estimates: Estimates, price: Price, scale: float, j: Any) -> Any:
    """g b_j, with what breaks a tie."""
    arms, _, backup_bias = estimates
    return if_backup(price, scale * arms.uncertainty[j] + backup_bias * arms.mean[j])


@rare_step
def best_in_table(
    scratch: Floats, estimates: Estimates, radio: Radio, scale: float
) -> tuple[int, int, float]:
    """The pair with the highest index after a hop, and that index."""
    price, share = probe_price(radio, ELSEWHERE, 0, 0), send_share(radio, ELSEWHERE, 0)
    last = radio.channels - LANES  # The last span overlaps the one before.
    for start in range(0, radio.channels, LANES):
        channels = span(min(start, last))
        scratch[channels] = probed_part(estimates, radio, price, scale, channels)
    highest, probed, starts = spread(-np.inf), spread(0), spread(0)
    for start in range(0, radio.channels, LANES):
        start = min(start, last)
        best, rows = _best_probes(scratch, estimates, price, scale, span(start))
        sends = send_index_with(estimates, radio, scale, share, span(start))
        best, rows = np.maximum(sends, best), np.where(sends > best, NO_CHANNEL, rows)
        is_higher = best > highest
        probed, starts = np.where(is_higher, rows, probed), np.where(is_higher, start, starts)
        highest = np.maximum(best, highest)
    lane = np.argmax(highest)
    i, j = int(probed[lane]), int(starts[lane] + lane)
    return j if i == NO_CHANNEL else i, j, highest[lane]


@step
def _best_probes(
    probed_parts: Floats, estimates: Estimates, price: Price, scale: float, backups: slice
) -> tuple[Floats, Ints]:
    """For each of a span of backups, the highest P_ij and its i."""
    fallbacks = if_backup(price, estimates.arms.mean[backups])
    best, rows = spread(-np.inf), spread(0)
    for i in range(len(probed_parts)):
        i = nonnegative(i)
        row = mean_after_probe(estimates.pairs, ELSEWHERE, i, backups, fallbacks) + probed_parts[i]
        best, rows = np.maximum(row, best), np.where(row > best, i, rows)
    return best + backup_part(estimates, price, scale, backups), rows
