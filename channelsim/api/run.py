"""`channelsim.run`, which the command line calls too."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from channelsim.core.errors import InputError
from channelsim.core.files import user_path

# Lazy, so that the report's process starts first and loads its libraries while these load.
lazy from channelsim.api.results import Results
lazy from channelsim.core.jit import on_compile
lazy from channelsim.plugins.plugin import Plugin
lazy from channelsim.report import write_rendered
lazy from channelsim.report.drawer import renderer
lazy from channelsim.scenario.loading import ScenarioSource, explained, load_scenario
lazy from channelsim.study.executors import Executor
lazy from channelsim.study.plan import Study
lazy from channelsim.study.runner import run_study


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
    disk only in `out`, where "{name}" and "{hash}" stand for the scenario's; runs that are stored
    there are not played again. `scheduler` is a Dask client or address. `process` is a SimPy
    generator function, which is given each run's `Controls`. The other arguments are the options
    of `channelsim run`.
    """
    if out is None and (log_slots or report):
        raise InputError("log_slots and report need a folder: give out=...")

    @cache
    def announce_compiling() -> None:
        if not quiet:
            print("Compiling what this scenario needs, for later runs too.", file=sys.stderr)

    with ExitStack() as stack:
        render = stack.enter_context(renderer(workers)) if report else None
        stack.enter_context(on_compile(announce_compiling))
        with explained("process"):
            plugin = Plugin.from_object(process) if process else None
        study = Study(load_scenario(scenario, set), plugin)
        executor = Executor(study, workers, scheduler, quiet)
        pattern = str(user_path(stack.enter_context(TemporaryDirectory()) if out is None else out))
        short_hash = study.folder_digest[:8]
        path = Path(pattern.replace("{hash}", short_hash).replace("{name}", study.name))
        results = run_study(study, executor, path, log_slots, overwrite, is_kept=out is not None)
        if render:
            write_rendered(results, render)
    return Results(**vars(results))
