"""Where tasks run: in this process, on this machine's cores, or on a Dask cluster."""

import os
import pickle
import platform
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from channelsim.core.errors import InputError, RunError
from channelsim.sim.world import World
from channelsim.study.plan import Job, Study
from channelsim.study.task_queue import TaskQueue
from channelsim.study.tasks import Task, TaskResult, add_runs, run_task

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _PickledStudy:
    """A study that is unpickled by its first task: a failure elsewhere would kill the worker."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload

    def __reduce__(self) -> Any:
        return _PickledStudy, (self._payload,)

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


_worker_study: _PickledStudy


class WorkerPool(NamedTuple):
    """Workers that take tasks, on this machine or on a cluster."""

    submit: Callable[[Task], Future[TaskResult]]
    size: Callable[[], int]  # How many tasks it can run now; a cluster's workers come and go.


def drain(pool: WorkerPool, queue: TaskQueue) -> Iterator[TaskResult]:
    """Run all queued tasks, with few in flight so that results never pile up."""
    running: set[Future[TaskResult]] = set()
    size, sized_at = pool.size(), time.monotonic()
    queue.share_among(size)
    try:
        while queue.runs_left or running:
            if time.monotonic() > sized_at + 5:
                if (latest := pool.size()) != size:
                    queue.share_among(latest)
                size, sized_at = latest, time.monotonic()
            while queue.runs_left and len(running) < 2 * size:
                running.add(pool.submit(queue.next_task()))
            finished, running = wait(running, timeout=5, return_when=FIRST_COMPLETED)
            # What succeeded is stored before a failure ends the study.
            for future in sorted(finished, key=lambda done: done.exception() is not None):
                yield future.result()
    except (BrokenExecutor, CancelledError) as error:
        raise RunError(f"a worker died ({type(error).__name__})") from error
    finally:
        for future in running:
            future.cancel()


def _start_worker(payload: bytes, parent: int) -> None:
    global _worker_study
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.

    def die_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=die_with_parent, daemon=True).start()
    _worker_study = _PickledStudy(payload)


def _run_in_worker(task: Task) -> TaskResult:
    return _worker_study.run(task)


def _payload(study: Study) -> bytes:
    from channelsim.plugins.pickling import Packer

    return Packer().pack(study)


def _compile_once(study: Study) -> None:
    """Play one slot of each kind of run here, so that the workers find its kernels cached."""
    seen = set()
    for index, case in enumerate(study.cases):
        scenario = case.scenario
        steps = tuple(policy.steps for policy, _ in scenario.network.line_up(case.policy))
        kind = steps, scenario.has_oracle, scenario.link.adaptation
        if kind not in seen and all(step.built_in for step in steps):
            seen.add(kind)
            world = World(scenario, 0, block_slots=1)
            add_runs(study, (Job(index),), world)
            world.env.run(until=1)


@contextmanager
def local_pool(study: Study, workers: int) -> Iterator[WorkerPool]:
    """Start local workers with loky, which unlike multiprocessing reruns no user's script."""
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(_payload(study), os.getpid()), env=_ONE_THREAD
    )
    try:
        executor.submit(int)  # Starts the workers, which import while this process compiles.
        _compile_once(study)
        yield WorkerPool(lambda task: executor.submit(_run_in_worker, task), lambda: workers)
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def connect(scheduler: Any) -> Iterator[Any]:
    """Yield the Dask client that is given, or a new one for a scheduler's address."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: install channelsim's `cluster` extra") from None
    with ExitStack() as stack:
        if not isinstance(scheduler, Client):
            try:
                scheduler = stack.enter_context(Client(scheduler, set_as_default=False, timeout=10))
            except (OSError, ValueError, TypeError) as error:
                raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        yield scheduler


@contextmanager
def dask_pool(study: Study, client: Any) -> Iterator[WorkerPool]:
    """Use a Dask cluster's workers, each of which is sent the study once."""
    from distributed import KilledWorker

    # As a task, not scattered: the scheduler can then make it again when its worker dies.
    pickled = client.submit(_PickledStudy, _payload(study), pure=False)
    executor = client.get_executor(pure=False)
    try:
        yield WorkerPool(
            lambda task: executor.submit(_PickledStudy.run, pickled, task),
            lambda: max(1, sum(client.nthreads().values())),
        )
    except KilledWorker as error:
        raise RunError(f"a task killed every worker that tried it: {error}") from error
    finally:
        executor.shutdown(wait=False)
