"""What each channel is worth, blind and given a reading. None of it depends on a probe's price."""

from dataclasses import dataclass, replace

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.oracle import held_out
from channelsim.oracle.held_out import FOLDS, HeldOut
from channelsim.oracle.outcomes import Outcomes

READING_CELLS = 64
_NAMED_RATES = 256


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
    blind_throughput: float
    blind_rate: float
    cell_probability: Floats
    kept_throughput: Floats
    """For each cell of readings."""
    keep_rate: Floats | None = None
    """None if readings are exact, when the reading is the rate to name."""
    edges: Floats | None = None
    """The lowest reading of each cell but the first. None if a reading is its own worth."""
    peers: Ints | None = None
    """The channels that a reading says something of, this one among them."""
    peer_throughput: Floats | None = None
    """Of shape (cells, peers)."""
    peer_rate: Floats | None = None
    held_out: HeldOut | None = None
    """None unless what to do after a reading is chosen on samples."""
    replayed: bool = False
    """Runs play the very samples, so a send earns just its `blind_throughput`."""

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
    """What sending on one channel delivers, summed over any cells of the outcomes."""

    def __init__(self, rates: Floats, outcomes: Outcomes, measured: bool) -> None:
        self.law = _distinct(rates, outcomes.weights)
        self._weights, self._measured = outcomes.weights, measured
        self._weighted_rates = rates * outcomes.weights
        self.named = np.zeros(1)
        if measured:
            # Each pair of channels gets a table of these, so many channels have fewer.
            most = _NAMED_RATES if len(outcomes.rates) <= 16 else READING_CELLS
            self.named = _spread(*self.law, most)
            if outcomes.smooth:  # Name a cell's lower edge: only half of it reaches its middle.
                below = self.law[0][np.maximum(np.searchsorted(self.law[0], self.named) - 1, 0)]
                self.named = (self.named + below) / 2
            self._reached = np.searchsorted(self.named, rates, side="right").astype(np.int16)

    def sums(self, cells: Ints, count: int) -> Floats:
        """Of shape (cells, rates to name): the delivery times its probability."""
        if not self._measured:
            return _sums(cells, self._weighted_rates, count)[:, None]
        width = len(self.named) + 1
        joint = _sums(cells * width + self._reached, self._weights, count * width)
        reaching: Floats = joint.reshape(count, width)[:, :0:-1].cumsum(axis=1)[:, ::-1]
        return reaching * self.named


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
    alone = [_fit_blind(outcomes, own, each) for own, each in enumerate(deliveries)]
    if outcomes.readings is None and len(channels) == 1:
        return alone
    return [
        _fit_readings(outcomes, deliveries, channels, own, blind) for own, blind in enumerate(alone)
    ]


def _fit_blind(outcomes: Outcomes, own: int, deliveries: _Deliveries) -> ChannelStatistics:
    rates, probability = _thin(*deliveries.law)
    mean_rate = float(rates @ probability)
    (blind_worths,) = deliveries.sums(np.zeros_like(outcomes.weights, int), 1)
    variance = (rates - mean_rate) ** 2 @ probability / outcomes.samples
    chooses = outcomes.readings is not None or len(outcomes.rates) > 1
    if outcomes.stretches is not None and (chooses or not outcomes.replayed):
        # Samples that depend on each other say less than their number suggests.
        excess = _sums(outcomes.stretches, (outcomes.rates[own] - mean_rate) * outcomes.weights)
        count = int(np.count_nonzero(np.bincount(outcomes.stretches)))
        variance = max(variance, excess @ excess * count / max(count - 1, 1))
    return ChannelStatistics(
        mean_rate=mean_rate,
        standard_error=float(np.sqrt(variance)),
        rates=rates,
        cdf=np.minimum(np.cumsum(probability), 1),
        smooth=outcomes.smooth,
        blind_throughput=float(blind_worths.max()),
        blind_rate=float(deliveries.named[blind_worths.argmax()]),
        cell_probability=probability,
        kept_throughput=rates,
        replayed=outcomes.replayed,
    )


def _fit_readings(
    outcomes: Outcomes,
    deliveries: list[_Deliveries],
    channels: Ints,
    own: int,
    blind: ChannelStatistics,
) -> ChannelStatistics:
    exact = outcomes.readings is None
    readings = (outcomes.rates if outcomes.readings is None else outcomes.readings)[own]
    reading_law = deliveries[own].law if exact else _distinct(readings, outcomes.weights)
    edges = _spread(*reading_law, READING_CELLS)[1:]
    cells = np.searchsorted(edges, readings, side="right")
    shape = 1, len(edges) + 1
    # A closed form has nothing to hold out, nor has a sample that leaves a fold empty.
    if outcomes.stretches is not None:
        folds = outcomes.stretches % FOLDS
        if np.bincount(folds, minlength=FOLDS).all():
            cells, shape = cells + folds * shape[1], (FOLDS, shape[1])
    count, width = shape[0] * shape[1], max(len(each.named) for each in deliveries)
    mass = _sums(cells, outcomes.weights, count).reshape(shape)
    read = _sums(cells, readings * outcomes.weights, count).reshape(shape)
    sums = np.zeros((*shape, len(channels), width))
    for peer, each in enumerate(deliveries):
        sums[:, :, peer, : len(each.named)] = each.sums(cells, count).reshape(*shape, -1)
    probability = mass.sum(axis=0)
    mean_reading = read.sum(axis=0) / probability

    scores = None
    if len(mass) == 1:
        worth, best = sums[0].max(axis=2) / probability[:, None], sums[0].argmax(axis=2)
    else:
        scores, worth, best = _hold_out(sums, mass, read, own, exact)
    named = np.array(
        [each.named.take(best[:, i], mode="clip") for i, each in enumerate(deliveries)]
    )
    return replace(
        blind,
        cell_probability=probability,
        kept_throughput=mean_reading if exact else worth[:, own],
        keep_rate=None if exact else named[own],
        edges=edges,
        peers=channels if len(channels) > 1 else None,
        peer_throughput=worth,
        peer_rate=named.T,
        held_out=scores,
    )


def _hold_out(
    sums: Floats, mass: Floats, read: Floats, own: int, exact: bool
) -> tuple[HeldOut, Floats, Ints]:
    """With the whole sample's worths and rates to name, both of shape (cells, channels)."""
    mean_reading = read.sum(axis=0) / mass.sum(axis=0)
    worths = np.empty((2, held_out.SPLITS, *sums.shape[1:3]))
    best = np.empty(sums.shape[1:3], np.int64)
    is_own = np.arange(sums.shape[2]) == own
    # A reading says far more of its own channel than of the others.
    for part in is_own, ~is_own:
        if part.any():
            basis = held_out.confirmed_basis(sums[:, :, part], mass, mean_reading)
            worths[..., part], best[:, part] = held_out.choose_and_score(
                sums[:, :, part], mass, basis
            )
    blind_sums, fold_mass = sums[:, :, is_own].sum(axis=1, keepdims=True), mass.sum(axis=1)[:, None]
    blind, _ = held_out.choose_and_score(blind_sums, fold_mass, np.ones((1, 1)))
    keep = worths[..., own].copy()
    if exact:
        keep = held_out.choose_and_score(read[..., None, None], mass, np.ones((len(best), 1)))[0]
        keep = keep[..., 0]
        keep[0] = mean_reading
    peer = held_out.believed_best(np.where(is_own, -1, worths))
    scores = HeldOut(blind[..., 0, 0], held_out.cell_probabilities(mass), keep, peer)
    return scores, worths[0, 0].copy(), best
