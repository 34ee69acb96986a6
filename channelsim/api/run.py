"""`channelsim.run`, which the command line calls too, and its progress on standard error."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from channelsim.core.errors import InputError
from channelsim.core.files import user_path
from channelsim.core.jit import on_compile
from channelsim.plugins.plugin import Plugin
from channelsim.results.stored import Results
from channelsim.scenario.loading import ScenarioSource, explained, load_scenario
from channelsim.study.plan import Study
from channelsim.study.runner import run_study


def run(
    scenario: ScenarioSource,
    *,
    set: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    process: Callable[..., Any] | None = None,
    log_slots: bool = False,
    report: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
) -> Results:
    """Run every sweep point, policy and replication.

    `scenario` is a TOML file, its tables as a dictionary, or a `Scenario`. Results are kept on
    disk only in `out`, where "{name}" and "{hash}" stand for the scenario's. `scheduler` is a Dask
    client or address. `process` is a SimPy generator function, which is given each run's
    `Controls`. The other arguments are the options of `channelsim run`.
    """
    if out is None and (log_slots or report):
        raise InputError("log_slots and report need a folder: give out=...")
    progress = _ProgressDisplay(quiet)
    with progress.shown(), ExitStack() as stack:
        with explained("process"):
            plugin = Plugin.from_object(process) if process else None
        study = Study(load_scenario(scenario, set), plugin)
        path = str(user_path(stack.enter_context(TemporaryDirectory()) if out is None else out))
        results = run_study(
            study,
            Path(path.replace("{hash}", study.digest[:8]).replace("{name}", study.name)),
            progress,
            workers=workers,
            scheduler=scheduler,
            log_slots=log_slots,
            overwrite=overwrite,
        )
    if report:
        from channelsim.report import write_report

        write_report(results)
    return replace(results, folder=None) if out is None else results


class _ProgressDisplay:
    """Messages, and on a terminal a progress bar. It shows neither if `quiet`."""

    def __init__(self, quiet: bool) -> None:
        self._quiet, self._runs = quiet, 0
        self._bar: Any = None
        self._task = 0
        self._stack = ExitStack()

    def _say(self, message: str) -> None:
        if not self._quiet:
            print(message, file=sys.stderr, flush=True)

    def extend(self, runs_left: int, runs: int) -> None:
        """Add a round of runs: first the sweep's, and then each of the break-even search's."""
        if self._runs:
            self._runs += runs_left
            if self._bar:
                self._bar.update(self._task, total=self._runs, description="Finding the break-even")
            return
        self._runs, stored_runs = runs, runs - runs_left
        if stored_runs:
            self._say(f"{stored_runs:,} of {runs:,} runs are stored already.")
        if sys.stderr.isatty() and not self._quiet:
            from rich.console import Console
            from rich.progress import Progress

            bar: Any = Progress(console=Console(stderr=True), transient=True)
            self._task = bar.add_task(f"{runs:,} runs", total=runs, completed=stored_runs)
            self._bar = self._stack.enter_context(bar)

    def advance(self, runs: float) -> None:
        if self._bar:
            self._bar.advance(self._task, runs)

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Announce any compiling while a study runs, and remove the bar at its end."""
        message = "Compiling what this scenario needs, for later runs too."
        with on_compile(cache(lambda: self._say(message))), self._stack:
            yield
