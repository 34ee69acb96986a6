"""How studies scale: `python -m benchmarks.studies`, on two idle cores or more."""

import time
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

import channelsim
from benchmarks.timing import cli_run, print_table, rayleigh, sized

STUDY = rayleigh(8, doppler_hz=20) | {"policies": ["ucbp", "imed-probe"]}


def workers() -> Iterator[list[Any]]:
    long = sized(STUDY, 10_000_000, 80)
    one, two = (cli_run(long, "--no-report", "--workers", n, repeats=1).wall_s for n in (1, 2))
    yield ["160 runs of 10⁷ slots", f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}x"]


def small_runs() -> Iterator[list[Any]]:
    shapes = {
        "1,000 replications": (1000, {}),
        "10,000 replications": (10_000, {}),
        "100 points x 100 replications": (
            100,
            {"channels.offset_db": [i / 10 for i in range(100)]},
        ),
        "10,000 mean SNRs": (1, {"channels.offset_db": [i / 1000 for i in range(10_000)]}),
        "10,000 costs": (1, {"probe.cost": [i / 1000 for i in range(10_000)]}),
    }
    for slots in 1000, 10_000:
        for title, (replications, sweep) in shapes.items():
            tables = sized(rayleigh(8, doppler_hz=20), slots, replications) | {"sweep": sweep}
            with TemporaryDirectory() as folder:  # With none, it would write no tables.
                began = time.perf_counter()
                results = channelsim.run(tables, out=folder, workers=1, quiet=True)
                seconds = time.perf_counter() - began
            outside = 1 - results.manifest["simulation_seconds"] / seconds
            peak_mb = cli_run(tables, repeats=1).peak_mb
            yield [title, f"{slots:,}", f"{seconds:.1f} s", f"{outside:.0%}", f"{peak_mb:.0f} MB"]


if __name__ == "__main__":
    channelsim.run(sized(STUDY, 1), quiet=True)  # Compiles.
    print_table(["Study", "One worker", "Two", "Ratio (at least 1.8)"], workers())
    print_table(["Study", "Slots", "Time", "Outside simulation", "Peak memory"], small_runs())
