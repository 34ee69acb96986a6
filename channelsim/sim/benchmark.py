"""The oracle and the genie on a run's own fading, played once for all the policies of a point."""

from collections import Counter
from typing import NamedTuple, cast

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.boxes import boxed
from channelsim.core.jit import disjoint_step, kernel, nonnegative, step
from channelsim.oracle.best import Oracle
from channelsim.oracle.rule import Rule, best_backup, respond
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.rewards import Price, if_backup, if_kept, probe_price, send_share
from channelsim.radio.turn import delivered_rate
from channelsim.scenario.schema import Scenario
from channelsim.sim.slotted.rates import SlotRates
from channelsim.sim.world import World


class Played(NamedTuple):
    """What the benchmarks played on in a block, and their reward in each slot, in Mbit/s."""

    rule: Rule
    rate: Floats  # (channel, slot), like `reading`.
    reading: Floats
    oracle: Floats
    genie: Floats  # The best rate, before the price of a send.


class ExpectedRewards(NamedTuple):
    oracle: float  # ν*.
    no_probe: float


class Benchmark:
    """The benchmarks of one scenario, which follow every change to the channels and the price."""

    def __init__(self, scenario: Scenario, world: World, scores: bool = True) -> None:
        self.scores = scores and scenario.has_oracle
        """Whether it plays, and regrets are counted. If not, only informed policies need a fit."""
        self.scenario, self._world = scenario, world
        self.priced = scenario  # With the cost that a user's process has set.
        world.players.append(self.play)
        self._rewards = tuple(np.empty((2, world.block_slots)))
        self.played: Played
        self._tuned = NO_CHANNEL
        self._known_for: object = None
        self._oracles: dict[float, Oracle] = {}  # By a transmitter's offset.
        self._slots_at: Counter[tuple[float, float]] = Counter()

    def oracle(self, transmitter: int = 0) -> Oracle:
        """A transmitter's oracle, of the channels and the prices as they are now."""
        channels, offset = self._world.propagation, self._world.propagation.offsets[transmitter]
        if self._known_for != (now := (channels.changes, self.priced.probe.cost)):
            self._known_for, self._oracles = now, {}
        if offset not in self._oracles:
            gains = offset * channels.now.gains, offset * channels.at_reading.gains
            self._oracles[offset] = channels.setting.oracle(self.priced.prices, *gains)
        return self._oracles[offset]

    def play(self, start: int, stop: int) -> None:
        if self.scores:
            oracle, channels = self.oracle(), cast(SlotRates, self._world.propagation)
            if start == 0 or oracle.rule is not self.played.rule:
                rates = channels.rate[0], channels.reading[0]
                self.played = boxed(Played(oracle.rule, *rates, *self._rewards))
            self._tuned = _play(self.played, self._tuned, start, stop)
            if self._world.is_warm:
                self._slots_at[oracle.reward, oracle.no_probe_reward] += stop - start

    def expected_rewards(self) -> ExpectedRewards:
        """The means over the slots played, or NaN if it does not score."""
        if not self.scores:
            return ExpectedRewards(np.nan, np.nan)
        shares = np.array(list(self._slots_at.values())) / self._slots_at.total()
        return ExpectedRewards(*(shares @ np.array(list(self._slots_at))).tolist())


@step
def informed_probe(
    played: Played, t: int, price: Price, probed: int, backup: int
) -> tuple[float, int]:
    """What a probe earns in slot t if the oracle chooses after it, and where that leaves it."""
    rule = played.rule
    channel, named_rate = respond(rule, price, probed, backup, played.reading[probed, t])
    if channel == NO_CHANNEL:
        return -price.cost, probed
    rate = delivered_rate(rule.measured, played.rate[channel, t], named_rate)
    throughput = if_kept(price, rate) if channel == probed else if_backup(price, rate)
    return throughput - (price.cost + price.send_cost), channel


@kernel
def _play(played: Played, tuned: int, start: int, stop: int) -> int:
    """Play some slots of the block, and return the channel that the oracle is then tuned to."""
    if played.rule.pays_hops:
        for t in range(start, stop):
            t = nonnegative(t)
            played.oracle[t], tuned = _play_oracle(played, tuned, t)
    else:  # The tuning then decides nothing, and no slot has to wait for the last.
        for t in range(start, stop):
            t = nonnegative(t)
            played.oracle[t] = _play_oracle(played, NO_CHANNEL, t)[0]
    _write_best(played.genie[start:stop], played.rate, start)
    return tuned


@disjoint_step
def _write_best(best: Floats, rates: Floats, start: int) -> None:
    last = len(rates) - 1
    for t in range(len(best)):
        best[t] = 0.0
    for channel in range(0, last + 1, 2):  # Two at a time, to halve the stores.
        one, other = rates[channel, start:], rates[min(channel + 1, last), start:]
        for t in range(len(best)):
            rate = one[t] if one[t] > other[t] else other[t]
            best[t] = rate if rate > best[t] else best[t]


@step
def _play_oracle(played: Played, tuned: int, t: int) -> tuple[float, int]:
    """Its reward, and the channel that it ends on."""
    rule, prices, channel = played.rule, played.rule.prices, played.rule.channel[tuned]
    if rule.probes[tuned]:
        channel = nonnegative(channel)
        backup = best_backup(rule, tuned, played.reading[channel, t])
        price = probe_price(prices, tuned, channel, backup)
        return informed_probe(played, t, price, channel, backup)
    if channel == NO_CHANNEL:
        return 0.0, tuned
    rate = delivered_rate(rule.measured, played.rate[channel, t], rule.blind_rate[channel])
    return send_share(prices, tuned, channel) * rate - prices.send_cost, channel
