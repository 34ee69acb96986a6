"""Running a study into a folder, playing only the runs that the folder lacks."""

import platform
import sys
from contextlib import ExitStack
from importlib.metadata import packages_distributions, version
from pathlib import Path

from channelsim import __version__
from channelsim.core import limits
from channelsim.core.errors import RunError
from channelsim.plugins.plugin import Plugin
from channelsim.results.folder import FORMAT_VERSION, Folder
from channelsim.results.stored import TABLES, Results, write_tables
from channelsim.results.tables import make_tables
from channelsim.study.break_even import break_even_tables
from channelsim.study.executors import Executor
from channelsim.study.notes import assumptions, notes
from channelsim.study.plan import Study
from channelsim.study.store import Store, shares_a_point

_OUR_NAMES = [*(f"{name}.csv" for name in TABLES), "report.html", "figures"]
_PACKAGES = (
    *("numpy", "scipy", "numba", "llvmlite", "simpy", "pandas", "pyarrow"),
    *("pydantic", "pydantic_core", "cloudpickle"),
)


def run_study(
    study: Study, executor: Executor, path: Path, log_slots: bool, overwrite: bool, is_kept: bool
) -> Results:
    """Run a study into the folder `path`. Nothing is written until every check has passed.

    Unless the folder `is_kept`, it gets no tables, and the results do not refer to it.
    """
    folder = Folder(path)
    _check(study, folder, log_slots, overwrite)
    with ExitStack() as stack:
        executor.connect(stack)
        stack.enter_context(folder.held())
        keeps_runs, log_slots = _check(study, folder, log_slots, overwrite)  # Now under the lock.
        try:
            _prepare_folder(study, folder, afresh=not keeps_runs)
            store = Store(study, executor, folder, log_slots)
            swept = store.pooled(study.swept_jobs)
            store.align_logs()
            made = make_tables(swept) | break_even_tables(study, swept, store.pooled)
            tables = {name: table for name, table in made.items() if len(table)}
            if is_kept:
                write_tables(folder, tables)
            folder.update_manifest(
                featured_point=study.swept_values[study.featured_point],
                assumptions=list(assumptions(study)),
                notes=list(notes(study, swept)),
                simulation_seconds=executor.simulation_seconds,
                complete=True,
            )
        except OSError as error:
            raise RunError(f"{path}: {error.strerror or error}") from error
    return Results(folder.manifest, path if is_kept else None, **tables)


def _check(study: Study, folder: Folder, log_slots: bool, overwrite: bool) -> tuple[bool, bool]:
    """Refuse what cannot be done. Return whether the stored runs are kept, and slots logged."""
    manifest = folder.manifest
    belongs = manifest.get("folder_hash") == study.folder_digest or shares_a_point(study, folder)
    if not belongs:
        folder.refuse_if_foreign(overwrite, _OUR_NAMES)
    # So that the same command resumes, --overwrite spares the study that it has begun.
    is_interrupted = manifest.get("hash") == study.digest and not manifest["complete"]
    keeps_runs = belongs and (is_interrupted or not overwrite)
    # A log that was begun goes on, so that it never covers only some of the runs.
    log_slots = log_slots or (keeps_runs and bool(folder.logs() or folder.original_logs()))
    if log_slots:
        study.refuse_over(study.most_turns(), limits.SLOT_LOG_ROWS, "rows of slot log")
    return keeps_runs, log_slots


def _prepare_folder(study: Study, folder: Folder, afresh: bool) -> None:
    """Remove what no longer holds from the folder, and write an incomplete study's manifest."""
    resolved, files = study.scenario.resolved(), []
    stored = folder.manifest.get("hash"), folder.manifest.get("scenario")
    if not afresh and stored == (study.digest, resolved):
        files = folder.manifest["files"]  # Whatever was derived from the same runs still holds.
    elif folder.manifest:
        folder.clear(parts_too=afresh)
    folder.manifest = {}
    folder.update_manifest(
        format_version=FORMAT_VERSION,
        channelsim=__version__,
        complete=False,
        name=study.name,
        hash=study.digest,
        folder_hash=study.folder_digest,
        scenario=resolved,
        sweep_axes=study.sweep_axes,
        versions=_package_versions(study),
        files=files,
    )


def _package_versions(study: Study) -> dict[str, str]:
    """The version of every package that can change a number: ours, then those of the plug-ins."""
    scenarios = [point.scenario for point in study.points]
    entries = [one for s in scenarios for one in (*s.channels, *s.policies, *s.network.neighbours)]
    values = [study.process, *(value for model in entries for value in vars(model).values())]
    modules = {name for value in values if isinstance(value, Plugin) for name in value.libraries}
    modules -= {"channelsim", "__main__", *_PACKAGES, *sys.stdlib_module_names}
    providers = packages_distributions() if modules else {}  # It is slow.
    theirs = sorted({package for name in modules for package in providers.get(name, [])})
    versions = {package: version(package) for package in (*_PACKAGES, *theirs)}
    return {"channelsim": __version__, "python": platform.python_version()} | versions
