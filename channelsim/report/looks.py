"""One colour and one marker a policy, throughout a report."""

from typing import Any

from channelsim.study.results import Results

Look = dict[str, Any]
"""Keyword arguments of `Axes.plot`."""

# Okabe and Ito's colours, then some of Tol's: both sets are made for colour-blind readers.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#117733", "#AA4499", "#661100"),
)
_MARKERS = "os^Dv<>PXph*d"
_TWIN: Look = {"linestyle": (0, (3.5, 1.8)), "markerfacecolor": "white"}

BENCHMARKS: dict[str, tuple[str, Look]] = {
    "genie_reward": ("Genie", {"color": "0.25", "linestyle": (0, (1, 1.6))}),
    "oracle_reward": ("Oracle benchmark", {"color": "black", "linestyle": (0, (6, 1.5, 1, 1.5))}),
    "no_probe_reward": ("No-probe benchmark", {"color": "0.6", "linestyle": "-"}),
}
GUIDE: Look = {"color": "0.35", "linewidth": 0.6, "zorder": 1.5}


def policy_looks(results: Results) -> dict[str, Look]:
    """In the legend's order: each twin follows its learner, dashed and hollow."""
    gains = results.gains
    twins = dict(zip(gains["policy"], gains["versus"], strict=True)) if len(gains) else {}
    leads = [name for name in results.summary["policy"].unique() if name not in twins.values()]
    looks: dict[str, Look] = {}
    for place, name in enumerate(leads):
        colour, marker = _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]
        looks[name] = {"color": colour, "marker": marker, "linestyle": "-"}
        for twin in gains["versus"][gains["policy"] == name].unique() if name in twins else ():
            looks.setdefault(twin, looks[name] | _TWIN)
    return looks
