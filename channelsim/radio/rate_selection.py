"""Which rate to name under measured adaptation, where a send gets that rate or nothing.

The best rate to name is the x with the highest x P(r >= x). The `RateSelector` estimates it for
policies that name none. It keeps a long and a recent histogram of each channel's rates, which fade
by observations, and names the long one's best rate. When the recent one's would have delivered
clearly more (Page's CUSUM), the channel has changed, and the recent histogram replaces the long.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.radio.base import Radio, level_of, reading_bin
from channelsim.radio.readings import best_send
from channelsim.radio.turn import Turn, delivered_rate

_READING_BINS = 32
_REVIEW_AFTER = 32  # Observations between two choices of a rate; fewer while little has been seen.
_LONG_KEPT, _RECENT_KEPT = 1 - 1 / 512, 0.5
"""The share of each histogram that remains after that many observations."""
_CLEAR_LEAD = 64
"""In sends at the greater of the two rates. With less, it chases fades that are about to end."""


class _Selection(Record):
    rate: float = 0.0  # The long histogram's best, or 0 while there is none.
    recent_rate: float = 0.0
    lead: float = 0.0  # The CUSUM of what the recent rate delivers above the other.
    observed: int = 0
    review_at: int = 0


class RateSelector(NamedTuple):
    """A row for each transmitter, channel and case: no reading, or one of `bins` noisy ones."""

    bins: int
    long_counts: Floats  # Row after row, like `recent_counts`: memoryviews slice only one axis.
    recent_counts: Floats
    selections: Records[_Selection]
    probed_in: Ints
    """(transmitter, channel): the slot of the latest probe, whose result is in `readings`."""
    readings: Floats


def new_rate_selector(radio: Radio) -> RateSelector:
    """A selector that has seen nothing. Under ideal adaptation it is never asked, and is tiny."""
    paths = (radio.transmitters, radio.channels) if radio.measured else (1, 1)
    bins = 0 if radio.exact_readings else min(len(radio.levels), _READING_BINS)
    rows = paths[0] * paths[1] * (1 + bins)
    long_counts, recent_counts = np.zeros((2, rows * len(radio.levels)))
    selections, probed_in = _Selection.array(rows), np.zeros(paths, np.int64)
    return RateSelector(bins, long_counts, recent_counts, selections, probed_in, np.zeros(paths))


@step
def select_rate(selector: RateSelector, radio: Radio, turn: Turn) -> float:
    """The rate to name for the turn's send. With nothing seen yet, the reading or the lowest."""
    probed = selector.probed_in[turn.transmitter, turn.used] == turn.slot
    reading: float = selector.readings[turn.transmitter, turn.used] if probed else 0.0
    if probed and radio.exact_readings:
        return reading
    rate = selector.selections[_row(selector, radio, turn.transmitter, turn.used, probed)].rate
    if rate > 0:
        return rate
    return float(max(reading, radio.levels[min(int(radio.min_rate == 0), len(radio.levels) - 1)]))


@step
def note_reading(selector: RateSelector, radio: Radio, turn: Turn) -> None:
    """Remember the latest probe. An exact reading counts as an observation of the rate."""
    n, channel = turn.transmitter, turn.probed
    selector.probed_in[n, channel], selector.readings[n, channel] = turn.slot, turn.reading
    if radio.exact_readings:
        _count(selector, radio, _row(selector, radio, n, channel, False), turn.reading)


@step
def note_feedback(selector: RateSelector, radio: Radio, turn: Turn) -> None:
    """Count the send's feedback, unless an exact reading has shown the same rate already."""
    probed = selector.probed_in[turn.transmitter, turn.used] == turn.slot
    if not (probed and radio.exact_readings):
        row = _row(selector, radio, turn.transmitter, turn.used, probed)
        _count(selector, radio, row, turn.feedback)


@step
def _row(selector: RateSelector, radio: Radio, n: int, channel: int, probed: bool) -> int:
    case = 1 + reading_bin(radio, selector.readings[n, channel], selector.bins) if probed else 0
    return (n * radio.channels + channel) * (1 + selector.bins) + case


@step
def _count(selector: RateSelector, radio: Radio, row: int, rate: float) -> None:
    selection, start = selector.selections[row], row * len(radio.levels)
    place = start + level_of(radio, rate)
    selector.long_counts[place] += 1
    selector.recent_counts[place] += 1
    lead = selection.lead + delivered_rate(True, rate, selection.recent_rate)
    selection.lead = max(lead - delivered_rate(True, rate, selection.rate), 0.0)
    selection.observed += 1
    if selection.observed >= selection.review_at:
        stop = start + len(radio.levels)
        long, recent = selector.long_counts[start:stop], selector.recent_counts[start:stop]
        _review(selection, long, recent, radio.levels)


@rare_step
def _review(selection: _Selection, long: Floats, recent: Floats, levels: Floats) -> None:
    """Choose each histogram's best rate, and let both fade."""
    if selection.lead > _CLEAR_LEAD * max(selection.rate, selection.recent_rate):
        selection.lead, selection.observed = 0.0, 0
        for level in range(len(levels)):
            long[level] = recent[level]
    wait = min(1 + selection.observed // 8, _REVIEW_AFTER)
    selection.review_at = selection.observed + wait
    selection.rate = levels[best_send(long, levels, True)[0]]
    selection.recent_rate = levels[best_send(recent, levels, True)[0]]
    for counts, share in (long, _LONG_KEPT), (recent, _RECENT_KEPT):
        remains = share ** (wait / _REVIEW_AFTER)
        for level in range(len(levels)):
            counts[level] *= remains if counts[level] > 1e-3 else 0.0
