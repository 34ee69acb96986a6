"""The oracle's decisions as tables, and the steps that read them inside kernels."""

from typing import NamedTuple

from channelsim.core.arrays import Bools, Floats, Ints
from channelsim.core.jit import step
from channelsim.radio.rewards import Price, Prices, best_channel, if_backup


class Rule(NamedTuple):
    """How the oracle acts, and how it would choose after any other probe.

    Readings are grouped in cells. A `throughput` is what a send is expected to deliver, in Mbit/s,
    and the `rate` beside it is the one to name for that. The first four tables have a row for each
    channel that the radio may be tuned to, and a last one, at `NO_CHANNEL`, for the first slot.
    """

    channel: Ints  # To send on or to probe; `NO_CHANNEL` to idle.
    probes: Bools
    backup: Ints  # The best backup before the reading, or `NO_CHANNEL`.
    backup_by_cell: Ints
    tuning_values: Floats  # By channel: what later slots gain if this one ends there.
    prices: Prices
    pays_hops: bool
    measured: bool
    joint: bool  # Whether a reading can say something of another channel.
    exact_readings: Bools  # By channel, like the next.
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
    return throughput, reading if rule.exact_readings[channel] else rule.keep_rate[channel, cell]


@step
def respond(
    rule: Rule, price: Price, probed: int, backup: int, reading: float
) -> tuple[int, float]:
    """The channel that the oracle would send on after this reading, if any, and the named rate."""
    cell = reading_cell(rule, probed, reading)
    throughput, keep_rate = given_reading(rule, probed, cell, reading)
    given = (probed, cell, backup) if rule.joint else (0, 0, backup)
    fallback, backup_rate = if_backup(price, rule.other_throughput[given]), rule.other_rate[given]
    if rule.pays_hops:
        fallback += rule.tuning_values[backup] - rule.tuning_values[probed]
    channel = best_channel(price, probed, backup, throughput, fallback)
    return channel, keep_rate if channel == probed else backup_rate


@step
def best_backup(rule: Rule, tuned: int, reading: float) -> int:
    """The oracle's best backup, given its reading in a slot that it began on `tuned`."""
    backup: int = rule.backup[tuned]
    if rule.joint:
        backup = rule.backup_by_cell[tuned, reading_cell(rule, rule.channel[tuned], reading)]
    return backup
