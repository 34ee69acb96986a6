"""What `tracker` earns, how it shares a band, follows change, and how fast it is, in Markdown."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

import channelsim
from benchmarks.timing import Tables, print_table, tables_command
from channelsim.core.arrays import Floats
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.media import new_run
from channelsim.sim.world import World

SLOTS = 100_000
TWIN = {"name": "tracker", "probing": False, "label": "twin"}
TOP_RATE = {"wifi6": 143.4, "shannon": 332.2}
WINDOW = 100
Band = tuple[int, float, float]
"""How many Rayleigh channels, and their least and greatest mean SNR in dB."""
Rows = Iterator[list[Any]]

BANDS: list[Band] = [
    (4, 15, 15),
    (4, 0, 20),
    (4, -10, 20),
    (6, 30, 30),
    (8, 5, 5),
    (8, 10, 22),
    (12, 12, 16),
    (16, 5, 25),
    (16, 18, 18),
    (16, 5, 5),
    (16, 0, 0),
]


def scenario(band: Band, link: str, doppler: float | None, seed: int, **tables: Any) -> Tables:
    """`doppler` is Doppler x slot, or None for independent slots. A probe costs 2% of the top."""
    channels = {"model": "rayleigh", "mean_snr_db": np.linspace(*band[1:], band[0]).tolist()}
    return {
        "run": {"slots": SLOTS, "replications": 3, "seed": seed},
        "link": {"model": link},
        "probe": {"cost": 0.02 * TOP_RATE[link]},
        "channels": [channels | ({} if doppler is None else {"doppler_hz": 1000 * doppler})],
        "policies": ["tracker"],
    } | tables


def describe(band: Band) -> str:
    count, least, greatest = band
    return f"{count} at {least} dB" if least == greatest else f"{count}, {least} to {greatest} dB"


def headings(dopplers: list[float | None]) -> list[str]:
    return ["Independent" if each is None else str(each) for each in dopplers]


def summary(tables: Tables) -> Any:
    return channelsim.run(tables, workers=1, quiet=True).summary.set_index("policy")


def mean_rates(tables: Tables) -> list[float]:
    return sorted(each["mean_rate"] for each in channelsim.analyze(tables)["channels"])


def oracle_on_same_fading(row: Any) -> Any:
    return row["reward"] + row["regret"] / SLOTS


def memory(seed: int) -> None:
    """The share of the gap from the oracle to the genie closed; on independent slots, the loss."""
    dopplers: list[float | None] = [0.0002, 0.001, 0.005, 0.01, 0.02, None]

    def cell(band: Band, link: str, doppler: float | None) -> str:
        row = summary(scenario(band, link, doppler, seed)).loc["tracker"]
        oracle = oracle_on_same_fading(row)
        if doppler is None:
            return f"{1 - row['reward'] / oracle:.2%}"
        return f"{(row['reward'] - oracle) / (row['genie_reward'] - oracle):.1%}"

    rows = (
        [describe(band), link, *(cell(band, link, each) for each in dopplers)]
        for link, band in product(TOP_RATE, BANDS)
    )
    print_table(["Channels", "Link", *headings(dopplers)], rows)


def against_sticky(seed: int) -> None:
    """The reward of the tracker, and of its twin, over that of sticky at its best threshold."""
    dopplers: list[float | None] = [0.0002, 0.002, 0.02, 0.1, 0.38, None]
    bands: list[Band] = [(4, 15, 15), (6, 30, 30), (8, 10, 22), (16, 18, 18), (16, 0, 0)]

    def cell(band: Band, link: str, doppler: float | None) -> str:
        tables = scenario(band, link, doppler, seed)
        # Close enough together to part any two Wi-Fi rates.
        thresholds = np.linspace(0.1, min(mean_rates(tables)[-1] + 70, TOP_RATE[link] - 0.1), 30)
        sticky = [{"name": "sticky", "threshold_mbps": at, "label": str(at)} for at in thresholds]
        reward = summary(tables | {"policies": ["tracker", TWIN, *sticky]})["reward"]
        best = reward.drop(["tracker", "twin"]).max()
        return f"{reward['tracker'] / best:.3f} ({reward['twin'] / best:.3f})"

    rows = (
        [describe(band), link, *(cell(band, link, each) for each in dopplers)]
        for link, band in product(TOP_RATE, bands)
    )
    print_table(["Channels", "Link", *headings(dopplers)], rows)


def imperfect(seed: int) -> None:
    """The reward of the tracker, and of its twin, over the oracle's; 8 channels, 10 to 22 dB."""
    dopplers: list[float | None] = [0.005, 0.05, None]

    def cell(link: str, adaptation: str, noise_db: float, doppler: float | None) -> str:
        tables = scenario((8, 10, 22), link, doppler, seed, policies=["tracker", TWIN])
        tables["link"]["adaptation"], tables["probe"]["noise_db"] = adaptation, noise_db
        rows = summary(tables)
        ratio = rows["reward"] / oracle_on_same_fading(rows)
        return f"{ratio['tracker']:.3f} ({ratio['twin']:.3f})"

    rows = (
        [*case, *(cell(*case, each) for each in dopplers)]
        for case in product(TOP_RATE, ["ideal", "measured"], [0, 3, 10])
    )
    print_table(["Link", "Adaptation", "Noise (dB)", *headings(dopplers)], rows)


def sharing(seed: int) -> None:
    """The reward over the sum of the n best channels' mean rates: the mean run (the worst of 5)."""
    dopplers: list[float | None] = [0.001, 0.01, 0.1, None]
    cases: list[tuple[int, Band]] = [
        (2, (2, 15, 15)),
        (4, (4, 5, 5)),
        (8, (8, 8, 24)),
        (16, (16, 18, 18)),
        (7, (8, 12, 12)),
        (3, (8, 8, 24)),
        (4, (16, 15, 15)),
    ]

    def cell(transmitters: int, band: Band, link: str, doppler: float | None) -> str:
        tables = scenario(band, link, doppler, seed)
        best = sum(mean_rates(tables)[-transmitters:])
        tables["network"], tables["run"]["replications"] = {"transmitters": transmitters}, 5
        shares = channelsim.run(tables, workers=1, quiet=True).replications["reward"] / best
        return f"{shares.mean():.0%} ({shares.min():.0%})"

    rows = (
        [n, describe(band), link, *(cell(n, band, link, each) for each in dopplers)]
        for link, (n, band) in product(TOP_RATE, cases)
    )
    print_table(["Transmitters", "Channels", "Link", *headings(dopplers)], rows)


def mean_rewards(tables: Tables, replications: int = 100) -> Floats:
    """Each slot's reward, averaged over replications."""
    loaded = channelsim.load_scenario(tables)
    total = np.zeros(loaded.run.slots)
    for replication in range(replications):
        world = World(loaded, replication)
        run = new_run(world, Benchmark(loaded, world), loaded.policies[0])

        def add(start: int, stop: int, run: Any = run) -> None:
            played = run.slots(0, start, stop)
            total[played.slot - 1] += played.reward

        run.listeners.append(add)
        world.run()
    return total / replications


def slots_to_recover(tables: Tables, channel: int, new_db: float, before: int, after: int) -> str:
    """From the change to the start of the first 100 slots whose mean is within 5% of the oracle."""
    entry = tables["channels"][0]
    means = [new_db if i == channel else old for i, old in enumerate(entry["mean_snr_db"])]
    oracle = channelsim.analyze(tables | {"channels": [entry | {"mean_snr_db": means}]})[
        "oracle_reward"
    ]
    event = {"at_s": before / 1000, "channel": f"ch{channel}", "mean_snr_db": new_db}
    run = tables["run"] | {"slots": before + after}
    rewards = mean_rewards(tables | {"run": run, "events": [event]})[before:]
    back = np.convolve(rewards, np.ones(WINDOW) / WINDOW, "valid") >= 0.95 * oracle
    return f"{back.argmax():,}" if back.any() else f"over {after:,}"


def change(seed: int) -> None:
    """Slots until 100 begin whose mean reward, over 100 runs, is within 5% of the new oracle's."""
    cases: list[tuple[Band, str, int, float, int]] = [
        ((4, 10, 22), "wifi6", 3, 0, 20_000),
        ((4, 10, 22), "wifi6", 3, 0, 2_000),
        ((3, 12, 20), "wifi6", 2, 10, 20_000),
        ((8, 0, 10), "wifi6", 7, -10, 20_000),
        ((16, 5, 25), "wifi6", 15, 5, 20_000),
        ((8, 10, 22), "shannon", 7, 4, 20_000),
        ((4, 5, 15), "wifi6", 0, 25, 20_000),
        ((16, 5, 18), "shannon", 0, 28, 20_000),
    ]

    def rows() -> Rows:
        for (band, link, channel, new_db, before), doppler in product(cases, [0.01, None]):
            what = f"{'best' if channel else 'worst'} to {new_db} dB in slot {before:,}"
            row = [describe(band), link, what, *headings([doppler])]
            for policy in "tracker", "ucbp":
                tables = scenario(band, link, doppler, seed, policies=[policy])
                row.append(slots_to_recover(tables, channel, new_db, before, 20_000))
            yield row

    print_table(["Channels", "Link", "Change", "Doppler x slot", "`tracker`", "`ucbp`"], rows())


main = tables_command(
    (memory, against_sticky, imperfect, sharing, change),
    100,
    "The tracker's constants were chosen on seed 1.",
)

if __name__ == "__main__":
    main()
