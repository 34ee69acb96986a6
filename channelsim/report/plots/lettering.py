"""Users' text as Matplotlib must get it to draw it as it is."""

import textwrap
from functools import cache

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from channelsim.core.wording import printable

FAMILY = "STIXGeneral"
POINTS = 9
LINE_INCHES = 1.25 * POINTS / 72
# These map characters to placeholders or to other symbols.
_UNFIT_FAMILIES = ("Last Resort", "cm", "STIXSize", "STIXNonUnicode")


@cache
def _font_file(family: str) -> str:
    return findfont(FontProperties(family=[family]))


@cache
def family_with(character: str) -> str | None:
    """The first installed font family that can draw it."""
    regular = {f.name for f in fontManager.ttflist if f.weight == 400 and f.style == "normal"}
    others = sorted(name for name in regular if not name.startswith(_UNFIT_FAMILIES))
    for family in FAMILY, "DejaVu Sans", *others:
        if get_font(_font_file(family)).get_char_index(ord(character)):
            return family
    return None


def plain(text: str, inches: float) -> str:
    """Wrapped to a width, with no mathematics, and with what no font has as its code point."""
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
    font = get_font(_font_file(FAMILY if character.isascii() else family_with(character)))
    font.set_size(POINTS, 72)
    return float(font.load_char(ord(character)).linearHoriAdvance) / 65536 / 72


def width_inches(text: str) -> float:
    """Without kerning, which is close enough to plan a layout and needs no renderer."""
    return max(sum(map(_advance_inches, line)) for line in text.split("\n"))


def height_inches(text: str) -> float:
    return (text.count("\n") + 1) * LINE_INCHES
