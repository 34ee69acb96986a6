"""Playing a task on a worker. The jobs of a batch step through each block of fading together."""

import pickle
import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from channelsim.core.digest import results_digest
from channelsim.core.errors import RunError
from channelsim.plugins.plugin import describe
from channelsim.results.outcome import outcome
from channelsim.results.pooled import StackedRuns, stack_outcomes
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.controls import Controls
from channelsim.sim.media import new_run
from channelsim.sim.transmitters import Transmitters
from channelsim.sim.world import World
from channelsim.study.plan import Job, Study
lazy from channelsim.study.slot_log import SlotLog, contents_of

OnProgress = Callable[[float], None]  # It is given the size of each burst played, in runs.


class Batch(NamedTuple):
    """Jobs that share their fading, over consecutive replications."""

    jobs: tuple[Job, ...]
    replications: range

    @property
    def runs(self) -> int:
        return len(self.jobs) * len(self.replications)


class Task(NamedTuple):
    """The batches that a worker plays in one call."""

    batches: list[Batch]
    stem: str  # Of its files.
    log_path: Path | None  # Where its slot log is to be written, if it has one.


class TaskResult(NamedTuple):
    """What a worker returns for a task."""

    task: Task
    runs: list[tuple[Job, StackedRuns]]
    seconds: float
    remote_log: tuple[str, str] | None = None
    """On a cluster: the worker that holds the slot log, and its path there."""


def run_task(study: Study, task: Task, on_progress: OnProgress | None = None) -> TaskResult:
    """Play a task in this process. Every executor calls this."""
    if study.source_digest != results_digest():
        raise RunError("a worker has another version of channelsim; install the same one on all")
    began, log = time.perf_counter(), None
    with ExitStack() as stack:
        if task.log_path:
            spans = [(job, batch.replications) for batch in task.batches for job in batch.jobs]
            log = SlotLog(contents_of(study, spans), task.log_path, stack)
        runs = [run for batch in task.batches for run in _run_batch(study, batch, log, on_progress)]
        if log:
            log.flush()
    return TaskResult(task, runs, time.perf_counter() - began)


class PickledStudy:
    """A study that is unpickled by its first task: a failure elsewhere would kill the worker."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload

    def __reduce__(self) -> Any:
        return PickledStudy, (self._payload,)

    @cached_property
    def study(self) -> Any:
        try:
            return pickle.loads(self._payload)
        except Exception as error:
            raise RunError(
                f"a worker on {platform.node()} cannot load the study: {error}; every worker "
                "needs the same Python, channelsim and libraries as this process"
            ) from error

    def run(self, task: Task) -> TaskResult:
        return run_task(self.study, task)


def add_runs(study: Study, jobs: tuple[Job, ...], world: World) -> dict[Job, Transmitters]:
    """Put a run of each job into a world, with one benchmark for each point and price."""
    benchmarks: dict[tuple[int, str, float], Benchmark] = {}
    runs = {}
    for job in jobs:
        case, key, price = study.cases[job.case], job.price_key, job.price
        if (case.point, key, price) not in benchmarks:
            scenario = case.scenario if job.is_swept else case.scenario.at_price(key, price)
            benchmarks[case.point, key, price] = Benchmark(scenario, world, scores=job.is_swept)
        runs[job] = new_run(world, benchmarks[case.point, key, price], case.policy)
    return runs


def _run_batch(
    study: Study, batch: Batch, log: SlotLog | None, on_progress: OnProgress | None
) -> Iterator[tuple[Job, StackedRuns]]:
    scenario, outcomes, excerpts = study.cases[batch.jobs[0].case].scenario, defaultdict(list), {}
    runs_per_slot = len(batch.jobs) / scenario.run.played_slots
    for replication in batch.replications:
        world = World(scenario, replication)
        runs = add_runs(study, batch.jobs, world)
        for job in batch.jobs:
            if log:
                runs[job].listeners.append(log.listener(study.cases[job.case].keys, runs[job]))
            if job.is_swept and replication == 0:  # A later study may feature any point.
                excerpts[job] = runs[job].record_excerpt()
        if on_progress:
            world.players.append(lambda start, stop: on_progress((stop - start) * runs_per_slot))
        _play(study, world, runs[batch.jobs[0]])
        for job in batch.jobs:
            outcomes[job].append(outcome(runs[job]))
            # Left in cycles, the policies' states would pile up until the next collection.
            runs.pop(job).listeners.clear()
        world.players.clear()
    for job in batch.jobs:
        stacked = stack_outcomes(batch.replications, outcomes[job])
        if job in excerpts:
            stacked.arrays["excerpt"] = excerpts[job]()
        yield job, stacked if job.is_swept else stacked.metrics_only()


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
