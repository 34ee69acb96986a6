"""What each channel is worth, blind and given a reading. None of it depends on a probe's price."""

from dataclasses import dataclass, replace

import numpy as np

from channelsim.arrays import Floats, Ints
from channelsim.oracle.outcomes import Outcomes

READING_CELLS = 64
_NAMED_RATES = 256
_CERTAIN = np.ones(1)


@dataclass(frozen=True)
class ChannelStatistics:
    """A worth is an expected delivery, in Mbit/s; a named rate is the one that attains it."""

    mean_rate: float
    standard_error: float
    """Of the worths; 0 if they are exact."""
    rates: Floats
    """With `cdf`, the law of the true rate."""
    cdf: Floats
    smooth: bool
    blind_worth: float
    blind_rate: float
    cell_probability: Floats
    keep_worth: Floats
    """For each cell of readings."""
    keep_rate: Floats | None = None
    """None if readings are exact, when the reading is the rate to name."""
    edges: Floats | None = None
    """The lowest reading of each cell but the first. None if a reading is its own worth."""
    peers: Ints | None = None
    """The channels that a reading says something of, this one among them."""
    peer_worth: Floats | None = None
    """Of shape (cells, peers)."""
    peer_rate: Floats | None = None

    def probability_at_most(self, rate: float) -> float:
        """P(r <= rate)."""
        if self.smooth and rate < self.rates[-1]:
            middles = self.cdf - np.diff(self.cdf, prepend=0) / 2
            return float(np.interp(rate, self.rates, middles, left=0))
        # A constant channel's mean may round to just below its value.
        reached = np.searchsorted(self.rates, rate * (1 + 1e-12), side="right")
        return float(self.cdf[reached - 1]) if reached else 0.0


def _sums(cells: Ints, weights: Floats, least_cells: int = 0) -> Floats:
    return np.asarray(np.bincount(cells, weights, least_cells), np.float64)


class _Deliveries:
    """What sending on one channel delivers, on average over any cells of the outcomes."""

    def __init__(self, rates: Floats, outcomes: Outcomes, measured: bool) -> None:
        self.law = _distinct(rates, outcomes.weights)
        self._weights, self._measured = outcomes.weights, measured
        self._weighted_rates = rates * outcomes.weights
        if measured:
            self._named = _spread(*self.law, _NAMED_RATES)
            if outcomes.smooth:  # Name a cell's lower edge: only half of it reaches its middle.
                below = self.law[0][np.maximum(np.searchsorted(self.law[0], self._named) - 1, 0)]
                self._named = (self._named + below) / 2
            self._reached = np.searchsorted(self._named, rates, side="right").astype(np.int16)

    def given(self, cells: Ints, probability: Floats) -> tuple[Floats, Floats]:
        """Each cell's worth, and the rate to name in it."""
        count, probability = len(probability), np.maximum(probability, 1e-300)
        if not self._measured:
            return _sums(cells, self._weighted_rates, count) / probability, np.zeros(count)
        width = len(self._named) + 1
        joint = _sums(cells * width + self._reached, self._weights, count * width)
        carried = joint.reshape(count, width)[:, :0:-1].cumsum(axis=1)[:, ::-1] * self._named
        return carried.max(axis=1) / probability, self._named[carried.argmax(axis=1)]


def _distinct(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The values that occur, ascending, and their probabilities."""
    distinct = np.unique(values)
    if len(distinct) <= _NAMED_RATES:
        probability = _sums(np.searchsorted(distinct, values), weights)
    else:
        probability = _sums(np.unique(values, return_inverse=True)[1], weights)
    return distinct[probability > 0], probability[probability > 0]


def _spread(values: Floats, probability: Floats, most: int) -> Floats:
    """All of the ascending `values`, or `most` quantiles if there are more."""
    if len(values) <= most:
        return values
    at = np.searchsorted(np.cumsum(probability), np.arange(most) / most, side="right")
    return np.unique(values[np.minimum(at, len(values) - 1)])


def _thin(values: Floats, probability: Floats) -> tuple[Floats, Floats]:
    """A large sample's law on a few thousand atoms, with the same mean."""
    if len(values) <= 2**13:
        return values, probability
    cells = np.searchsorted(_spread(values, probability, 2**12)[1:], values, side="right")
    mass = _sums(cells, probability)
    return _sums(cells, values * probability) / mass, mass


def fit(outcomes: Outcomes, channels: Ints, measured: bool) -> list[ChannelStatistics]:
    """The statistics of `channels`, whose joint law is `outcomes`."""
    deliveries = [_Deliveries(rates, outcomes, measured) for rates in outcomes.rates]
    return [_fit_one(outcomes, deliveries, channels, own) for own in range(len(channels))]


def _fit_one(
    outcomes: Outcomes, deliveries: list[_Deliveries], channels: Ints, own: int
) -> ChannelStatistics:
    rates, probability = _thin(*deliveries[own].law)
    mean_rate = float(rates @ probability)
    blind_worth, blind_rate = deliveries[own].given(np.zeros_like(outcomes.weights, int), _CERTAIN)
    alone = ChannelStatistics(
        mean_rate=mean_rate,
        standard_error=float(np.sqrt((rates - mean_rate) ** 2 @ probability / outcomes.samples)),
        rates=rates,
        cdf=np.minimum(np.cumsum(probability), 1),
        smooth=outcomes.smooth,
        blind_worth=float(blind_worth[0]),
        blind_rate=float(blind_rate[0]),
        cell_probability=probability,
        keep_worth=rates,
    )
    if outcomes.readings is None and len(channels) == 1:
        return alone

    if outcomes.readings is None:
        readings, reading_law = outcomes.rates[own], deliveries[own].law
    else:
        readings = outcomes.readings[own]
        reading_law = _distinct(readings, outcomes.weights)
    edges = _spread(*reading_law, READING_CELLS)[1:]
    cells = np.searchsorted(edges, readings, side="right")
    cell_probability = _sums(cells, outcomes.weights, len(edges) + 1)
    worth, named = np.array([each.given(cells, cell_probability) for each in deliveries]).transpose(
        1, 2, 0
    )
    if outcomes.readings is None:
        keep_worth = _sums(cells, readings * outcomes.weights) / cell_probability
    else:
        keep_worth = worth[:, own]
    return replace(
        alone,
        cell_probability=cell_probability,
        keep_worth=keep_worth,
        keep_rate=None if outcomes.readings is None else named[:, own],
        edges=edges,
        peers=channels if len(channels) > 1 else None,
        peer_worth=worth,
        peer_rate=named,
    )
