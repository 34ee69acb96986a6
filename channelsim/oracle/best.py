"""The expected reward of every action at given prices, and the best action at each tuning."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Bools, Floats, Ints
from channelsim.oracle.optimism import optimism
from channelsim.oracle.rule import Rule
from channelsim.oracle.statistics import ChannelStatistics
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.rewards import (
    ELSEWHERE,
    Price,
    Prices,
    after_probe,
    if_backup,
    if_kept,
    keeps,
    probe_price,
    send_share,
)

PRECISION = 1e-9  # Expected rewards that differ by less than this share are tied.
_MOST_ROUNDS = 100  # Policy iteration seldom takes five.
_DISCOUNT = 1 - 1e-11  # A rule that never leaves any of several channels then still has values.


class Action(NamedTuple):
    channel: int  # `NO_CHANNEL` to idle.
    probes: bool
    backup: int


class _Options(NamedTuple):
    """The best actions. Each array has an element for each tuning, and a last for the first slot.

    A total is an action's expected throughput less its probe's cost, plus the value of the tuning
    that it ends in.
    """

    channel: Ints
    probes: Bools
    total: Floats
    probe_total: Floats  # Of the best probe, chosen or not.


class Oracle:
    """The best rule that knows the statistics, probes at most once, and remembers only its tuning.

    Tuned to s, it takes the action that gives ν* + V_s = max E[reward + V_s'], where s' is the
    channel that the slot ends on. That is the average-reward optimality equation, which Howard's
    policy iteration solves. Where hops are free every V is 0, and one action is always best.
    It takes slots to be independent; where they are not, paid hops part its run's reward from ν*.

    Where the statistics rest on samples, the best send and the best probe are scored on samples
    that did not choose them. What they lose by that is charged to every send and every probe.
    """

    def __init__(
        self, statistics: Sequence[ChannelStatistics], prices: Prices, measured: bool
    ) -> None:
        self.statistics, self.prices, self.measured = statistics, prices, measured
        self.pays_hops = bool(prices.hop_shares.any())
        self._channels: Any = np.arange(len(statistics))
        self._blind = np.array([channel.blind_throughput for channel in statistics])
        self._send_optimism = self._probe_optimism = 0.0
        self.tuning_values = np.zeros(len(statistics))  # V, of which the highest is 0.
        self._options = self._solve()
        if any(channel.held_out for channel in statistics):
            losses = optimism(statistics, prices, self.tuning_values)
            self._send_optimism, self._probe_optimism = losses
            self._options = self._solve()

        send_cost, best = prices.send_cost, self._best_without_probes()
        self.no_probe_reward = best - send_cost
        gain = float((self._options.probe_total[:-1] - self.tuning_values).max()) - best
        self.probes = gain > PRECISION * best
        self.probing_gain = gain  # Below 0, how far the best probe falls short.
        self.reward = self.no_probe_reward + gain * self.probes  # ν*.
        if not self.probes:  # A probe that would pay in the first slot alone is left out.
            idles = self.send_throughputs.max() < send_cost
            self._options.channel[-1] = NO_CHANNEL if idles else self._blind.argmax()
            self._options.probes[-1] = False

    @property
    def send_throughputs(self) -> Floats:
        """What a send on each channel is expected to deliver, in a whole slot."""
        return np.asarray(self._blind - self._send_optimism)

    def _best_without_probes(self) -> float:
        return max(float(self.send_throughputs.max()), self.prices.send_cost)

    def action(self, tuned: int = NO_CHANNEL) -> Action:
        """What it does when tuned to a channel; by default in the first slot."""
        channel, probes = int(self._options.channel[tuned]), bool(self._options.probes[tuned])
        if not probes or len(self.statistics) == 1:
            return Action(channel, probes, NO_CHANNEL)
        # Backups that are never used tie; of those, name the best channel.
        ranking = np.lexsort((-self._blind, -self.pair_totals(tuned, channel)))
        return Action(channel, True, int(ranking[ranking != channel][0]))

    def send_totals(self, tuned: int | Ints) -> Floats:
        """(1 - h) m + V for a send on each channel; `tuned` may be a column of tunings."""
        shares = send_share(self.prices, tuned, self._channels)  # type: ignore[arg-type]
        return shares * self.send_throughputs + self.tuning_values

    def pair_totals(self, tuned: int, probed: int) -> Floats:
        """The totals of a probe with each fixed backup; at `probed` itself, with none."""
        channel, (price, fallbacks) = self.statistics[probed], self._fallbacks(tuned, probed)
        probability, kept = channel.cell_probability, channel.kept_throughput
        fallbacks = np.maximum(fallbacks, price.send_cost)
        if channel.peers is None:
            totals = expected_maximum(if_kept(price, kept), probability, fallbacks[0])
        else:
            totals = probability @ after_probe(price, kept[:, None], fallbacks)
        return totals - (price.cost + self._probe_optimism) + float(self.tuning_values[probed])

    def _fallbacks(self, tuned: int, probed: int) -> tuple[Price, Floats]:
        """A probe's price, and g m_j + V_j - V_i for each cell (or one for all) and backup j.

        The probed channel's own column stands for idling.
        """
        channel = self.statistics[probed]
        price = probe_price(self.prices, tuned, probed, self._channels)
        cells = 1 if channel.peers is None else len(channel.kept_throughput)
        throughputs = np.tile(self._blind, (cells, 1))
        if channel.peers is not None:
            throughputs[:, channel.peers] = channel.peer_throughput
        fallbacks = if_backup(price, throughputs) + (
            self.tuning_values - self.tuning_values[probed]
        )
        fallbacks[:, probed] = price.send_cost
        return price, fallbacks

    def _probe_total(self, tuned: int, probed: int) -> float:
        channel, (price, fallbacks) = self.statistics[probed], self._fallbacks(tuned, probed)
        throughputs = after_probe(price, channel.kept_throughput, fallbacks.max(axis=1))
        total = float(channel.cell_probability @ throughputs) - price.cost
        return total - self._probe_optimism + float(self.tuning_values[probed])

    def _solve(self) -> _Options:
        """Improve the rule and value it in turn, until it earns the same from every tuning."""
        tolerance = 2 * PRECISION * max(float(channel.rates[-1]) for channel in self.statistics)
        for _ in range(_MOST_ROUNDS):
            options = self._best_options()
            if np.ptp(options.total[:-1] - self.tuning_values) <= tolerance:
                break
            self.tuning_values = self._values_of(options)
        return options

    def _best_options(self) -> _Options:
        """The best actions by the present `tuning_values`. A tie goes to a send."""
        channels = self._channels
        tunings = np.r_[channels, NO_CHANNEL] if self.pays_hops else np.array([NO_CHANNEL])
        probes = np.array([self._probe_total(channel, channel) for channel in channels])[None]
        if self.pays_hops:
            after_hop = [self._probe_total(ELSEWHERE, channel) for channel in channels]
            probes = np.where(np.vstack([np.eye(len(channels)), channels + 1]), probes, after_hop)
        idling = self.prices.send_cost + np.r_[self.tuning_values, 0][tunings]
        blind = np.c_[self.send_totals(tunings[:, None]), idling]
        best_probe, best_blind = probes.max(axis=1), blind.max(axis=1)
        probing = best_probe > best_blind + PRECISION * self._best_without_probes()
        sent_on = np.r_[channels, NO_CHANNEL][blind.argmax(axis=1)]
        channel = np.where(probing, probes.argmax(axis=1), sent_on)
        options = channel, probing, np.where(probing, best_probe, best_blind), best_probe
        return _Options(*(np.resize(array, len(channels) + 1) for array in options))

    def _values_of(self, options: _Options) -> Floats:
        """Solve ν + V = r + P V for a rule's rewards r and its chances P of each next tuning."""
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import spsolve  # LAPACK's rounding depends on its threads.

        moves = np.array([self._next_tunings(options, tuned) for tuned in self._channels])
        rewards = options.total[:-1] - (moves * self.tuning_values).sum(axis=1)
        system = np.eye(len(moves)) - _DISCOUNT * moves
        system[:, 0] = 1  # V_0 is 0, and ν takes its place.
        values = np.r_[0, spsolve(csc_array(system), rewards)[1:]]
        return np.asarray(values - values.max())

    def _next_tunings(self, options: _Options, tuned: int) -> Floats:
        chosen = tuned if options.channel[tuned] == NO_CHANNEL else options.channel[tuned]
        if not options.probes[tuned]:
            return np.asarray(self._channels == chosen, float)
        channel, (price, fallbacks) = self.statistics[chosen], self._fallbacks(tuned, chosen)
        stays = keeps(price, channel.kept_throughput, fallbacks.max(axis=1))
        ends = np.where(stays, chosen, fallbacks.argmax(axis=1))
        chances = np.bincount(ends, channel.cell_probability, len(self._channels))
        return np.asarray(chances / chances.sum())

    @cached_property
    def rule(self) -> Rule:
        """Its decisions, as the tables that kernels read."""
        statistics, channels = self.statistics, len(self.statistics)
        most_edges = max(0 if one.edges is None else len(one.edges) for one in statistics)
        cells = 1 << most_edges.bit_length()
        joint = any(channel.peers is not None for channel in statistics)
        given = (channels, cells, 1) if joint else (1, 1, 1)
        blind_rate = np.array([channel.blind_rate for channel in statistics])
        tunings = [*range(channels * self.pays_hops), NO_CHANNEL]
        backups = np.array([self._backups(tuned, cells) for tuned in tunings])
        backups = np.resize(backups, (channels + 1, 1 + cells))
        rule = Rule(
            channel=self._options.channel,
            probes=self._options.probes,
            backup=backups[:, 0].copy(),
            backup_by_cell=backups[:, 1:].copy(),
            tuning_values=self.tuning_values,
            prices=self.prices,
            pays_hops=self.pays_hops,
            measured=self.measured,
            joint=joint,
            exact_readings=np.array([channel.keep_rate is None for channel in statistics]),
            reading_is_throughput=np.array([channel.edges is None for channel in statistics]),
            edges=np.full((channels, cells), np.inf),
            kept_throughput=np.zeros((channels, cells)),
            keep_rate=np.zeros((channels, cells)),
            other_throughput=np.tile(self._blind, given),
            other_rate=np.tile(blind_rate, given),
            blind_rate=blind_rate,
        )
        for probed, channel in enumerate(statistics):
            if channel.edges is None:
                continue
            used = len(channel.kept_throughput)
            rule.edges[probed, 1:used] = channel.edges
            rule.kept_throughput[probed, :used] = channel.kept_throughput
            rule.keep_rate[probed, :used] = 0 if channel.keep_rate is None else channel.keep_rate
            if channel.peers is not None:
                rule.other_throughput[probed][:used, channel.peers] = channel.peer_throughput
                rule.other_rate[probed][:used, channel.peers] = channel.peer_rate
        return rule

    def _backups(self, tuned: int, cells: int) -> Ints:
        """The backup that it names, and then the best one for each cell of the reading."""
        probed, probes, backup = self.action(tuned)
        backups = np.full(1 + cells, backup)
        if probes and self.statistics[probed].peers is not None:
            fallbacks = self._fallbacks(tuned, probed)[1]
            fallbacks[:, probed] = -np.inf
            backups[1 : 1 + len(fallbacks)] = fallbacks.argmax(axis=1)
        return backups


def expected_maximum(values: Floats, probabilities: Floats, floors: Floats) -> Floats:
    """E[max(X, floor)] for each floor, where X takes `values` with `probabilities`."""
    order = np.argsort(values)
    below = np.r_[0, np.cumsum(probabilities[order])]
    above = np.r_[np.cumsum((values * probabilities)[order][::-1])[::-1], 0]
    cut = np.searchsorted(values[order], floors)
    expected: Floats = below[cut] * floors + above[cut]
    return expected
