"""How much less the best send and the best probe earn on samples that did not choose them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.oracle.held_out import SPLITS, HeldOut, believed_best
from channelsim.oracle.statistics import ChannelStatistics
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.rewards import Price, Prices, if_backup, if_kept, keeps, probe_price

# Scores are interpolated between this many values of g / f, since they jump where a choice does.
_SHARE_STEPS = 128


def optimism(
    statistics: Sequence[ChannelStatistics], prices: Prices, tuning_values: Floats
) -> tuple[float, float]:
    """The believed less the scored reward of the best send, and of the best probe, in Mbit/s.

    The probes are those of a first slot, and of a channel's peers only the best is a backup.
    """
    tables = [one.held_out or _as_it_is(one, index) for index, one in enumerate(statistics)]
    blind = np.stack([table.blind_throughput for table in tables], axis=-1)
    backups: Any = np.arange(len(tables))
    totals, along = np.empty((2, 2, SPLITS, len(tables))), np.empty(len(tables))
    for probed, (channel, table) in enumerate(zip(statistics, tables, strict=True)):
        price = probe_price(prices, NO_CHANNEL, probed, backups)
        step = price.keep_share / _SHARE_STEPS
        below, beyond = np.divmod(price.backup_share / (step or 1), 1)
        along[probed], later = beyond.mean(), tuning_values - tuning_values[probed]
        peers = np.array([probed]) if channel.peers is None else channel.peers
        for side in range(2):
            rounded = price._replace(backup_share=(below + side) * step)
            total = _probe_throughput(table, peers, blind, rounded, later) - price.cost
            totals[:, side, :, probed] = total + tuning_values[probed]
    share_above = along[totals[0, 0, 0].argmax()]
    believed, scored = np.array([1 - share_above, share_above]) @ believed_best(totals)
    sends = believed_best(blind)[1]
    send = sends[0] if statistics[blind[0, 0].argmax()].replayed else sends[1:].mean()
    # No more is promised than the rule that is played gains on the whole sample.
    gain = min((scored - sends)[0], (scored - sends)[1:].mean())
    best_blind = max(channel.blind_throughput for channel in statistics)
    return float(best_blind - send), float(believed[0] - (send + gain))


def _probe_throughput(
    table: HeldOut, peers: Any, blind: Floats, price: Price, later: Floats
) -> Floats:
    """E[max(f r, g m_j + `later`_j, e)] as believed and as scored, of shape (2, splits)."""
    unrelated = if_backup(price, blind) + later
    unrelated[..., peers] = price.send_cost
    peer, other = peers[table.peer], believed_best(unrelated)[..., None]
    related = np.asarray(price.backup_share)[peer] * table.peer_throughput + later[peer]
    fallback = np.where(related[0] > other[0], related, other)
    stays = keeps(price, table.kept_throughput[0], fallback[0]) | (fallback[0] <= 0)
    earned = np.where(stays, if_kept(price, table.kept_throughput), fallback)
    return np.asarray((table.cell_probability * earned).sum(axis=-1))


def _as_it_is(channel: ChannelStatistics, index: int) -> HeldOut:
    """Exact statistics as a `HeldOut`, which is the same in every split."""
    others = np.full((1, 1), -1.0)
    if channel.peers is not None and channel.peer_throughput is not None:
        others = np.where(channel.peers == index, -1, channel.peer_throughput)
    blind = np.full((2, SPLITS), channel.blind_throughput)
    parts = channel.cell_probability, channel.kept_throughput, others.max(axis=1)
    probability, kept, peer = (np.broadcast_to(part, (2, SPLITS, len(part))) for part in parts)
    return HeldOut(blind, probability, kept, peer, others.argmax(axis=1)[None])
