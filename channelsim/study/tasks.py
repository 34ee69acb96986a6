"""What a worker does: batches of jobs, each stepped through every fading block together."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.digest import results_digest
from channelsim.core.errors import RunError
from channelsim.plugins.plugin import describe
from channelsim.results.outcome import Outcome, outcome
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.controls import Controls
from channelsim.sim.transmitters import Transmitters
from channelsim.sim.world import World
from channelsim.study.excerpt import Excerpt
from channelsim.study.plan import Job, Study

if TYPE_CHECKING:
    from channelsim.study.slot_log import SlotLog

OnProgress = Callable[[float], None]
"""Is told of each burst, as a number of runs."""


class Batch(NamedTuple):
    """Jobs with the same channels, and consecutive replications."""

    jobs: tuple[Job, ...]
    replications: range

    @property
    def runs(self) -> int:
        return len(self.jobs) * len(self.replications)


@dataclass(frozen=True)
class Task:
    batches: list[Batch]
    number: int = 0
    logs_slots: bool = False
    log_path: Path | None = None
    """Where a worker on this machine streams the log; one elsewhere returns it."""

    @property
    def runs(self) -> int:
        return sum(batch.runs for batch in self.batches)


class Finished(NamedTuple):
    """A batch's results."""

    batch: Batch
    figure_names: list[str]
    transmitter_figure_names: list[str]
    arrays: dict[str, Floats]
    """`Outcome`'s fields, which begin (job, replication, ...), and any excerpts."""


class Part(NamedTuple):
    """A task's results."""

    task: Task
    finished: list[Finished]
    log: bytes | None
    seconds: float


def assemble(study: Study, jobs: tuple[Job, ...], world: World) -> list[Transmitters]:
    """Put the jobs into a world, with one benchmark for each point and price."""
    benchmarks: dict[tuple[int, str, float], Benchmark] = {}
    runs = []
    for unit, key, price in jobs:
        point, policy, _ = study.units[unit]
        if (point, key, price) not in benchmarks:
            swept = study.scenario_of(unit)
            scenario = swept.at_price(key, price) if key else swept
            benchmarks[point, key, price] = Benchmark(scenario, world, scores=not key)
        runs.append(Transmitters(world, benchmarks[point, key, price], policy))
    return runs


def run_task(study: Study, task: Task, on_progress: OnProgress | None = None) -> Part:
    if study.source_digest != results_digest():
        raise RunError("a worker has another version of channelsim; install the same one on all")
    began, buffer, log = time.perf_counter(), BytesIO(), None
    with ExitStack() as stack:
        if task.logs_slots:
            from channelsim.study.slot_log import SlotLog

            log = stack.enter_context(SlotLog(study, task.log_path or buffer))
        finished = [_run_batch(study, batch, log, on_progress) for batch in task.batches]
    return Part(task, finished, buffer.getvalue() or None, time.perf_counter() - began)


def _run_batch(
    study: Study, batch: Batch, log: "SlotLog | None", on_progress: OnProgress | None
) -> Finished:
    scenario, outcomes, excerpts = study.scenario_of(batch.jobs[0].unit), [], {}
    is_swept = not batch.jobs[0].price_key
    for replication in batch.replications:
        world = World(scenario, replication)
        runs = assemble(study, batch.jobs, world)
        for place, (unit, _, _) in enumerate(batch.jobs if is_swept else ()):
            if log:
                runs[place].listeners.append(log.listener(unit, runs[place]))
            if replication == 0 and study.units[unit].point == study.featured_point:
                excerpts[f"excerpt_{unit}"] = Excerpt(runs[place]).table
        if on_progress:
            world.players.append(partial(_tell, on_progress, len(runs) / scenario.run.slots))
        _play(study, world, runs[0])
        outcomes.append([outcome(run) for run in runs])
        # Left in cycles, the policies' states would pile up until the next collection.
        world.players.clear()
        while runs:
            runs.pop().listeners.clear()
    first = outcomes[0][0]
    names = list(first.ratios), list(next(iter(first.per_transmitter), {}))
    return Finished(batch, *names, _stack(outcomes, is_swept) | excerpts)


def _tell(on_progress: OnProgress, runs_a_slot: float, start: int, stop: int) -> None:
    on_progress((stop - start) * runs_a_slot)


def _play(study: Study, world: World, first_run: Transmitters) -> None:
    if study.process is None:
        return world.run()
    try:
        world.env.process(study.process.load()(Controls(first_run)))
        world.run()
    except RunError:
        raise
    except Exception as error:
        # SimPy raises a copy of a process's exception, with the original as its cause.
        problem = f"{study.process} raised {describe(error.__cause__ or error)}"
        raise RunError(f"after slot {world.slots_played}, {problem}") from error


def _stack(outcomes: list[list[Outcome]], is_swept: bool) -> dict[str, Floats]:
    """Of a further price, only the figures are kept."""

    def over_runs(field: Callable[[Outcome], object]) -> Floats:
        return np.array([list(map(field, runs)) for runs in zip(*outcomes, strict=True)], float)

    figures = {"figures": over_runs(lambda run: list(run.ratios.values()))}
    if not is_swept:
        return figures
    delay_counts = over_runs(lambda run: run.delay_counts)
    last_bin = np.flatnonzero(delay_counts.any(axis=(0, 1, 2))).max(initial=0)
    return figures | {
        "per_transmitter": over_runs(lambda run: [[*own.values()] for own in run.per_transmitter]),
        "curves": over_runs(lambda run: run.curves),
        "flags": over_runs(lambda run: run.flags),
        "channel_use": over_runs(lambda run: run.channel_use),
        "delay_counts": delay_counts[..., : last_bin + 1],
    }
