"""A table of results as LaTeX, in which a user's text stays text."""

import re

from channelsim.core.wording import point_in_words, printable
from channelsim.report.grid import Cell, Grid

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {character: f"{{{character}}}" for character in "[*"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {'"': r"\texttt{\char34}", "µ": r"\textmu{}", "×": r"$\times$"}
)


def latex_table(grid: Grid) -> str:
    """The grid as a `tabular` with the rules of booktabs."""
    selection, down, width = grid.selection, len(grid.down), len(grid.headings)
    keys = [_text(selection.context.plain_title(key)) for key in grid.down]
    titles = list(map(_text, grid.titles))
    if grid.across:
        spans = [rf"\multicolumn{{{width}}}{{c}}{{{title}}}" for title in titles]
        starts = range(down + 1, down + width * len(titles) + 1, width)
        head = [
            _row([""] * down + spans),
            " ".join(rf"\cmidrule(lr){{{start}-{start + width - 1}}}" for start in starts),
            _row(keys + list(map(_text, grid.headings)) * len(titles)),
        ]
    else:
        head = [_row(keys + titles)]
    body = [
        _row([*map(_text, names), *map(_cell, cells)])
        for names, cells in zip(grid.names, grid.cells, strict=True)
    ]
    held = point_in_words(selection.held)
    remarks = filter(None, [f"At {held}" if held else "", selection.remark()])
    lines = [
        *(f"% {printable(remark)}" for remark in remarks),
        rf"\begin{{tabular}}{{{'l' * down}{'r' * width * len(titles)}}}",
        *(r"\toprule", *head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"),
    ]
    return "\n".join(lines) + "\n"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _text(text: str) -> str:
    if re.fullmatch(r"-[\d.]+", text):
        return f"${text}$"
    # TeX would join -- into a dash, and '' into a quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", printable(text).translate(_ESCAPES))


def _cell(cell: Cell) -> str:
    if not cell.text:
        return "--"
    if not cell.is_number:
        return _text(cell.text)
    math = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", re.sub(r",(?=\d)", "{,}", cell.text))
    math = math.replace("±", r"\pm").replace("inf", r"\infty").replace(" [", r"\ [")
    return rf"\textbf{{\boldmath${math}$}}" if cell.is_best else f"${math}$"
