"""Measured adaptation for a policy that names no rate: the best on what has been seen so far."""

from typing import NamedTuple

import numpy as np

from channelsim.arrays import Floats, Ints
from channelsim.jit import step
from channelsim.radio import Radio, level_of

_READING_BINS = 32
_BLIND = 0


class Adaptation(NamedTuple):
    counts: Floats
    """(transmitter, channel, given, level): rates seen blind, and after each bin of readings."""
    probed_in: Ints
    """(transmitter, channel): the latest slot with a probe."""


def new_adaptation(radio: Radio) -> Adaptation:
    paths = (radio.transmitters, radio.channels) if radio.measured else (1, 1)
    levels = len(radio.levels)
    bins = 0 if radio.exact_readings else min(levels, _READING_BINS)
    return Adaptation(np.zeros((*paths, 1 + bins, levels)), np.zeros(paths, np.int64))


@step
def _given(adaptation: Adaptation, radio: Radio, reading: float) -> int:
    bins: int = adaptation.counts.shape[2] - 1
    return 1 + level_of(radio, reading) * bins // len(radio.levels)


@step
def note_probe(
    adaptation: Adaptation, radio: Radio, n: int, channel: int, slot: int, reading: float
) -> None:
    adaptation.probed_in[n, channel] = slot
    if radio.exact_readings:
        adaptation.counts[n, channel, _BLIND, level_of(radio, reading)] += 1


@step
def note_send(
    adaptation: Adaptation,
    radio: Radio,
    n: int,
    channel: int,
    slot: int,
    reading: float,
    rate: float,
) -> None:
    """A kept channel's rate stays out of the blind law, since its reading selected it."""
    if adaptation.probed_in[n, channel] != slot:
        adaptation.counts[n, channel, _BLIND, level_of(radio, rate)] += 1
    elif not radio.exact_readings:
        adaptation.counts[
            n, channel, _given(adaptation, radio, reading), level_of(radio, rate)
        ] += 1


@step
def name_rate(
    adaptation: Adaptation, radio: Radio, n: int, channel: int, slot: int, reading: float
) -> float:
    """With nothing seen yet, the reading or else the lowest rate."""
    named, given = radio.levels[min(int(radio.min_rate == 0), len(radio.levels) - 1)], _BLIND
    if adaptation.probed_in[n, channel] == slot:
        if radio.exact_readings:
            return reading
        named, given = max(named, reading), _given(adaptation, radio, reading)
    reached = most = 0.0
    for level in range(len(radio.levels) - 1, -1, -1):
        reached += adaptation.counts[n, channel, given, level]
        if reached * radio.levels[level] > most:
            named, most = radio.levels[level], reached * radio.levels[level]
    return float(named)
