"""One figure while it is drawn: its panels, heading and legend, and the room that they need."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text

from channelsim.core.wording import point_in_words
from channelsim.report.plots import lettering
from channelsim.report.plots.lettering import height_inches, plain, width_inches
from channelsim.report.plots.paper import PaperFigure
from channelsim.report.plots.styles import Look

COLUMN_INCHES = 3.5
PAGE_INCHES = 7.0
_HANDLE_INCHES = 0.37
_GAP_INCHES = 0.15


class Plate(NamedTuple):
    """A finished figure."""

    figure: PaperFigure
    caption: str


class Sheet:
    """It grows downwards to make room for text, so that no label squeezes the panels."""

    def __init__(self, width: float, rows: int = 1, columns: int = 1, **shared: Any) -> None:
        self.width = width
        self.height = 0.45 + 1.85 * rows
        """In inches, without the heading and the legend."""
        self.figure = PaperFigure(layout="constrained")
        FigureCanvasAgg(self.figure)
        grid = self.figure.subplots(rows, columns, squeeze=False, **shared)
        self.panels: list[Axes] = list(grid.flat)
        self._legend: dict[tuple[str, bool], Artist] = {}
        self._characters: set[str] = set()

    def text(self, text: str, inches: float) -> str:
        """Every text of the user's passes through here."""
        drawn = plain(text, inches)
        self._characters.update(c for c in drawn if not c.isascii())
        return drawn

    def explain(self, label: str, look: Look | Artist) -> None:
        """Add an entry to the legend."""
        # A policy may bear the name of a benchmark.
        is_policy = isinstance(look, dict) and "marker" in look
        self._legend[label, is_policy] = Line2D([], [], **look) if isinstance(look, dict) else look

    def finish(self, caption: str, point: Mapping[str, Any], heading: str = "") -> Plate:
        """`point` holds the swept keys that the figure keeps fixed."""
        where = f"At {point_in_words(point)}" if point else ""
        if heading := ". ".join(filter(None, [where, heading])):
            title = self.figure.suptitle(self.text(heading, self.width - 0.2), color="0.25")
            self.height += height_inches(title.get_text()) + 0.05
        if self._legend:
            self.height += self._add_legend()
        if families := {lettering.family_with(c) or "" for c in self._characters}:
            for text in self.figure.findobj(Text):
                text.set_fontfamily([lettering.FAMILY, *sorted(families - {lettering.FAMILY})])
        self.figure.set_size_inches(self.width, round(self.height, 2))
        # Laid out once: a live engine would do it again, with a draw of its own, at every save.
        ConstrainedLayoutEngine().execute(self.figure)
        self.figure.set_layout_engine(None)
        return Plate(self.figure, f"{caption} {where}." if where else caption)

    def _add_legend(self) -> float:
        """Below the panels, in as many columns as fit. Returns its height."""
        room = self.width - 0.1
        labels = [self.text(label, min(room, 3.3) - _HANDLE_INCHES) for label, _ in self._legend]
        for count in range(min(len(labels), 6), 0, -1):
            count = math.ceil(len(labels) / math.ceil(len(labels) / count))
            columns = np.array_split(np.array(labels, object), count)
            widths = [max(map(width_inches, column)) + _HANDLE_INCHES for column in columns]
            if sum(widths) + _GAP_INCHES * (count - 1) <= room:
                break
        handles = list(self._legend.values())
        # Labels are set afterwards, since a legend may skip those that begin with an underscore.
        legend = self.figure.legend(
            handles, [""] * len(handles), ncols=count, loc="outside lower center"
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        return max(sum(map(height_inches, column)) for column in columns) + 0.08
