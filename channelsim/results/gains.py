"""What a policy gains over its rival, paired by replication."""

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.results.pooled import PooledRuns
from channelsim.results.metrics import COMPARABLE_THROUGHPUT


def paired_gains(policy: PooledRuns, rival: PooledRuns) -> dict[str, Floats]:
    """By column. A gain in delay is not defined where it comes of delivering less."""
    gains = {"gain": policy.own("reward") - rival.own("reward")}
    if policy.scenario.network.has_neighbours:
        gains["others_gain"] = policy.samples("others_reward") - rival.samples("others_reward")
    if policy.scenario.traffic:
        saved_ms = rival.own("delay_mean_ms") - policy.own("delay_mean_ms")
        quicker, slower = (policy, rival) if saved_ms.mean() > 0 else (rival, policy)
        enough = COMPARABLE_THROUGHPUT * slower.own("throughput").mean()
        is_fair = quicker.own("throughput").mean() >= enough
        gains["delay_gain_ms"] = saved_ms if is_fair else np.full_like(saved_ms, np.nan)
    return gains


def backlog_mbps(policy: PooledRuns, rival: PooledRuns) -> float:
    """How far their throughputs differ only by what was still queued when the run ended.

    That is no gain, however many replications confirm it: it shrinks as the run grows.
    """
    if not policy.scenario.traffic or any(each.own("drop_rate").any() for each in (policy, rival)):
        return 0.0
    less, more = sorted(float(each.own("throughput").mean()) for each in (policy, rival))
    return more - less if less >= COMPARABLE_THROUGHPUT * more else 0.0
