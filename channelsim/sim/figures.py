"""What a finished run reports."""

from typing import NamedTuple

import numpy as np

from channelsim.arrays import Floats, Ints
from channelsim.sim import delays
from channelsim.sim.accounts import SUMS
from channelsim.sim.transmitters import Transmitters

BENCHMARKS = ("oracle_reward", "no_probe_reward")
_NEED_AN_ORACLE = (
    "genie_reward",
    "regret",
    "empirical_regret",
    "action_regret",
    "reference_regret",
)


class Outcome(NamedTuple):
    """NaN stands where a figure is not defined."""

    figures: dict[str, float]
    per_transmitter: list[dict[str, float]]
    curves: Floats
    """(checkpoint, 3): what was carried, the action regret and the reference regret, summed."""
    probes_in_vain: bool
    """To the end it paid for probes whose backup it never used, where the oracle sends."""
    channel_use: Floats
    """(channel, accounts.CHANNEL_USES), per slot."""
    delay_counts: Floats
    """Packets between each two of `delays.STORED_EDGES`; empty without traffic."""


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _figures(run: Transmitters, who: slice) -> dict[str, float]:
    """The figures of some transmitters together."""
    scenario, slots = run.scenario, run.scenario.run.slots
    sums = dict(zip(SUMS, run.accounts.sums[who].sum(axis=0).tolist(), strict=True))
    bits = sums["carried"] * scenario.run.slot_us
    figures = {
        "throughput": sums["carried"] / slots,
        "reward": (sums["carried"] - sums["paid"]) / slots,
        "probe_rate": sums["probes"] / slots,
        "backup_rate": sums["backups"] / slots,
    }
    if energy := scenario.energy:
        spent_uj = sums["probes"] * energy.probe_uj + sums["sends"] * energy.send_uj
        figures["energy_nj_per_bit"] = _ratio(1e3 * spent_uj, bits)
    if scenario.traffic:
        figures |= _queue_figures(run, who, run.delay_histogram[who].sum(axis=0))
    if scenario.network.transmitters > 1:
        figures["collision_rate"] = _ratio(sums["lost"], sums["sends"])
    return figures


def _queue_figures(run: Transmitters, who: slice, histogram: Ints) -> dict[str, float]:
    queues, slot_ms = run.queues, run.scenario.run.slot_us / 1e3
    arrived, dropped = queues.arrived[who].sum(), queues.dropped[who].sum()
    queued_bits = queues.length[who].sum() * queues.packet_bits - queues.head_sent_bits[who].sum()
    return {
        "delay_mean_ms": slot_ms * _ratio(queues.delay_total[who].sum(), histogram.sum()),
        "delay_median_ms": slot_ms * delays.quantile(histogram, 0.5),
        "delay_p99_ms": slot_ms * delays.quantile(histogram, 0.99),
        "drop_rate": _ratio(dropped, arrived),
        "offered_mbps": arrived * queues.packet_bits / (1e3 * slot_ms * run.scenario.run.slots),
        "queued_bits": float(queued_bits),
    }


def _benchmarks(run: Transmitters, reward: float) -> dict[str, float]:
    if not run.scenario.has_oracle:
        return dict.fromkeys(_NEED_AN_ORACLE + BENCHMARKS, np.nan)
    slots = run.scenario.run.slots
    action, reference, genie = run.accounts.regrets.tolist()
    oracle_worth, no_probe_worth = run.benchmark.means().tolist()
    regrets = action + reference, slots * (oracle_worth - reward), action, reference
    values = genie / slots, *regrets, oracle_worth, no_probe_worth
    return dict(zip(_NEED_AN_ORACLE + BENCHMARKS, values, strict=True))


def _probes_in_vain(run: Transmitters) -> bool:
    """Judged on the second half of the run."""
    price, marks = run.benchmark.price, run.accounts.checkpoints[:-1]
    if not run.scenario.has_oracle or (price.cost == 0 and price.keep_share == 1):
        return False
    half = marks.searchsorted(marks[-1] // 2)
    probes, backups = run.accounts.curves[-1, 1:3] - run.accounts.curves[half, 1:3]
    mostly_probes = probes > (marks[-1] - marks[half]) / 2
    return bool(mostly_probes and backups < 0.05 * probes and not run.benchmark.oracle.probes)


def outcome(run: Transmitters) -> Outcome:
    transmitters = run.scenario.network.transmitters
    figures = _figures(run, slice(None))
    per_transmitter = []
    if transmitters > 1:
        per_transmitter = [_figures(run, slice(n, n + 1)) for n in range(transmitters)]
        shares = np.array([own["throughput"] for own in per_transmitter])
        jain = shares.sum() ** 2 / (transmitters * shares @ shares) if shares.any() else 1.0
        figures["fairness"] = float(jain)
    figures |= _benchmarks(run, figures["reward"])
    curves = run.accounts.curves[:, [0, 3, 4]]
    if not run.scenario.has_oracle:
        curves[:, 1:] = np.nan
    delay_counts = delays.stored(run.delay_histogram.sum(axis=0))
    channel_use = run.accounts.channel_use / run.scenario.run.slots
    return Outcome(
        figures,
        per_transmitter,
        curves,
        _probes_in_vain(run),
        channel_use,
        delay_counts if run.scenario.traffic else np.empty(0),
    )
