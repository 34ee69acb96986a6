"""A short stretch of fading, with the probes and sends drawn on it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from channelsim.core.wording import number
from channelsim.report.plots import scales
from channelsim.report.plots.lettering import height_inches
from channelsim.report.plots.sheet import PAGE_INCHES, Plate, Sheet
from channelsim.report.plots.styles import Look
from channelsim.report.view import View

_MOST_LANES = 8
_FULL = 0.72
"""Of a lane, the part that the highest rate fills. Probes are marked above it."""
_UNUSED = "0.84"
_PROBE: Look = {"marker": "v", "color": "black", "linestyle": "none", "markersize": 2.4}


def excerpt(view: View) -> Plate | None:
    table = view.results.excerpt
    if table.empty:
        return None
    policies = _chosen(view, table)
    activity = pd.concat(policies.values()).groupby("channel", sort=False)[["probed", "used"]].sum()
    busiest = activity.sum(axis="columns").nlargest(_MOST_LANES).index
    lanes = [name for name in activity.index if name in busiest]
    rates = table["rate"][table["channel"].isin(lanes)]
    low, high = min(0.0, rates.min()), max(0.0, rates.max())

    sheet = Sheet(PAGE_INCHES, rows=len(policies))
    sheet.height = 0.4
    sheet.explain("Rate", Patch(color=_UNUSED))
    for axes, (name, own) in zip(sheet.panels, policies.items(), strict=True):
        own = own[own["channel"].isin(lanes)]
        colour = view.looks[name]["color"]
        _draw(axes, own, lanes, (own["rate"].to_numpy() - low) / (high - low or 1), colour)
        title = sheet.text(name, 5)
        axes.set_title(title, loc="left")
        height = scales.name_rows(sheet, axes, lanes, 0.27, most=4)
        sheet.height += max(height, 0.6) + height_inches(title) + 0.12
    colours = {view.looks[name]["color"]: name for name in policies}
    for colour, name in colours.items():
        sheet.explain(f"Sent by {name}" if len(colours) > 1 else "Sent", Patch(color=colour))
    if activity["probed"].any():
        sheet.explain("Probed", _PROBE)
    for upper in sheet.panels[:-1]:
        upper.set_xticks([])
    axes.set_xlabel("Slot")
    scales.count_ticks(axes.xaxis)
    axes.xaxis.set_major_formatter("{x:,.0f}")

    heading = f"Bars show rates from {number(low, 3)} to {number(high, 3)} {view.unit}"
    if len(lanes) < len(activity):
        heading += f". The {len(lanes)} busiest of {len(activity):,} channels"
    caption = (
        "The last slots of the first replication: each channel's rate, and where the policy "
        "probed and sent."
    )
    if view.scenario["probe"]["max_per_slot"] > 1 or "probe.max_per_slot" in view.sweep.point:
        caption += " Only a slot's first probe is marked."
    if len(view.results.transmitters):
        caption += " Of the first transmitter, whether or not a send collided."
    first = table.head(1).to_dict("records")[0]
    return sheet.finish(caption, {key: first[key] for key in view.sweep.point}, heading)


def _chosen(view: View, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The first policy that probes here, and the one after it: its twin, if it has one."""
    policies = list(view.by_policy(table))
    first = next((place for place, (_, own) in enumerate(policies) if own["probed"].any()), 0)
    # A second policy may use none of the lanes of the first, unless every channel has one.
    count = 2 if table["channel"].nunique() <= _MOST_LANES else 1
    return dict((policies[first:] + policies[:first])[:count])


def _draw(axes: Axes, rows: pd.DataFrame, lanes: list[str], shares: Any, colour: str) -> None:
    """The y axis runs downwards, with a lane around each whole number."""
    slots, probed, used = (rows[name].to_numpy() for name in ("slot", "probed", "used"))
    feet = pd.Index(lanes).get_indexer(pd.Index(rows["channel"])) + 0.42
    # Every bar has a foot, so that a send at a rate of 0 shows too.
    tops, bases = feet - _FULL * shares, feet + 0.05
    left, right = slots - 0.43, slots + 0.43
    bars = np.array([[left, bases], [left, tops], [right, tops], [right, bases]]).transpose(2, 0, 1)
    axes.add_collection(PolyCollection(list(bars[~used]), facecolors=_UNUSED, label="unused"))
    axes.add_collection(PolyCollection(list(bars[used]), facecolors=colour, label="used"))
    axes.plot(slots[probed], tops[probed] - 0.11, label="probed", **_PROBE)
    axes.set(xlim=(slots.min() - 0.6, slots.max() + 0.6), ylabel="Channel")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
