"""The passes that add a burst's decisions to the accounts."""

import numpy as np

from channelsim.core.jit import kernel, nonnegative
from channelsim.radio.base import NO_CHANNEL
from channelsim.radio.rewards import price_leaving
from channelsim.sim.accounts import Accounts, Burst
from channelsim.sim.benchmark import Played, informed_probe
from channelsim.sim.slotted.slots import Block


@kernel
def count_decisions(accounts: Accounts, block: Block, burst: Burst) -> None:
    """Add a burst to the counters."""
    (before, start, stop, checkpoint), use = burst, accounts.channel_use
    decisions = block.decisions
    for n in range(len(accounts.counters)):
        sums, upcoming = accounts.counters[n], checkpoint
        # In local variables the sums stay in registers.
        delivered, paid, probes = sums.delivered, sums.paid, sums.probes
        backups, sends, collisions = sums.backups, sums.sends, sums.collisions
        for t in range(start, stop):
            t = nonnegative(t)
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
        sums.backups, sums.sends, sums.tries, sums.collisions = backups, sends, sends, collisions


@kernel
def count_regret(accounts: Accounts, block: Block, benchmarks: Played, burst: Burst) -> None:
    """Split each slot's regret at the reward of the same probe, had the oracle then chosen.

    Action regret is the oracle's reward less that, and reference regret that less the policy's.
    The oracle keeps its own tuning, and the same probe is made from the policy's.
    """
    (before, start, stop, checkpoint), sums = burst, accounts.regret
    action, reference, genie = sums.action, sums.reference, sums.genie
    decisions, prices = block.decisions, benchmarks.rule.prices
    for t in range(start, stop):
        t = nonnegative(t)
        reward = informed = decisions.throughput[0, t] - decisions.paid[0, t]
        if decisions.probes[0, t] == 1:
            probed = nonnegative(decisions.probed[0, t])
            # Numba's `int` keeps 16 bits, for which every step below would be compiled again.
            backup = int(np.intp(decisions.backup[0, t]))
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
