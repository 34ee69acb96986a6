"""Regressions through the origin, one for each channel and age, that borrow from each other.

A channel with few pairs of its own takes the slope of all channels together.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Record
from channelsim.core.jit import rare_step, step

_COUNT, _XX, _XY, _YY = range(4)
_BORROWED_PAIRS = 100.0
_REMEMBERED_PAIRS = 20_000.0
_STANDARD_ERRORS = 3.0


class _Schedule(Record):
    pairs: int = 0
    next_fit: int = 8
    limit: float = 1.0


class Slopes(NamedTuple):
    sums: Floats  # (channel, age, 4).
    slope: Floats  # (channel, age); 0 where the correlation could be chance.
    schedule: _Schedule


def new_slopes(channels: int, ages: int, first: float = 0.0, limit: float = 1.0) -> Slopes:
    """Slopes start at `first`, and stay within ±`limit`."""
    sums, slope = np.zeros((channels, ages, 4)), np.full((channels, ages), first)
    return Slopes(sums, slope, _Schedule(limit=limit))


@step
def add_pair(slopes: Slopes, channel: int, age: int, x: float, y: float) -> bool:
    """Count a pair, and say whether the slopes were fitted anew."""
    sums, schedule = slopes.sums[channel, age], slopes.schedule
    sums[_COUNT] += 1
    sums[_XX] += x * x
    sums[_XY] += x * y
    sums[_YY] += y * y
    schedule.pairs += 1
    if schedule.pairs < schedule.next_fit:
        return False
    schedule.next_fit += min(8 + schedule.pairs // 8, 128 * len(slopes.slope))
    _fit(slopes)
    return True


@rare_step
def _fit(slopes: Slopes) -> None:
    channels, ages = slopes.slope.shape
    limit = slopes.schedule.limit
    for age in range(ages):
        pairs = all_xx = all_xy = all_yy = 0.0
        for channel in range(channels):
            own = slopes.sums[channel, age]
            pairs, all_xx = pairs + own[_COUNT], all_xx + own[_XX]
            all_xy, all_yy = all_xy + own[_XY], all_yy + own[_YY]
        if pairs <= _STANDARD_ERRORS**2:
            continue
        borrowed = _BORROWED_PAIRS / pairs
        for channel in range(channels):
            own = slopes.sums[channel, age]
            xx, xy = own[_XX] + borrowed * all_xx, own[_XY] + borrowed * all_xy
            yy, count = own[_YY] + borrowed * all_yy, own[_COUNT]
            # The variance of the correlation, were x and y independent.
            chance = count * (1 + 2 * borrowed) + _BORROWED_PAIRS * borrowed
            chance /= (count + _BORROWED_PAIRS) ** 2
            real = xy * xy > _STANDARD_ERRORS**2 * chance * xx * yy
            slopes.slope[channel, age] = min(max(xy / xx, -limit), limit) if real else 0.0
            if count > _REMEMBERED_PAIRS:
                for kind in range(4):
                    own[kind] /= 2
