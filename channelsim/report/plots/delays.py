"""The distribution of packets' delays."""

import numpy as np

from channelsim.report.plots import marks, scales
from channelsim.report.plots.sheet import COLUMN_INCHES, Plate, Sheet
from channelsim.report.view import View

_LEAST_SHARE = 1e-5


def delay_distribution(view: View) -> Plate | None:
    rows = view.at_point(view.results.delays)
    if rows.empty:
        return None
    sheet = Sheet(COLUMN_INCHES)
    axes, rows = sheet.panels[0], rows[rows["share_later"] > 0]
    for name, own in view.by_policy(rows):
        delays, shares = own["delay_ms"].to_numpy(), own["share_later"].to_numpy()
        marks.line(axes, delays, shares, np.nan, name, view.looks[name])
        sheet.explain(name, view.looks[name])
    least = float(np.clip(rows["share_later"].min(), _LEAST_SHARE, 0.1))
    scales.logarithmic(axes, "y", least, 1)
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    if scales.differ_widely(rows["delay_ms"]):
        scales.logarithmic(axes, "x", rows["delay_ms"].min(), rows["delay_ms"].max())
    axes.set(xlabel="Delay (ms)", ylabel="Packets with more delay", ylim=(least / 1.5, 1.3))
    axes.grid(axis="y")
    caption = "The tail of the delay, over the delivered packets of all replications."
    caption += " Of all transmitters together." * (not view.results.transmitters.empty)
    return sheet.finish(caption, view.sweep.point)
