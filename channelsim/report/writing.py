"""Writing report.html and the figures into a folder."""

import os
from pathlib import Path

from channelsim.core.errors import InputError, RunError
from channelsim.core.files import atomic_write, user_path
from channelsim.report.context import Context
from channelsim.report.page import render_page
from channelsim.report.plots import draw_sections
from channelsim.results.folder import Folder, require_complete
from channelsim.results.stored import Results


def write_report(
    results: Results, out: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> Path:
    """Write report.html, whose path is returned, and each figure as figures/NAME.pdf and .png.

    They go into the results' own folder, or into `out`, where only `overwrite` replaces a file.
    """
    path = results.folder if out is None else user_path(out)
    if path is None:
        raise InputError("these results have no folder for a report; give out=...")
    try:
        if results.folder and path.resolve() == results.folder.resolve():
            _write_beside_tables(results, Folder(path))
        else:
            _write_elsewhere(results, path, overwrite)
    except OSError as error:
        raise RunError(f"{path}: {error.strerror or error}") from error
    return path / "report.html"


def _write_beside_tables(results: Results, folder: Folder) -> None:
    with folder.held():
        require_complete(folder.path, folder.manifest)
        ignored = {"files": None}  # An earlier report has added its files to the list.
        if folder.manifest | ignored != results.manifest | ignored:
            raise InputError(
                f"{folder.path} has changed since these results were read; load them again"
            )
        folder.publish(_render_files(results))


def _write_elsewhere(results: Results, folder: Path, overwrite: bool) -> None:
    files = {folder / name: content for name, content in _render_files(results).items()}
    if not overwrite and (taken := [path for path in files if path.exists()]):
        raise InputError(f"{taken[-1]} is here already; choose another out, or add overwrite=True")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(content)


def _render_files(results: Results) -> dict[str, bytes]:
    """The content of each of the report's files, by its path within the folder."""
    context = Context(results)
    sections, files, pngs = draw_sections(context), {}, {}
    for plots in sections.values():
        for name, (figure, _) in plots.items():
            pngs[name] = files[f"figures/{name}.png"] = figure.encoded("png")
            # Without a date, the same results give the same bytes.
            files[f"figures/{name}.pdf"] = figure.encoded("pdf", metadata={"CreationDate": None})
    return files | {"report.html": render_page(context, sections, pngs).encode()}
