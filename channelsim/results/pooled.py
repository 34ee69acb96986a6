"""Adding up finished runs, a batch at a time, into each job's figures and running moments."""

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.sim import delays
from channelsim.sim.accounts import checkpoints
from channelsim.results.outcome import DELAY_QUANTILES, Flags, parties
from channelsim.study.plan import Study
from channelsim.results.statistics import Moments, linearised
from channelsim.study.tasks import Finished

CURVE_COLUMNS = ("regret", "throughput", "action_regret", "reference_regret")
_BINS_A_ROW = 16


class PooledRuns:
    """One job over all its replications. Of a further price, it has only the figures."""

    def __init__(self, study: Study, unit: int) -> None:
        self.scenario, self.policy = study.scenario_of(unit), study.units[unit].policy
        self.checkpoints = checkpoints(self.scenario)
        self._replications, self.count = study.replications, 0
        self.moments: dict[str, Moments] = {}
        self.flags = Flags()
        self.excerpt: Floats | None = None
        self.delay_tail: dict[str, Floats] = {}
        """The columns of delays.csv."""
        self.delay_quantiles: dict[str, float] = {}
        """Of the packets of all replications together, by their columns in summary.csv."""
        self._waiting: list[tuple[Finished, int]] = []

    def offer(self, finished: Finished, row: int) -> None:
        """Replications count in order, so a batch waits for any earlier ones."""
        if finished.batch.replications.start < self._replications:
            self._waiting.append((finished, row))
        self._waiting.sort(key=lambda each: each[0].batch.replications.start)
        while self._waiting and self._waiting[0][0].batch.replications.start <= self.count:
            self._add(*self._waiting.pop(0))

    def _add(self, finished: Finished, row: int) -> None:
        first, job = finished.batch.replications.start, finished.batch.jobs[row]
        new = row, slice(self.count - first, self._replications - first)  # Batches may overlap.
        figures = finished.arrays["figures"][new]
        if not len(figures):
            return
        if not self.count:
            self.figure_names = finished.figure_names
            self.transmitter_figure_names = finished.transmitter_figure_names
            self._figures = np.empty((self._replications, *figures.shape[1:]))
            excerpt = finished.arrays.get(f"excerpt_{job.unit}")
            self.excerpt = None if excerpt is None else excerpt.copy()
        self._figures[self.count : self.count + len(figures)] = figures
        self.count += len(figures)
        if not job.price_key:
            self._add_details(finished.arrays, new)

    def _add_details(self, arrays: dict[str, Floats], new: tuple[int, slice]) -> None:
        self.flags = Flags._make(map(int, arrays["flags"][new].sum(axis=0) + self.flags))
        carried, action, reference = arrays["curves"][new].transpose(2, 0, 1)
        throughput = np.diff(carried, prepend=0) / np.diff(self.checkpoints, prepend=0)
        self._pool("curves", np.stack([action + reference, throughput, action, reference], axis=2))
        self._pool("channel_use", arrays["channel_use"][new])
        if (ratios := arrays["per_transmitter"][new]).size:
            self._pool("per_transmitter", ratios[..., 0], ratios[..., 1])
        if (counts := arrays["delay_counts"][new]).size:
            later = np.zeros((*counts.shape[:2], delays.BINS))
            later[..., : counts.shape[2]] = counts[..., ::-1].cumsum(axis=2)[..., ::-1]
            self._pool("later", later, later[..., :1])
            if self.count == self._replications:  # These moments are too large to keep.
                self._sum_up_delays(*self.moments.pop("later").mean_and_interval())

    def _pool(self, name: str, samples: Floats, wholes: Floats | None = None) -> None:
        if name in self.moments:
            self.moments[name].add(samples, wholes)
        else:
            self.moments[name] = Moments(samples, wholes)

    def _sum_up_delays(self, share_later: Floats, half_widths: Floats) -> None:
        """Both are (party, bin). A quantile's interval is Woodruff's: its share's, mapped back."""
        slot_ms = self.scenario.run.slot_us / 1e3
        for prefix, later, errors in zip(
            parties(self.scenario), share_later, half_widths, strict=True
        ):
            if np.isnan(later[0]):
                continue
            histogram = -np.diff(later, append=0)
            for name, share in DELAY_QUANTILES.items():
                delay = delays.quantile(histogram, share)
                error = np.interp(delay, delays.EDGES[:-1], errors)
                self.delay_quantiles[prefix + name] = slot_ms * delay
                if not np.isnan(error):
                    shares = np.clip([share - error, share + error], 1e-12, 1 - 1e-12)
                    low, high = (delays.quantile(histogram, each) for each in shares)
                    self.delay_quantiles[f"{prefix}{name}_ci"] = slot_ms * (high - low) / 2
            if not prefix:
                tail = np.r_[np.trim_zeros(later[::_BINS_A_ROW], "b"), 0]
                delay_ms = slot_ms * delays.EDGES[::_BINS_A_ROW][: len(tail)]
                self.delay_tail = {"delay_ms": delay_ms, "share_later": tail}

    def ratios(self, name: str) -> Floats:
        """(2, replication): a figure's parts and wholes; NaN if this job does not have it."""
        if name not in self.figure_names:
            return np.array([np.full(self.count, np.nan), np.ones(self.count)])
        return self._figures[:, self.figure_names.index(name)].T

    def samples(self, name: str) -> Floats:
        """A value for each replication, whose mean is the figure."""
        return linearised(*self.ratios(name))

    def own(self, name: str) -> Floats:
        """The `samples` that a policy is judged by: beside neighbours, its own transmitter's."""
        return self.samples(f"own_{name}" if f"own_{name}" in self.figure_names else name)
