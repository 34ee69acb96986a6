"""Where tasks run, in this process, on this machine's cores or on a cluster, and their progress."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import ExitStack
from functools import partial
from typing import Any

lazy from loky import ProcessPoolExecutor, cpu_count  # Unlike multiprocessing, reruns no script.
lazy from rich.console import Console
lazy from rich.progress import Progress

from channelsim.core.errors import InputError, RunError
from channelsim.sim.transmitters import Transmitters
from channelsim.sim.world import World
from channelsim.study import cluster
from channelsim.study.plan import Job, Study
from channelsim.study.task_queue import Missing, TaskQueue
from channelsim.study.tasks import Batch, PickledStudy, Task, TaskResult, add_runs, run_task
lazy from channelsim.plugins.pickling import Packer

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Loading or compiling many policies can pass loky's own limit, which it would report as a leak.
_WORKER_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}
# Starting workers takes about a second, which a shorter study would not win back.
_SECONDS_WORTH_WORKERS = 1.5
_LEAST_SECONDS_PER_SLOT = 1e-7

_NewTask = Callable[[list[Batch]], Task]


class Executor:
    """Plays runs. By default it begins in this process, and starts workers if they take long."""

    def __init__(self, study: Study, workers: int | None, scheduler: Any, quiet: bool) -> None:
        if workers is not None and scheduler is not None:
            raise InputError("give either --workers or --scheduler: a cluster has its own workers")
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}")
        self._study, self._queue, self._quiet = study, TaskQueue(study), quiet
        self._client = scheduler  # It may be an address until `connect`.
        self._submit: cluster.Submit | None = None
        self._bar: Any = None  # It has one task, which rich numbers 0.
        self._runs = 0  # The bar's total.
        self.simulation_seconds = 0.0
        self._seconds_here = 0.0  # How long to simulate before starting workers.
        if workers is None and not scheduler:
            workers = cpu_count()
            if study.most_turns() * _LEAST_SECONDS_PER_SLOT < _SECONDS_WORTH_WORKERS:
                self._seconds_here = _SECONDS_WORTH_WORKERS
        self._workers = workers or 1

    def connect(self, stack: ExitStack) -> None:
        """Reach the scheduler, if any. `stack` closes the client, the workers and the bar."""
        self._stack = stack
        self._client = self._client and cluster.connect(self._client, stack)

    def run(self, missing: Missing, new_task: _NewTask) -> Iterator[TaskResult]:
        """Play a round of runs: first the sweep's, and then each of the break-even search's."""
        self._queue.refill(missing)
        self._announce(len(missing) * self._study.replications, self._queue.runs_left)
        for result in self._play(new_task):
            yield result
            self._queue.note_timing(result)
            self.simulation_seconds += result.seconds

    def _play(self, new_task: _NewTask) -> Iterator[TaskResult]:
        queue = self._queue
        if not self._submit and not self._client:
            queue.share_among(1)
            is_alone = min(self._workers, queue.runs_left) == 1
            while queue.runs_left and (is_alone or self.simulation_seconds < self._seconds_here):
                yield run_task(self._study, new_task(queue.take()), self._advance)
        if queue.runs_left:
            self._submit = self._submit or self._start_workers()
            yield from self._drain(self._submit, new_task)

    def _start_workers(self) -> cluster.Submit:
        payload = Packer().pack(self._study)
        if self._client:
            return self._stack.enter_context(cluster.pool(payload, self._client))

        self._workers = min(self._workers, self._queue.runs_left)
        start = partial(_start_worker, payload, os.getpid())
        pool = ProcessPoolExecutor(self._workers, initializer=start, env=_WORKER_ENVIRONMENT)
        self._stack.callback(pool.shutdown, kill_workers=True)
        pool.submit(int)  # Starts the workers, which import while this process compiles.
        cases, shares = _case_of_each_kind(self._study), self._workers
        others = [pool.submit(_compile_in_worker, cases[n::shares]) for n in range(1, shares)]
        _compile(self._study, cases[::shares])
        wait(others)  # What fails there fails again in a task, which reports it.
        return partial(pool.submit, _run_in_worker)

    def _drain(self, submit: cluster.Submit, new_task: _NewTask) -> Iterator[TaskResult]:
        """Run all queued tasks on workers, with few in flight so that results never pile up."""
        running: set[Future[TaskResult]] = set()
        queue, workers, count_at = self._queue, 0, 0.0
        try:
            while queue.runs_left or running:
                if self._client and time.monotonic() >= count_at:  # Its workers come and go.
                    self._workers = max(1, sum(self._client.nthreads().values()))
                    count_at = time.monotonic() + 5
                if workers != self._workers:
                    queue.share_among(workers := self._workers)
                while queue.runs_left and len(running) < 2 * workers:
                    running.add(submit(new_task(queue.take())))
                finished, running = wait(running, timeout=5, return_when=FIRST_COMPLETED)
                # What succeeded is stored before a failure ends the study.
                for future in sorted(finished, key=lambda done: done.exception() is not None):
                    result = future.result()
                    log, target = result.remote_log, result.task.log_path
                    if log and target and not cluster.fetch_log(self._client, *log, target):
                        running.add(submit(result.task))
                    else:
                        yield result
                        self._advance(sum(batch.runs for batch in result.task.batches))
        except (BrokenExecutor, CancelledError) as error:
            raise RunError(f"a worker died ({type(error).__name__})") from error
        finally:
            # Loky's shutdown ends its own, and fails on one that is cancelled.
            for future in running if self._client else ():
                future.cancel()

    def _announce(self, runs: int, runs_left: int) -> None:
        """Tell of a round on standard error, and on a terminal begin or extend the bar."""
        is_sweep = not self._runs
        self._runs += runs if is_sweep else runs_left
        if self._bar:
            self._bar.update(0, total=self._runs, description="Finding the break-even")
        if self._quiet or not is_sweep:
            return
        if stored := runs - runs_left:
            print(f"{stored:,} of {runs:,} runs are stored already.", file=sys.stderr, flush=True)
        if sys.stderr.isatty():
            bar = Progress(console=Console(stderr=True), transient=True)
            bar.add_task(f"{runs:,} runs", total=runs, completed=stored)
            self._bar = self._stack.enter_context(bar)

    def _advance(self, runs: float) -> None:
        if self._bar:
            self._bar.advance(0, runs)


_worker_study: PickledStudy


def _start_worker(payload: bytes, parent: int) -> None:
    global _worker_study
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.

    def die_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=die_with_parent, daemon=True).start()
    _worker_study = PickledStudy(payload)


def _run_in_worker(task: Task) -> TaskResult:
    return _worker_study.run(task)


def _compile_in_worker(cases: list[int]) -> None:
    """Its own policies come first. By then the parent has compiled what all runs need."""
    for index in cases:
        _trial_run(_worker_study.study, index).compile_policies()
    _compile(_worker_study.study, cases)


def _case_of_each_kind(study: Study) -> list[int]:
    """Cases that between them need the study's kernels, of those that can be cached."""
    kinds: dict[object, int] = {}
    for index, case in enumerate(study.cases):
        scenario = case.scenario
        steps = tuple(policy.steps for policy, _ in scenario.network.line_up(case.policy))
        if all(step.built_in for step in steps):
            kind = steps, scenario.has_oracle, scenario.is_csma, scenario.link.adaptation
            kinds.setdefault(kind, index)
    return list(kinds.values())


def _compile(study: Study, cases: list[int]) -> None:
    """Play one slot of each, so that all workers find its kernels cached."""
    for index in cases:
        _trial_run(study, index).world.env.run(until=1)


def _trial_run(study: Study, index: int) -> Transmitters:
    """A run of one case, in a world that draws a slot at a time."""
    world = World(study.cases[index].scenario, 0, block_slots=1)
    return add_runs(study, (Job(index),), world)[Job(index)]
