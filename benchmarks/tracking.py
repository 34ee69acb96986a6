"""What `tracker` earns: `python -m benchmarks.tracking [TABLE ...]`."""

from itertools import product
from typing import Any

import numpy as np

import channelsim
from benchmarks.grounds import GROUNDS, TOP_RATE, TRACKER, TWIN, Ground, gap_closed, over_oracle
from benchmarks.timing import Tables, print_table, tables_command

SLOTS, DRAWN = 100_000, 40
Band = tuple[int, float, float]
"""How many Rayleigh channels, and their least and greatest mean SNR in dB."""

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


def scenario(band: Band, link: str, doppler: float | None, seed: int) -> Tables:
    """`doppler` is Doppler x slot, or None for independent slots. A probe costs 2% of the top."""
    channels = {"model": "rayleigh", "mean_snr_db": np.linspace(*band[1:], band[0]).tolist()}
    return {
        "run": {"slots": SLOTS, "replications": 3, "seed": seed},
        "link": {"model": link},
        "probe": {"cost": 0.02 * TOP_RATE[link]},
        "channels": [channels | ({} if doppler is None else {"doppler_hz": 1000 * doppler})],
        "policies": ["tracker"],
    }


def describe(band: Band) -> str:
    count, least, greatest = band
    return f"{count} at {least} dB" if least == greatest else f"{count}, {least} to {greatest} dB"


def headings(dopplers: list[float | None]) -> list[str]:
    return ["Independent" if each is None else str(each) for each in dopplers]


def mean_rates(tables: Tables) -> list[float]:
    return sorted(each["mean_rate"] for each in channelsim.analyze(tables)["channels"])


def grounds(seed: int) -> None:
    """The tracker against each specialist, on scenarios drawn at random."""

    def row(ground: Ground) -> list[Any]:
        scores = ground.scores(seed, DRAWN)
        worst = scores.max() if ground.is_regret else scores.min()
        missed = scores > ground.target if ground.is_regret else scores < ground.target
        figures = scores.mean(), np.exp(np.log(scores.clip(0.01)).mean()), worst
        return [ground.title, ground.target, *map("{:.3f}".format, figures), missed.sum()]

    headings = ["Ground", "Target", "Mean", "Geometric mean", "Worst", f"Missed, of {DRAWN}"]
    print_table(headings, map(row, GROUNDS.values()))


def memory(seed: int) -> None:
    """The share of the gap from the oracle to the genie closed; on independent slots, the loss."""
    dopplers: list[float | None] = [0.0002, 0.001, 0.005, 0.01, 0.02, None]

    def cell(band: Band, link: str, doppler: float | None) -> str:
        tables = scenario(band, link, doppler, seed)
        return f"{1 - over_oracle(tables):.2%}" if doppler is None else f"{gap_closed(tables):.1%}"

    rows = (
        [describe(band), link, *(cell(band, link, each) for each in dopplers)]
        for link, band in product(TOP_RATE, BANDS)
    )
    print_table(["Channels", "Link", *headings(dopplers)], rows)


def imperfect(seed: int) -> None:
    """The reward of the tracker, and of its twin, over the oracle's; 8 channels, 10 to 22 dB."""
    dopplers: list[float | None] = [0.005, 0.05, None]

    def cell(link: str, adaptation: str, noise_db: float, doppler: float | None) -> str:
        tables = scenario((8, 10, 22), link, doppler, seed)
        tables["link"]["adaptation"], tables["probe"]["noise_db"] = adaptation, noise_db
        return f"{over_oracle(tables, TRACKER):.3f} ({over_oracle(tables, TWIN):.3f})"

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


main = tables_command(
    (grounds, memory, imperfect, sharing), 2029, "The tracker's constants were chosen on seed 1."
)

if __name__ == "__main__":
    main()
