"""Putting the report and its figures into the results folder."""

from typing import Any

from channelsim.errors import InputError, RunError
from channelsim.report.gallery import draw_gallery
from channelsim.report.page import page
from channelsim.report.view import View
from channelsim.study.folder import Folder, require_complete
from channelsim.study.results import Results


def write_report(results: Results) -> None:
    """Write report.html, and each figure as figures/NAME.pdf and .png."""
    if results.folder is None:
        raise InputError("these results have no folder for a report; run with out=...")
    folder = Folder(results.folder)
    try:
        with folder.held():
            require_complete(folder.path, folder.manifest)
            if _without_files(folder.manifest) != _without_files(results.manifest):
                raise InputError(
                    f"{folder.path} has changed since these results were read; load them again"
                )
            folder.publish(_files(View(results)))
    except OSError as error:
        raise RunError(f"{folder.path}: {error.strerror or error}") from error


def _without_files(manifest: dict[str, Any]) -> dict[str, Any]:
    """An earlier report has added its own to the list."""
    return manifest | {"files": None}


def _files(view: View) -> dict[str, bytes]:
    gallery, files, pngs = draw_gallery(view), {}, {}
    for plates in gallery.values():
        for name, (figure, _) in plates.items():
            pngs[name] = files[f"figures/{name}.png"] = figure.encoded("png")
            # Without a date, the same results give the same bytes.
            files[f"figures/{name}.pdf"] = figure.encoded("pdf", metadata={"CreationDate": None})
    return files | {"report.html": page(view, gallery, pngs).encode()}
