"""The worth of every action at a given price, and the best of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from channelsim.arrays import Floats
from channelsim.oracle.rule import Rule
from channelsim.oracle.statistics import ChannelStatistics

# A tie goes to sending, and worths this close are tied but for rounding.
TIE = 1e-12


class Price(NamedTuple):
    """What a probe costs: c in Mbit/s, and the shares f and g of the slot that it leaves."""

    cost: float
    keep_share: float
    backup_share: float


class Oracle:
    """Sending on i is worth its mean; probing it, E[max(f x keep, g x backup)] - c."""

    def __init__(
        self, statistics: Sequence[ChannelStatistics], price: Price, measured: bool
    ) -> None:
        self.statistics, self.price, self.measured = statistics, price, measured
        self.send_worths = np.array([channel.blind_worth for channel in statistics])
        self.no_probe_worth = float(self.send_worths.max())
        self.probe_worths = np.array([self._probe_worth(i) for i in range(len(statistics))])
        """With the best backup for each reading."""
        self.probes = bool(self.probe_worths.max() > self.no_probe_worth * (1 + TIE))
        worths = self.probe_worths if self.probes else self.send_worths
        self.channel = int(worths.argmax())
        self.worth = float(worths.max())
        """ν*."""
        self.backup = -1
        if self.probes and len(statistics) > 1:
            # Backups that are never used tie; of those, name the best channel.
            self.backup = int(np.lexsort((-self.send_worths, -self.pair_worths(self.channel)))[0])

    def _others(self, probed: int) -> Floats:
        """(cells or 1, channels): each channel's worth after a reading; the probed one's is -1."""
        own = self.statistics[probed]
        worths = np.tile(self.send_worths, (1 if own.peers is None else len(own.keep_worth), 1))
        if own.peers is not None:
            worths[:, own.peers] = own.peer_worth
        worths[:, probed] = -1
        return worths

    def _probe_worth(self, probed: int) -> float:
        own, (cost, keep_share, backup_share) = self.statistics[probed], self.price
        backup = backup_share * self._others(probed).max(axis=1)
        return float(own.cell_probability @ np.maximum(keep_share * own.keep_worth, backup)) - cost

    def pair_worths(self, probed: int) -> Floats:
        """The worth of probing one channel with each other as its fixed backup."""
        own, (cost, keep_share, backup_share) = self.statistics[probed], self.price
        kept, backups = keep_share * own.keep_worth, backup_share * self._others(probed)
        if own.peers is None:
            worths = expected_maximum(kept, own.cell_probability, backups[0])
        else:
            worths = own.cell_probability @ np.maximum(kept[:, None], backups)
        worths[probed] = -np.inf
        return worths - cost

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
        keep_worth, keep_rate = np.zeros((channels, cells)), np.zeros((channels, cells))
        other_worth, other_rate = np.tile(self.send_worths, given), np.tile(blind_rate, given)
        for probed, own in enumerate(self.statistics):
            if own.edges is not None:
                used = len(own.keep_worth)
                edges[probed, 1:used] = own.edges
                keep_worth[probed, :used] = own.keep_worth
                keep_rate[probed, :used] = 0 if own.keep_rate is None else own.keep_rate
                if own.peers is not None:
                    other_worth[probed][:used, own.peers] = own.peer_worth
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
            keep_worth,
            keep_rate,
            other_worth,
            other_rate,
            blind_rate,
        )


def expected_maximum(values: Floats, probabilities: Floats, floors: Floats) -> Floats:
    """E[max(X, floor)] for each floor, where X takes `values` with `probabilities`."""
    order = np.argsort(values)
    below = np.r_[0, np.cumsum(probabilities[order])]
    above = np.r_[np.cumsum((values * probabilities)[order][::-1])[::-1], 0]
    cut = np.searchsorted(values[order], floors)
    expected: Floats = below[cut] * floors + above[cut]
    return expected
