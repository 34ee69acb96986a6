"""Each channel's law in the coming slot, given the last rates seen on it and the time since.

The *anchor* is the last rate, carried on along its latest step. A first guess keeps the anchor
with a probability ρ, the channel's autocorrelation at that age, and otherwise draws from the
long-run law. What has followed in the same *cell* (that age, and about that anchor) takes over
as it accumulates. Where no memory shows, the long-run law stands alone.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.tracker.laws import (
    Knots,
    Laws,
    best_named_rate,
    count_in,
    nearest_knot,
    new_knots,
)
from channelsim.policies.tracker.long_run import (
    LongRun,
    add_to_long_run,
    new_long_run,
    restart_if_changed,
)
from channelsim.policies.tracker.margins import Margins, new_margins, note_margin, refine
from channelsim.policies.tracker.slopes import Slopes, add_pair, new_slopes
from channelsim.radio.base import Radio

AGE_STARTS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512, 2048, 2**62])
"""The bins of the slots since a channel was seen. An `age` is the index of one."""
AGES = len(AGE_STARTS) - 1
NO_MEMORY = 0  # The cell of a channel whose last rate says nothing.
_GUESS_COUNTS = 12.0
_STEP_AGES = 3
_STEP_CORRELATION = 0.4  # Only rates this close in time and this correlated are extrapolated.
_SHARP = 0.9
_TABLE_ENTRIES = 2**25
"""Of all transmitters together. Beyond it, neighbouring anchors share a cell."""


class Forecast(Record):
    """One channel's."""

    due: int = 0  # The slot in which the forecast has to be made again.
    seen_in: int = 0
    last_rate: float = 0.0
    step: float = 0.0  # The change in a slot, between the last two rates.
    first_cell: int = 0  # That of the last rate.
    age: int = 0
    correlation: float = 0.0
    anchor: float = 0.0
    cell: int = NO_MEMORY
    mean_rate: float = 0.0
    worth: float = 0.0  # What a send without a probe delivers.
    named: float = 0.0
    correction: float = 0.0  # With ACKs alone: what a probe earns beyond its forecast.
    sharpening: float = 0.0  # And what it gains for the sends that follow.
    hope: float = 1.0  # The long-run law's doubt, as far as the forecast rests on that law.
    unseen: float = 0.0  # The chance that all that was seen of the channel was one deep fade.
    horizon: float = 0.0
    current: bool = False  # Nothing has been learnt since the forecast was made.


class Forecasts(NamedTuple):
    knots: Knots
    channels: Records[Forecast]
    law: Laws  # (channel, knot): the forecast.
    long_run: LongRun
    followed: Laws  # (channel, cell, knot).
    cell_count: Laws
    cell_anchor: Laws  # The mean of the anchors that led into each cell.
    first_cell: Ints  # For each knot, the cell of an anchor there at the least age.
    memory: Slopes  # ρ.
    momentum: Slopes  # For how many slots the latest step goes on.
    horizon: Floats  # (channel, age): for how many slots a look at the channel is expected to pay.
    stale: Ints  # Scratch.
    uses_margins: bool
    margins: Margins


def new_forecasts(radio: Radio) -> Forecasts:
    knots, channels = new_knots(radio), radio.channels
    size = len(knots.rate)
    anchors = min(size, max(2, _TABLE_ENTRIES // (radio.transmitters * channels * AGES * size)))
    cells = 1 + AGES * anchors
    cell_count, cell_anchor = np.zeros((2, channels, cells), np.float32)
    uses_margins = radio.measured and not knots.exact
    return Forecasts(
        knots,
        Forecast.array(channels),
        np.zeros((channels, size), np.float32),
        new_long_run(radio, knots),
        np.zeros((channels, cells, size), np.float32),
        cell_count,
        cell_anchor,
        1 + np.arange(size) * anchors // size * AGES,
        new_slopes(channels, AGES),
        new_slopes(channels, AGES, limit=4.0),
        np.zeros((channels, AGES)),
        np.zeros(channels, np.uintp),
        uses_margins,
        new_margins(channels * uses_margins, AGES + 1),
    )


@step
def ceiling(forecasts: Forecasts, channel: int) -> float:
    """The highest rate that optimism hopes for."""
    return forecasts.long_run.channels[channel].ceiling


@step
def _has_margin(forecasts: Forecasts, own: Forecast) -> bool:
    """Only a steady or a well-predicted channel can have a law finer than the knots."""
    return forecasts.uses_margins and (own.cell == NO_MEMORY or own.correlation > _SHARP)


@step
def _margin_age(own: Forecast) -> int:
    """Without memory all ages are alike, and share one more."""
    return AGES if own.cell == NO_MEMORY else own.age


@step
def refresh(forecasts: Forecasts, radio: Radio, slot: int) -> None:
    """Bring all forecasts up to `slot`."""
    # Listing the stale ones first takes no branch, and lets their cache misses overlap.
    stale, count = forecasts.stale, 0
    for channel in range(radio.channels):
        stale[count] = channel
        count += slot >= forecasts.channels[channel].due
    for place in range(count):
        _forecast(forecasts, radio, stale[place], slot)


@step
def _forecast(forecasts: Forecasts, radio: Radio, channel: int, slot: int) -> None:
    """Make the forecast for `slot`, which holds until the channel's age enters the next bin."""
    own, knots = forecasts.channels[channel], forecasts.knots
    age = own.age
    while slot - own.seen_in >= AGE_STARTS[age + 1]:
        age += 1
    own.age, own.due = age, own.seen_in + AGE_STARTS[age + 1]
    slope = forecasts.memory.slope[channel, age] if own.seen_in else 0.0
    own.horizon = forecasts.horizon[channel, age]
    if not slope and own.cell == NO_MEMORY and own.current:
        return
    own.current = True
    own.correlation = correlation = max(slope, 0.0)
    anchor, cell, trust = own.last_rate, NO_MEMORY, 0.0
    if slope:
        cell = own.first_cell + age
        if own.step and correlation > _STEP_CORRELATION:
            anchor += own.step * forecasts.momentum.slope[channel, age] / correlation
            anchor = min(max(anchor, 0.0), forecasts.long_run.channels[channel].top)
            cell = forecasts.first_cell[nearest_knot(knots, radio, anchor)] + age
        evidence = forecasts.cell_count[channel, cell] * slope * slope
        trust = evidence / (evidence + _GUESS_COUNTS)
    own.anchor, own.cell = anchor, cell

    law, long_run = forecasts.law[channel], forecasts.long_run.law[channel]
    followed, point, single = forecasts.followed[channel, cell], np.float32(anchor), knots.single
    of_cell, of_anchor = np.float32(trust), np.float32((1 - trust) * correlation)
    of_long_run = np.float32((1 - trust) * (1 - correlation))
    for knot in range(len(law)):
        guess = of_anchor * max(point - single[knot], np.float32(0)) + of_long_run * long_run[knot]
        law[knot] = guess + of_cell * followed[knot]

    off_centre = trust * correlation * (own.anchor - forecasts.cell_anchor[channel, cell])
    rebound = (1 - trust) * min(slope, 0.0) * (own.anchor - long_run[0])
    own.worth = own.mean_rate = min(max(law[0] + off_centre + rebound, 0.0), radio.max_rate)
    if radio.measured:
        own.named, own.worth = best_named_rate(law, knots)
    if _has_margin(forecasts, own):
        own.named, own.worth = refine(
            forecasts.margins, radio, channel, _margin_age(own), own.mean_rate, own.named, own.worth
        )
    own.hope = (1 - correlation) * forecasts.long_run.channels[channel].doubt
    own.unseen = own.hope / (forecasts.long_run.channels[channel].count + 1)


@step
def learn(forecasts: Forecasts, radio: Radio, channel: int, slot: int, rate: float) -> bool:
    """Take in the rate of a channel whose forecast is fresh. Say whether its law has changed."""
    own, changed = forecasts.channels[channel], False
    if own.seen_in:
        _learn_memory(forecasts, channel, rate)
        changed = restart_if_changed(
            forecasts.long_run, channel, rate - own.mean_rate, own.correlation
        )
    if changed:
        forecasts.cell_count[channel, :] = 0
    elif own.cell != NO_MEMORY:
        law, counts = forecasts.followed[channel, own.cell], forecasts.cell_count[channel]
        share = count_in(law, counts, own.cell, forecasts.knots, rate)
        centres = forecasts.cell_anchor[channel]
        centres[own.cell] += share * (own.anchor - centres[own.cell])
    if changed and forecasts.uses_margins:
        forecasts.margins.counts[channel, :] = 0
    elif _has_margin(forecasts, own):
        note_margin(forecasts.margins, channel, _margin_age(own), own.mean_rate, rate)
    add_to_long_run(forecasts.long_run, forecasts.knots, radio, channel, rate, own.correlation)

    follows = own.age < _STEP_AGES and own.correlation > _STEP_CORRELATION
    own.step = (rate - own.last_rate) / (slot - own.seen_in) if follows else 0.0
    own.seen_in, own.due, own.age, own.last_rate = slot, slot + 1, 0, rate
    own.first_cell = forecasts.first_cell[nearest_knot(forecasts.knots, radio, rate)]
    own.current = False
    return changed


@step
def _learn_memory(forecasts: Forecasts, channel: int, rate: float) -> None:
    """Rates are taken in spreads from the mean, so that channels can borrow from each other."""
    own, mean = forecasts.channels[channel], forecasts.long_run.law[channel, 0]
    scale = forecasts.long_run.channels[channel].inverse_spread
    before, after = scale * (own.last_rate - mean), scale * (rate - mean)
    if add_pair(forecasts.memory, channel, own.age, before, after):
        _set_horizons(forecasts.memory.slope, forecasts.horizon)
    if own.step:
        unexplained = after - own.correlation * before
        add_pair(forecasts.momentum, channel, own.age, scale * own.step, unexplained)


@rare_step
def _set_horizons(correlations: Floats, horizon: Floats) -> None:
    """The sum of ρ up to each age: a look pays for no longer than the last one has lasted."""
    for channel in range(len(horizon)):
        lasting, correlation = 0.0, 1.0
        for age in range(AGES):
            correlation = min(correlation, max(correlations[channel, age], 0.0))
            lasting += correlation * min(AGE_STARTS[age + 1] - AGE_STARTS[age], AGE_STARTS[age])
            horizon[channel, age] = lasting
