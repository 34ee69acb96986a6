"""How the slots were shared among channels, and the throughput among transmitters."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from channelsim.report.plots import marks, scales
from channelsim.report.plots.sheet import COLUMN_INCHES, PAGE_INCHES, Plate, Sheet
from channelsim.report.view import View

_USES = {"probed": "Probed", "used": "Used", "backup": "Backup"}
_MOST_DOTS_IN_A_COLUMN = 42


def channel_use(view: View) -> Plate | None:
    rows = view.at_point(view.results.channels)
    names = rows["channel"].unique().tolist()
    uses = {use: f"{title}\n(per slot)" for use, title in _USES.items() if rows[use].any()}
    if len(names) < 2 or not uses:
        return None
    sheet = _stems(view, rows, uses, names, "Channel", panel_inches=0.95)
    caption = "How often each channel was probed, used to send, and named as a probe's backup."
    if len(view.at_point(view.results.transmitters)):
        caption += " Summed over the transmitters."
    return sheet.finish(caption, view.sweep.point)


def transmitters(view: View) -> Plate | None:
    rows = view.at_point(view.results.transmitters)
    if rows.empty:
        return None
    caption = "Each transmitter's share of the throughput."
    if (rows["runs"] != rows["policy"]).any():
        caption += " The first runs the policy in the legend, and the others the one named."
        first = next(view.by_policy(rows))[1]
        names = ["0", *(f"{n}: {runs}" for n, runs in enumerate(first["runs"]) if n)]
    else:
        names = rows["transmitter"].unique().tolist()
    titles = {"throughput": view.title("throughput")}
    sheet = _stems(view, rows, titles, names, "Transmitter", panel_inches=1.7)
    return sheet.finish(caption, view.sweep.point)


def _stems(
    view: View,
    rows: pd.DataFrame,
    titles: Mapping[str, str],
    names: Sequence[object],
    what: str,
    panel_inches: float,
) -> Sheet:
    """A panel a column, in which each policy has a stem at each name."""
    policies = dict(view.by_policy(rows))
    width = COLUMN_INCHES if len(rows) <= _MOST_DOTS_IN_A_COLUMN else PAGE_INCHES
    sheet = Sheet(width, rows=len(titles))
    offsets = marks.side_by_side(len(policies))
    size = np.clip(55 * width / len(rows), 2.0, 3.6)
    for axes, (column, title) in zip(sheet.panels, titles.items(), strict=True):
        for offset, (name, own) in zip(offsets, policies.items(), strict=True):
            look = view.looks[name] | {"linestyle": "none"}
            sheet.explain(name, look)
            means, half_widths = marks.with_intervals(own, column)
            if means.any():
                places = np.arange(len(own)) + offset
                axes.vlines(places, 0, means, colors=look["color"], alpha=0.4, linewidth=size / 3)
                look |= {"markersize": size, "markeredgewidth": size / 5, "clip_on": False}
                marks.dots(axes, places, means, half_widths, name, look, "y")
        axes.set(ylabel=title, xticks=[], xlim=(-0.5, len(names) - 0.5), ylim=(0, None))
        axes.locator_params(axis="y", nbins=4)
        axes.grid(axis="y")
    foot = scales.name_columns(sheet, sheet.panels[-1], names, width - 0.8)
    sheet.panels[-1].set_xlabel(what)
    sheet.figure.align_ylabels()
    sheet.height = 0.45 + panel_inches * len(titles) + foot
    return sheet
