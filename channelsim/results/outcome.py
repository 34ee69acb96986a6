"""What a finished run reports: its totals, and the metrics that follow from them."""

from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.results.metrics import DELAY_QUANTILES, METRICS
from channelsim.scenario.schema import Scenario
from channelsim.sim import delays
from channelsim.sim.accounts import Counters, Regret, checkpoints
from channelsim.sim.benchmark import ExpectedRewards
from channelsim.sim.transmitters import Transmitters


class Packets(NamedTuple):
    arrived: int
    dropped: int
    delivered: int
    delay_ms: float  # The sum over those delivered.
    arrived_bits: float
    queued_bits: float


class Totals:
    """The sums of some of a run's transmitters, which the formulas of `METRICS` read."""

    def __init__(self, run: Transmitters, who: slice) -> None:
        self._run, self._who, self.scenario = run, who, run.scenario
        self.slots: int = run.scenario.run.slots
        self.slot_us: float = run.scenario.run.slot_us
        self._tick_ms = run.scenario.tick_us / 1e3
        rows = run.accounts.counters[who]
        sums = rows.view(float).reshape(len(rows), -1).sum(axis=0)
        self.counters: Counters = Counters.plain(sums.tolist())
        self.turns_a_slot: float = self.counters.turns / self.slots if run.scenario.is_csma else 1.0
        self.transmitter_us: float = len(rows) * self.slots * self.slot_us
        self.switches: int = sum(turn.switches for turn in run.turns[who])
        self.delivered_by_transmitter: Floats = rows["delivered"]
        self.reward: float = (self.counters.delivered - self.counters.paid) / self.slots
        self.delay_histogram = run.delay_histogram[who].sum(axis=0)
        regret = cast(Any, run.accounts.regret).item() if run.benchmark.scores else [np.nan] * 3
        self.regret: Regret = Regret.plain(regret)
        self.benchmarks: ExpectedRewards = run.benchmark.expected_rewards()

    @property
    def energy_uj(self) -> float:
        energy = self.scenario.energy
        assert energy
        return self.counters.probes * energy.probe_uj + self.counters.sends * energy.send_uj

    @property
    def waiting_us(self) -> float:
        sums = self.counters
        return self.transmitter_us - (sums.data_us + sums.probing_us + sums.switching_us)

    @property
    def packets_delivered(self) -> float:
        assert self.scenario.traffic
        return self.counters.delivered * self.slot_us / (8 * self.scenario.traffic.packet_bytes)

    @cached_property
    def packets(self) -> Packets:
        queues, who = self._run.queues, self._who
        arrived, queued = int(queues.arrived[who].sum()), queues.length[who].sum()
        return Packets(
            arrived=arrived,
            dropped=int(queues.dropped[who].sum()),
            delivered=int(self.delay_histogram.sum()),
            delay_ms=self._tick_ms * queues.delay_total[who].sum(),
            arrived_bits=arrived * queues.packet_bits,
            queued_bits=queued * queues.packet_bits - queues.head_sent_bits[who].sum(),
        )

    def delay_ms(self, quantile: str) -> float:
        """One of the `DELAY_QUANTILES`, or 0 if no packet was delivered."""
        if not self.packets.delivered:
            return 0.0
        return self._tick_ms * delays.quantile(self.delay_histogram, DELAY_QUANTILES[quantile])

    def ratios(self, separable: bool) -> dict[str, Ratio]:
        """The metrics of one kind that the scenario has."""
        scenario, is_network = self.scenario, self.scenario.network.transmitters > 1
        has = {"energy": scenario.energy, "traffic": scenario.queued_traffic, "network": is_network}
        has |= {"contention": is_network or scenario.is_csma, "csma": scenario.is_csma}
        return {
            name: Ratio(metric.formula(self), metric.per(self))
            for name, metric in METRICS.items()
            if metric.formula and metric.separable == separable and has.get(metric.needs, True)
        }


class Ratio(NamedTuple):
    """A metric in one run. Over several, it is the sum of the parts over the sum of the wholes."""

    part: float
    whole: float


class Flags(NamedTuple):
    """What happened in a run, as 0 or 1; or added up, in how many runs."""

    probed_in_vain: int = 0
    """To the end it paid for probes whose backup it never used, where the oracle sends."""
    process_set_channel: int = 0
    process_set_cost: int = 0


class Outcome(NamedTuple):
    """All that is kept of a run. NaN stands where a number is not defined."""

    ratios: dict[str, Ratio]
    per_transmitter: list[dict[str, Ratio]]
    curves: Floats
    """(checkpoint, 3): the sums of the throughput, the action regret and the reference regret."""
    flags: Flags
    channel_use: Floats  # (channel, CHANNEL_USES), per slot; under CSMA, per turn.
    delay_counts: Floats
    """(party, bin): the packets' histogram, for each of `parties`; empty without traffic."""

    @property
    def metrics(self) -> dict[str, float]:
        ratios = self.ratios.items()
        return {name: float(part / whole) if whole else np.nan for name, (part, whole) in ratios}


def parties(scenario: Scenario) -> dict[str, slice]:
    """The sets of transmitters that have metrics together, by the prefix of those columns."""
    apart = {"own_": slice(1), "others_": slice(1, None)}
    return {"": slice(None)} | (apart if scenario.network.has_neighbours else {})


def outcome(run: Transmitters) -> Outcome:
    scenario, curves, use = run.scenario, run.accounts.curves, run.accounts.channel_use
    totals = {prefix: Totals(run, who) for prefix, who in parties(scenario).items()}
    ratios = {
        prefix + name: ratio
        for prefix, party in totals.items()
        for name, ratio in party.ratios(separable=True).items()
    }
    transmitters = range(scenario.network.transmitters if scenario.network.transmitters > 1 else 0)
    sums = np.array([curves[name] for name in ("delivered", "action_regret", "reference_regret")]).T
    if not run.benchmark.scores:
        sums[:, 1:] = np.nan
    uses = use["probed"] + run.further_probes, use["used"], use["backup"]
    turns = totals[""].counters.turns or scenario.run.slots
    histograms = [party.delay_histogram for party in totals.values()]
    return Outcome(
        ratios=ratios | totals[""].ratios(separable=False),
        per_transmitter=[Totals(run, slice(n, n + 1)).ratios(separable=True) for n in transmitters],
        curves=sums,
        flags=Flags(_probes_in_vain(run), run.process_set_channel, run.process_set_cost),
        channel_use=np.transpose(uses) / turns,
        delay_counts=np.array(histograms, float) if scenario.queued_traffic else np.empty((1, 0)),
    )


def _probes_in_vain(run: Transmitters) -> bool:
    """Whether in the run's second half it mostly paid for probes, and hardly ever fell back."""
    prices, marks = run.benchmark.priced.prices, checkpoints(run.scenario)
    if not run.benchmark.scores or not (prices.costs.any() or prices.airtime_shares.any()):
        return False
    half, curves = marks.searchsorted(marks[-1] // 2), run.accounts.curves
    probes, backups = (curves[name][-1] - curves[name][half] for name in ("probes", "backups"))
    mostly_probes = probes > (marks[-1] - marks[half]) / 2
    return bool(mostly_probes and backups < 0.05 * probes and not run.benchmark.oracle().probes)
