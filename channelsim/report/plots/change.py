"""Throughput around the events that change a channel."""

import json

import numpy as np
import pandas as pd

from channelsim.core.arrays import Floats
from channelsim.report.context import Context
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import SUMMED_CAPTION, Canvas, Plot
from channelsim.report.plots.style import DASHED_GUIDE

_SEGMENTS_OF_RUN = 50
_SEGMENTS_AFTER = 12
_LEAST_SAMPLES = 100
"""The fewest slots x replications in a segment; a mean of fewer is mostly noise."""


def change(context: Context) -> Plot | None:
    """Plot the throughput over the run, and on a logarithmic axis after the first event."""
    rows = context.at_point(context.results.curves)
    slots, slot_s = rows["slot"].max(), rows["time_s"].max() / rows["slot"].max()
    changes = np.unique(np.ceil(np.round(np.array(_event_times_s(context)) / slot_s, 6)))
    changes = changes[(changes > 0) & (changes < slots)]
    if not len(changes):
        return None
    first, following = np.r_[changes, slots][:2]
    run_edges = np.r_[np.linspace(0, slots, _SEGMENTS_OF_RUN + 1).round(), changes]
    replications = context.scenario["run"]["replications"]
    shortest = min(_LEAST_SAMPLES / replications, (following - first) / 20)
    ends = np.geomspace(max(1, shortest), following - first, _SEGMENTS_AFTER).round()
    ends = ends[np.diff(ends, prepend=0) >= min(shortest, ends[0])]
    after_edges = np.r_[first, first + ends, following]

    canvas = Canvas(context, columns=2, sharey=True)
    whole, after = canvas.panels
    run, recovery = _segments(rows, run_edges), _segments(rows, after_edges)
    run["x"], recovery["x"] = run["middle"] * slot_s, recovery["middle"] - first + 0.5
    axes.policy_lines(canvas, whole, run, "x", "mean")
    axes.policy_lines(canvas, after, recovery, "x", "mean")
    for at in changes:
        whole.axvline(at * slot_s, label="Change", **DASHED_GUIDE)
    canvas.add_to_legend("Change", DASHED_GUIDE)
    whole.set(xlabel="Time (s)", ylabel=context.title("throughput"))
    after.set_xlabel(f"Slots since the {'first change' if len(changes) > 1 else 'change'}")
    axes.log_scale(after, "x", 1, following - first)
    for ax in canvas.panels:
        ax.grid(axis="y")
    caption = (
        "Throughput over the run (left) and after a change (right), as means over segments of "
        "slots, without intervals."
    )
    if context.has_several_transmitters:
        caption += SUMMED_CAPTION
    return canvas.finish(caption, context.sweep.point)


def _event_times_s(context: Context) -> list[float]:
    """The events' times in seconds at the featured point, where the sweep may have moved them."""
    swept = {key.lower(): value for key, value in context.sweep.point.items()}
    events = context.scenario["events"]
    if "events" in swept:
        events = json.loads(swept["events"].lower())
    return [
        float(swept.get(f"events.{place}.at_s", swept.get("events.at_s", event["at_s"])))
        for place, event in enumerate(events)
    ]


def _segments(curves: pd.DataFrame, edges: Floats) -> pd.DataFrame:
    """Each policy's exact `mean` throughput in segments of slots, and each one's `middle` slot.

    The segments lie between the curve's checkpoints that are next to `edges`.
    """
    tables = []
    for policy, curve in curves.groupby("policy"):
        slots = np.r_[0, curve["slot"]]
        delivered = np.r_[0, np.cumsum(curve["throughput"].to_numpy() * np.diff(slots))]
        kept = np.unique(slots.searchsorted(edges))
        middles = (slots[kept][1:] + slots[kept][:-1]) / 2
        means = np.diff(delivered[kept]) / np.diff(slots[kept])
        tables.append(pd.DataFrame({"policy": policy, "middle": middles, "mean": means}))
    return pd.concat(tables)
