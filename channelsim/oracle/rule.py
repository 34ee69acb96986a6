"""The oracle's decisions as tables, and the steps that read them inside kernels."""

from typing import NamedTuple

from channelsim.core.arrays import Bools, Floats, Ints
from channelsim.core.jit import step
from channelsim.radio.rewards import Price, if_backup, keeps, probe_price
from channelsim.radio.turn import NO_CHANNEL


class Rule(NamedTuple):
    """How the oracle acts, and how it would choose after any other probe.

    Readings are grouped in cells. A `throughput` is what a send is expected to deliver, in Mbit/s,
    and the `rate` beside it is the one to name for that.
    """

    channel: int
    probes: bool
    backup: int  # The best backup before the reading, or `NO_CHANNEL`.
    backup_by_cell: Ints
    price: Price
    measured: bool
    exact_readings: bool
    joint: bool  # Whether a reading can say something of another channel.
    reading_is_throughput: Bools
    edges: Floats
    """(channel, cell): each cell's lowest reading, padded with infinity to a power of two."""
    kept_throughput: Floats
    keep_rate: Floats
    other_throughput: Floats  # (probed, cell, other) if `joint`, else (1, 1, other).
    other_rate: Floats
    blind_rate: Floats


@step
def reading_cell(rule: Rule, channel: int, reading: float) -> int:
    """The cell of a reading, by a bisection that has no branch to mispredict."""
    cell, stride = 0, rule.edges.shape[1] >> 1
    while stride:
        cell += stride * (rule.edges[channel, cell + stride] <= reading)
        stride >>= 1
    return cell


@step
def given_reading(rule: Rule, channel: int, cell: int, reading: float) -> tuple[float, float]:
    """The expected throughput of a probed channel, and the rate to name on it."""
    throughput = (
        reading if rule.reading_is_throughput[channel] else rule.kept_throughput[channel, cell]
    )
    return throughput, reading if rule.exact_readings else rule.keep_rate[channel, cell]


@step
def respond(rule: Rule, probed: int, backup: int, reading: float) -> tuple[int, float]:
    """The channel that the oracle would send on after this reading, and the rate it would name."""
    cell = reading_cell(rule, probed, reading)
    throughput, keep_rate = given_reading(rule, probed, cell, reading)
    if backup == NO_CHANNEL:
        return probed, keep_rate
    given = (probed, cell, backup) if rule.joint else (0, 0, backup)
    price, backup_rate = probe_price(rule.price, probed, backup), rule.other_rate[given]
    stays = keeps(price, throughput, if_backup(price, rule.other_throughput[given]))
    return (probed if stays else backup), (keep_rate if stays else backup_rate)


@step
def best_backup(rule: Rule, reading: float) -> int:
    """The oracle's best backup, given its reading."""
    if not rule.joint:
        return rule.backup
    backup: int = rule.backup_by_cell[reading_cell(rule, rule.channel, reading)]
    return backup
