"""Finding the least price at which a mean gain has fallen to 1% of the gain at a price of 0."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.results.statistics import mean_and_interval

END_SHARE = 0.01
_PRECISION = np.array([0.02, 0.25])
"""A gap is halved until it is within the noise, as far as that lies between these shares."""
# A gain that is gone at any price above 0 has no relative precision to reach.
_FINEST_STEP = 2.0**-14
_LOWER, _MEAN, _UPPER = range(3)


class Search:
    """Doubles the price until the gain has surely ended, and then halves the gaps that matter.

    At each price it holds the 95% interval of the margin, gain(price) - 1% of gain(0). The
    break-even is where the margin's mean first reaches 0, and its interval runs from the last
    price before the margin's lower end does so to the first at which its upper end has.
    """

    def __init__(self, scale: float, limit: float) -> None:
        """It begins at about `scale` / 64, with a power of 2, which a sweep may have played."""
        self._first, self._limit = 2.0 ** round(math.log2(scale / 64)), limit
        self._margins: dict[float, tuple[float, float, float]] = {}
        self._probes: dict[float, bool] = {}

    def add(self, price: float, gains: Floats, rounding: float, probes: bool) -> None:
        """`gains` has a value a replication. `probes` is whether either policy made a probe."""
        if price == 0:
            self._threshold = END_SHARE * gains
        mean, half_width = mean_and_interval(gains - self._threshold)
        mean = -math.inf if math.isnan(mean) else mean - rounding
        half_width = 0.0 if math.isnan(half_width) else half_width
        self._margins[price] = mean - half_width, mean, mean + half_width
        self._probes[price] = probes

    def _crossing(self, end: int) -> tuple[float, float]:
        """The prices between which the margin first reaches 0; the second is infinite if never."""
        prices = [*sorted(self._margins), math.inf]
        return next(
            (below, above)
            for below, above in pairwise(prices)
            if above == math.inf or self._margins[above][end] <= 0
        )

    def wanted(self) -> set[float]:
        """The prices to play next; none once it is done."""
        if not self._margins:
            return {0.0}
        if self._margins[0][_LOWER] <= 0:
            return set()
        low, middle, high = map(self._crossing, (_LOWER, _MEAN, _UPPER))
        if high[1] == math.inf and (top := high[0]) < self._limit:
            # Once no one probes, a higher price should change nothing.
            doubled = max(2 * top, self._first) if self._probes[top] else math.inf
            return {min(doubled, self._limit)}
        if middle[1] == math.inf:
            return set()
        # Half of each side of the interval is about a standard error.
        noise_below, noise_above = (middle[0] - low[1]) / 2, (high[0] - middle[1]) / 2
        gaps = (low, noise_below), (middle, noise_below), (high, noise_above)
        finest = _FINEST_STEP * self._first
        return {
            (below + above) / 2
            for (below, above), noise in gaps
            if max(np.clip(noise, *_PRECISION * below), finest) < above - below < math.inf
        }

    def found(self) -> dict[str, Any]:
        """By the columns of break_even.csv."""
        if self._margins[0][_LOWER] <= 0:
            return {"status": "never pays", "unpaid_at": 0.0}
        paid, unpaid = self._crossing(_MEAN)
        if unpaid == math.inf:
            return {"status": "never ends", "paid_at": paid}
        above, below = self._margins[paid][_MEAN], self._margins[unpaid][_MEAN]
        has_interval = len(self._threshold) > 1
        return {
            "status": "ends",
            "break_even": paid + (unpaid - paid) * above / (above - below),
            "break_even_low": self._crossing(_LOWER)[0] if has_interval else np.nan,
            "break_even_high": self._crossing(_UPPER)[1] if has_interval else np.nan,
            "paid_at": paid,
            "unpaid_at": unpaid,
        }
