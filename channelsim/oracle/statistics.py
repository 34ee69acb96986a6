"""Each channel's expected throughput, blind and given a reading, whatever a probe's price."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.oracle.held_out import FOLDS, CellSums, HeldOut, cross_validate
from channelsim.oracle.outcomes import Outcomes
from channelsim.oracle.tallies import reached, sum_by, sum_by_pair

_READING_CELLS = 64
_NAMED_RATES = 256


@dataclass(frozen=True)
class ChannelStatistics:
    """What the oracle knows of one channel. Rates and throughputs are in Mbit/s.

    A send's expected throughput is E[r] under ideal adaptation. Under measured adaptation it is
    the greatest x P(r >= x), and that x is the rate to name. Readings are grouped into cells, and
    after a reading the same formulas are conditional on its cell.
    """

    mean_rate: float
    standard_error: float  # Of the mean rate, and so about that of the throughputs; 0 if exact.
    rates: Floats  # The true rate's possible values, ascending; `cdf` holds P(r <= rate) for each.
    cdf: Floats
    smooth: bool
    blind_throughput: float  # Expected of a send with no probe, which names `blind_rate`.
    blind_rate: float
    cell_probability: Floats
    kept_throughput: Floats  # (cells,): expected of a send on this channel after its reading.
    keep_rate: Floats | None = None  # (cells,): the rate to name then; None if readings are exact.
    edges: Floats | None = None  # The readings that part the cells; None if each rate is a cell.
    peers: Ints | None = None  # The channels that its reading tells of, with itself; else None.
    peer_throughput: Floats | None = None  # (cells, peers): expected when naming `peer_rate`.
    peer_rate: Floats | None = None
    held_out: HeldOut | None = None  # Cross-validated, if the rule is chosen on samples.
    replayed: bool = False  # Runs play the very samples, so a send earns `blind_throughput`.

    def probability_at_most(self, rate: float) -> float:
        """P(r <= rate), interpolated between the cells' middles if rates are continuous."""
        if self.smooth and rate < self.rates[-1]:
            middles = self.cdf - np.diff(self.cdf, prepend=0) / 2
            return float(np.interp(rate, self.rates, middles, left=0))
        # A constant channel's mean may round to just below its value.
        count = np.searchsorted(self.rates, rate * (1 + 1e-12), side="right")
        return float(self.cdf[count - 1]) if count else 0.0


class _Sends:
    """The throughput of a send on one channel, for each outcome and each rate that it may name."""

    def __init__(self, rates: Floats, outcomes: Outcomes, measured: bool, most: int) -> None:
        self.distribution = values, probability = _distinct(rates, outcomes.weights)
        self._weights, self._measured = outcomes.weights, measured
        if not measured:
            self.named = np.zeros(1)  # Ideal adaptation names no rate, so it has one column.
            self._weighted_rates = rates * outcomes.weights
        else:
            self.named = _quantiles(values, probability, most)
            if outcomes.smooth:  # Name a cell's lower edge: only half of it reaches its middle.
                below = values[np.maximum(np.searchsorted(values, self.named) - 1, 0)]
                self.named = (self.named + below) / 2
            self._reached = reached(self.named, rates).astype(np.int16)

    def sums(self, cells: Ints, count: int) -> Floats:
        """E[throughput x 1{cell}], of shape (count, rates to name), given each outcome's cell."""
        if not self._measured:
            return sum_by(cells, self._weighted_rates, count)[:, None]
        joint = sum_by_pair(cells, self._reached, self._weights, (count, len(self.named) + 1))
        reaching: Floats = joint[:, :0:-1].cumsum(axis=1)[:, ::-1]
        return reaching * self.named


@dataclass(frozen=True, eq=False)
class Exposure:
    """A channel's throughput in each state of the interferers that it shares with others.

    Given those states, channels that fade independently are independent, so this is all that a
    reading of another channel can say of it.
    """

    channel: int
    bits: int  # Those of its `Interference`s together.
    named: Floats
    states: Ints  # As in `Outcomes.interferers_on`.
    probability: Floats
    throughput: Floats  # (states, rates to name), times the state's probability.


def exposure(outcomes: Outcomes, row: int, channel: int, bits: int, measured: bool) -> Exposure:
    """The `Exposure` of one row of `outcomes`."""
    assert outcomes.interferers_on is not None
    sends = _Sends(outcomes.rates[row], outcomes, measured, _READING_CELLS)
    states, state = np.unique(outcomes.interferers_on & bits, return_inverse=True)
    probability = sum_by(state, outcomes.weights, len(states))
    return Exposure(channel, bits, sends.named, states, probability, sends.sums(state, len(states)))


class _ExposedSends:
    """Like `_Sends`, for a channel outside `outcomes` that shares the interferers `bits`."""

    def __init__(self, other: Exposure, outcomes: Outcomes, bits: int) -> None:
        assert outcomes.interferers_on is not None
        self.named, self._weights, common = other.named, outcomes.weights, bits & other.bits
        states, merged = np.unique(other.states & common, return_inverse=True)
        self._state = states[1:].searchsorted(outcomes.interferers_on & common, "right")
        sums = np.transpose([sum_by(merged, column, len(states)) for column in other.throughput.T])
        mass = sum_by(merged, other.probability, len(states))
        self._given_state = sums / np.maximum(mass, 1e-300)[:, None]

    def sums(self, cells: Ints, count: int) -> Floats:
        joint = sum_by_pair(cells, self._state, self._weights, (count, len(self._given_state)))
        return np.asarray(np.einsum("cs,sn->cn", joint, self._given_state))


_AnySends = _Sends | _ExposedSends


def fit(
    outcomes: Outcomes,
    channels: Sequence[int],
    measured: bool,
    bits: int = 0,
    exposed: Sequence[Exposure] = (),
) -> list[ChannelStatistics]:
    """The statistics of each row of `outcomes`; `channels` are their places in the scenario.

    `exposed` are the other channels that some of their interferers, `bits`, hit too.
    """
    # Each pair of channels gets a table of the rates to name, so many channels have fewer.
    most = _NAMED_RATES if len(channels) + len(exposed) <= 16 else _READING_CELLS
    sends = [_Sends(rates, outcomes, measured, most) for rates in outcomes.rates]
    sizes = None if outcomes.segments is None else np.bincount(outcomes.segments)
    blind = [_fit_blind(outcomes, row, send, sizes) for row, send in enumerate(sends)]
    peers = np.array([*channels, *(other.channel for other in exposed)])
    if outcomes.readings is None and len(peers) == 1:
        return blind
    of_peers: list[_AnySends] = [*sends, *(_ExposedSends(one, outcomes, bits) for one in exposed)]
    folds = _folds(outcomes)
    return [_fit_readings(outcomes, folds, of_peers, peers, *pair) for pair in enumerate(blind)]


def _folds(outcomes: Outcomes) -> Ints | None:
    """Each outcome's fold; None for a closed form, and for a sample that leaves a fold empty."""
    if outcomes.segments is None:
        return None
    folds = outcomes.segments % FOLDS
    return folds if np.bincount(folds, minlength=FOLDS).all() else None


def _fit_blind(outcomes: Outcomes, row: int, send: _Sends, sizes: Ints | None) -> ChannelStatistics:
    """One channel's statistics as if it were independent of the others and read exactly.

    `sizes` are those of the sample's segments.
    """
    rates, probability = _thin(*send.distribution)
    mean_rate = float(rates @ probability)
    (throughputs,) = send.sums(np.zeros(len(outcomes.weights), int), 1)
    variance = (rates - mean_rate) ** 2 @ probability / outcomes.samples
    chooses = outcomes.readings is not None or len(outcomes.rates) > 1
    if outcomes.segments is not None and (chooses or not outcomes.replayed):
        # Batch means, since samples that depend on each other say less than their number suggests.
        assert sizes is not None
        deviations = (outcomes.rates[row] - mean_rate) * outcomes.weights
        excess = sum_by(outcomes.segments, deviations, len(sizes))
        count = int(np.count_nonzero(sizes))
        variance = max(variance, excess @ excess * count / max(count - 1, 1))
    return ChannelStatistics(
        mean_rate=mean_rate,
        standard_error=float(np.sqrt(variance)),
        rates=rates,
        cdf=np.minimum(np.cumsum(probability), 1),
        smooth=outcomes.smooth,
        blind_throughput=float(throughputs.max()),
        blind_rate=float(send.named[throughputs.argmax()]),
        cell_probability=probability,
        kept_throughput=rates,
        replayed=outcomes.replayed,
    )


def _fit_readings(
    outcomes: Outcomes,
    folds: Ints | None,
    sends: list[_AnySends],
    peers: Ints,
    probed: int,
    blind: ChannelStatistics,
) -> ChannelStatistics:
    """Add to `blind` each channel's expected throughput given a reading of the row `probed`."""
    exact = outcomes.readings is None
    readings = (outcomes.rates if outcomes.readings is None else outcomes.readings)[probed]
    own = cast(_Sends, sends[probed])
    distribution = own.distribution if exact else _distinct(readings, outcomes.weights)
    edges = _quantiles(*distribution, _READING_CELLS)[1:]
    sums = _cell_sums(outcomes, folds, sends, readings, edges)
    probability = sums.mass.sum(axis=0)
    if len(sums.mass) == FOLDS:
        held_out, throughput, best = cross_validate(sums, probed, exact)
    else:
        held_out, whole = None, sums.throughput[0]
        throughput, best = whole.max(axis=2) / probability[:, None], whole.argmax(axis=2)
    named = np.array([send.named.take(best[:, row], mode="clip") for row, send in enumerate(sends)])
    return replace(
        blind,
        cell_probability=probability,
        kept_throughput=sums.mean_reading() if exact else throughput[:, probed],
        keep_rate=None if exact else named[probed],
        edges=edges,
        peers=peers if len(peers) > 1 else None,
        peer_throughput=throughput,
        peer_rate=named.T,
        held_out=held_out,
    )


def _cell_sums(
    outcomes: Outcomes, folds: Ints | None, sends: list[_AnySends], readings: Floats, edges: Floats
) -> CellSums:
    """Sum the outcomes by fold and by the cell of their reading."""
    cells, shape = reached(edges, readings), (1, len(edges) + 1)
    if folds is not None:
        cells, shape = cells + folds * shape[1], (FOLDS, shape[1])
    count = shape[0] * shape[1]
    mass = sum_by(cells, outcomes.weights, count).reshape(shape)
    reading = sum_by(cells, readings * outcomes.weights, count).reshape(shape)
    throughput = np.zeros((*shape, len(sends), max(len(send.named) for send in sends)))
    for row, send in enumerate(sends):
        throughput[:, :, row, : len(send.named)] = send.sums(cells, count).reshape(*shape, -1)
    return CellSums(mass, reading, throughput)


def _distinct(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The values that occur, ascending, and their probabilities."""
    distinct = np.unique(values)
    if len(distinct) <= _NAMED_RATES:  # Searching a short table is quicker than an argsort.
        places = reached(distinct[1:], values)
    else:
        places = np.unique(values, return_inverse=True)[1]
    probability = sum_by(places, weights, len(distinct))
    return distinct[probability > 0], probability[probability > 0]


def _quantiles(values: Floats, probability: Floats, most: int) -> Floats:
    """At most `most` evenly spaced quantiles of the ascending `values`; all if they are as few."""
    if len(values) <= most:
        return values
    at = np.searchsorted(np.cumsum(probability), np.arange(most) / most, side="right")
    return np.unique(values[np.minimum(at, len(values) - 1)])


def _thin(values: Floats, probability: Floats) -> tuple[Floats, Floats]:
    """Merge a distribution of over 8,192 values into at most 4,096, with the same mean."""
    if len(values) <= 2**13:
        return values, probability
    floors = _quantiles(values, probability, 2**12)
    cells = reached(floors[1:], values)
    mass = sum_by(cells, probability, len(floors))
    return sum_by(cells, values * probability, len(floors)) / mass, mass
