"""A run's counters, and the passes that add each burst's decisions to them.

Every sum grows slot by slot, so that not even its rounding depends on the bursts. Sums of rates are
in Mbit/s x slots.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Ints, Record, Records
from channelsim.core.jit import kernel, nonnegative
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.rewards import price_leaving
from channelsim.scenario.schema import Scenario
from channelsim.sim.benchmark import Played, informed_probe
from channelsim.sim.slotted import Decisions


class Counters(Record):
    """One transmitter's sums, or those of several together."""

    delivered: float = 0.0
    paid: float = 0.0
    probes: float = 0.0
    backups: float = 0.0  # Sends on another channel than the one first probed.
    sends: float = 0.0
    collisions: float = 0.0


class Regret(Record):
    """The two parts of the regret, and the sum of the genie's rewards."""

    action: float = 0.0
    reference: float = 0.0
    genie: float = 0.0


class ChannelUse(Record):
    """How often a channel was a slot's first probe, was sent on, and was a backup."""

    probed: int = 0
    used: int = 0
    backup: int = 0


class Checkpoint(Record):
    """Sums over all transmitters, from the start up to a checkpoint."""

    delivered: float = 0.0
    probes: float = 0.0
    backups: float = 0.0
    action_regret: float = 0.0
    reference_regret: float = 0.0


class Accounts(NamedTuple):
    counters: Records[Counters]
    regret: Regret
    channel_use: Records[ChannelUse]
    checkpoints: Ints  # Ascending slots, and 0 after the last.
    curves: Records[Checkpoint]


class Burst(NamedTuple):
    """The slots of a block from `start` up to `stop`."""

    slots_before_block: int
    start: int
    stop: int
    next_checkpoint: int


def checkpoints(scenario: Scenario) -> Ints:
    """Counted slots that suit linear and logarithmic axes, and resolve the first few changes."""
    run, changes = scenario.run, {scenario.slots_before(event.at_s) for event in scenario.events}
    counted = sorted(at - run.warmup_slots for at in changes if at >= run.warmup_slots)
    return _checkpoints(run.slots, tuple(counted[:4]))


@lru_cache(maxsize=64)
def _checkpoints(slots: int, changes: tuple[int, ...]) -> Ints:
    marks = [np.linspace(0, slots, 201), np.geomspace(1, slots, 120)]
    marks += [np.r_[at, at + np.geomspace(1, slots - at, 40)] for at in changes if 0 < at < slots]
    return np.unique(np.concatenate(marks).round().astype(np.int64).clip(1, slots))


def new_accounts(scenario: Scenario) -> Accounts:
    marks = checkpoints(scenario)
    return Accounts(
        Counters.array(scenario.network.transmitters),
        Regret(),
        ChannelUse.array(len(scenario.channel_names)),
        np.append(scenario.run.warmup_slots + marks, 0),
        Checkpoint.array(len(marks)),
    )


@kernel
def count_decisions(accounts: Accounts, decisions: Decisions, burst: Burst) -> None:
    """Add a burst to the counters."""
    (before, start, stop, checkpoint), use = burst, accounts.channel_use
    for n in range(len(accounts.counters)):
        sums, upcoming = accounts.counters[n], checkpoint
        # In local variables the sums stay in registers.
        delivered, paid, probes = sums.delivered, sums.paid, sums.probes
        backups, sends, collisions = sums.backups, sums.sends, sums.collisions
        for t in range(nonnegative(start), stop):
            used = decisions.used[n, t]
            paid += decisions.paid[n, t]
            if used != NO_CHANNEL:
                delivered += decisions.throughput[n, t]
                sends += 1
                collisions += decisions.collided[n, t]
                use[used].used += 1
            if decisions.probes[n, t]:
                probed, backup = decisions.probed[n, t], decisions.backup[n, t]
                probes += decisions.probes[n, t]
                backups += (used != probed) & (used != NO_CHANNEL)
                use[probed].probed += 1
                use[backup].backup += backup != NO_CHANNEL
            if before + t + 1 == accounts.checkpoints[upcoming]:
                accounts.curves[upcoming].delivered += delivered
                accounts.curves[upcoming].probes += probes
                accounts.curves[upcoming].backups += backups
                upcoming += 1
        sums.delivered, sums.paid, sums.probes = delivered, paid, probes
        sums.backups, sums.sends, sums.collisions = backups, sends, collisions


@kernel
def count_regret(
    accounts: Accounts, decisions: Decisions, benchmarks: Played, burst: Burst
) -> None:
    """Split each slot's regret at the reward of the same probe, had the oracle then chosen.

    Action regret is the oracle's reward less that, and reference regret that less the policy's.
    The oracle keeps its own tuning, and the same probe is made from the policy's.
    """
    (before, start, stop, checkpoint), sums = burst, accounts.regret
    action, reference, genie = sums.action, sums.reference, sums.genie
    prices = benchmarks.rule.prices
    for t in range(nonnegative(start), stop):
        reward = informed = decisions.throughput[0, t] - decisions.paid[0, t]
        if decisions.probes[0, t] == 1:
            probed, backup = nonnegative(int(decisions.probed[0, t])), int(decisions.backup[0, t])
            price = price_leaving(prices, decisions.keep_share[0, t], probed, backup)
            informed = informed_probe(benchmarks, t, price, probed, backup)[0]
        action += benchmarks.oracle[t] - informed
        reference += informed - reward
        genie += max(benchmarks.genie[t] - prices.send_cost, 0.0)
        if before + t + 1 == accounts.checkpoints[checkpoint]:
            point = accounts.curves[checkpoint]
            point.action_regret, point.reference_regret = action, reference
            checkpoint += 1
    sums.action, sums.reference, sums.genie = action, reference, genie
