"""The oracle and the genie on a run's own fading, played once for all the policies of a point."""

from collections import Counter

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import kernel, step
from channelsim.oracle.best import Oracle
from channelsim.oracle.rule import Rule, best_backup, respond
from channelsim.radio.base import delivered
from channelsim.scenario.schema import Scenario
from channelsim.sim.world import World


@step
def probe_reward(
    rule: Rule, rate: Floats, t: int, probed: int, backup: int, reading: float
) -> float:
    """What a probe earns if the choice after it is the oracle's."""
    channel, named = respond(rule, probed, backup, reading)
    share = rule.keep_share if channel == probed else rule.backup_share
    return delivered(rule.measured, rate[channel, t], named) * share - rule.cost


@kernel
def _play(
    rule: Rule, rate: Floats, reading: Floats, rewards: Floats, start: int, stop: int
) -> None:
    channel = rule.channel
    for t in range(start, stop):
        if rule.probes:
            seen = reading[channel, t]
            rewards[0, t] = probe_reward(rule, rate, t, channel, best_backup(rule, seen), seen)
        else:
            rewards[0, t] = delivered(rule.measured, rate[channel, t], rule.blind_rate[channel])
    genie = rewards[1, start:stop]
    for t in range(len(genie)):
        genie[t] = 0.0
    for other in range(len(rate)):
        rates = rate[other, start:stop]
        for t in range(len(genie)):
            genie[t] = rates[t] if rates[t] > genie[t] else genie[t]


class Benchmark:
    """Follows every change to the channels and to the probe's price."""

    def __init__(self, scenario: Scenario, world: World, scores: bool = True) -> None:
        self.scores = scores and scenario.has_oracle
        """Whether it plays, and regrets are counted. If not, only informed policies need a fit."""
        self.scenario, self.price, self._band = scenario, scenario.price, world.propagation
        world.players.append(self.play)
        self.rewards = np.empty((2, world.block_slots))
        """The oracle's and the genie's, in each slot of the block."""
        self._known_for: object = None
        self._slots_at: Counter[tuple[float, float]] = Counter()

    @property
    def oracle(self) -> Oracle:
        """As things stand now."""
        if self._known_for != (now := (self._band.changes, self.price)):
            band = self._band
            self._oracle = band.setting.oracle(self.price, band.now.gains, band.at_reading.gains)
            self._known_for = now
        return self._oracle

    def play(self, start: int, stop: int) -> None:
        if self.scores:
            oracle = self.oracle
            _play(oracle.rule, self._band.rate[0], self._band.reading[0], self.rewards, start, stop)
            self._slots_at[oracle.reward, oracle.no_probe_reward] += stop - start

    def means(self) -> Floats:
        """ν* and the no-probe worth, as means over the slots played."""
        shares = np.array(list(self._slots_at.values())) / self._slots_at.total()
        means: Floats = shares @ np.array(list(self._slots_at))
        return means
