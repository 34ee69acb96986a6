"""The last slots of a run: each channel's rate, with the probes and sends drawn on it."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from channelsim.core.arrays import Floats
from channelsim.core.wording import number
from channelsim.report.context import Context
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import Canvas, height_inches
from channelsim.report.plots.style import PaperFigure, Style

_MOST_LANES = 8
_BAR_HEIGHT = 0.72  # The share of a lane that the highest rate fills. Probes are marked above it.
_UNUSED = "0.84"
_PROBE: Style = {"marker": "v", "color": "black", "linestyle": "none", "markersize": 2.4}


def excerpt(context: Context) -> PaperFigure | None:
    """Plot a panel for each of up to two policies, with a lane of bars for each busy channel."""
    if (table := context.results.excerpt).empty:
        return None
    policies = _policies_shown(context, table)
    activity = pd.concat(policies.values()).groupby("channel", sort=False)[["probed", "used"]].sum()
    busiest = activity.sum(axis="columns").nlargest(_MOST_LANES).index
    lanes = [name for name in activity.index if name in busiest]
    rates = table["rate"][table["channel"].isin(lanes)]
    low, high = min(0.0, rates.min()), max(0.0, rates.max())

    canvas = Canvas(context, rows=len(policies), wide=True, subplot_kw={"xticks": []})
    canvas.height = 0.4
    canvas.add_to_legend("Rate", Patch(color=_UNUSED))
    for ax, (name, rows) in zip(canvas.panels, policies.items(), strict=True):
        rows = rows[rows["channel"].isin(lanes)]
        colour = canvas.styles[name]["color"]
        _draw_bars(ax, rows, lanes, (rows["rate"].to_numpy() - low) / (high - low or 1), colour)
        title = canvas.text(name, 5)
        ax.set_title(title, loc="left")
        height = axes.label_rows(canvas, ax, lanes, 0.27, most=4)
        canvas.height += max(height, 0.6) + height_inches(title) + 0.12
    colours = {canvas.styles[name]["color"]: name for name in policies}
    for colour, name in colours.items():
        canvas.add_to_legend(f"Sent by {name}" if len(colours) > 1 else "Sent", Patch(color=colour))
    if activity["probed"].any():
        canvas.add_to_legend("Probed", _PROBE)
    ax.set_xlabel("Slot")
    axes.integer_ticks(ax.xaxis)
    ax.xaxis.set_major_formatter("{x:,.0f}")

    heading = f"Bars show rates from {number(low, 3)} to {number(high, 3)} {context.unit}"
    if len(lanes) < len(activity):
        heading += f". The {len(lanes)} busiest of {len(activity):,} channels"
    caption = (
        "The last slots of the first replication: each channel's rate, and where the policy "
        "probed and sent."
    )
    if context.scenario["probe"]["max_per_slot"] > 1 or "probe.max_per_slot" in context.sweep.point:
        caption += " Only a slot's first probe is marked."
    if context.has_several_transmitters:
        caption += " Of the first transmitter, whether or not a send collided."
    first = table.head(1).to_dict("records")[0]
    return canvas.finish(caption, {key: first[key] for key in context.sweep.point}, heading)


def _policies_shown(context: Context, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The rows of the first policy that probes here, and of the next: its twin, if it has one."""
    policies = list(context.by_policy(table).items())
    first = next((place for place, (_, rows) in enumerate(policies) if rows["probed"].any()), 0)
    # A second policy may use none of the lanes of the first, unless every channel has one.
    count = 2 if table["channel"].nunique() <= _MOST_LANES else 1
    return dict((policies[first:] + policies[:first])[:count])


def _draw_bars(ax: Axes, rows: pd.DataFrame, lanes: list[str], shares: Floats, colour: str) -> None:
    """Draw bars that fill `shares` of their height, in lanes around y = 0, 1, ... downwards."""
    slots, probed, used = (rows[name].to_numpy() for name in ("slot", "probed", "used"))
    feet = pd.Index(lanes).get_indexer(pd.Index(rows["channel"])) + 0.42
    # Every bar has a foot, so that a send at a rate of 0 shows too.
    tops, bases = feet - _BAR_HEIGHT * shares, feet + 0.05
    left, right = slots - 0.43, slots + 0.43
    bars = np.array([[left, bases], [left, tops], [right, tops], [right, bases]]).transpose(2, 0, 1)
    ax.add_collection(PolyCollection(list(bars[~used]), facecolors=_UNUSED, label="unused"))
    ax.add_collection(PolyCollection(list(bars[used]), facecolors=colour, label="used"))
    ax.plot(slots[probed], tops[probed] - 0.11, label="probed", **_PROBE)
    ax.set(xlim=(slots.min() - 0.6, slots.max() + 0.6), ylabel="Channel")
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
