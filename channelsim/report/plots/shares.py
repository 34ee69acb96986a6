"""How the slots were shared among channels, and the throughput among transmitters."""

import numpy as np
import pandas as pd

from channelsim.report.context import Context
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import SUMMED_CAPTION, Canvas
from channelsim.report.plots.style import PaperFigure
from channelsim.results.metrics import CHANNEL_USES

_MOST_DOTS_IN_A_COLUMN = 42


def channel_use(context: Context) -> PaperFigure | None:
    """Plot how often each channel was probed, sent on, and named as the backup."""
    rows = context.at_point(context.results.channels)
    names = rows["channel"].unique().tolist()
    per = "(per turn)" if context.results.is_csma else "(per slot)"
    uses = {use: f"{use.capitalize()}\n{per}" for use in CHANNEL_USES if rows[use].any()}
    if len(names) < 2 or not uses:
        return None
    canvas = _stems(context, rows, uses, names, inches=0.95)
    canvas.panels[-1].set_xlabel("Channel")
    caption = "How often each channel was probed, used to send, and named as a probe's backup."
    if len(context.at_point(context.results.transmitters)):
        caption += SUMMED_CAPTION
    return canvas.finish(caption, context.sweep.point)


def transmitters(context: Context) -> PaperFigure | None:
    """Plot each transmitter's throughput."""
    if (rows := context.at_point(context.results.transmitters)).empty:
        return None
    caption = "Each transmitter's share of the throughput."
    if (rows["runs"] != rows["policy"]).any():
        caption += " The first runs the policy in the legend, and the others the one named."
        first = next(iter(context.by_policy(rows).values()))
        names = ["0", *(f"{n}: {runs}" for n, runs in enumerate(first["runs"]) if n)]
    else:
        names = rows["transmitter"].unique().tolist()
    titles = {"throughput": context.title("throughput")}
    canvas = _stems(context, rows, titles, names, inches=1.7)
    canvas.panels[-1].set_xlabel("Transmitter")
    return canvas.finish(caption, context.sweep.point)


def _stems(
    context: Context, rows: pd.DataFrame, titles: dict[str, str], names: list[str], inches: float
) -> Canvas:
    """Draw a panel, `inches` high, for each column in `titles`: a stem for each policy and name."""
    policies = context.by_policy(rows)
    canvas = Canvas(context, rows=len(titles), wide=len(rows) > _MOST_DOTS_IN_A_COLUMN)
    offsets = axes.side_by_side(len(policies))
    size = np.clip(55 * canvas.width / len(rows), 2.0, 3.6)
    for ax, (column, title) in zip(canvas.panels, titles.items(), strict=True):
        for offset, (name, policy_rows) in zip(offsets, policies.items(), strict=True):
            style = canvas.styles[name] | {"linestyle": "none"}
            canvas.add_to_legend(name, style)
            means = policy_rows[column].to_numpy(float)
            if means.any():
                places = np.arange(len(means)) + offset
                ax.vlines(places, 0, means, colors=style["color"], alpha=0.4, linewidth=size / 3)
                style |= {"markersize": size, "markeredgewidth": size / 5, "clip_on": False}
                axes.dots(ax.yaxis, places, policy_rows, column, style | {"label": name})
        ax.set(ylabel=title, xticks=[], xlim=(-0.5, len(names) - 0.5), ylim=(0, None))
        ax.locator_params(axis="y", nbins=4)
        ax.grid(axis="y")
    foot = axes.label_columns(canvas, canvas.panels[-1], names, canvas.width - 0.8)
    canvas.figure.align_ylabels()
    canvas.height = 0.45 + inches * len(titles) + foot
    return canvas
