"""The oracle's decisions as tables, and the steps that read them inside kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step


class Rule(NamedTuple):
    """How the oracle acts, and how it would choose after any other probe."""

    channel: int
    probes: bool
    backup: int
    """The best backup before the reading, or -1."""
    backup_by_cell: Ints
    cost: float
    keep_share: float
    backup_share: float
    measured: bool
    exact_readings: bool
    joint: bool
    """Whether a reading can say something of another channel."""
    reading_is_throughput: NDArray[np.bool_]
    edges: Floats
    """(channels, cells): each cell's lowest reading, padded with infinity to a power of two."""
    kept_throughput: Floats
    keep_rate: Floats
    other_throughput: Floats
    """(probed, cell, other) if `joint`, else (1, 1, other)."""
    other_rate: Floats
    blind_rate: Floats


@step
def reading_cell(rule: Rule, channel: int, reading: float) -> int:
    """Bisect the edges, without a branch to mispredict."""
    cell, stride = 0, rule.edges.shape[1] >> 1
    while stride:
        cell += stride * (rule.edges[channel, cell + stride] <= reading)
        stride >>= 1
    return cell


@step
def if_kept(rule: Rule, channel: int, cell: int, reading: float) -> tuple[float, float]:
    """The worth of a probed channel, and the rate to name on it."""
    worth = reading if rule.reading_is_throughput[channel] else rule.kept_throughput[channel, cell]
    return worth, reading if rule.exact_readings else rule.keep_rate[channel, cell]


@step
def respond(rule: Rule, probed: int, backup: int, reading: float) -> tuple[int, float]:
    """The better of `probed` and `backup` (-1 for none) after a reading, and the rate to name."""
    cell = reading_cell(rule, probed, reading)
    kept_throughput, keep_rate = if_kept(rule, probed, cell, reading)
    if backup < 0:
        return probed, keep_rate
    given = (probed, cell, backup) if rule.joint else (0, 0, backup)
    backup_rate = rule.other_rate[given]
    keeps = rule.keep_share * kept_throughput > rule.backup_share * rule.other_throughput[given]
    return (probed if keeps else backup), (keep_rate if keeps else backup_rate)


@step
def best_backup(rule: Rule, reading: float) -> int:
    """The oracle's backup once it has its reading."""
    if not rule.joint:
        return rule.backup
    backup: int = rule.backup_by_cell[reading_cell(rule, rule.channel, reading)]
    return backup
