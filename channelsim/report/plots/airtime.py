"""Under CSMA: where the transmitters' time goes, and a few milliseconds of it in detail."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from channelsim.core.arrays import Ints
from channelsim.core.wording import swept_value
from channelsim.report.context import Context, has_values
from channelsim.report.plots import axes
from channelsim.report.plots.canvas import Canvas, height_inches, width_inches
from channelsim.report.plots.style import FONT_POINTS, PaperFigure, Style

_DATA: Style = {"facecolor": "#0072B2"}
_LOST: Style = {"facecolor": "#D55E00"}
_PROBE: Style = {"facecolor": "#009E73"}
_RETUNING: Style = {"facecolor": "#CC79A7"}
_WAITING: Style = {"facecolor": "0.88"}
_SHARES = {
    "Data": _DATA,
    "Lost data": _LOST,
    "Probing": _PROBE,
    "Retuning": _RETUNING,
    "Waiting": _WAITING,
}
# Each activity's name in the legend, its style, and its height in a lane.
_SPANS: dict[str, tuple[str, Style, float]] = {
    "backoff": ("DIFS and backoff", {"facecolor": "0.2"}, 0.3),
    "frozen": ("Backoff frozen", {"facecolor": "0.8"}, 0.1),
    "retuning": ("Retuning", _RETUNING, 0.45),
    "probe": ("Probe", _PROBE, 0.7),
    "data": ("Data", _DATA, 0.7),
    "faded probe": ("Faded probe", {"facecolor": "#A6DDCE"}, 0.7),
    "faded data": ("Faded data", {"facecolor": "#A6CEE4"}, 0.7),
    "collided probe": ("Collision", _LOST, 0.7),
    "collided data": ("Collision", _LOST, 0.7),
}
_MOST_BARS, _MOST_LANES = 24, 20


def airtime(context: Context) -> PaperFigure | None:
    """Plot a stacked bar of shares for each policy, at each swept value if they fit."""
    summary, key = context.results.summary, context.sweep.axis
    if not has_values(summary, "airtime_data"):
        return None
    rows = context.at_point(summary, key).dropna(subset="airtime_data")
    if len(rows) > _MOST_BARS:
        rows, key = context.at_point(rows), None
    if rows.empty:
        return None
    rows = pd.concat(context.by_policy(rows).values())
    names = list(rows["policy"] + (", " + rows[key].map(swept_value) if key else ""))
    others = ["lost_airtime", "airtime_probing", "airtime_switching", "airtime_waiting"]
    shares = np.c_[rows["airtime_data"] - rows["lost_airtime"], rows[others]]
    # In a crowd nearly all of a transmitter's time is waiting.
    active = shares[:, :-1] / np.maximum(shares[:, :-1].sum(axis=1, keepdims=True), 1e-300)

    canvas = Canvas(context, columns=2, sharey=True)
    titles = "Share of a transmitter's time", "The same without waiting"
    for ax, parts, title in zip(canvas.panels, (shares, active), titles, strict=True):
        lefts = parts.cumsum(axis=1) - parts
        for widths, left, (label, style) in zip(parts.T, lefts.T, _SHARES.items(), strict=False):
            if widths.any():
                ax.barh(range(len(names)), widths, 0.72, left, label=label, **style)
                canvas.add_to_legend(label, Patch(**style))
        ax.set(xlim=(0, 1), xlabel=title)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.tick_params(axis="y", length=0)
    canvas.height = 0.6 + axes.label_rows(canvas, canvas.panels[0], names, 0.18, most=7)
    caption = "Where the air goes. Data and probes include their answers; lost data has none."
    whose = " Of the first transmitter." * context.has_neighbours
    heading = f"A bar for each policy and value of {key}" if key else ""
    return canvas.finish(caption + whose, context.sweep.held(key), heading)


def timeline(context: Context) -> PaperFigure | None:
    """Plot a panel for each of up to two policies, with a lane for each transmitter."""
    if (table := context.results.timeline).empty:
        return None
    policies = list(context.by_policy(table).items())
    policies.sort(key=lambda policy: not policy[1]["activity"].str.contains("probe").any())
    lanes, origin_s = np.unique(table["transmitter"])[:_MOST_LANES], table["start_s"].min()
    canvas = Canvas(context, rows=len(policies[:2]), wide=True, sharex=True)
    canvas.height = 0.4
    for ax, (name, rows) in zip(canvas.panels, policies, strict=False):
        start_ms, end_ms = ((rows[column] - origin_s) * 1e3 for column in ("start_s", "end_s"))
        spans = _with_freezes(rows.assign(start=start_ms, end=end_ms), lanes)
        ax.set(ylabel="Transmitter", xlim=(0, (table["end_s"].max() - origin_s) * 1e3))
        _draw_spans(canvas, ax, spans.assign(lane=lanes.searchsorted(spans["transmitter"])))
        ax.set_title(title := canvas.text(name, 5), loc="left")
        height = axes.label_rows(canvas, ax, lanes.tolist(), 0.15, most=4)
        canvas.height += max(height, 0.7) + height_inches(title) + 0.12
        ax.spines["left"].set_visible(False)
        ax.tick_params(axis="y", length=0)
    ax.set_xlabel("Time (ms)")
    caption = (
        "The last milliseconds of the first replication. A backoff counts down only while its "
        "channel is idle. Gaps are timeouts, idling or an empty queue."
    )
    count = table["transmitter"].nunique()
    heading = f"The first {len(lanes)} of {count} transmitters" if len(lanes) < count else ""
    first = table.head(1).to_dict("records")[0]
    return canvas.finish(caption, {key: first[key] for key in context.sweep.point}, heading)


def _with_freezes(spans: pd.DataFrame, transmitters: Ints) -> pd.DataFrame:
    """These transmitters' spans, with each backoff `frozen` while its channel carries a frame."""
    shown = spans[spans["transmitter"].isin(transmitters)]
    backoffs = shown[shown["activity"] == "backoff"]
    parts = [shown.drop(backoffs.index), backoffs.assign(activity="frozen")]
    frames = spans[~spans["activity"].isin(["backoff", "retuning"])].sort_values("start")
    for channel, waits in backoffs.groupby("channel"):
        busy = frames[frames["channel"] == channel]
        idle = {
            "idle_from": np.r_[0, busy["end"].cummax()],
            "idle_to": np.r_[busy["start"], np.inf],
        }
        pairs = waits.merge(pd.DataFrame(idle).query("idle_from < idle_to"), how="cross")
        pairs["start"] = np.maximum(pairs["start"], pairs["idle_from"])
        pairs["end"] = np.minimum(pairs["end"], pairs["idle_to"])
        parts.append(pairs[pairs["end"] - pairs["start"] > 1e-6])
    return pd.concat(parts)


def _draw_spans(canvas: Canvas, ax: Axes, spans: pd.DataFrame) -> None:
    has_several_channels = spans["channel"].nunique() > 1
    for activity, (label, style, height) in _SPANS.items():
        if (rows := spans[spans["activity"] == activity]).empty:
            continue
        lane, start, end = (rows[column].to_numpy(float) for column in ("lane", "start", "end"))
        top, foot = lane - height / 2, lane + height / 2
        corners = np.array([[start, foot], [start, top], [end, top], [end, foot]])
        bars = PolyCollection(list(corners.transpose(2, 0, 1)), label=activity, **style)
        ax.add_collection(bars).set_zorder(1 + height)
        canvas.add_to_legend(label, Patch(**style))
        if has_several_channels and activity.endswith("data"):
            _name_channels(canvas, ax, rows, "black" if activity == "faded data" else "white")


def _name_channels(canvas: Canvas, ax: Axes, frames: pd.DataFrame, colour: str) -> None:
    """Write each frame's channel on it, where that fits."""
    inches_per_ms = (canvas.width - 0.6) / ax.get_xlim()[1]
    for frame in frames.to_dict("records"):
        name, start, end = canvas.text(frame["channel"], 9), frame["start"], frame["end"]
        if width_inches(name) * 7 / FONT_POINTS < (end - start) * inches_per_ms:
            place: Style = {"ha": "center", "va": "center_baseline", "in_layout": False}
            ax.text((start + end) / 2, frame["lane"], name, size=6.5, color=colour, **place)
