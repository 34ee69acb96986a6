"""The expected reward of every action at a given price, and the best action."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.oracle.held_out import SPLITS, HeldOut, believed_best
from channelsim.oracle.rule import Rule
from channelsim.oracle.statistics import ChannelStatistics
from channelsim.radio.rewards import Price, after_probe, if_backup, if_kept, keeps, to_beat
from channelsim.radio.turn import NO_CHANNEL

PRECISION = 1e-9  # Expected rewards that differ by less than this share are tied.
# Scores are interpolated between this many values of g / f, since they jump where a choice does.
_SHARE_STEPS = 128


class Oracle:
    """The best rule that knows the statistics, has no memory, and probes at most once.

    A send on i earns its expected throughput m_i. A probe of i earns E[max(f m_i', g m_j')] - c,
    where m' is conditional on the reading and j is the best backup for it. Where the statistics
    rest on samples, the best send and the best probe are scored on samples that did not choose
    them, and the other actions keep their distance to those. Rewards are in Mbit/s.
    """

    def __init__(
        self, statistics: Sequence[ChannelStatistics], price: Price, measured: bool
    ) -> None:
        self.statistics, self.price, self.measured = statistics, price, measured
        self._blind = np.array([channel.blind_throughput for channel in statistics])
        believed = np.array([self._probe_reward(probed) for probed in range(len(statistics))])
        send, probe = self._blind.max(), believed.max()
        if any(channel.held_out for channel in statistics):
            send, probe = _score(statistics, price)
        self._probe_optimism = believed.max() - probe
        self.send_rewards = self._blind - (self._blind.max() - send)
        self.probe_rewards = believed - self._probe_optimism
        self.no_probe_reward = float(self.send_rewards.max())
        self.probes = bool(self.probe_rewards.max() > to_beat(self.no_probe_reward, PRECISION))
        rewards = self.probe_rewards if self.probes else self.send_rewards
        self.channel = int(rewards.argmax())
        self.reward = float(rewards.max())  # ν*.
        self.backup = NO_CHANNEL
        if self.probes and len(statistics) > 1:
            # Backups that are never used tie; of those, name the best channel.
            self.backup = int(np.lexsort((-self.send_rewards, -self.pair_rewards(self.channel)))[0])

    def _backups(self, probed: int) -> Floats:
        """(cells or 1, channels): their expected throughput given a reading; -1 for `probed`."""
        channel = self.statistics[probed]
        cells = 1 if channel.peers is None else len(channel.kept_throughput)
        throughputs = np.tile(self._blind, (cells, 1))
        if channel.peers is not None:
            throughputs[:, channel.peers] = channel.peer_throughput
        throughputs[:, probed] = -1
        return throughputs

    def _probe_reward(self, probed: int) -> float:
        channel, price = self.statistics[probed], self.price
        fallback = if_backup(price, self._backups(probed).max(axis=1))
        throughputs = after_probe(price, channel.kept_throughput, fallback)
        return float(channel.cell_probability @ throughputs) - price.cost

    def pair_rewards(self, probed: int) -> Floats:
        """The expected reward of probing one channel, with each other as its fixed backup."""
        channel, price = self.statistics[probed], self.price
        probability, kept = channel.cell_probability, channel.kept_throughput
        fallbacks = if_backup(price, self._backups(probed))
        if channel.peers is None:
            rewards = expected_maximum(if_kept(price, kept), probability, fallbacks[0])
        else:
            rewards = probability @ after_probe(price, kept[:, None], fallbacks)
        rewards[probed] = -np.inf
        rewards -= price.cost + self._probe_optimism
        return rewards

    @cached_property
    def rule(self) -> Rule:
        """Its decisions, as the tables that kernels read."""
        statistics, channels = self.statistics, len(self.statistics)
        most_edges = max(0 if one.edges is None else len(one.edges) for one in statistics)
        cells = 1 << most_edges.bit_length()
        joint = any(channel.peers is not None for channel in statistics)
        given = (channels, cells, 1) if joint else (1, 1, 1)
        blind_rate = np.array([channel.blind_rate for channel in statistics])
        rule = Rule(
            channel=self.channel,
            probes=self.probes,
            backup=self.backup,
            backup_by_cell=np.full(cells, self.backup),
            price=self.price,
            measured=self.measured,
            exact_readings=all(channel.keep_rate is None for channel in statistics),
            joint=joint,
            reading_is_throughput=np.array([channel.edges is None for channel in statistics]),
            edges=np.full((channels, cells), np.inf),
            kept_throughput=np.zeros((channels, cells)),
            keep_rate=np.zeros((channels, cells)),
            other_throughput=np.tile(self._blind, given),
            other_rate=np.tile(blind_rate, given),
            blind_rate=blind_rate,
        )
        for probed, channel in enumerate(statistics):
            if channel.edges is None:
                continue
            used = len(channel.kept_throughput)
            rule.edges[probed, 1:used] = channel.edges
            rule.kept_throughput[probed, :used] = channel.kept_throughput
            rule.keep_rate[probed, :used] = 0 if channel.keep_rate is None else channel.keep_rate
            if channel.peers is not None:
                rule.other_throughput[probed][:used, channel.peers] = channel.peer_throughput
                rule.other_rate[probed][:used, channel.peers] = channel.peer_rate
                if probed == self.channel:
                    rule.backup_by_cell[:used] = self._backups(probed).argmax(axis=1)
        return rule


def _score(statistics: Sequence[ChannelStatistics], price: Price) -> tuple[float, float]:
    """The rewards of the best send and of the best probe, on samples that did not choose them."""
    cost, keep_share, backup_share = price
    below, along = divmod(_SHARE_STEPS * backup_share / keep_share if keep_share else 0.0, 1)
    neighbours = [Price(0.0, 1.0, steps / _SHARE_STEPS) for steps in (below, below + 1)]
    tables = [one.held_out or _as_it_is(one, index) for index, one in enumerate(statistics)]
    blind = np.stack([table.blind_throughput for table in tables], axis=-1)
    probes = np.empty((2, len(neighbours), SPLITS, len(tables)))
    for probed, (channel, table) in enumerate(zip(statistics, tables, strict=True)):
        unrelated = blind.copy()
        unrelated[..., probed if channel.peers is None else channel.peers] = -1
        other = believed_best(unrelated)[..., None]
        backup = np.where(table.peer_throughput[0] >= other[0], table.peer_throughput, other)
        for place, unit_price in enumerate(neighbours):
            fallback = if_backup(unit_price, backup)
            stays = keeps(unit_price, table.kept_throughput[0], fallback[0]) | (backup[0] < 0)
            earned = np.where(stays, table.kept_throughput, fallback)
            probes[:, place, :, probed] = (table.cell_probability * earned).sum(axis=-1)
    sends = believed_best(blind)[1]
    gains = keep_share * np.array([1 - along, along]) @ believed_best(probes)[1] - sends
    # No more is promised than the rule that is played gains on the whole sample.
    gain = min(gains[0], gains[1:].mean())
    send = sends[0] if statistics[blind[0, 0].argmax()].replayed else sends[1:].mean()
    return send, send + gain - cost


def _as_it_is(channel: ChannelStatistics, index: int) -> HeldOut:
    """Exact statistics as a `HeldOut`, which is the same in every split."""
    peer = np.full(1, -1.0)
    if channel.peers is not None and channel.peer_throughput is not None:
        peer = channel.peer_throughput[:, channel.peers != index].max(axis=1)
    blind = np.full((2, SPLITS), channel.blind_throughput)
    parts = channel.cell_probability, channel.kept_throughput, peer
    return HeldOut(blind, *(np.broadcast_to(part, (2, SPLITS, len(part))) for part in parts))


def expected_maximum(values: Floats, probabilities: Floats, floors: Floats) -> Floats:
    """E[max(X, floor)] for each floor, where X takes `values` with `probabilities`."""
    order = np.argsort(values)
    below = np.r_[0, np.cumsum(probabilities[order])]
    above = np.r_[np.cumsum((values * probabilities)[order][::-1])[::-1], 0]
    cut = np.searchsorted(values[order], floors)
    expected: Floats = below[cut] * floors + above[cut]
    return expected
