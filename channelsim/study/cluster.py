"""Running tasks on a Dask cluster, whose workers share no disk with this process."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from channelsim.core.errors import InputError, RunError
from channelsim.core.files import unfinished_path
from channelsim.study.tasks import PickledStudy, Task, TaskResult

Submit = Callable[[Task], Future[TaskResult]]
_PIECE_BYTES = 2**22


def connect(scheduler: Any, stack: ExitStack) -> Any:
    """A client as it is, or one for an address, which `stack` closes."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: install channelsim's `cluster` extra") from None
    if isinstance(scheduler, Client):
        return scheduler
    try:
        return stack.enter_context(Client(scheduler, set_as_default=False, timeout=10))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from None


@contextmanager
def pool(payload: bytes, client: Any) -> Iterator[Submit]:
    """Use the cluster's workers, each of which is sent the study once."""
    from distributed import KilledWorker

    # As a task, not scattered: the scheduler can then make it again when its worker dies.
    pickled = client.submit(PickledStudy, payload, pure=False)
    executor = client.get_executor(pure=False)
    try:
        yield partial(executor.submit, _run, pickled)
    except KilledWorker as error:
        raise RunError(f"a task killed every worker that tried it: {error}") from error
    finally:
        executor.shutdown(wait=False)


def _run(study: PickledStudy, task: Task) -> TaskResult:
    """On a worker. A slot log goes into its own folder, which Dask removes when it ends."""
    from distributed import get_worker

    if not task.log_path:
        return study.run(task)
    path = unfinished_path(Path(get_worker().local_directory))
    result = study.run(task._replace(log_path=path))
    return result._replace(task=task, remote_log=(get_worker().address, str(path)))


def fetch_log(client: Any, worker: str, source: str, target: Path) -> bool:
    """Move a worker's file here, a piece at a time. False if the worker has died."""
    with target.open("wb") as file:
        while worker in client.nthreads():
            try:
                piece = client.run(_take_piece, source, file.tell(), workers=[worker])[worker]
            except Exception as error:
                if worker in client.nthreads():
                    raise RunError(f"worker {worker} cannot send a slot log: {error}") from error
            else:
                if file.write(piece) < _PIECE_BYTES:
                    return True
    return False


def _take_piece(source: str, offset: int) -> bytes:
    """On a worker. With the last piece, the file goes."""
    with Path(source).open("rb") as file:
        file.seek(offset)
        piece = file.read(_PIECE_BYTES)
    if len(piece) < _PIECE_BYTES:
        Path(source).unlink()
    return piece
