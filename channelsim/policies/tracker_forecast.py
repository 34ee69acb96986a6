"""Each channel's law in the coming slot, given the last rate seen on it and the time since.

A first guess keeps the last rate with a probability ρ, the channel's autocorrelation at that age,
and otherwise draws from its long-run law. What has followed in the same *cell* (that age, and
about that rate) then takes over as it accumulates. Without memory, the long-run law stands alone.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from channelsim.arrays import Floats, new_record
from channelsim.jit import rare_step, step
from channelsim.policies.tracker_laws import (
    Knots,
    Laws,
    best_named_rate,
    blend_in,
    nearest_knot,
    new_knots,
)
from channelsim.policies.tracker_slopes import Slopes, add_pair, new_slopes
from channelsim.radio import Radio

_AGE_STARTS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512, 2048, 2**62])
AGES = len(_AGE_STARTS) - 1
NO_MEMORY = 0
"""The cell of a channel whose last rate says nothing."""
_TABLE_ENTRIES = 2**25
"""Of all transmitters together. Beyond it, neighbouring rates share a cell."""
TUNE = np.array([8, 1.0, 0.3, 10, 2000, 500, 0.002, 0, 0, 0, 0, 0], float)


class Forecasts(NamedTuple):
    knots: Knots
    channels: Any
    """A record for each; see `new_forecasts`."""
    law: Laws
    """(channel, knot): the forecast."""
    long_run: Laws
    followed: Laws
    """(channel, cell, knot)."""
    cell_count: Laws
    cell_rate: Laws
    """The mean of the last rates that led into each cell."""
    cell_of_knot: Any
    memory: Slopes
    horizon: Floats
    """(channel, age): for how many slots a look at the channel is expected to pay."""
    seen: Any
    tune: Floats


def new_forecasts(radio: Radio) -> Forecasts:
    knots, channels = new_knots(radio), radio.channels
    size = len(knots.rate)
    bins = min(size, max(2, _TABLE_ENTRIES // (radio.transmitters * channels * AGES * size)))
    cells = 1 + AGES * bins
    record = new_record(
        due=0,  # The slot in which the forecast has to be made again.
        seen_in=0,
        last_rate=0.0,
        first_cell=0,
        age=0,
        cell=NO_MEMORY,
        mean=0.0,
        worth=0.0,  # What a send without a probe delivers.
        named=0.0,
        hope=1.0,  # The probability that optimism moves to the highest rate seen.
        horizon=0.0,
        count=0.0,  # Independent observations in the long-run law.
        variance=0.0,
        inverse_spread=0.0,
        doubt=1.0,
        rise=0.0,
        fall=0.0,
    )
    law, long_run = np.zeros((2, channels, size), np.float32)
    cell_count, cell_rate = np.zeros((2, channels, cells), np.float32)
    return Forecasts(
        knots,
        np.full(channels, record),
        law,
        long_run,
        np.zeros((channels, cells, size), np.float32),
        cell_count,
        cell_rate,
        1 + np.arange(size) * bins // size * AGES,
        new_slopes(channels, AGES, 0.0),
        np.zeros((channels, AGES)),
        new_record(highest=0.0, ceiling=radio.max_rate),
        TUNE.copy(),
    )


@step
def refresh(forecasts: Forecasts, radio: Radio, channel: int, slot: int) -> None:
    """Make the forecast for `slot`, which holds until the channel's age enters the next bin."""
    own, knots = forecasts.channels[channel], forecasts.knots
    age = own.age
    while slot - own.seen_in >= _AGE_STARTS[age + 1]:
        age += 1
    own.age, own.due = age, own.seen_in + _AGE_STARTS[age + 1]
    slope = forecasts.memory.slope[channel, age] if own.count > 0 else 0.0
    own.cell = cell = own.first_cell + age if slope else NO_MEMORY
    kept = max(slope, 0.0)
    evidence = forecasts.cell_count[channel, cell] * slope * slope
    trust = evidence / (evidence + forecasts.tune[0])

    law, long_run = forecasts.law[channel], forecasts.long_run[channel]
    followed, last, single = (
        forecasts.followed[channel, cell],
        np.float32(own.last_rate),
        knots.single,
    )
    of_cell, of_last = np.float32(trust), np.float32((1 - trust) * kept)
    of_long_run = np.float32((1 - trust) * (1 - kept))
    for knot in range(len(law)):
        guess = of_last * max(last - single[knot], np.float32(0)) + of_long_run * long_run[knot]
        law[knot] = guess + of_cell * followed[knot]

    offset = trust * kept * (own.last_rate - forecasts.cell_rate[channel, cell])
    own.worth = own.mean = max(law[0] + offset, 0.0)
    if radio.measured:
        own.named, own.worth = best_named_rate(law, knots)
    own.hope, own.horizon = (1 - kept) * own.doubt, forecasts.horizon[channel, age]


@step
def learn(forecasts: Forecasts, radio: Radio, channel: int, slot: int, rate: float) -> bool:
    """Take in the rate of a channel whose forecast is fresh. Say whether its law has changed."""
    own, knots, seen = forecasts.channels[channel], forecasts.knots, forecasts.seen
    long_run, cell = forecasts.long_run[channel], own.cell
    if rate > seen.highest:
        seen.highest = seen.ceiling = rate
    kept, changed = 0.0, False
    if own.count > 0:
        kept = max(forecasts.memory.slope[channel, own.age], 0.0)
        before = (own.last_rate - long_run[0]) * own.inverse_spread
        after = (rate - long_run[0]) * own.inverse_spread
        if add_pair(forecasts.memory, channel, own.age, before, after):
            _set_horizons(forecasts.memory.slope, forecasts.horizon, forecasts.tune)
        surprise = min(max((rate - own.mean) * own.inverse_spread, -3.0), 3.0)
        own.rise = max(0.0, own.rise + (surprise - (1 - kept) / 2) / (1 + kept))
        own.fall = max(0.0, own.fall - (surprise + (1 - kept) / 2) / (1 + kept))
        changed = max(own.rise, own.fall) > forecasts.tune[3]
    if changed:
        own.count = own.rise = own.fall = kept = 0.0
        forecasts.cell_count[channel, :] = 0
    elif cell != NO_MEMORY:
        count = min(forecasts.cell_count[channel, cell] + 1.0, forecasts.tune[5])
        forecasts.cell_count[channel, cell] = count
        forecasts.cell_rate[channel, cell] += (
            own.last_rate - forecasts.cell_rate[channel, cell]
        ) / count
        blend_in(forecasts.followed[channel, cell], knots, rate, 1 / count)

    weight = max((1 - kept) / (1 + kept), 1e-3)
    own.count = min(own.count + weight, forecasts.tune[4])
    share = weight / own.count
    own.variance = (1 - share) * (own.variance + share * (rate - long_run[0]) ** 2)
    blend_in(long_run, knots, rate, share)
    unknown = 1 / (own.count + 1)
    spread = math.sqrt(own.variance + seen.ceiling**2 * (unknown / 16 + 1e-4))
    own.inverse_spread = 1 / spread if spread else 0.0
    bonus = forecasts.tune[1] * spread * math.sqrt(unknown)
    own.doubt = (
        min(1.0, unknown + bonus / max(seen.ceiling - long_run[0], spread)) if spread else 0.0
    )

    own.seen_in, own.due, own.age, own.last_rate = slot, slot + 1, 0, rate
    own.first_cell = forecasts.cell_of_knot[nearest_knot(knots, radio, rate)]
    return changed


@rare_step
def _set_horizons(slope: Floats, horizon: Floats, tune: Floats) -> None:
    for channel in range(len(slope)):
        lasting, kept = 0.0, 1.0
        for age in range(AGES):
            kept = min(kept, max(slope[channel, age], 0.0))
            lasting += kept * min(_AGE_STARTS[age + 1] - _AGE_STARTS[age], 2048)
            horizon[channel, age] = tune[2] * lasting ** (1 - tune[7])
