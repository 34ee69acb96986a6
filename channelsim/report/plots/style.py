"""How figures look: Matplotlib's settings for a paper, and each policy's colour and marker."""

from collections.abc import Mapping, Sequence
from functools import partial
from io import BytesIO
from typing import Any

import matplotlib.style
from matplotlib import colormaps
from matplotlib.figure import Figure

FONT = "STIXGeneral"
FONT_POINTS = 9
_RC_PARAMS: dict[str, Any] = {
    "font.family": FONT,
    "font.size": FONT_POINTS,
    "mathtext.fontset": "stix",
    "axes.titlesize": FONT_POINTS,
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
    "figure.titlesize": FONT_POINTS,
    "figure.labelsize": FONT_POINTS,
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
    "svg.hashsalt": "channelsim",
}
paper_style = partial(matplotlib.style.context, ["default", _RC_PARAMS])  # Replaces the user's.

# With each one's metadata. Without a date, the same results give the same bytes.
FORMATS: dict[str, Any] = {"pdf": {"CreationDate": None}, "png": None, "svg": {"Date": None}}

Style = dict[str, Any]  # Keyword arguments of `Axes.plot`.

# Okabe and Ito's colours, then some of Tol's: both sets are made for colour-blind readers.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#117733", "#AA4499", "#661100"),
)
_MARKERS = "os^Dv<>PXph*d"
_DASHES = "-", (0, (3.5, 1.8)), (0, (1, 1.4)), (0, (6, 1.5, 1, 1.5))
_TWIN: Style = {"linestyle": _DASHES[1], "markerfacecolor": "white"}

_GENIE: Style = {"color": "0.25", "linestyle": (0, (1, 1.6)), "zorder": 1.8}
_ORACLE: Style = {"color": "black", "linestyle": (0, (6, 1.5, 1, 1.5)), "zorder": 1.8}
_NO_PROBE: Style = {"color": "0.65", "zorder": 1.7}
BENCHMARKS = {
    "genie_reward": ("Genie", _GENIE),
    "oracle_reward": ("Oracle benchmark", _ORACLE),
    "no_probe_reward": ("No-probe benchmark", _NO_PROBE),
}
GUIDE: Style = {"color": "0.35", "linewidth": 0.6, "zorder": 1.5}
DASHED_GUIDE: Style = GUIDE | {"linestyle": (0, (5, 3))}


def policy_styles(twins: Mapping[str, list[str]]) -> dict[str, Style]:
    """Give each policy a colour and a marker, and its twins the same ones, dashed and hollow."""
    styles: dict[str, Style] = {}
    for place, name in enumerate(twins):
        colour, marker = _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]
        styles[name] = {"color": colour, "marker": marker, "linestyle": "-"}
        for twin in twins[name]:
            styles.setdefault(twin, styles[name] | _TWIN)
    return styles


def level_styles(levels: Sequence[Any], is_ordered: bool) -> dict[Any, Style]:
    """Give each value of a key a colour and a marker. Ordered values run from dark to light."""
    styles = policy_styles({level: [] for level in levels})
    for place, style in enumerate(styles.values() if is_ordered else ()):
        style["color"] = colormaps["viridis"](0.8 * place / max(1, len(levels) - 1))
    return styles


def variant(place: int) -> Style:
    """What tells apart lines of one colour."""
    return {"linestyle": _DASHES[place % len(_DASHES)], "marker": _MARKERS[place % len(_MARKERS)]}


class PaperFigure(Figure):
    """A figure that keeps the paper style, though Matplotlib rereads its settings to draw it."""

    caption = ""
    draw = paper_style()(Figure.draw)
    savefig = paper_style()(Figure.savefig)

    def encoded(self, format: str, **options: Any) -> bytes:
        """The figure as the content of a file in that format."""
        file = BytesIO()
        self.savefig(file, format=format, metadata=FORMATS[format], **options)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        """Let a notebook show the figure without pyplot being loaded."""
        return self.encoded("png", dpi=self.dpi)
