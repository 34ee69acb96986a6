"""A figure while it is drawn: its panels, heading and legend, and the room that its text needs."""

import math
import textwrap
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text

from channelsim.core.wording import point_in_words, printable
from channelsim.report.context import Context
from channelsim.report.plots.style import FONT, FONT_POINTS, PaperFigure, Style, policy_styles

LINE_INCHES = 1.25 * FONT_POINTS / 72
SUMMED_CAPTION = " Summed over the transmitters."
_COLUMN_INCHES = 3.5
_PAGE_INCHES = 7.0
_HANDLE_INCHES = 0.37
_GAP_INCHES = 0.15
# These map characters to placeholders or to other symbols.
_UNFIT_FAMILIES = ("Last Resort", "cm", "STIXSize", "STIXNonUnicode")


class Canvas:
    """A grid of panels that grows downwards for its text, so that no label squeezes them.

    It is as wide as a paper's column, or as its page if it is `wide` or has panels side by side.
    `width` and `height` are in inches, and the height is without the heading and the legend.
    """

    def __init__(
        self, context: Context, rows: int = 1, columns: int = 1, wide: bool = False, **options: Any
    ) -> None:
        self.context = context
        self.styles = policy_styles(context.twins)
        self.width = _PAGE_INCHES if wide or columns > 1 else _COLUMN_INCHES
        self.height = 0.45 + 1.85 * rows
        self.figure = PaperFigure(layout="constrained")
        FigureCanvasAgg(self.figure)
        grid = self.figure.subplots(rows, columns, squeeze=False, **options)
        self.panels: list[Axes] = list(grid.flat)
        self._legend: dict[tuple[str, bool], Artist] = {}
        self._families: set[str] = set()

    def text(self, text: str, inches: float) -> str:
        """Prepare a user's text to be drawn within a width, and note the fonts that it needs."""
        drawn = drawable(text, inches)
        self._families.update(family_with(c) or "" for c in drawn if not c.isascii())
        return drawn

    def add_to_legend(self, label: str, style: Style | Artist) -> None:
        # A policy may bear the name of a benchmark.
        is_policy = isinstance(style, dict) and "marker" in style
        handle = Line2D([], [], **style) if isinstance(style, dict) else style
        self._legend[label, is_policy] = handle

    def finish(self, caption: str, point: Mapping[str, Any], heading: str = "") -> PaperFigure:
        """Add the heading and the legend, and lay out. `point` has the swept keys held fixed."""
        where = f"At {point_in_words(point)}" if point else ""
        if heading := ". ".join(filter(None, [where, heading])):
            title = self.figure.suptitle(self.text(heading, self.width - 0.2), color="0.25")
            self.height += height_inches(title.get_text()) + 0.05
        if self._legend:
            self.height += self._draw_legend()
        if others := sorted(self._families - {FONT}):
            for text in self.figure.findobj(Text):
                text.set_fontfamily([FONT, *others])
        self.figure.set_size_inches(self.width, round(self.height, 2))
        # Laid out once: a live engine would do it again, with a draw of its own, at every save.
        ConstrainedLayoutEngine().execute(self.figure)
        self.figure.set_layout_engine(None)
        self.figure.caption = f"{caption} {where}." if where else caption
        return self.figure

    def _draw_legend(self) -> float:
        """Draw the legend below the panels, in as many columns as fit, and return its height."""
        room = self.width - 0.1
        labels = [self.text(label, min(room, 3.3) - _HANDLE_INCHES) for label, _ in self._legend]
        for count in range(min(len(labels), 6), 0, -1):
            count = math.ceil(len(labels) / math.ceil(len(labels) / count))
            columns = np.array_split(np.array(labels, object), count)
            widths = [max(map(width_inches, column)) + _HANDLE_INCHES for column in columns]
            if sum(widths) + _GAP_INCHES * (count - 1) <= room:
                break
        # Labels are set afterwards, since a legend may skip those that begin with an underscore.
        handles, blanks = list(self._legend.values()), [""] * len(labels)
        legend = self.figure.legend(handles, blanks, ncols=count, loc="outside lower center")
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        return max(sum(map(height_inches, column)) for column in columns) + 0.08


@cache
def _font_file(family: str) -> str:
    return findfont(FontProperties(family=[family]))


@cache
def family_with(character: str) -> str | None:
    """The first installed font family that can draw a character."""
    regular = {f.name for f in fontManager.ttflist if f.weight == 400 and f.style == "normal"}
    others = sorted(name for name in regular if not name.startswith(_UNFIT_FAMILIES))
    for family in FONT, "DejaVu Sans", *others:
        if get_font(_font_file(family)).get_char_index(ord(character)):
            return family
    return None


def drawable(text: str, inches: float) -> str:
    """Wrap text to a width, escape its mathtext, and spell out characters that no font has."""
    text = "".join(
        c if c.isascii() or family_with(c) else f"[U+{ord(c):04X}]" for c in printable(text)
    )
    lines, columns = [text], len(text)
    while (width := width_inches("\n".join(lines))) > inches and columns > 1:
        # Far too wide a text need not try every width.
        columns = columns - 1 if width < 2 * inches else max(1, columns * 2 // 3)
        lines = textwrap.wrap(text, columns, break_on_hyphens=False)
    return "\n".join(lines).replace("$", r"\$")


@cache
def _advance_inches(character: str) -> float:
    font = get_font(_font_file(FONT if character.isascii() else family_with(character)))
    font.set_size(FONT_POINTS, 72)
    return float(font.load_char(ord(character)).linearHoriAdvance) / 65536 / 72


def width_inches(text: str) -> float:
    """The width of text without kerning, which is close enough and needs no renderer."""
    return max(sum(map(_advance_inches, line)) for line in text.split("\n"))


def height_inches(text: str) -> float:
    return (text.count("\n") + 1) * LINE_INCHES
