"""The oracle and the genie on a run's own fading, played once for all the policies of a point."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import kernel, step
from channelsim.oracle.best import Oracle
from channelsim.oracle.rule import Rule, best_backup, respond
from channelsim.radio.rewards import probe_price, probe_reward
from channelsim.radio.turn import delivered_rate
from channelsim.scenario.schema import Scenario
from channelsim.sim.world import World


class Played(NamedTuple):
    """What the benchmarks played on in a block, and their reward in each slot, in Mbit/s."""

    rule: Rule
    rate: Floats  # (channel, slot), like `reading`.
    reading: Floats
    oracle: Floats
    genie: Floats


class ExpectedRewards(NamedTuple):
    oracle: float  # ν*.
    no_probe: float


class Benchmark:
    """The benchmarks of one scenario, which follow every change to the channels and the price."""

    def __init__(self, scenario: Scenario, world: World, scores: bool = True) -> None:
        self.scores = scores and scenario.has_oracle
        """Whether it plays, and regrets are counted. If not, only informed policies need a fit."""
        self.scenario, self.price, self._channels = scenario, scenario.price, world.propagation
        world.players.append(self.play)
        self._rewards = np.empty((2, world.block_slots))
        self._known_for: object = None
        self._slots_at: Counter[tuple[float, float]] = Counter()

    @property
    def oracle(self) -> Oracle:
        """The oracle of the channels and the price as they are now."""
        channels = self._channels
        if self._known_for != (now := (channels.changes, self.price)):
            gains = channels.now.gains, channels.at_reading.gains
            self._oracle, self._known_for = channels.setting.oracle(self.price, *gains), now
        return self._oracle

    def play(self, start: int, stop: int) -> None:
        if self.scores:
            oracle, channels = self.oracle, self._channels
            self.played = Played(oracle.rule, channels.rate[0], channels.reading[0], *self._rewards)
            _play(self.played, start, stop)
            self._slots_at[oracle.reward, oracle.no_probe_reward] += stop - start

    def expected_rewards(self) -> ExpectedRewards:
        """The means over the slots played, or NaN if it does not score."""
        if not self.scores:
            return ExpectedRewards(np.nan, np.nan)
        shares = np.array(list(self._slots_at.values())) / self._slots_at.total()
        return ExpectedRewards(*(shares @ np.array(list(self._slots_at))).tolist())


@step
def informed_probe_reward(played: Played, t: int, probed: int, backup: int) -> float:
    """What a probe earns in slot t if the choice after it is the oracle's."""
    rule = played.rule
    channel, named_rate = respond(rule, probed, backup, played.reading[probed, t])
    delivered = delivered_rate(rule.measured, played.rate[channel, t], named_rate)
    return probe_reward(probe_price(rule.price, probed, backup), channel == probed, delivered)


@kernel
def _play(played: Played, start: int, stop: int) -> None:
    rule, rate, reading, oracle, _ = played
    channel, genie = rule.channel, played.genie[start:stop]
    for t in range(start, stop):
        if rule.probes:
            backup = best_backup(rule, reading[channel, t])
            oracle[t] = informed_probe_reward(played, t, channel, backup)
        else:
            oracle[t] = delivered_rate(rule.measured, rate[channel, t], rule.blind_rate[channel])
    for t in range(len(genie)):
        genie[t] = 0.0
    for other in range(len(rate)):
        rates = rate[other, start:stop]
        for t in range(len(genie)):
            genie[t] = rates[t] if rates[t] > genie[t] else genie[t]
