"""A figure of the user's choosing: which key goes on the axis, which to lines, which to panels."""

from pandas.api.types import is_numeric_dtype

from channelsim.core.errors import InputError
from channelsim.core.wording import point_in_words
from channelsim.report.context import has_values
from channelsim.report.plots.chart import Chart, Scale
from channelsim.report.plots.style import PaperFigure, paper_style
from channelsim.report.selection import Names, Selection, followers, listed, telling_keys

_MOST_PANELS = 24
_MOST_LINES = 60  # Of each policy.


def plot(
    selection: Selection,
    x: str | None,
    by: Names | None,
    panels: Names | None,
    xscale: Scale,
    yscale: Scale,
) -> PaperFigure:
    """Draw a selection, giving the keys that tell its rows apart the roles that are left open."""
    context, rows, columns = selection.context, selection.rows, selection.columns
    if text := [column for column in columns if not is_numeric_dtype(rows[column])]:
        raise InputError(f"{text[0]} holds text, which a table can show but a plot cannot")
    if wrong := {xscale, yscale} - {"linear", "log", None}:
        raise InputError(f"no scale is {wrong.pop()!r}; choose from linear, log")
    if "price" in selection.keys:
        prices = " or ".join(rows["price"].unique())
        raise InputError(f"these rows are of several prices; with where, choose price = {prices}")
    axis = _default_axis(selection, [*listed(by), *listed(panels)])
    if not has_values(rows, x := x or axis):
        raise InputError(f"{x} has no values in the rows that were chosen")
    # Against a metric or a time, a line still runs along a key.
    keys = *selection.keys, *selection.held, *selection.policy_keys, *context.sweep.paired_lines
    along = x if x in keys else axis
    by, panels = _lines_and_panels(selection, along, by, panels)
    _check_role(selection, "by", [key for key in by if key not in selection.policy_keys])
    _check_role(selection, "panels", panels)

    placed = context.sweep.keys_named([along, *by])
    unplaced = [key for key in selection.swept if key not in (*placed, *panels)]
    panels += followers(rows, unplaced, panels)  # A paired key's value joins the panel's title.
    shown = [*placed, *panels]
    remarks = [f"Along {along}"] if along != x and placed[0] in context.results.sweep_keys else []
    for key in selection.swept:
        if key not in shown:
            leaders = [name for name in shown if followers(rows, [key], [name])] or shown
            remarks.append(f"{key} varies with {leaders[0]}")
    heading = ". ".join(filter(None, [*remarks, selection.remark()]))
    held = {key: value for key, value in selection.held.items() if key not in shown}
    titles = " and ".join(context.title(column, rows) for column in columns)
    with paper_style():
        chart = Chart(
            context, rows, columns, x, by, panels, along=along, xscale=xscale, yscale=yscale
        )
        return chart.finish(f"{titles} against {context.title(x, rows)}.", held, heading)


def _default_axis(selection: Selection, taken: list[str]) -> str:
    """The first key that still tells rows apart, or its line if that takes several keys."""
    sweep = selection.context.sweep
    keys = [key for key in selection.keys if key not in selection.policy_keys]
    first, *paired = sweep.first_line(telling_keys(selection.rows, keys, taken)) or ["policy"]
    return sweep.line_of(first) if paired else first


def _lines_and_panels(
    selection: Selection, along: str, by: Names | None, panels: Names | None
) -> tuple[list[str], list[str]]:
    """Fill in the roles that are None, and refuse if a line would still have two rows at one x."""
    sweep = selection.context.sweep
    lines, frames = sweep.keys_named(listed(by)), sweep.keys_named(listed(panels))

    def left_over() -> list[str]:
        keys = sorted(selection.keys, key=lambda key: key not in selection.policy_keys)
        return telling_keys(selection.rows, keys, [along, *lines, *frames])

    if by is None:
        lines += [key for key in selection.policy_keys if key not in (along, *frames)]
        if not any(key in selection.keys for key in lines):  # One policy leaves the lines free.
            lines[:] = sweep.first_line(left_over()) or lines
    if panels is None:
        frames += sweep.first_line(left_over())
    if left := left_over():
        example = point_in_words({key: selection.rows[key].iloc[0] for key in left})
        raise InputError(
            f"one line would mix rows that differ in {' and '.join(left)}; add to by or panels, "
            f"or choose with where, as in {example}"
        )
    return lines or ["policy"], frames


def _check_role(selection: Selection, role: str, keys: list[str]) -> None:
    for key in keys:
        if selection.rows[key].hasnans:
            raise InputError(f"{role}: {key} has no value in some rows; choose another key")
    most = _MOST_PANELS if role == "panels" else _MOST_LINES
    if (count := len(selection.rows[keys].drop_duplicates())) > most and keys:
        problem = f"{', '.join(keys)} has {count:,} values, and at most {most} fit"
        raise InputError(f"{role}: {problem}; choose some with where, or make it x")
