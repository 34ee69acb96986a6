"""The best rule with several probes a slot, by dynamic programming (Chang and Liu, 2009).

Channels are independent. After probing the set S, with the best reading u, the most to be had by
leaving the channel at hand is

    W(u, S) = max(fall back to u, send on an unprobed j, probe j)
    probe j: E max(keep j, idle, W(max(u, r_j), S + j)) - c_j

Each is a *total*, as in `Oracle`: it has the share of the slot that is left, and the oracle's value
of the tuning that it ends on. A reading counts by its merit as a backup, rounded down to a grid, so
no total is above what the rule earns. Where the table would not fit, only the channels whose single
probe has the highest total are candidates for S.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record, Records
from channelsim.core.jit import kernel, step
from channelsim.oracle.best import Oracle
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import ELSEWHERE, Prices, backup_merit, send_share

MOST_MERITS = 128
_MOST_CANDIDATES = 62  # Each is a bit of a set.
_MOST_MOVES = 2**20  # Of 16 bytes each. They take about a tenth of a second.
_MOST_MOVES_OF_ALL = 2**23  # Each transmitter may need a table of its own.


class Move(Record):
    """The best way on but for falling back: a probe, or a send on a channel that has had none."""

    total: float = -np.inf
    channel: np.int32 = np.int32(NO_CHANNEL)
    row: np.int32 = np.int32(0)  # Of the table, after the probe; 0 for a send.


class Programme(NamedTuple):
    first: Records[Move]  # By tuning, as in `Rule`. A `row` of 0 leaves the slot to the oracle.
    moves: Records[Move]  # (row, merit), with a row for each refund and set.
    merits: Floats  # Ascending: the least that counts as each.
    tie: float


class _Problem(NamedTuple):
    prices: Prices
    blind: Floats  # By channel, like the next two.
    tuning_values: Floats
    bits: Ints  # In a set; 0 for a channel that is no candidate.
    candidates: Ints
    backups: Ints  # The channels that are worth a blind send.
    refunds: Floats  # Those that occur.
    merits: Floats
    highest: Floats  # The highest throughput among the readings of each merit.
    chances: Floats  # (candidate, merit), like the next.
    throughputs: Floats  # Expected, given the merit.
    tie: float


_SOLVED: WeakKeyDictionary[Oracle, dict[tuple[int, ...], Programme]] = WeakKeyDictionary()


def programme(oracle: Oracle, radio: Radio) -> Programme:
    """The rule's tables, which are kept as long as the oracle is."""
    solved = _SOLVED.setdefault(oracle, {})
    if (key := (radio.max_probes, radio.transmitters)) not in solved:
        solved[key] = _programme(oracle, radio)
    return solved[key]


def most_candidates(radio: Radio, merits: int = 0) -> int:
    """Among how many channels the probes can be planned, with at least a merit for each rate."""
    tunings, count = np.array([ELSEWHERE, NO_CHANNEL]), min(radio.channels, _MOST_CANDIDATES)
    refunds = len(np.unique(_refunds(radio, tunings, np.arange(radio.channels))))
    width = min(max(merits, len(radio.levels)), MOST_MERITS)
    rows = min(_MOST_MOVES, _MOST_MOVES_OF_ALL // radio.transmitters) // width
    sizes = range(min(radio.max_probes, count) + 1)
    while min(refunds, 2 * count) * sum(math.comb(count, size) for size in sizes) > rows:
        count -= 1
    return count


def _refunds(radio: Radio, tunings: Ints, probed: Ints) -> Floats:
    """(tuning, probed): s - h, the share that a first probe takes less than a later one would."""
    hops = 1 - send_share(radio, tunings[:, None], probed)  # type: ignore[arg-type]
    return np.asarray(radio.switch_shares[probed] - hops).round(12)


def _programme(oracle: Oracle, radio: Radio) -> Programme:
    problem, tunings = _problem(oracle, radio), np.r_[: radio.channels, NO_CHANNEL]
    refund = problem.refunds.searchsorted(_refunds(radio, tunings, problem.candidates))
    places = np.arange(len(problem.candidates))
    single = _solved(problem, 1)[1][refund, places]["total"].max(axis=1)
    moves, openings = _solved(problem, radio.max_probes)
    openings = openings[refund, places]
    is_best = openings["total"] >= openings["total"].max(axis=1, keepdims=True) - problem.tie
    first = openings[tunings, is_best.argmax(axis=1)]
    # Independence overstates a single probe on correlated channels, by what the oracle shows.
    # The best of n normal readings gains about 1 + log2 n times as much, and its error grows alike.
    error = np.maximum(single - oracle.best_totals, max(single[-1] - oracle.probe_totals.max(), 0))
    error *= 1 + math.log2(min(radio.max_probes, len(places)))
    first["row"] *= first["total"] - error > oracle.best_totals + problem.tie
    return Programme(first, moves, problem.merits - problem.tie, problem.tie)


def _problem(oracle: Oracle, radio: Radio) -> _Problem:
    statistics, values, channels = (
        oracle.statistics,
        oracle.tuning_values,
        np.arange(radio.channels),
    )
    promising = np.argsort(-oracle.probe_totals, kind="stable")[: most_candidates(radio)]
    of_readings = {
        i: backup_merit(radio, i, statistics[i].kept_throughput) + values[i] for i in promising
    }
    merits = _grid(np.concatenate(list(of_readings.values())), oracle.tie)
    candidates = np.sort(promising[: most_candidates(radio, len(merits))])
    highest, bits = np.zeros(len(merits)), np.zeros_like(channels)
    bits[candidates] = 1 << np.arange(len(candidates))
    chances, sums = np.zeros((2, len(candidates), len(merits)))
    for place, i in enumerate(candidates):
        probability, throughput = statistics[i].cell_probability, statistics[i].kept_throughput
        cells = merits.searchsorted(of_readings[i], "right") - 1
        np.add.at(chances[place], cells, probability)
        np.add.at(sums[place], cells, probability * throughput)
        np.maximum.at(highest, cells, throughput)
    blind = np.array([channel.blind_throughput for channel in statistics])
    by_merit = np.argsort(-backup_merit(radio, channels, blind) - values, kind="stable")
    return _Problem(
        oracle.prices,
        blind,
        values,
        bits,
        candidates,
        by_merit[: len(candidates) + 1].copy(),
        np.unique(_refunds(radio, np.array([ELSEWHERE, NO_CHANNEL]), candidates)),
        merits,
        highest,
        chances,
        sums / np.maximum(chances, 1e-300),
        oracle.tie,
    )


def _grid(merits: Floats, tie: float) -> Floats:
    """The distinct merits or, of too many, the least in each of equal steps."""
    merits = np.unique(merits)
    merits = merits[np.diff(merits, prepend=-np.inf) > tie]
    if len(merits) <= MOST_MERITS:
        return merits
    steps = np.linspace(merits[0], merits[-1], MOST_MERITS)
    return merits[np.unique(merits.searchsorted(steps))]


def _solved(problem: _Problem, max_probes: int) -> tuple[Records[Move], np.ndarray]:
    """The table, and the `Move` of each first probe, of shape (refund, candidate)."""
    sets = np.zeros(1, np.int64)  # They come out ascending, so each precedes those that hold it.
    for bit in problem.bits[problem.candidates]:
        sets = np.r_[sets, sets[np.bitwise_count(sets) < max_probes] | bit]
    moves = Move.array(len(problem.refunds) * len(sets), len(problem.merits))
    openings = Move.array(len(problem.refunds), len(problem.candidates))
    _fill(problem, sets, max_probes, moves, openings, np.zeros(len(problem.merits)))
    return moves, openings[:]


@kernel
def _fill(
    problem: _Problem,
    sets: Ints,
    max_probes: int,
    moves: Records[Move],
    openings: Records[Move],
    totals: Floats,
) -> None:
    prices, bits = problem.prices, problem.bits
    for row in range(len(moves) - 1, -1, -1):
        refund, place = divmod(row, len(sets))
        probed, probes, share = sets[place], 0, 1 + problem.refunds[refund]
        for channel in problem.candidates:
            if probed & bits[channel]:
                probes += 1
                share -= prices.airtime_shares[channel] + prices.switch_shares[channel]
        best, backup = -np.inf, NO_CHANNEL
        for channel in problem.backups:
            total = max(share - prices.switch_shares[channel], 0.0) * problem.blind[channel]
            total += problem.tuning_values[channel]
            if total > best and not probed & bits[channel]:
                best, backup = total, channel
        for merit in range(len(totals)):
            _set(moves[row, merit], best, backup, 0)
        for candidate in range(len(problem.candidates) * (probes < max_probes)):
            channel = problem.candidates[candidate]
            if probed & bits[channel]:
                continue
            after = row - place + int(np.searchsorted(sets, probed | bits[channel]))
            _probe_totals(problem, candidate, share, moves, after, totals)
            if not probes:
                _set(openings[refund, candidate], totals[0], channel, after)
            for merit in range(len(totals)):
                if totals[merit] > moves[row, merit].total + problem.tie:
                    _set(moves[row, merit], totals[merit], channel, after)


@step
def _set(move: Move, total: float, channel: int, row: int) -> None:
    move.total, move.channel, move.row = total, np.int32(channel), np.int32(row)


@step
def _probe_totals(
    problem: _Problem, candidate: int, share: float, moves: Records[Move], row: int, totals: Floats
) -> None:
    """Write a probe's total for each u, by running sums. It leads to the `row` of `moves`."""
    prices, channel = problem.prices, problem.candidates[candidate]
    share -= prices.airtime_shares[channel] + prices.switch_shares[channel]
    chances, throughputs = problem.chances[candidate], problem.throughputs[candidate]
    keep_share, value = max(share, 0.0), problem.tuning_values[channel]
    others = -prices.costs[channel]  # With what the readings earn that do not end in W(u).
    for u in range(len(totals)):
        fallback = problem.merits[u] - (1 - share) * problem.highest[u]
        totals[u] = max(fallback, moves[row, u].total, prices.send_cost + value)
        others += chances[u] * max(keep_share * throughputs[u] + value, totals[u])
    least_kept, leaves = 0, 0.0
    for u in range(len(totals)):
        others -= chances[u] * max(totals[u] - (keep_share * throughputs[u] + value), 0.0)
        while least_kept <= u and keep_share * throughputs[least_kept] + value <= totals[u]:
            others -= chances[least_kept] * (keep_share * throughputs[least_kept] + value)
            leaves += chances[least_kept]
            least_kept += 1
        totals[u] = others + leaves * totals[u]
