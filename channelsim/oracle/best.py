"""The expected reward of every action at given prices, and the best action at each tuning."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csc_array
lazy from scipy.sparse.linalg import spsolve  # LAPACK's rounding depends on its threads.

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
    or_idle,
    probe_price,
    send_share,
)

PRECISION = 1e-9  # Expected rewards that differ by less than this share are tied.
_MOST_ROUNDS = 50  # Policy iteration seldom takes five.
_SETTLED = 1e-7  # It ends with ν* within this share, which is above the rounding of V.
_DISCOUNT = 1 - 1e-8
"""With it, a rule that never leaves any of several channels has values too. It lowers ν* by at most
1e-8 of the top rate."""


class Action(NamedTuple):
    channel: int  # `NO_CHANNEL` to idle.
    probes: bool
    backup: int


class Oracle:
    """The best rule that knows the statistics, probes at most once, and remembers only its tuning.

    Tuned to s, it takes the action that gives ν* + V_s = max E[reward + V_s'], where s' is the
    channel that the slot ends on. That is the average-reward optimality equation, which Howard's
    policy iteration solves. Where hops are free every V is 0, and one action is always best.
    An action's *total* is its throughput less its probe's cost, plus the V that it ends on.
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
        # Where hops are free, the first slot stands for every tuning.
        self._tunings = np.r_[self._channels[: len(statistics) * self.pays_hops], NO_CHANNEL]
        self._send_optimism = self._probe_optimism = 0.0
        self.tuning_values = np.zeros(len(statistics))  # V, of which the highest is 0.
        choices, gain = self._solve()
        if any(channel.held_out for channel in statistics):
            losses = optimism(statistics, prices, self.tuning_values)
            self._send_optimism, self._probe_optimism = losses
            choices, gain = self._solve()

        self.no_probe_reward = self._best_without_probes() - prices.send_cost
        self.probes = gain > self.tie
        self.probing_gain = gain if self.probes else min(gain, 0.0)  # Or how far they fall short.
        self.reward = self.no_probe_reward + gain * self.probes  # ν*.
        if not self.probes:  # A probe that would pay in the first slot alone is left out.
            choices[-1] = np.r_[self.send_throughputs, prices.send_cost].argmax()
        channels, probes = self._actions(np.resize(choices, len(statistics) + 1))
        self._channel_by_tuning, self._probes_by_tuning = channels, probes

    @property
    def send_throughputs(self) -> Floats:
        """What a send on each channel is expected to deliver, in a whole slot."""
        return np.asarray(self._blind - self._send_optimism)

    def _best_without_probes(self) -> float:
        return max(float(self.send_throughputs.max()), self.prices.send_cost)

    @property
    def tie(self) -> float:
        """Totals that differ by less than this are equal."""
        return PRECISION * self._best_without_probes()

    def _actions(self, choices: Ints) -> tuple[Ints, Bools]:
        """The channels of some columns of `_totals`, and whether each is a probe."""
        channels = np.r_[self._channels, NO_CHANNEL, self._channels]
        return channels[choices], choices > len(self._channels)

    def action(self, tuned: int = NO_CHANNEL) -> Action:
        """What it does when tuned to a channel; by default in the first slot."""
        channel, probes = int(self._channel_by_tuning[tuned]), bool(self._probes_by_tuning[tuned])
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
        fallbacks = or_idle(price, fallbacks + self._later(probed))
        if channel.peers is None:
            totals = expected_maximum(if_kept(price, kept), probability, fallbacks[0])
        else:
            totals = probability @ after_probe(price, kept[:, None], fallbacks)
        return totals - (price.cost + self._probe_optimism) + float(self.tuning_values[probed])

    def _fallbacks(self, tuned: int, probed: int) -> tuple[Price, Floats]:
        """A probe's price, and g m_j for each cell (or one for all) and backup j.

        The probed channel's own column stands for idling.
        """
        channel = self.statistics[probed]
        price = probe_price(self.prices, tuned, probed, self._channels)
        cells = 1 if channel.peers is None else len(channel.kept_throughput)
        throughputs = np.tile(self._blind, (cells, 1))
        if channel.peers is not None:
            throughputs[:, channel.peers] = channel.peer_throughput
        fallbacks = if_backup(price, throughputs)
        fallbacks[:, probed] = price.send_cost
        return price, fallbacks

    def _later(self, probed: int) -> Floats:
        """V_j - V_i: what later slots gain by a fallback to each channel."""
        return self.tuning_values - float(self.tuning_values[probed])

    def _probe_total(self, tuned: int, probed: int) -> float:
        channel, (price, fallbacks) = self.statistics[probed], self._fallbacks(tuned, probed)
        fallback = (fallbacks + self._later(probed)).max(axis=1)
        throughputs = after_probe(price, channel.kept_throughput, fallback)
        total = float(channel.cell_probability @ throughputs) - price.cost
        return total - self._probe_optimism + float(self.tuning_values[probed])

    def _totals(self) -> Floats:
        """(tuning, action): the total of each send, of idling, and of each probe, in that order."""
        channels, tunings = self._channels, self._tunings[:, None]
        probes = np.array([[self._probe_total(channel, channel) for channel in channels]])
        if self.pays_hops:
            after_hop = [self._probe_total(ELSEWHERE, channel) for channel in channels]
            probes = np.where((tunings == channels) | (tunings == NO_CHANNEL), probes, after_hop)
        idling = self.prices.send_cost + np.r_[self.tuning_values, 0][self._tunings]
        return np.column_stack([self.send_totals(tunings), idling, probes])

    def _solve(self) -> tuple[Ints, float]:
        """The best column of `_totals` for each tuning, and that rule's gain over sending blind."""
        totals, best = self._totals(), self._best_without_probes()
        probes = np.arange(totals.shape[1]) > len(self._channels)
        gain = float(totals[:, probes].max()) - best
        totals -= self.tie * probes  # A send wins a tie.
        for _ in range(_MOST_ROUNDS * self.pays_hops):
            gain_at_best, values = self._evaluate(totals[:-1].argmax(axis=1))
            self.tuning_values = _DISCOUNT * values
            totals = self._totals() - self.tie * probes
            # From the worst tuning, since a few early slots' gain is no gain in the long run.
            gain = max(gain_at_best + (1 - _DISCOUNT) * float(values.min()), 0.0)
            within_reach = (totals[:-1].max(axis=1) - values).max() - best
            if within_reach - gain_at_best <= _SETTLED * best:
                break
        self.best_totals = np.resize(totals.max(axis=1), len(self._channels) + 1)  # By tuning.
        self.probe_totals = totals[-1, probes]  # By channel, in the first slot.
        return totals.argmax(axis=1), gain

    def _evaluate(self, choices: Ints) -> tuple[float, Floats]:
        """Solve ν + V = r + P V for a rule's rewards r and its chances P of each next tuning.

        Returns ν less the best send's reward, and V, of which the highest is 0.
        """
        slots = map(self._slot, self._channels, *self._actions(choices), strict=True)
        rewards, moves = map(np.array, zip(*slots, strict=True))
        system = np.eye(len(moves)) - _DISCOUNT * moves
        system[:, 0] = 1  # V_0 is 0, and ν takes its place.
        values = np.ravel(spsolve(csc_array(system), rewards - self._best_without_probes()))
        gain, values[0] = values[0], 0
        return float(gain + (1 - _DISCOUNT) * values.max()), values - values.max()

    def _slot(self, tuned: int, chosen: int, probes: bool) -> tuple[float, Floats]:
        """An action's total without the V, and its chance of ending on each channel."""
        if chosen == NO_CHANNEL:
            return self.prices.send_cost, 1.0 * (self._channels == tuned)
        if not probes:
            share = send_share(self.prices, tuned, chosen)
            return share * self.send_throughputs[chosen], 1.0 * (self._channels == chosen)
        channel, (price, fallbacks) = self.statistics[chosen], self._fallbacks(tuned, chosen)
        backups = (fallbacks + self._later(chosen)).argmax(axis=1)
        fallback = fallbacks[np.arange(len(fallbacks)), backups]
        stays = keeps(price, channel.kept_throughput, fallback + self._later(chosen)[backups])
        throughputs = np.where(stays, if_kept(price, channel.kept_throughput), fallback)
        ends = np.where(stays, chosen, backups)
        chances = np.bincount(ends, channel.cell_probability, len(self._channels))
        reward = channel.cell_probability @ throughputs - price.cost - self._probe_optimism
        return float(reward) - self.tie, chances / chances.sum()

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
            channel=self._channel_by_tuning,
            probes=self._probes_by_tuning,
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
            fallbacks = self._fallbacks(tuned, probed)[1] + self._later(probed)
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
