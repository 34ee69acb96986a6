"""The distribution of packets' delays."""

import numpy as np

from channelsim.report.context import Context
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import Canvas, Plot

_LEAST_SHARE = 1e-5


def delay_distribution(context: Context) -> Plot | None:
    """Plot the complementary CDF of the delay at the featured point."""
    rows = context.at_point(context.results.delays)
    if rows.empty:
        return None
    canvas = Canvas(context)
    ax, rows = canvas.panels[0], rows[rows["share_later"] > 0]
    axes.policy_lines(canvas, ax, rows, "delay_ms", "share_later")
    least = float(np.clip(rows["share_later"].min(), _LEAST_SHARE, 0.1))
    axes.log_scale(ax, "y", least, 1)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    if axes.differ_widely(rows["delay_ms"]):
        axes.log_scale(ax, "x", rows["delay_ms"].min(), rows["delay_ms"].max())
    ax.set(xlabel="Delay (ms)", ylabel="Packets with more delay", ylim=(least / 1.5, 1.3))
    ax.grid(axis="y")
    caption = "The tail of the delay, over the delivered packets of all replications."
    if context.has_several_transmitters:
        caption += " Of all transmitters together."
    return canvas.finish(caption, context.sweep.point)
