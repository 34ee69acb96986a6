"""Draw the figure of docs/which-policy.md: `python -m benchmarks.which_policy`."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colors, rc_context
from matplotlib.figure import Figure

from benchmarks import grounds
from benchmarks.timing import Tables

SEED, DRAWN, REPLICATIONS = 2029, 10, 3
FIGURE = Path(__file__).parents[1] / "docs" / "which-policy.svg"
EVERYWHERE = ["tracker", "imed-probe", "ucbp"]
CHOOSERS = [*EVERYWHERE, "thompson", "kl-ucb", "sw-ucb", "glr-klucb", "sticky", "scan", "periodic"]
INFORMED = ["mctopm", "oracle", "sequential", "whittle"]


def draw_independent(rng: np.random.Generator) -> Tables:
    tables = grounds.draw_slow_fading(rng)
    del tables["channels"][0]["doppler_hz"]
    return tables


SITUATIONS = {
    "Independent\nslots": (draw_independent, [*CHOOSERS, "oracle"]),
    "Several\nprobes a slot": (grounds.draw_probes, [*CHOOSERS, "oracle", "sequential"]),
    "Slow\nfading": (grounds.draw_slow_fading, [*CHOOSERS, "oracle"]),
    "Two-state\nchains": (grounds.draw_two_state, [*CHOOSERS[:-2], "oracle", "whittle"]),
    "Changing\nchannels": (grounds.draw_changing, CHOOSERS[:-2]),
    "Several\nplayers": (grounds.draw_players, [*EVERYWHERE, "kl-ucb", "sticky", "mctopm"]),
    "One CSMA\nlink": (grounds.draw_link, [*EVERYWHERE, *grounds.RATE_CONTROLLERS]),
}


def shortfalls(draw: grounds.Draw, policies: list[str]) -> pd.Series:
    """By how much each policy's reward is under each scenario's best, in percent, as a mean."""
    rewards = []
    for tables in map(draw, np.random.default_rng(SEED).spawn(DRAWN)):
        tables["run"]["replications"] = REPLICATIONS
        rewards.append([grounds.played(tables, policy).reward for policy in policies])
    return pd.Series(100 * (1 - rewards / np.max(rewards, axis=1, keepdims=True)).mean(0), policies)


def main() -> None:
    table = pd.DataFrame({title: shortfalls(*case) for title, case in SITUATIONS.items()})
    table = table.loc[[*CHOOSERS, *grounds.RATE_CONTROLLERS, *INFORMED]]
    print(table.round(2).to_string())
    figure = Figure(figsize=(8.5, 6.5), layout="constrained")
    axes = figure.subplots()
    axes.pcolormesh(table, cmap="Blues_r", norm=colors.SymLogNorm(1, vmin=0, vmax=50), ec="white")
    for (row, column), value in np.ndenumerate(table):
        text, colour = "" if np.isnan(value) else f"{value:.1f}", "white" if value < 2 else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
    names = [f"{name} *" if name in INFORMED else name for name in table.index]
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set_xticks(np.arange(len(table.columns)) + 0.5, table.columns)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set(ylim=(len(names), 0), frame_on=False, xlabel="* is told more than a learner is")
    axes.set_title("Reward short of the best policy's, in percent", pad=12)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "channelsim"}):
        figure.savefig(FIGURE, metadata={"Date": None})


if __name__ == "__main__":
    main()
