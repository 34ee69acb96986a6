"""Pooling a case's replications as they arrive, and pairing two cases' replications."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from channelsim.core.arrays import Floats
from channelsim.policies.base import PolicyModel
from channelsim.results.metrics import COMPARABLE_THROUGHPUT, DELAY_QUANTILES
from channelsim.results.outcome import Flags, Outcome, parties
from channelsim.results.statistics import Moments, OnlySample, quotient
from channelsim.scenario.schema import Scenario
from channelsim.sim import delays
from channelsim.sim.accounts import checkpoints

CURVE_COLUMNS = ("regret", "throughput", "action_regret", "reference_regret")
_DELAY_BINS_PER_ROW = 16


class Case(NamedTuple):
    """One policy at one point of the sweep: a row of summary.csv."""

    point: int
    scenario: Scenario
    policy: PolicyModel
    keys: dict[str, Any]  # The first cells of its rows in every table: swept values, `policy`.
    rival: int | None  # The case that its gain is measured against: its twin, or its `versus`.
    rival_is_twin: bool


class StackedRuns(NamedTuple):
    """The outcomes of consecutive replications, as plain arrays that can be sent and stored."""

    replications: range
    metric_names: list[str]
    transmitter_metric_names: list[str]
    arrays: dict[str, Floats]  # `Outcome`'s fields, by replication, and perhaps an `excerpt`.

    @property
    def is_whole(self) -> bool:
        return "curves" in self.arrays

    def metrics_only(self) -> StackedRuns:
        """All that the break-even search keeps."""
        return self._replace(arrays={"ratios": self.arrays["ratios"]})


def stack_outcomes(replications: range, runs: list[Outcome]) -> StackedRuns:
    fields: dict[str, Any] = dict(zip(Outcome._fields, zip(*runs, strict=True), strict=True))
    fields["ratios"] = [list(run.ratios.values()) for run in runs]
    fields["per_transmitter"] = [[list(t.values()) for t in run.per_transmitter] for run in runs]
    counts = np.array(fields["delay_counts"])
    last_bin = np.flatnonzero(counts.any(axis=(0, 1))).max(initial=0)
    fields["delay_counts"] = counts[..., : last_bin + 1]
    names = list(runs[0].ratios), list(next(iter(runs[0].per_transmitter), {}))
    arrays = {name: np.array(values, float) for name, values in fields.items()}
    return StackedRuns(replications, *names, arrays)


def _steps(sums: NDArray[Any]) -> NDArray[Any]:
    """`np.diff(sums, prepend=0)`, in a fifth of its time."""
    steps = sums.copy()
    steps[..., 1:] -= sums[..., :-1]
    return steps


class PooledRuns:
    """All replications of a case: the metrics of every one, and running moments of the rest."""

    def __init__(self, case: Case, is_featured: bool = False) -> None:
        self.case, self.scenario, self._is_featured = case, case.scenario, is_featured
        self.checkpoints = checkpoints(self.scenario)
        self.moments: dict[str, Moments | OnlySample] = {}
        self.flags = Flags()
        self.excerpt: Floats | None = None
        self.delay_tail: dict[str, Floats] = {}  # The columns of delays.csv.
        self.delay_quantiles: dict[str, float] = {}  # Of all runs' packets, for summary.csv.
        self._replications, self._added = self.scenario.run.replications, 0
        self._waiting: list[StackedRuns] = []
        self._weighted: set[str] = set()  # The metrics that have a denominator other than 1.

    def missing(self) -> NDArray[np.bool_]:
        """For each replication, whether it has yet to be offered."""
        missing = np.arange(self._replications) >= self._added
        for runs in self._waiting:
            missing[runs.replications.start : runs.replications.stop] = False
        return missing

    def offer(self, runs: StackedRuns) -> None:
        """Add replications once all earlier ones are in, so that rounding never depends on timing.

        Those that are in already, or beyond `run.replications`, are ignored.
        """
        if runs.replications.start < self._replications:
            self._waiting.append(runs)
        self._waiting.sort(key=lambda waiting: waiting.replications.start)
        while self._waiting and self._waiting[0].replications.start <= self._added:
            self._add(self._waiting.pop(0))

    def _add(self, runs: StackedRuns) -> None:
        first, arrays = runs.replications.start, runs.arrays
        new = slice(self._added - first, self._replications - first)
        if not len(ratios := arrays["ratios"][new]):
            return
        if not self._added:
            self.metric_names = runs.metric_names
            self.transmitter_metric_names = runs.transmitter_metric_names
            self._ratios = np.empty((self._replications, *ratios.shape[1:]))
            if self._is_featured:  # A view would keep all the numbers of a stored task in memory.
                self.excerpt = arrays["excerpt"].copy()
        self._ratios[self._added : self._added + len(ratios)] = ratios
        self._added += len(ratios)
        self._weighted.update(
            compress(self.metric_names, (ratios[..., 1] != 1).any(axis=0).tolist())
        )
        if not runs.is_whole:
            return
        if (flags := arrays["flags"][new]).any():
            self.flags = Flags._make(map(int, flags.sum(axis=0) + self.flags))
        delivered, action, reference = arrays["curves"][new].transpose(2, 0, 1)
        throughput = _steps(delivered) / _steps(self.checkpoints)
        curves = np.array([action + reference, throughput, action, reference])
        self._pool("curves", curves.transpose(1, 2, 0))
        self._pool("channel_use", arrays["channel_use"][new])
        if (ratios := arrays["per_transmitter"][new]).size:
            self._pool("per_transmitter", ratios[..., 0], ratios[..., 1])
        if (counts := arrays["delay_counts"][new]).size:
            later = np.zeros((*counts.shape[:2], delays.BINS))
            later[..., : counts.shape[2]] = counts[..., ::-1].cumsum(axis=2)[..., ::-1]
            self._pool("share_later", later, later[..., :1])
            if self._added == self._replications:  # These moments are too large to keep.
                self._summarise_delays(*self.moments.pop("share_later").mean_and_interval())

    def _pool(self, name: str, samples: Floats, wholes: Floats | None = None) -> None:
        if isinstance(moments := self.moments.get(name), Moments):
            moments.add(samples, wholes)
        elif self._replications == 1 and wholes is None:
            self.moments[name] = OnlySample(samples)
        else:
            self.moments[name] = Moments(samples, wholes)

    def _summarise_delays(self, share_later: Floats, half_widths: Floats) -> None:
        """Derive the quantiles and the tail from the delay's survival function, (party, bin).

        A quantile's interval is Woodruff's: that of its share, mapped back to delays.
        """
        tick_ms = self.scenario.tick_us / 1e3
        prefixes = parties(self.scenario)
        for prefix, later, errors in zip(prefixes, share_later, half_widths, strict=True):
            if np.isnan(later[0]):
                continue
            histogram = -np.diff(later, append=0)
            for name, share in DELAY_QUANTILES.items():
                delay = delays.quantile(histogram, share)
                error = np.interp(delay, delays.EDGES[:-1], errors)
                self.delay_quantiles[prefix + name] = tick_ms * delay
                if not np.isnan(error):
                    ends = np.clip([share - error, share + error], 1e-12, 1 - 1e-12)
                    low, high = (delays.quantile(histogram, end) for end in ends)
                    self.delay_quantiles[f"{prefix}{name}_ci"] = tick_ms * (high - low) / 2
            if not prefix:
                tail = np.r_[np.trim_zeros(later[::_DELAY_BINS_PER_ROW], "b"), 0]
                delay_ms = tick_ms * delays.EDGES[::_DELAY_BINS_PER_ROW][: len(tail)]
                self.delay_tail = {"delay_ms": delay_ms, "share_later": tail}

    def ratios(self, metric: str) -> Floats:
        """A metric's numerators and denominators, (2, replication); NaN if this case lacks it."""
        if metric not in self.metric_names:
            return np.array([np.full(self._added, np.nan), np.ones(self._added)])
        return self._ratios[:, self.metric_names.index(metric)].T

    def ratios_of(self, metrics: list[str]) -> Floats:
        """The `ratios` of several metrics, (metric, 2, replication)."""
        if metrics == self.metric_names:
            return self._ratios.transpose(1, 2, 0)
        return np.array([self.ratios(metric) for metric in metrics])

    def samples(self, metric: str) -> Floats:
        """A value for each replication, with the pooled metric's mean and error, for paired tests.

        It is R + (x - R w) / mean(w), for numerators x, denominators w and R = Σx / Σw.
        """
        parts, wholes = self.ratios(metric)
        if metric not in self._weighted:
            return np.asarray(parts)
        pooled = quotient(parts.sum(), wholes.sum())
        return pooled + quotient(parts - pooled * wholes, wholes.mean())

    def policy_samples(self, metric: str) -> Floats:
        """The samples that the policy is judged by: beside neighbours, the first transmitter's."""
        return self.samples(f"own_{metric}" if f"own_{metric}" in self.metric_names else metric)


def paired_gains(policy: PooledRuns, rival: PooledRuns) -> dict[str, Floats]:
    """What a policy gains over its rival in each replication, by the columns of gains.csv.

    A gain in delay is NaN where it comes of delivering less.
    """
    gains = {"gain": policy.policy_samples("reward") - rival.policy_samples("reward")}
    if policy.scenario.network.has_neighbours:
        gains["others_gain"] = policy.samples("others_reward") - rival.samples("others_reward")
    if policy.scenario.queued_traffic:
        saved_ms = rival.policy_samples("delay_mean_ms") - policy.policy_samples("delay_mean_ms")
        quicker, slower = (policy, rival) if saved_ms.mean() > 0 else (rival, policy)
        enough = COMPARABLE_THROUGHPUT * slower.policy_samples("throughput").mean()
        is_fair = quicker.policy_samples("throughput").mean() >= enough
        gains["delay_gain_ms"] = saved_ms if is_fair else np.full_like(saved_ms, np.nan)
    return gains


def backlog_mbps(policy: PooledRuns, rival: PooledRuns) -> float:
    """The difference in throughput that is due only to packets still queued at the end of the run.

    That is no gain, however many replications confirm it: it shrinks as the run grows.
    """
    pair = policy, rival
    if not policy.scenario.queued_traffic or any(
        runs.policy_samples("drop_rate").any() for runs in pair
    ):
        return 0.0
    less, more = sorted(float(runs.policy_samples("throughput").mean()) for runs in pair)
    return more - less if less >= COMPARABLE_THROUGHPUT * more else 0.0
