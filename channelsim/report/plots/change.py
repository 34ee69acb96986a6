"""Throughput around the events that change a channel."""

import json

import numpy as np
import pandas as pd

from channelsim.core.arrays import Floats
from channelsim.report.plots import marks, scales
from channelsim.report.plots.sheet import PAGE_INCHES, Plate, Sheet
from channelsim.report.plots.styles import DASHED_GUIDE
from channelsim.report.view import View

_STRETCHES_OF_RUN = 50
_STRETCHES_AFTER = 12
_LEAST_SAMPLES = 100
"""Slots x replications in a stretch; a mean of fewer is mostly noise."""


def change(view: View) -> Plate | None:
    rows = view.at_point(view.results.curves)
    slots, slot_s = rows["slot"].max(), rows["time_s"].max() / rows["slot"].max()
    before = np.unique(np.ceil(np.round(np.array(_event_times(view)) / slot_s, 6)))
    before = before[(before > 0) & (before < slots)]
    if not len(before):
        return None
    first, following = np.r_[before, slots][:2]
    run_edges = np.r_[np.linspace(0, slots, _STRETCHES_OF_RUN + 1).round(), before]
    shortest = min(_LEAST_SAMPLES / view.scenario["run"]["replications"], (following - first) / 20)
    ends = np.geomspace(max(1, shortest), following - first, _STRETCHES_AFTER).round()
    ends = ends[np.diff(ends, prepend=0) >= min(shortest, ends[0])]
    after_edges = np.r_[first, first + ends, following]

    sheet = Sheet(PAGE_INCHES, columns=2, sharey=True)
    whole, after = sheet.panels
    for name, own in view.by_policy(rows):
        look = view.looks[name]
        middles, means = _pooled(own, run_edges)
        marks.line(whole, middles * slot_s, means, np.nan, name, look)
        middles, means = _pooled(own, after_edges)
        marks.line(after, middles - first + 0.5, means, np.nan, name, look)
        sheet.explain(name, look)
    for at in before:
        whole.axvline(at * slot_s, label="Change", **DASHED_GUIDE)
    sheet.explain("Change", DASHED_GUIDE)
    whole.set(xlabel="Time (s)", ylabel=view.title("throughput"))
    after.set_xlabel(
        "Slots since the first change" if len(before) > 1 else "Slots since the change"
    )
    scales.logarithmic(after, "x", 1, following - first)
    for axes in sheet.panels:
        axes.grid(axis="y")
    caption = (
        "Throughput over the run (left) and after a change (right), as means over stretches of "
        "slots, without intervals."
    )
    caption += " Summed over the transmitters." * (not view.results.transmitters.empty)
    return sheet.finish(caption, view.sweep.point)


def _event_times(view: View) -> list[float]:
    """At the point shown, where the sweep may have moved them."""
    swept = {key.lower(): value for key, value in view.sweep.point.items()}
    events = json.loads(swept["events"].lower()) if "events" in swept else view.scenario["events"]
    return [
        float(swept.get(f"events.{place}.at_s", swept.get("events.at_s", event["at_s"])))
        for place, event in enumerate(events)
    ]


def _pooled(curve: pd.DataFrame, edges: Floats) -> tuple[Floats, Floats]:
    """The middle slot and the exact mean throughput between the checkpoints next to `edges`."""
    slots = np.r_[0, curve["slot"]]
    carried = np.r_[0, np.cumsum(curve["throughput"].to_numpy() * np.diff(slots))]
    kept = np.unique(slots.searchsorted(edges))
    return (slots[kept][1:] + slots[kept][:-1]) / 2, np.diff(carried[kept]) / np.diff(slots[kept])
