"""Running a study into a folder, from wherever an earlier run of it stopped."""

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
from channelsim.study.plan import Job, Study, models
from channelsim.study.store import Store

_OUR_NAMES = [*(f"{name}.csv" for name in TABLES), "report.html", "figures"]
_PACKAGES = (
    *("numpy", "scipy", "numba", "llvmlite", "simpy", "pandas", "pyarrow"),
    *("pydantic", "pydantic_core", "cloudpickle"),
)


def run_study(
    study: Study, executor: Executor, path: Path, log_slots: bool, overwrite: bool
) -> Results:
    """Run a study into the folder `path`. Nothing is written until every check has passed."""
    digest, folder = study.digest, Folder(path)
    folder.refuse_if_foreign(digest, overwrite, _OUR_NAMES)
    # A log that was begun goes on, so that it never covers only some of the runs.
    log_slots = log_slots or (bool(folder.logs()) and folder.resumes(digest, overwrite))
    if log_slots:
        study.refuse_over(study.most_turns(), limits.SLOT_LOG_ROWS, "rows of slot log")
    with ExitStack() as stack:
        executor.connect(stack)
        stack.enter_context(folder.held())
        folder.refuse_if_foreign(digest, overwrite, _OUR_NAMES)  # Again, now under the lock.
        try:
            _prepare_folder(study, folder, afresh=not folder.resumes(digest, overwrite))
            store = Store(study, executor, folder, log_slots)
            swept = store.pooled([Job(case) for case in range(len(study.cases))])
            made = make_tables(swept) | break_even_tables(study, swept, store.pooled)
            tables = {name: table for name, table in made.items() if len(table)}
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
    return Results(folder.manifest, path, **tables)


def _prepare_folder(study: Study, folder: Folder, afresh: bool) -> None:
    """Remove what no longer holds from the folder, and write an incomplete study's manifest."""
    resolved, files = study.scenario.resolved(), []
    if not afresh and folder.manifest["scenario"] == resolved:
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
        scenario=resolved,
        versions=_package_versions(study),
        files=files,
    )


def _package_versions(study: Study) -> dict[str, str]:
    """The version of every package that can change a number: ours, then those of the plug-ins."""
    entries = [model for point in study.points for model in models(point.scenario)]
    values = [study.process, *(value for model in entries for value in vars(model).values())]
    modules = {name for value in values if isinstance(value, Plugin) for name in value.libraries}
    modules -= {"channelsim", "__main__", *_PACKAGES, *sys.stdlib_module_names}
    providers = packages_distributions() if modules else {}  # It is slow.
    theirs = sorted({package for name in modules for package in providers.get(name, [])})
    versions = {package: version(package) for package in (*_PACKAGES, *theirs)}
    return {"channelsim": __version__, "python": platform.python_version()} | versions
