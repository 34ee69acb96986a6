"""The report and its figures, drawn from a study's results alone."""

import os
from pathlib import Path

from channelsim.core.errors import InputError, RunError
from channelsim.core.files import atomic_write, user_path
lazy from channelsim.report.drawer import Render
lazy from channelsim.report.page import render_files
lazy from channelsim.report.plots import figures
lazy from channelsim.report.plots.style import FORMATS, PaperFigure
lazy from channelsim.results.folder import Folder, require_complete
lazy from channelsim.results.stored import Results

__all__ = ["figures", "write_figure", "write_rendered", "write_report"]


def write_report(
    results: Results, out: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> Path:
    """Write report.html, whose path is returned, and each figure as figures/NAME.pdf and .png.

    They go into the results' own folder, or into `out`, where only `overwrite` replaces a file.
    """
    return write_rendered(results, render_files, out, overwrite)


def write_rendered(
    results: Results,
    render: Render,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Path:
    """Do as `write_report` does, with the files that `render` makes."""
    path = results.folder if out is None else user_path(out)
    if path is None:
        raise InputError("these results have no folder for a report; give out=...")
    try:
        if results.folder and path.resolve() == results.folder.resolve():
            _write_beside_tables(results, render, Folder(path))
        else:
            _write_elsewhere(results, render, path, overwrite)
    except OSError as error:
        raise RunError(f"{path}: {error.strerror or error}") from error
    return path / "report.html"


def write_figure(figure: PaperFigure, out: str, overwrite: bool) -> Path:
    """Write a figure in the format that its file's name ends in."""
    path = user_path(out)
    if (format := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"{path} must end in {', '.join(f'.{name}' for name in FORMATS)}")
    if path.exists() and not overwrite:
        raise InputError(f"{path} is here already; choose another name, or add --overwrite")
    try:
        _write_files({path: figure.encoded(format)})
    except OSError as error:
        raise RunError(f"{path}: {error.strerror or error}") from error
    return path


def _write_beside_tables(results: Results, render: Render, folder: Folder) -> None:
    with folder.held():
        require_complete(folder.path, folder.manifest)
        ignored = {"files": None}  # An earlier report has added its files to the list.
        if folder.manifest | ignored != results.manifest | ignored:
            remedy = "load them again"
            raise InputError(f"{folder.path} has changed since these results were read; {remedy}")
        folder.publish(render(results))


def _write_elsewhere(results: Results, render: Render, folder: Path, overwrite: bool) -> None:
    files = {folder / name: content for name, content in render(results).items()}
    if not overwrite and (taken := [path for path in files if path.exists()]):
        raise InputError(f"{taken[-1]} is here already; choose another out, or add overwrite=True")
    _write_files(files)


def _write_files(files: dict[Path, bytes]) -> None:
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(content)
