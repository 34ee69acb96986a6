"""The passes that turn a burst's record into running sums.

Every sum grows slot by slot, so that not even its rounding depends on the bursts.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import kernel
from channelsim.oracle.rule import Rule
from channelsim.scenario.schema import Scenario
from channelsim.sim.benchmark import probe_reward
from channelsim.sim.slotted import Record

SUMS = ("carried", "paid", "probes", "backups", "sends", "lost")
CURVES = ("carried", "probes", "backups", "action_regret", "reference_regret")
CHANNEL_USES = ("probed", "used", "backup")


class Accounts(NamedTuple):
    sums: Floats
    """(transmitter, SUMS)."""
    regrets: Floats
    """The action regret, the reference regret and the genie's reward."""
    channel_use: Ints
    """(channel, CHANNEL_USES): how often."""
    checkpoints: Ints
    """Ascending slots, and 0 after the last."""
    curves: Floats
    """(checkpoint, CURVES): sums since the start, over all transmitters."""


def checkpoints(scenario: Scenario) -> Ints:
    """Slots that suit linear and logarithmic axes, and that resolve the first few changes."""
    changes = sorted({scenario.slots_before(event.at_s) for event in scenario.events})
    return _checkpoints(scenario.run.slots, tuple(changes[:4]))


@lru_cache(maxsize=64)
def _checkpoints(slots: int, changes: tuple[int, ...]) -> Ints:
    marks = [np.linspace(0, slots, 201), np.geomspace(1, slots, 120)]
    marks += [np.r_[at, at + np.geomspace(1, slots - at, 40)] for at in changes if 0 < at < slots]
    return np.unique(np.concatenate(marks).round().astype(np.int64).clip(1, slots))


def new_accounts(scenario: Scenario) -> Accounts:
    marks = checkpoints(scenario)
    return Accounts(
        np.zeros((scenario.network.transmitters, len(SUMS))),
        np.zeros(3),
        np.zeros((len(scenario.channel_names), len(CHANNEL_USES)), np.int64),
        np.append(marks, 0),
        np.zeros((len(marks), len(CURVES))),
    )


@kernel
def count_decisions(
    accounts: Accounts, record: Record, cost: float, mark: int, before: int, start: int, stop: int
) -> None:
    """`mark` is the next checkpoint, and `before` the number of slots before the block."""
    use = accounts.channel_use
    for channel in range(len(use)):
        use[channel, 0] += record.later_probes[channel]
        record.later_probes[channel] = 0
    for n in range(len(accounts.sums)):
        sums, at = accounts.sums[n], mark
        carried, paid, probes, backups, sends, lost = (
            sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
        )  # fmt: skip
        for t in range(start, stop):
            used, count = record.used[n, t], record.probes[n, t]
            if used >= 0:
                carried += record.carried[n, t]
                sends += 1
                lost += record.lost[n, t]
                use[used, 1] += 1
                if count:
                    probed, backup = record.probed[n, t], record.backup[n, t]
                    probes += count
                    paid += count * cost
                    backups += used != probed
                    use[probed, 0] += 1
                    use[backup, 2] += backup >= 0
            if before + t + 1 == accounts.checkpoints[at]:
                accounts.curves[at, 0] += carried
                accounts.curves[at, 1] += probes
                accounts.curves[at, 2] += backups
                at += 1
        sums[0], sums[1], sums[2] = carried, paid, probes
        sums[3], sums[4], sums[5] = backups, sends, lost


@kernel
def count_regret(
    accounts: Accounts,
    record: Record,
    rule: Rule,
    rate: Floats,
    reading: Floats,
    benchmarks: Floats,
    mark: int,
    before: int,
    start: int,
    stop: int,
) -> None:
    """Split the regret at what the chosen probe would have earned with the oracle's choice."""
    regrets = accounts.regrets
    action, reference, genie = regrets[0], regrets[1], regrets[2]
    for t in range(start, stop):
        reward = at_best = record.carried[0, t] - record.probes[0, t] * rule.cost
        if record.probes[0, t] == 1:
            probed, backup = int(record.probed[0, t]), int(record.backup[0, t])
            at_best = probe_reward(rule, rate, t, probed, backup, reading[probed, t])
        action += benchmarks[0, t] - at_best
        reference += at_best - reward
        genie += benchmarks[1, t]
        if before + t + 1 == accounts.checkpoints[mark]:
            accounts.curves[mark, 3], accounts.curves[mark, 4] = action, reference
            mark += 1
    regrets[0], regrets[1], regrets[2] = action, reference, genie
