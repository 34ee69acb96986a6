"""The worth of every action at a given price, and the best of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.oracle.held_out import SPLITS, HeldOut, believed_best
from channelsim.oracle.rule import Rule
from channelsim.oracle.statistics import ChannelStatistics

# A tie goes to sending, and worths this close are tied but for rounding.
TIE = 1e-9
# Scores are interpolated between this many values of g / f, since they jump where a choice does.
_SHARE_STEPS = 128


class Price(NamedTuple):
    """What a probe costs: c in Mbit/s, and the shares f and g of the slot that it leaves."""

    cost: float
    keep_share: float
    backup_share: float


class Oracle:
    """Sending on i is worth its mean; probing it, E[max(f x keep, g x backup)] - c.

    Statistics that rest on samples choose the action, and `_score` says what it is worth. The other
    sends and probes keep their distance to the best of their kind.
    """

    def __init__(
        self, statistics: Sequence[ChannelStatistics], price: Price, measured: bool
    ) -> None:
        self.statistics, self.price, self.measured = statistics, price, measured
        self._blind_worths = np.array([channel.blind_throughput for channel in statistics])
        believed = np.array([self._probe_worth(i) for i in range(len(statistics))])
        send, probe = self._blind_worths.max(), believed.max()
        if any(own.held_out for own in statistics):
            send, probe = _score(statistics, price)
        self._probe_optimism = believed.max() - probe
        self.send_rewards = self._blind_worths - (self._blind_worths.max() - send)
        self.no_probe_reward = float(self.send_rewards.max())
        self.probe_rewards = believed - self._probe_optimism
        """With the best backup for each reading."""
        self.probes = bool(self.probe_rewards.max() > self.no_probe_reward * (1 + TIE))
        worths = self.probe_rewards if self.probes else self.send_rewards
        self.channel = int(worths.argmax())
        self.reward = float(worths.max())
        """ν*."""
        self.backup = -1
        if self.probes and len(statistics) > 1:
            # Backups that are never used tie; of those, name the best channel.
            self.backup = int(np.lexsort((-self.send_rewards, -self.pair_rewards(self.channel)))[0])

    def _others(self, probed: int) -> Floats:
        """(cells or 1, channels): each channel's worth after a reading; the probed one's is -1."""
        own = self.statistics[probed]
        worths = np.tile(
            self._blind_worths, (1 if own.peers is None else len(own.kept_throughput), 1)
        )
        if own.peers is not None:
            worths[:, own.peers] = own.peer_throughput
        worths[:, probed] = -1
        return worths

    def _probe_worth(self, probed: int) -> float:
        own, (cost, keep_share, backup_share) = self.statistics[probed], self.price
        backup = backup_share * self._others(probed).max(axis=1)
        return (
            float(own.cell_probability @ np.maximum(keep_share * own.kept_throughput, backup))
            - cost
        )

    def pair_rewards(self, probed: int) -> Floats:
        """The worth of probing one channel with each other as its fixed backup."""
        own, (cost, keep_share, backup_share) = self.statistics[probed], self.price
        kept, backups = keep_share * own.kept_throughput, backup_share * self._others(probed)
        if own.peers is None:
            worths = expected_maximum(kept, own.cell_probability, backups[0])
        else:
            worths = own.cell_probability @ np.maximum(kept[:, None], backups)
        worths[probed] = -np.inf
        worths -= cost + self._probe_optimism
        return worths

    @cached_property
    def rule(self) -> Rule:
        """The tables that kernels read."""
        channels = len(self.statistics)
        most_edges = max(0 if own.edges is None else len(own.edges) for own in self.statistics)
        cells = 1 << most_edges.bit_length()
        joint = any(own.peers is not None for own in self.statistics)
        given = (channels, cells, 1) if joint else (1, 1, 1)
        blind_rate = np.array([own.blind_rate for own in self.statistics])
        edges = np.full((channels, cells), np.inf)
        kept_throughput, keep_rate = np.zeros((channels, cells)), np.zeros((channels, cells))
        other_throughput, other_rate = (
            np.tile(self._blind_worths, given),
            np.tile(blind_rate, given),
        )
        for probed, own in enumerate(self.statistics):
            if own.edges is not None:
                used = len(own.kept_throughput)
                edges[probed, 1:used] = own.edges
                kept_throughput[probed, :used] = own.kept_throughput
                keep_rate[probed, :used] = 0 if own.keep_rate is None else own.keep_rate
                if own.peers is not None:
                    other_throughput[probed][:used, own.peers] = own.peer_throughput
                    other_rate[probed][:used, own.peers] = own.peer_rate
        backup_by_cell = np.full(cells, self.backup)
        if self.statistics[self.channel].peers is not None:
            best = self._others(self.channel).argmax(axis=1)
            backup_by_cell[: len(best)] = best
        return Rule(
            self.channel,
            self.probes,
            self.backup,
            backup_by_cell,
            *self.price,
            self.measured,
            all(own.keep_rate is None for own in self.statistics),
            joint,
            np.array([own.edges is None for own in self.statistics]),
            edges,
            kept_throughput,
            keep_rate,
            other_throughput,
            other_rate,
            blind_rate,
        )


def _score(statistics: Sequence[ChannelStatistics], price: Price) -> tuple[float, float]:
    """What the best send and the best probe are worth on samples that did not choose them."""
    cost, keep_share, backup_share = price
    steps = _SHARE_STEPS * backup_share / keep_share if keep_share else 0.0
    below, along = divmod(steps, 1)
    ratios = np.array([below, below + 1])[:, None, None, None] / _SHARE_STEPS
    tables = [own.held_out or _as_it_is(own, channel) for channel, own in enumerate(statistics)]
    blind = np.stack([table.blind_throughput for table in tables], axis=-1)
    probes = np.empty((2, 2, SPLITS, len(tables)))
    for probed, (own, table) in enumerate(zip(statistics, tables, strict=True)):
        unrelated = blind.copy()
        unrelated[..., probed if own.peers is None else own.peers] = -1
        other = believed_best(unrelated)[..., None]
        backup = np.where(table.peer_throughput[0] >= other[0], table.peer_throughput, other)
        keeps = table.kept_throughput[0] > ratios * backup[0]
        earned = np.where(keeps | (backup[0] < 0), table.kept_throughput, ratios * backup)
        probes[..., probed] = (table.cell_probability * earned).sum(axis=-1).swapaxes(0, 1)
    sends = believed_best(blind)[1]
    gains = keep_share * np.array([1 - along, along]) @ believed_best(probes)[1] - sends
    # No more is promised than the rule that is played gains on the whole sample.
    gain = min(gains[0], gains[1:].mean())
    send = sends[0] if statistics[blind[0, 0].argmax()].replayed else sends[1:].mean()
    return send, send + gain - cost


def _as_it_is(own: ChannelStatistics, channel: int) -> HeldOut:
    """Statistics that chose nothing, the same in every split."""
    peer = np.full(1, -1.0)
    if own.peers is not None and own.peer_throughput is not None:
        peer = own.peer_throughput[:, own.peers != channel].max(axis=1)
    blind = np.full((2, SPLITS), own.blind_throughput)
    parts = own.cell_probability, own.kept_throughput, peer
    return HeldOut(blind, *(np.broadcast_to(part, (2, SPLITS, len(part))) for part in parts))


def expected_maximum(values: Floats, probabilities: Floats, floors: Floats) -> Floats:
    """E[max(X, floor)] for each floor, where X takes `values` with `probabilities`."""
    order = np.argsort(values)
    below = np.r_[0, np.cumsum(probabilities[order])]
    above = np.r_[np.cumsum((values * probabilities)[order][::-1])[::-1], 0]
    cut = np.searchsorted(values[order], floors)
    expected: Floats = below[cut] * floors + above[cut]
    return expected
