"""What `channelsim run` and `channelsim table` print. A sweep's summary is cut to the screen."""

import math
import shutil
from collections.abc import Iterable, Sequence

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from channelsim.cli.terminal import print_line, print_table
from channelsim.core.wording import point_in_words, printable
from channelsim.report.answer import headline
from channelsim.report.context import Context, has_values
from channelsim.report.grid import Grid
from channelsim.report.selection import Selection
from channelsim.results import wording
from channelsim.results.metrics import MAIN_METRICS, METRICS, NETWORK_METRICS
from channelsim.results.stored import Results

_LEAST_ROWS = 3
# A table's title, heading, rule and foot, the blank lines around it, the path and the prompt.
_FRAME_LINES = 9


def print_summary(results: Results) -> None:
    """Print a finished study: its answer, a table, and then its size, assumptions and notes."""
    context, manifest = Context(results), results.manifest
    intervals = "means ± 95% intervals" if context.has_intervals else "differences may be chance"
    size = f"{manifest['name']}: {wording.run_size(results)}; {intervals}."
    whose = ["Metrics are the first transmitter's."] * context.has_neighbours
    answer = headline(context)
    foot = [" ".join([size, *manifest["assumptions"], *whose]), *manifest["notes"]]
    for sentence in answer:
        print_line(sentence, "bold")
    print_line()
    if context.sweep.values:
        width, height = shutil.get_terminal_size()
        prose = sum(math.ceil(cell_len(printable(line)) / width) for line in (*answer, *foot))
        _print_sweep(context, width, max(_LEAST_ROWS, height - prose - _FRAME_LINES))
    else:
        _print_point(context)
    for sentence in foot:
        print_line(sentence)


def _print_point(context: Context) -> None:
    """Print the main metrics: a row for each policy, and then one for each benchmark."""
    summary = context.results.summary
    metrics = [name for name in (*MAIN_METRICS, *NETWORK_METRICS) if has_values(summary, name)]
    rows = summary.to_dict("records")
    lines = [[row["policy"], *(_cell(row, name) for name in metrics)] for row in rows]
    for name in wording.BENCHMARKS:
        # A user's process can give each policy other channels, and so another benchmark.
        first, *differing = {_cell(row, name) for row in rows}
        if first and not differing:
            lines.append([f"[{METRICS[name].title.lower()}]", first])
    titles = (context.title(name) for name in metrics)
    two_line_titles = [title.replace(" (", "\n(").replace(" per ", "\nper ") for title in titles]
    print_table(["policy", *two_line_titles], lines)


def _cell(row: wording.Row, column: str) -> str:
    return f"{row[column]:.3f}" if column == "probe_rate" else wording.cell(row, column)


def _print_sweep(context: Context, width: int, most_rows: int) -> None:
    """Print the reward, or with queues the delay, of as many points and policies as fit."""
    results, sweep, axis = context.results, context.sweep, context.sweep.keys[0]
    points, where = len(results.summary.drop_duplicates(results.sweep_keys)), {}
    if points > most_rows:  # Then along the main key alone, as in the report.
        values = context.levels(context.at_point(results.summary, axis), axis)
        kept = np.linspace(0, len(values) - 1, min(most_rows, len(values))).round().astype(int)
        where = sweep.held(axis) | {axis: [values[place] for place in kept]}
    selection = Selection(results, "reward", where)
    if has_values(selection.rows, "delay_mean_ms"):
        selection = Selection(results, "delay_mean_ms", where)
    grid = Grid(selection, most_policies_across=math.inf)

    # Policies that win somewhere are kept first, and twins last.
    count = len(grid.headings)
    wins = [sum(cells[place].is_best for cells in grid.cells) for place in range(count)]
    places = sorted(range(count), key=lambda n: (-wins[n], grid.headings[n] not in context.twins))
    while len(places) > 1 and _width(grid, places) > width:
        places.pop()
    _print_cells(grid, sorted(places))
    kept_points = len(selection.rows.drop_duplicates(results.sweep_keys))
    cuts = (kept_points, points, "points"), (len(places), count, "policies")
    shown = " and ".join(f"{part} of {all:,} {noun}" for part, all, noun in cuts if part < all)
    print_line(f"{shown}. " * bool(shown) + "For more: channelsim table DIR COLUMN")


def print_grid(grid: Grid) -> None:
    """Print a whole grid, with its best cells in bold."""
    _print_cells(grid, range(len(grid.cells[0])), grid.selection.remark().lower())


def _print_cells(grid: Grid, places: Sequence[int], remark: str = "") -> None:
    held = point_in_words(grid.selection.held)
    print_line(", ".join(filter(None, [*grid.titles, held and f"at {held}", remark])))
    rows: Iterable[list[str | Text]] = (
        [*names, *(Text(cells[n].text, "bold" * cells[n].is_best) for n in places)]
        for names, cells in zip(grid.names, grid.cells, strict=True)
    )
    print_table(_headings(grid, places), rows, len(grid.down))


def _headings(grid: Grid, places: Sequence[int]) -> list[str]:
    columns = grid.selection.columns
    names = [
        f"{column} {heading}" if len(columns) > 1 or not heading else heading
        for column in columns
        for heading in grid.headings
    ]
    return grid.down + [printable(names[place]).replace(" (", "\n(", 1) for place in places]


def _width(grid: Grid, places: list[int]) -> int:
    """The width of the printed table, in which two spaces part the columns."""
    rows = (
        [*map(printable, names), *(cells[place].text for place in places)]
        for names, cells in zip(grid.names, grid.cells, strict=True)
    )
    columns = ("\n".join(texts) for texts in zip(_headings(grid, places), *rows, strict=True))
    return sum(2 + max(map(cell_len, column.split("\n"))) for column in columns) - 2
