"""Curves: regret over time, the delay's tail, and throughput at a change."""

import json

import numpy as np
import pandas as pd

from channelsim.core.arrays import Floats
from channelsim.report.context import Context, has_values
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import SUMMED_CAPTION, Canvas
from channelsim.report.plots.chart import Chart
from channelsim.report.plots.style import DASHED_GUIDE, PaperFigure

_MOST_PANELS = 4
_SEGMENTS_OF_RUN = 50
_SEGMENTS_AFTER = 12
_LEAST_SAMPLES = 100  # Slots x replications in a segment; a mean of fewer is mostly noise.


def regret(context: Context) -> PaperFigure | None:
    caption = "Regret: the oracle's reward on the same fading less the policy's, summed over slots."
    return _regret_curves(context, ["regret"], caption)


def regret_panels(context: Context) -> PaperFigure | None:
    """Plot the regret over time at each of a few swept values."""
    if (key := context.sweep.axis) is None or len(context.sweep.values[key]) > _MOST_PANELS:
        return None
    if not has_values(rows := context.at_point(context.results.curves, key), "regret"):
        return None
    caption = f"Regret over time at each value of {key}."
    if key == context.sweep.price and any(context.twins.values()):
        rows = rows[rows["policy"].isin(context.twins)]
        caption += " The twins without probes are left out."
    held = context.sweep.held(key)
    panels = [name for name in context.sweep.point if name not in held]
    return Chart(context, rows, ["regret"], "slot", panels=panels).finish(caption, held)


def regret_parts(context: Context) -> PaperFigure | None:
    if not context.at_point(context.results.summary)["probe_rate"].any():
        return None
    caption = (
        "The two parts of the regret: from choosing the wrong action (left), and from deciding "
        "wrongly after a probe (right)."
    )
    return _regret_curves(context, ["action_regret", "reference_regret"], caption)


def _regret_curves(context: Context, columns: list[str], caption: str) -> PaperFigure | None:
    if not has_values(rows := context.at_point(context.results.curves), "regret"):
        return None
    return Chart(context, rows, columns, "slot").finish(caption, context.sweep.point)


def delay_distribution(context: Context) -> PaperFigure | None:
    """Plot the complementary CDF of the delay."""
    if (rows := context.at_point(context.results.delays)).empty:
        return None
    chart = Chart(context, rows, ["share_later"], "delay_ms")
    caption = "The tail of the delay, over the delivered packets of all replications."
    if context.has_several_transmitters:
        caption += " Of all transmitters together."
    return chart.finish(caption, context.sweep.point)


def change(context: Context) -> PaperFigure | None:
    """Plot the throughput over the run, and on a logarithmic axis after the first event."""
    rows = context.at_point(context.results.curves)
    if (slots := rows["slot"].max()) == 1:
        return None
    slot_s = np.ptp(rows["time_s"]) / (slots - 1)
    start_s = rows["time_s"].min() - slot_s  # The end of the warm-up.
    changes = np.unique(
        np.ceil(np.round((np.array(_event_times_s(context)) - start_s) / slot_s, 6))
    )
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
    run["x"], recovery["x"] = start_s + run["middle"] * slot_s, recovery["middle"] - first + 0.5
    for ax, segments in (whole, run), (after, recovery):
        ax.grid(axis="y")
        for name, curve in context.by_policy(segments).items():
            axes.line(ax, curve, "x", "mean", canvas.styles[name] | {"label": name})
            canvas.add_to_legend(name, canvas.styles[name])
    for at in changes:
        whole.axvline(start_s + at * slot_s, label="Change", **DASHED_GUIDE)
    canvas.add_to_legend("Change", DASHED_GUIDE)
    whole.set(xlabel="Time (s)", ylabel=context.title("throughput"))
    after.set_xlabel(f"Slots since the {'first change' if len(changes) > 1 else 'change'}")
    axes.log_scale(after, "x", 1, following - first)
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
