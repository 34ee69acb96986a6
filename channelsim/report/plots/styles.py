"""One colour and one marker a policy, throughout a report."""

from typing import Any

from channelsim.results.stored import Results

Look = dict[str, Any]
"""Keyword arguments of `Axes.plot`."""

# Okabe and Ito's colours, then some of Tol's: both sets are made for colour-blind readers.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#117733", "#AA4499", "#661100"),
)
_MARKERS = "os^Dv<>PXph*d"
_TWIN: Look = {"linestyle": (0, (3.5, 1.8)), "markerfacecolor": "white"}

_GENIE: Look = {"color": "0.25", "linestyle": (0, (1, 1.6)), "zorder": 1.8}
_ORACLE: Look = {"color": "black", "linestyle": (0, (6, 1.5, 1, 1.5)), "zorder": 1.8}
_NO_PROBE: Look = {"color": "0.65", "zorder": 1.7}

BENCHMARKS = {
    "genie_reward": ("Genie", _GENIE),
    "oracle_reward": ("Oracle benchmark", _ORACLE),
    "no_probe_reward": ("No-probe benchmark", _NO_PROBE),
}
GUIDE: Look = {"color": "0.35", "linewidth": 0.6, "zorder": 1.5}
DASHED_GUIDE: Look = GUIDE | {"linestyle": (0, (5, 3))}


def policy_looks(results: Results) -> dict[str, Look]:
    """In the legend's order: each twin follows its learner, dashed and hollow."""
    gains = results.gains
    gains = gains[gains["versus_twin"]] if "versus_twin" in gains else gains
    twins = dict(zip(gains["policy"], gains["versus"], strict=True)) if len(gains) else {}
    leads = [name for name in results.summary["policy"].unique() if name not in twins.values()]
    looks: dict[str, Look] = {}
    for place, name in enumerate(leads):
        colour, marker = _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]
        looks[name] = {"color": colour, "marker": marker, "linestyle": "-"}
        for twin in gains["versus"][gains["policy"] == name].unique() if name in twins else ():
            looks.setdefault(twin, looks[name] | _TWIN)
    return looks
