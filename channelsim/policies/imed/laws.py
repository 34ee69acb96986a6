"""The empirical laws of what sends and probes deliver, as tables of atoms in a scratch array.

Each function reads summarised rows, and returns where its atoms end.
"""

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import rare_step, step
from channelsim.policies.imed.divergence import PROBABILITY, VALUE
from channelsim.policies.imed.histograms import BLIND, FIRST_BIN, READINGS, Experience
from channelsim.radio.base import Radio, delivered


def new_scratch(seen: Experience) -> Floats:
    """Room for any one law."""
    return np.zeros((seen.counts[0].size, 2))


@rare_step
def list_rates(
    law: Floats, start: int, seen: Experience, radio: Radio, channel: int, row: int, named: bool
) -> int:
    """A row's rates, from `start` on; rounded down to the levels if a rate is to be `named`."""
    summary = seen.rows[channel, row]
    for level in range(summary.first, summary.stop):
        count, total = seen.counts[channel, row, level], seen.totals[channel, row, level]
        law[start, PROBABILITY] = count / summary.observed
        law[start, VALUE] = radio.levels[level] if named else total / max(count, 1.0)
        start += count > 0
    return start


@step
def list_payoffs(law: Floats, seen: Experience, radio: Radio, channel: int, fallback: float) -> int:
    """What a probe delivers, if it keeps the channel where that looks better than `fallback`."""
    if seen.probe_row == BLIND:
        stop = list_rates(law, 0, seen, radio, channel, BLIND, False)
        for atom in range(stop):
            law[atom, VALUE] = max(radio.keep_share * law[atom, VALUE], fallback)
        return stop
    readings, stop = seen.rows[channel, READINGS], 0
    for place in range(readings.first, readings.stop):
        start, given = stop, seen.rows[channel, FIRST_BIN + place]
        stop = list_rates(law, start, seen, radio, channel, FIRST_BIN + place, radio.measured)
        keeps = radio.keep_share * given.worth > fallback
        for atom in range(start, stop):
            kept = delivered(radio.measured, law[atom, VALUE], max(given.named, 0.0))
            law[atom, VALUE] = radio.keep_share * kept if keeps else fallback
            law[atom, PROBABILITY] *= seen.counts[channel, READINGS, place] / readings.observed
    return stop
