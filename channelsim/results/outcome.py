"""What a finished run reports."""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.scenario.schema import Scenario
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
DELAY_QUANTILES = {"delay_median_ms": 0.5, "delay_p99_ms": 0.99}


class Ratio(NamedTuple):
    """A figure whose value over several replications is the sum of parts over the sum of wholes."""

    part: float
    whole: float = 1.0


class Flags(NamedTuple):
    """What happened in a run, as 0 or 1; or added up, in how many runs."""

    probed_in_vain: int = 0
    """To the end it paid for probes whose backup it never used, where the oracle sends."""
    process_set_channel: int = 0
    process_set_cost: int = 0


class Outcome(NamedTuple):
    """NaN stands where a figure is not defined."""

    ratios: dict[str, Ratio]
    per_transmitter: list[dict[str, Ratio]]
    curves: Floats
    """(checkpoint, 3): what was carried, the action regret and the reference regret, summed."""
    flags: Flags
    channel_use: Floats
    """(channel, accounts.CHANNEL_USES), per slot."""
    delay_counts: Floats
    """(party, bin): the packets' histogram, for each of `parties`; empty without traffic."""

    @property
    def figures(self) -> dict[str, float]:
        ratios = self.ratios.items()
        return {name: float(part / whole) if whole else np.nan for name, (part, whole) in ratios}


def parties(scenario: Scenario) -> dict[str, slice]:
    """The transmitters that have figures together, by the prefix of those figures' names."""
    apart = {"own_": slice(1), "others_": slice(1, None)}
    return {"": slice(None)} | (apart if scenario.network.has_neighbours else {})


def _figures(run: Transmitters, who: slice) -> dict[str, Ratio]:
    """The figures of some transmitters together."""
    scenario, slots = run.scenario, run.scenario.run.slots
    sums = dict(zip(SUMS, run.accounts.sums[who].sum(axis=0).tolist(), strict=True))
    bits = sums["carried"] * scenario.run.slot_us
    figures = {
        "throughput": Ratio(sums["carried"] / slots),
        "reward": Ratio((sums["carried"] - sums["paid"]) / slots),
        "probe_rate": Ratio(sums["probes"] / slots),
        "backup_rate": Ratio(sums["backups"] / slots),
    }
    if energy := scenario.energy:
        spent_uj = sums["probes"] * energy.probe_uj + sums["sends"] * energy.send_uj
        figures["energy_nj_per_bit"] = Ratio(1e3 * spent_uj, bits)
    if scenario.traffic:
        figures |= _queue_figures(run, who)
    if scenario.network.transmitters > 1:
        figures["collision_rate"] = Ratio(sums["lost"], sums["sends"])
    return figures


def _queue_figures(run: Transmitters, who: slice) -> dict[str, Ratio]:
    queues, slot_ms = run.queues, run.scenario.run.slot_us / 1e3
    histogram = run.delay_histogram[who].sum(axis=0)
    arrived, delivered = queues.arrived[who].sum(), histogram.sum()
    queued_bits = queues.length[who].sum() * queues.packet_bits - queues.head_sent_bits[who].sum()
    figures = {"delay_mean_ms": Ratio(slot_ms * queues.delay_total[who].sum(), delivered)}
    for name, share in DELAY_QUANTILES.items():
        delay_ms = slot_ms * delays.quantile(histogram, share) if delivered else 0.0
        figures[name] = Ratio(delay_ms * delivered, delivered)
    run_us = run.scenario.run.slot_us * run.scenario.run.slots
    return figures | {
        "drop_rate": Ratio(queues.dropped[who].sum(), arrived),
        "offered_mbps": Ratio(arrived * queues.packet_bits / run_us),
        "queued_bits": Ratio(queued_bits),
    }


def _benchmarks(run: Transmitters, reward: float) -> dict[str, float]:
    if not run.benchmark.scores:
        return dict.fromkeys(_NEED_AN_ORACLE + BENCHMARKS, np.nan)
    slots = run.scenario.run.slots
    action, reference, genie = run.accounts.regrets.tolist()
    oracle_worth, no_probe_reward = run.benchmark.means().tolist()
    regrets = action + reference, slots * (oracle_worth - reward), action, reference
    values = genie / slots, *regrets, oracle_worth, no_probe_reward
    return dict(zip(_NEED_AN_ORACLE + BENCHMARKS, values, strict=True))


def _probes_in_vain(run: Transmitters) -> bool:
    """Judged on the second half of the run."""
    price, marks = run.benchmark.price, run.accounts.checkpoints[:-1]
    if not run.benchmark.scores or (price.cost == 0 and price.keep_share == 1):
        return False
    half = marks.searchsorted(marks[-1] // 2)
    probes, backups = run.accounts.curves[-1, 1:3] - run.accounts.curves[half, 1:3]
    mostly_probes = probes > (marks[-1] - marks[half]) / 2
    return bool(mostly_probes and backups < 0.05 * probes and not run.benchmark.oracle.probes)


def outcome(run: Transmitters) -> Outcome:
    transmitters, prefixed = run.scenario.network.transmitters, parties(run.scenario)
    figures = {
        prefix + name: ratio
        for prefix, who in prefixed.items()
        for name, ratio in _figures(run, who).items()
    }
    per_transmitter = []
    if transmitters > 1:
        per_transmitter = [_figures(run, slice(n, n + 1)) for n in range(transmitters)]
        shares = np.array([own["throughput"].part for own in per_transmitter])
        jain = shares.sum() ** 2 / (transmitters * shares @ shares) if shares.any() else 1.0
        figures["fairness"] = Ratio(jain)
    benchmarks = _benchmarks(run, figures["reward"].part)
    curves = run.accounts.curves[:, [0, 3, 4]]
    if not run.benchmark.scores:
        curves[:, 1:] = np.nan
    histograms = [run.delay_histogram[who].sum(axis=0) for who in prefixed.values()]
    return Outcome(
        figures | {name: Ratio(value) for name, value in benchmarks.items()},
        per_transmitter,
        curves,
        Flags(_probes_in_vain(run), run.process_set_channel, run.process_set_cost),
        run.accounts.channel_use / run.scenario.run.slots,
        np.array(histograms if run.scenario.traffic else [[]], float),
    )
