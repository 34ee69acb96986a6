"""Measured adaptation for a policy that names no rate: the best on what has been seen.

Each law is counted twice. The long count names the rate, and the recent one names a rival. When
the rival has delivered clearly more (Page's CUSUM), the channel has changed, and the long count
starts again from the recent one. Both fade by observations, not by time.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import rare_step, step
from channelsim.radio.base import Radio, level_of

_READING_BINS = 32
_BLIND = 0
_LONG, _RECENT, _LEAD, _SEEN, _DUE = range(5)
_REVIEW_AFTER = 32
"""Observations between two choices of a rate; fewer while little has been seen."""
_LONG_KEPT, _RECENT_KEPT = 1 - 1 / 512, 0.5
"""What remains of each count after that many."""
_CLEAR_LEAD = 64
"""In sends at the greater of the two rates. With less, it chases fades that are about to end."""


class Adaptation(NamedTuple):
    counts: Floats
    """(row, long or recent, level). A transmitter's channel has a row for the rates seen blind,
    and one for those after each bin of readings."""
    rows: Floats
    """(row, 5): the rate that each count names, or 0; the rival's lead; the observations since
    the long count began; and at how many the next review is due."""
    probed_in: Ints
    """(transmitter, channel): the latest slot with a probe."""
    reading: Floats
    """The same shape: that probe's."""
    bins: int


def new_adaptation(radio: Radio) -> Adaptation:
    paths = (radio.transmitters, radio.channels) if radio.measured else (1, 1)
    levels = len(radio.levels)
    bins = 0 if radio.exact_readings else min(levels, _READING_BINS)
    rows = paths[0] * paths[1] * (1 + bins)
    counts, probed_in = np.zeros((rows, 2, levels)), np.zeros(paths, np.int64)
    return Adaptation(counts, np.zeros((rows, 5)), probed_in, np.zeros(paths), bins)


@step
def _row(adaptation: Adaptation, radio: Radio, n: int, channel: int, probed: bool) -> int:
    given = _BLIND
    if probed:
        level = level_of(radio, adaptation.reading[n, channel])
        given = 1 + level * adaptation.bins // len(radio.levels)
    return (n * radio.channels + channel) * (1 + adaptation.bins) + given


@rare_step
def _review(counts: Floats, rows: Floats, levels: Floats, row: int) -> None:
    """Name each count's best rate, and let the counts fade."""
    if rows[row, _LEAD] > _CLEAR_LEAD * max(rows[row, _LONG], rows[row, _RECENT]):
        rows[row, _LEAD] = rows[row, _SEEN] = 0.0
        for level in range(len(levels)):
            counts[row, _LONG, level] = counts[row, _RECENT, level]
    wait = min(1 + rows[row, _SEEN] // 8, _REVIEW_AFTER)
    rows[row, _DUE] = rows[row, _SEEN] + wait
    for memory in range(2):
        kept = (_RECENT_KEPT if memory else _LONG_KEPT) ** (wait / _REVIEW_AFTER)
        named = reached = most = 0.0
        for level in range(len(levels) - 1, -1, -1):
            count = counts[row, memory, level]
            if count > 0:
                reached += count
                if reached * levels[level] > most:
                    named, most = levels[level], reached * levels[level]
                counts[row, memory, level] = kept * count if count > 1e-3 else 0.0
        rows[row, memory] = named


@step
def _count(adaptation: Adaptation, radio: Radio, row: int, rate: float) -> None:
    counts, rows, level = adaptation.counts, adaptation.rows, level_of(radio, rate)
    counts[row, _LONG, level] += 1
    counts[row, _RECENT, level] += 1
    named, rival = rows[row, _LONG], rows[row, _RECENT]
    lead = rows[row, _LEAD] + rival * (rival <= rate) - named * (named <= rate)
    rows[row, _LEAD] = max(lead, 0.0)
    rows[row, _SEEN] += 1
    if rows[row, _SEEN] >= rows[row, _DUE]:
        _review(counts, rows, radio.levels, row)


@step
def note_probe(
    adaptation: Adaptation, radio: Radio, n: int, channel: int, slot: int, reading: float
) -> None:
    adaptation.probed_in[n, channel], adaptation.reading[n, channel] = slot, reading
    if radio.exact_readings:
        _count(adaptation, radio, _row(adaptation, radio, n, channel, False), reading)


@step
def note_send(
    adaptation: Adaptation, radio: Radio, n: int, channel: int, slot: int, rate: float
) -> None:
    """A kept channel's rate stays out of the blind law, since its reading selected it."""
    probed = adaptation.probed_in[n, channel] == slot
    if not (probed and radio.exact_readings):
        _count(adaptation, radio, _row(adaptation, radio, n, channel, probed), rate)


@step
def name_rate(adaptation: Adaptation, radio: Radio, n: int, channel: int, slot: int) -> float:
    """With nothing seen yet, the reading or else the lowest rate."""
    probed = adaptation.probed_in[n, channel] == slot
    reading: float = adaptation.reading[n, channel] if probed else 0.0
    if probed and radio.exact_readings:
        return reading
    named: float = adaptation.rows[_row(adaptation, radio, n, channel, probed), _LONG]
    if named > 0:
        return named
    return float(max(reading, radio.levels[min(int(radio.min_rate == 0), len(radio.levels) - 1)]))
