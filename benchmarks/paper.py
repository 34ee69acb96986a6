"""The paper's claims, measured: `python -m benchmarks.paper`."""

from typing import Any

import numpy as np

import channelsim
from benchmarks.timing import Tables, movielens, print_table, rayleigh, sized
from channelsim.core.wording import with_interval

UNSCALED = 3 / 4**2
"""The α at which R sqrt(α ln t / N) is the paper's bonus as written, on ratings of 1 to 5."""


def summary(tables: Tables, slots: int, replications: int, **sweep: Any) -> Any:
    return channelsim.run(sized(tables, slots, replications) | {"sweep": sweep}, quiet=True).summary


def cell(row: Any, name: str = "regret") -> str:
    return with_interval(row[name], row[f"{name}_ci"])


def coins(channels: int) -> Tables:
    """Two coins worth probing and any number of poor ones, so that every gap is large."""
    biases = [0.6, 0.5] + [0.15] * (channels - 2)
    entries = [{"model": "discrete", "values": [0, 1], "weights": [1 - p, p]} for p in biases]
    return {"channels": entries, "probe": {"cost": 0.05}, "policies": ["ucbp", "ucb-naive-probe"]}


def on_movielens() -> None:
    policies = [
        {"name": name, "exploration": alpha, "label": f"{name}{suffix}"}
        for name in ("ucb-naive-probe", "ucbp")
        for alpha, suffix in ((3, ""), (UNSCALED, ", unscaled"))
    ]
    columns = [
        summary(
            movielens(cost=cost) | {"policies": [*policies, "thompson", "imed-probe"]}, 500_000, 40
        )
        for cost in (0, 0.3, 1)
    ]
    rows = [["ν*", *(f"{own.oracle_reward[0]:.6f}" for own in columns)]]
    rows += [[p, *(cell(own.iloc[i]) for own in columns)] for i, p in enumerate(columns[0].policy)]
    print_table(["Regret after 500,000 slots", "c = 0", "c = 0.3", "c = 1"], rows)


def growth_with_time() -> None:
    rows = []
    for slots in 10**4, 10**5, 10**6, 10**7, 10**8:
        ucbp, naive = summary(coins(4), slots, 10).to_dict("records")
        film = summary(movielens(), slots, 4).iloc[0]
        per_log = [f"{own['regret'] / np.log(slots):,.0f}" for own in (ucbp, naive, film)]
        rows.append([f"{slots:,}", cell(ucbp), *per_log])
    headings = ["`ucbp`, regret", "`ucbp`, over ln T", "naive, over ln T", "MovieLens, over ln T"]
    print_table(["T", *headings], rows)


def growth_with_channels() -> None:
    counts = [4, 8, 16, 32]
    found = [summary(coins(channels), 10**7, 6) for channels in counts]
    rows = [[k, cell(own.iloc[0]), cell(own.iloc[1])] for k, own in zip(counts, found, strict=True)]
    slopes = np.diff(np.log2([own.regret for own in found[-2:]]), axis=0)[0]
    print_table(["K", "`ucbp`", "naive"], [*rows, ["Exponent, 16 to 32", *slopes.round(2)]])


def parts_and_bound() -> None:
    rows = []
    for link in "wifi6", "shannon":
        for slots in 10**4, 10**5, 10**6, 10**7:
            tables = rayleigh(4, link=link)
            row = summary(tables, slots, 20).iloc[0]
            bound = channelsim.analyze(sized(tables, slots))["action_regret_bound"]
            parts = cell(row, "action_regret"), cell(row, "reference_regret")
            rows.append([f"`{link}`", f"{slots:,}", *parts, f"{bound / row['action_regret']:,.0f}"])
    print_table(
        ["Rates", "T", "Action regret", "Reference regret", "Bound over action regret"], rows
    )


def line_of_sight() -> None:
    rows = []
    for slots in 10**5, 10**6, 10**7:
        settings = {"run.slots": slots, "policies": ["ucbp", "imed-probe"]}
        found = channelsim.run("scenarios/line-of-sight.toml", set=settings, quiet=True).summary
        rows.append([f"{slots:,}", cell(found.iloc[0]), cell(found.iloc[1])])
    print_table(["T, line of sight", "`ucbp`", "`imed-probe`"], rows)


if __name__ == "__main__":
    for part in (
        on_movielens,
        growth_with_time,
        growth_with_channels,
        parts_and_bound,
        line_of_sight,
    ):
        part()
