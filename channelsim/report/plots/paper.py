"""Figures in a paper's style, which they keep whatever Matplotlib's settings are later."""

from contextlib import AbstractContextManager
from io import BytesIO
from typing import Any

import matplotlib.style
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from channelsim.report.plots.lettering import FAMILY, POINTS

_STYLE: dict[str, Any] = {
    "font.family": FAMILY,
    "font.size": POINTS,
    "mathtext.fontset": "stix",
    "axes.titlesize": POINTS,
    "axes.titlepad": 4,
    "axes.labelpad": 3,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.pad": 2.5,
    "ytick.major.pad": 2.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.6,
    "lines.markeredgewidth": 0.8,
    "figure.titlesize": POINTS,
    "figure.labelsize": POINTS,
    "figure.dpi": 150,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.3,
    "legend.labelspacing": 0.25,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 2.4,
    "legend.handletextpad": 0.5,
    "savefig.dpi": 300,
    # Publishers refuse the Type 3 fonts that are Matplotlib's default.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}


def paper_style() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", _STYLE])


class PaperFigure(Figure):
    """Matplotlib reads its settings again to draw and to save, so both happen in the style."""

    def draw(self, renderer: RendererBase) -> None:
        with paper_style():
            super().draw(renderer)

    def savefig(self, *args: Any, **options: Any) -> None:
        with paper_style():
            super().savefig(*args, **options)

    def encoded(self, format: str, **options: Any) -> bytes:
        file = BytesIO()
        self.savefig(file, format=format, **options)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot is loaded."""
        return self.encoded("png", dpi=self.dpi)
