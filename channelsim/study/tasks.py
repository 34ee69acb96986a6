"""A worker's job: some replications of some units, stepped through each fading block together."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from channelsim.errors import RunError
from channelsim.jit import package_digest
from channelsim.plugins import describe
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.figures import Outcome, outcome
from channelsim.sim.simulation import Controls
from channelsim.sim.transmitters import Transmitters
from channelsim.sim.world import World
from channelsim.study.excerpt import Excerpt
from channelsim.study.plan import Study


@dataclass(frozen=True)
class Task:
    units: tuple[int, ...]
    replications: range
    logs_slots: bool = False
    log_path: Path | None = None
    """Where a worker on this machine streams the log; one elsewhere returns it."""

    @property
    def runs(self) -> int:
        return len(self.units) * len(self.replications)


@dataclass(frozen=True)
class Part:
    """A task's results: `Outcome`'s fields as arrays that begin (unit, replication, ...)."""

    task: Task
    arrays: dict[str, Any]
    log: bytes | None
    seconds: float


def assemble(study: Study, units: tuple[int, ...], world: World) -> list[Transmitters]:
    """Put the units into a world, with one benchmark for each point."""
    benchmarks: dict[int, Benchmark] = {}
    runs = []
    for unit in units:
        point, policy, _ = study.units[unit]
        if point not in benchmarks:
            benchmarks[point] = Benchmark(study.scenario_of(unit), world)
        runs.append(Transmitters(world, benchmarks[point], policy))
    return runs


def run_task(study: Study, task: Task, on_progress: Callable[[float], None] | None = None) -> Part:
    """`on_progress` is told of each burst, as a number of runs."""
    if study.source_digest != package_digest():
        raise RunError("a worker has another version of channelsim; install the same one on all")
    began, scenario = time.perf_counter(), study.scenario_of(task.units[0])
    outcomes, excerpts, buffer = [], {}, BytesIO()
    with ExitStack() as stack:
        if task.logs_slots:
            from channelsim.study.slot_log import SlotLog

            log = stack.enter_context(SlotLog(study, task.log_path or buffer))
        for replication in task.replications:
            world = World(scenario, replication)
            runs = assemble(study, task.units, world)
            for unit, run in zip(task.units, runs, strict=True):
                if task.logs_slots:
                    run.listeners.append(log.listener(unit, run))
                if replication == 0 and study.units[unit].point == 0:
                    excerpts[f"excerpt_{unit}"] = Excerpt(run).table
            if on_progress:
                share = len(runs) / scenario.run.slots
                world.players.append(lambda start, stop, s=share: on_progress((stop - start) * s))  # type: ignore[misc]
            _play(study, world, runs[0])
            outcomes.append([outcome(run) for run in runs])
    arrays = _stack(outcomes) | excerpts
    arrays |= {"units": np.array(task.units), "replications": np.array(task.replications)}
    return Part(task, arrays, buffer.getvalue() or None, time.perf_counter() - began)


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
        problem = describe(error.__cause__ or error)
        raise RunError(
            f"after slot {world.slots_played}, {study.process} raised {problem}"
        ) from error


def _stack(outcomes: list[list[Outcome]]) -> dict[str, Any]:
    def over_runs(field: Callable[[Outcome], Any]) -> Any:
        return np.array([list(map(field, runs)) for runs in zip(*outcomes, strict=True)], float)

    first = outcomes[0][0]
    return {
        "figure_names": np.array(list(first.figures)),
        "figures": over_runs(lambda run: list(run.figures.values())),
        "transmitter_figure_names": np.array(list(next(iter(first.per_transmitter), {})), str),
        "per_transmitter": over_runs(lambda run: [[*own.values()] for own in run.per_transmitter]),
        "curves": over_runs(lambda run: run.curves),
        "probes_in_vain": over_runs(lambda run: run.probes_in_vain),
        "channel_use": over_runs(lambda run: run.channel_use),
        "delay_counts": over_runs(lambda run: run.delay_counts),
    }
