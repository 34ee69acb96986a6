"""What a user waits for besides the slots: `python -m benchmarks.waits [PART ...]`.

It wants two idle cores.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import channelsim
import channelsim.report
from benchmarks.timing import (
    CHANNELSIM,
    baseline_ns,
    cli_run,
    cpu_seconds,
    measure,
    moving,
    print_table,
    rayleigh,
    sized,
    tables_command,
    write_scenario,
    write_trace,
)

README_STUDY = Path(__file__).parents[1] / "scenarios" / "probing-cost.toml"


def start_up() -> None:
    """Whole commands."""

    def row(title: str, target: Any, wall_s: Callable[[], float]) -> list[Any]:
        imports_s = measure([sys.executable, "-c", "import numpy, numba, pandas"], 5).wall_s
        seconds = wall_s()
        return [title, f"{seconds:.1f}", f"{seconds / imports_s:.1f}x", target]

    small = sized(rayleigh(4), 10_000, 10)
    with TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=f"{folder}/cache"):
        study = [
            *CHANNELSIM,
            "run",
            README_STUDY,
            "--out",
            f"{folder}/out",
            "--overwrite",
            "--quiet",
        ]
        cases = [
            ("The README's study, with an empty cache", "25x", lambda: measure(study).wall_s),
            ("The same, once compiled", "", lambda: measure(study).wall_s),
            (
                "A small run with its report",
                "3x",
                lambda: cli_run(small, "--quiet", repeats=5).wall_s,
            ),
            ("The same without", "3x", lambda: cli_run(small, "--no-report", repeats=5).wall_s),
            ("`--help`", "0.5x", lambda: measure([*CHANNELSIM, "--help"], 5).wall_s),
        ]
        headings = ["Command", "Seconds", "Times `import numpy, numba, pandas`", "At most"]
        print_table(headings, (row(*case) for case in cases))


def wake_up_us(act: Callable[[channelsim.Simulation], object], slots: int) -> float:
    """A slot of `ucbp`, after which a user's process wakes and acts."""
    simulation = channelsim.Simulation(sized(moving(), slots))

    def process() -> Iterator[Any]:
        while True:
            yield simulation.env.timeout(1)
            act(simulation)

    simulation.env.process(process())
    simulation.env.run(until=2)  # Compiles.
    began = time.process_time()
    simulation.run()
    return (time.process_time() - began) / (slots - 2) * 1e6


def wake_up() -> None:
    """A user's SimPy process."""

    def row(title: str, act: Any, slots: int) -> list[str]:
        reference_us, us = baseline_ns() / 1e3, min(wake_up_us(act, slots) for _ in range(3))
        return [title, f"{us:.0f}", f"{us / reference_us:.1f}"]

    cases = [
        ("Does nothing", lambda _: None, 20_000),
        ("Reads `last_slot`", channelsim.Simulation.last_slot, 20_000),
        ("Sets the probe's cost", lambda own: own.set_probe_cost(own.env.now % 2), 2000),
        ("Sets a channel", lambda own: own.set_channel("ch0", offset_db=own.env.now % 2), 2000),
    ]
    print_table(
        ["A process that", "µs a wake-up", "Baseline slots"], (row(*case) for case in cases)
    )


def command_rows(folder: Path) -> Iterator[list[Any]]:
    def both(title: str, arguments: list[Any], call: Any) -> list[Any]:
        cli_s = measure([*CHANNELSIM, *arguments], 2).wall_s
        return [title, f"{cli_s:.2f}", f"{cpu_seconds(call, repeats=1):.2f}"]

    for channels in 4, 1024:
        path = write_scenario(sized(rayleigh(channels, link="shannon"), 1000), folder)
        yield both(
            f"`analyze`, {channels:,} channels",
            ["analyze", path],
            partial(channelsim.analyze, path),
        )
    for slots in 1000, 1_000_000:
        path = write_scenario(sized(moving(), slots), folder)
        for out in folder / "snr.csv", folder / "snr.parquet":
            title = f"`export`, {slots:,} slots x 16, {out.suffix}"
            write = partial(channelsim.export, path, out, overwrite=True)
            yield both(title, ["export", path, "--out", out, "--overwrite"], write)
        out = folder / "results"
        arguments = [
            "run",
            path,
            "--out",
            out,
            "--overwrite",
            "--no-report",
            "--quiet",
            "--log-slots",
        ]
        call = partial(channelsim.run, path, out=out, overwrite=True, log_slots=True, quiet=True)
        yield both(f"`run --log-slots`, {slots:,} slots", arguments, call)
        path = write_scenario(sized(write_trace(folder, slots), 1000), folder)
        yield both(
            f"`analyze`, a trace of {slots:,} x 16",
            ["analyze", path],
            partial(channelsim.analyze, path),
        )
    for channels, costs in (4, 1), (64, 40):
        tables = sized(rayleigh(channels), 2000, 3) | {"policies": ["ucbp", "ucb1", "oracle"]}
        tables["sweep"] = {"probe.cost": list(range(costs))}
        results = channelsim.run(tables, out=out, overwrite=True, quiet=True)
        title = f"`report`, {channels} channels, {costs} x {len(results.summary) // costs} rows"
        yield both(title, ["report", out], partial(channelsim.report.write_report, results))


def commands() -> None:
    """The commands besides a plain run, on small and large inputs."""
    with TemporaryDirectory() as folder:
        print_table(["Seconds", "CLI", "Python"], command_rows(Path(folder)))


if __name__ == "__main__":
    tables_command([start_up, wake_up, commands])()
