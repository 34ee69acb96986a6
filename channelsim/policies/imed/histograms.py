"""Histograms of what a transmitter has seen of each channel, and the rewards that they predict.

A channel has rows of counts over the rate levels. Row `BLIND` holds the rates that no reading
selected. Where readings are trusted to be the rate, they count there too, and that is all.
Otherwise row `READINGS` counts the readings by bin, and each bin has a row for the outcomes of
the sends that followed such a reading.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Record, Records
from channelsim.core.jit import nonnegative, rare_step, step
from channelsim.policies.imed.index import PROBABILITY, VALUE
from channelsim.radio.base import Radio, level_of, reading_bin
from channelsim.radio.readings import after_reading, best_send
from channelsim.radio.rewards import TIE, Price, after_probe, if_kept, keeps
from channelsim.radio.turn import NO_RATE, delivered_rate

BLIND, READINGS, FIRST_BIN = 0, 1, 2
_PRACTICE = 32
"""The rate controller takes some 20 sends to climb to a channel's rate, so these say little."""
NEWTON_STEPS = 50  # A few find a root, unless a price is so high that rounding hides the step.


class Summary(Record):
    """How many observations a row has, and what `summarise` last made of them."""

    observed: int = 0
    summarised: int = 0
    first: int = 0  # The levels that have counts lie from here up to `stop`.
    stop: int = 0
    throughput: float = 0.0  # What a send is expected to deliver, if it names `named_rate`.
    named_rate: float = NO_RATE
    top_rate: float = 0.0


class Channel(Record):
    """The last two fields are set by `hops`, and only where hops are paid."""

    max_rate: float = 0.0  # Of its link.
    practice: int = 0  # How many more sends on it go uncounted.
    needed_fallback: float = 0.0  # With which its probe would earn the leader's reward.
    fallback_use: float = 0.0  # The share of those probes that would fall back.


class Histograms(NamedTuple):
    counts: Floats  # (channel, row, level).
    totals: Floats
    """The sum of the rates counted; in `READINGS`, of the throughputs that they predict."""
    rows: Records[Summary]  # (channel, row).
    channels: Records[Channel]
    probe_row: int  # The row that says what a probe finds.


def new_histograms(radio: Radio, most_bins: int) -> Histograms:
    """Empty histograms. With no bins, readings are trusted."""
    levels = len(radio.levels)
    shape = radio.channels, FIRST_BIN + min(levels, most_bins) if most_bins else 1
    counts, totals = np.zeros((2, *shape, levels))
    rows, channels = Summary.array(*shape), Channel.array(radio.channels)
    channels["max_rate"][:] = (radio.has_level * radio.levels).max(axis=1)
    channels["practice"][:] = _PRACTICE * radio.acks_only
    return Histograms(counts, totals, rows, channels, READINGS if most_bins else BLIND)


@step
def names_rates(radio: Radio) -> bool:
    """Whether the histograms choose rates. Acknowledgements show only what a send delivered."""
    return radio.measured and not radio.acks_only


@step
def add_rate(seen: Histograms, radio: Radio, channel: int, row: int, rate: float) -> None:
    level = level_of(radio, rate)
    seen.counts[channel, row, level] += 1
    seen.totals[channel, row, level] += rate
    seen.rows[channel, row].observed += 1


@rare_step
def add_reading(seen: Histograms, radio: Radio, channel: int, reading: float) -> int:
    """Count a reading that is not trusted, and return the row of its bin."""
    place = reading_bin(radio, reading, seen.counts.shape[1] - FIRST_BIN)
    if seen.counts[channel, READINGS, place] == 0:
        # One imagined outcome: until sends say otherwise, a reading is taken at its word.
        add_rate(seen, radio, channel, FIRST_BIN + place, reading)
        summarise(seen, radio, channel, FIRST_BIN + place)
    seen.counts[channel, READINGS, place] += 1
    seen.rows[channel, READINGS].observed += 1
    return FIRST_BIN + place


@rare_step
def summarise(seen: Histograms, radio: Radio, channel: int, row: int) -> None:
    """Bring a row's `Summary` up to date."""
    summary = seen.rows[channel, row]
    if summary.summarised == summary.observed:
        return
    delivered, summary.stop = 0.0, 0
    for level in range(len(radio.levels) - 1, -1, -1):
        count, total = seen.counts[channel, row, level], seen.totals[channel, row, level]
        if count > 0:
            if summary.stop == 0:
                summary.stop, summary.top_rate = level + 1, total / count
            summary.first = level
            delivered += total
    if names_rates(radio):
        level, delivered = best_send(seen.counts[channel, row, : summary.stop], radio.levels, True)
        summary.named_rate = radio.levels[level] if delivered else NO_RATE
    summary.throughput, summary.summarised = delivered / summary.observed, summary.observed


@rare_step
def summarise_channel(seen: Histograms, radio: Radio, channel: int) -> None:
    for row in range(seen.rows.shape[1] - 1, -1, -1):
        summarise(seen, radio, channel, row)
        if row >= FIRST_BIN:
            readings = seen.counts[channel, READINGS, row - FIRST_BIN]
            total = seen.rows[channel, row].throughput * readings
            seen.totals[channel, READINGS, row - FIRST_BIN] = total


@step
def probe_reward(
    seen: Histograms, price: Price, channel: int, fallback: float
) -> tuple[float, float]:
    """E[max(f r, `fallback`)] - c over the channel's readings, and how often it falls back."""
    row = nonnegative(seen.probe_row)
    summary = seen.rows[channel, row]
    if summary.observed == 0:
        return -np.inf, 0.0
    first, stop = nonnegative(summary.first), nonnegative(summary.stop)
    counts, totals = seen.counts[channel, row, first:stop], seen.totals[channel, row, first:stop]
    delivered, fallbacks = after_reading(counts, totals, price.keep_share, fallback)
    return delivered / summary.observed - price.cost, fallbacks / summary.observed


@rare_step
def lower_fallback(
    seen: Histograms, radio: Radio, price: Price, channel: int, fallback: float, reward: float
) -> tuple[float, float]:
    """Lower a fallback until the probe earns only `reward`. Return it, and how often it is used.

    The probe's reward is convex in the fallback, so Newton's method comes down to it from above.
    The use is 0 if the fallback was low enough already.
    """
    last_use = 0.0
    for _ in range(NEWTON_STEPS):
        earned, use = probe_reward(seen, price, channel, fallback)
        if earned <= reward + TIE * radio.max_rate or use == 0:
            break
        fallback, last_use = fallback - (earned - reward) / use, use
    return fallback, last_use


@rare_step
def list_rates(
    atoms: Floats, start: int, seen: Histograms, radio: Radio, channel: int, row: int, named: bool
) -> int:
    """Write a summarised row's distribution into `atoms` from `start`, and return where it ends.

    If a rate is to be `named`, the rates are rounded down to the levels.
    """
    summary = seen.rows[channel, row]
    for level in range(summary.first, summary.stop):
        count, total = seen.counts[channel, row, level], seen.totals[channel, row, level]
        atoms[start, PROBABILITY] = count / summary.observed
        atoms[start, VALUE] = radio.levels[level] if named else total / max(count, 1.0)
        start += count > 0
    return start


@step
def list_probe_outcomes(
    atoms: Floats, seen: Histograms, radio: Radio, price: Price, channel: int, fallback: float
) -> int:
    """Write the distribution of a probe's throughput into `atoms`, and return where it ends."""
    if seen.probe_row == BLIND:
        stop = list_rates(atoms, 0, seen, radio, channel, BLIND, False)
        for atom in range(stop):
            atoms[atom, VALUE] = after_probe(price, atoms[atom, VALUE], fallback)
        return stop
    readings, stop, named = seen.rows[channel, READINGS], 0, names_rates(radio)
    for place in range(readings.first, readings.stop):
        start, given = stop, seen.rows[channel, FIRST_BIN + place]
        stop = list_rates(atoms, start, seen, radio, channel, FIRST_BIN + place, named)
        stays = keeps(price, given.throughput, fallback)
        for atom in range(start, stop):
            rate = delivered_rate(named, atoms[atom, VALUE], max(given.named_rate, 0.0))
            atoms[atom, VALUE] = if_kept(price, rate) if stays else fallback
            atoms[atom, PROBABILITY] *= seen.counts[channel, READINGS, place] / readings.observed
    return stop
