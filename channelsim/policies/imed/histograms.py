"""What a transmitter has seen of each channel, and what that says a send or a probe is worth.

A channel has rows of counts over the rate levels. Row `BLIND` holds the rates that no reading
selected. Where a reading is the rate that a send will get, it counts there too, and that is all.
Otherwise row `READINGS` counts the readings by bin, and each bin has a row for the outcomes of
the sends that followed such a reading.
"""

from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, new_record
from channelsim.core.jit import rare_step, step
from channelsim.policies.base import NO_RATE
from channelsim.radio.base import Radio, level_of

BLIND, READINGS, FIRST_BIN = 0, 1, 2


class Experience(NamedTuple):
    counts: Floats
    """(channel, row, level)."""
    totals: Floats
    """The sum of the rates counted; in `READINGS`, of what they are worth."""
    rows: Any
    """(channel, row): how many were `observed`, and what `summarise` last made of them."""
    probe_row: int
    """The row that says what a probe finds."""


def new_experience(radio: Radio, most_bins: int) -> Experience:
    """With no bins, readings are trusted."""
    levels = len(radio.levels)
    shape = radio.channels, FIRST_BIN + min(levels, most_bins) if most_bins else 1
    row = new_record(observed=0, summarised=0, first=0, stop=0, worth=0.0, named=NO_RATE, top=0.0)
    counts, totals = np.zeros((2, *shape, levels))
    return Experience(counts, totals, np.full(shape, row), READINGS if most_bins else BLIND)


@step
def _bin_of(seen: Experience, radio: Radio, reading: float) -> int:
    bins: int = seen.counts.shape[1] - FIRST_BIN
    return level_of(radio, reading) * bins // len(radio.levels)


@step
def add_rate(seen: Experience, radio: Radio, channel: int, row: int, rate: float) -> None:
    level = level_of(radio, rate)
    seen.counts[channel, row, level] += 1
    seen.totals[channel, row, level] += rate
    seen.rows[channel, row].observed += 1


@rare_step
def add_reading(seen: Experience, radio: Radio, channel: int, reading: float) -> int:
    """Count a reading that is not trusted, and return the row of its bin."""
    place = _bin_of(seen, radio, reading)
    if seen.counts[channel, READINGS, place] == 0:
        # One imagined outcome: until sends say otherwise, a reading is taken at its word.
        add_rate(seen, radio, channel, FIRST_BIN + place, reading)
        summarise(seen, radio, channel, FIRST_BIN + place)
    seen.counts[channel, READINGS, place] += 1
    seen.rows[channel, READINGS].observed += 1
    return FIRST_BIN + place


@rare_step
def summarise(seen: Experience, radio: Radio, channel: int, row: int) -> None:
    """Update a row's span of levels, its top rate, a send's worth and the rate to name for it."""
    summary = seen.rows[channel, row]
    if summary.summarised == summary.observed:
        return
    reached = most = 0.0
    summary.stop = 0
    for level in range(len(radio.levels) - 1, -1, -1):
        count, total = seen.counts[channel, row, level], seen.totals[channel, row, level]
        if count > 0:
            if reached == 0:
                summary.stop, summary.top = level + 1, total / count
            summary.first = level
            reached += count
            if not radio.measured:
                most += total
            elif reached * radio.levels[level] > most:
                summary.named, most = radio.levels[level], reached * radio.levels[level]
    summary.worth, summary.summarised = most / reached, summary.observed


@rare_step
def summarise_channel(seen: Experience, radio: Radio, channel: int) -> None:
    for row in range(seen.rows.shape[1] - 1, -1, -1):
        summarise(seen, radio, channel, row)
        if row >= FIRST_BIN:
            worth, place = seen.rows[channel, row].worth, row - FIRST_BIN
            seen.totals[channel, READINGS, place] = worth * seen.counts[channel, READINGS, place]


@rare_step
def probe_worth(
    seen: Experience, radio: Radio, channel: int, fallback: float
) -> tuple[float, float]:
    """E[max(f x the reading's worth, `fallback`)] - c, and how often `fallback` is the greater."""
    row = seen.probe_row
    summary = seen.rows[channel, row]
    if summary.observed == 0:
        return -np.inf, 0.0
    delivered = fallbacks = 0.0
    for level in range(summary.first, summary.stop):
        count = seen.counts[channel, row, level]
        kept = radio.keep_share * seen.totals[channel, row, level]
        delivered += max(kept, count * fallback)
        fallbacks += count if count * fallback > kept else 0.0
    return delivered / summary.observed - radio.cost, fallbacks / summary.observed
