"""Timing scenarios through Python and through the command line, and printing the results."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd

import channelsim
from benchmarks import plain_simpy

Tables = dict[str, Any]
CHANNELSIM = [sys.executable, "-m", "channelsim"]
# A small process in between, since a child's peak memory starts at its parent's.
_METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def measure(command: Sequence[Any], repeats: int = 1) -> Usage:
    """The least of a few runs of a command."""
    meter = [sys.executable, "-c", _METER, *map(str, command)]
    runs = [subprocess.check_output(meter, text=True).split() for _ in range(repeats)]
    return Usage(*np.array(runs, float).min(axis=0))


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least of a few runs."""
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return min(seconds)


def baseline_ns(slots: int = 50_000, repeats: int = 3) -> float:
    """A slot of the plain SimPy and NumPy model."""
    arms = plain_simpy.genre_counts(), np.arange(1.0, 6.0)
    return cpu_seconds(lambda: plain_simpy.simulate(*arms, 0.3, slots), repeats) / slots * 1e9


def beside(reference_ns: Callable[[], float], cpu_s: Callable[[], float]) -> tuple[float, float]:
    """`cpu_s()`, and the mean of a reference that is timed over and over meanwhile, on Linux.

    A shared machine's speed can halve within seconds. Two processes that take turns on one core
    meet the same speed, so that their ratio holds.
    """
    context, cores = multiprocessing.get_context("fork"), os.sched_getaffinity(0)
    is_done, mean_ns = context.Event(), context.Value("d")

    def keep_timing() -> None:
        timings = [reference_ns()]
        while not is_done.is_set():
            timings.append(reference_ns())
        mean_ns.value = np.mean(timings)

    os.sched_setaffinity(0, {min(cores)})
    (pacer := context.Process(target=keep_timing)).start()
    try:
        seconds = cpu_s()
    finally:
        is_done.set()
        pacer.join()
        os.sched_setaffinity(0, cores)
    return seconds, mean_ns.value


def movielens(policy: Any = "ucbp", cost: float = 0.3) -> Tables:
    channels = tomllib.loads(plain_simpy.GENRES.read_text())["channels"]
    return {"channels": channels, "probe": {"cost": cost}, "policies": [policy]}


def rayleigh(channels: int, policy: Any = "ucbp", link: str = "wifi6", **keys: Any) -> Tables:
    """Means from 10 to 22 dB, at a cost of 2 Mbit/s."""
    entry = {"model": "rayleigh", "mean_snr_db": np.linspace(10, 22, channels).tolist()} | keys
    return {
        "channels": [entry],
        "link": {"model": link},
        "probe": {"cost": 2},
        "policies": [policy],
    }


def moving(policy: Any = "ucbp", link: str = "wifi6", channels: int = 16, **keys: Any) -> Tables:
    """The same at Doppler x slot = 0.02."""
    return rayleigh(channels, policy, link, **{"doppler_hz": 20} | keys)


def suited(channels: int, policy: dict[str, Any]) -> Tables:
    """`moving`, but two-state channels for `whittle`, which takes no others."""
    chain = {"model": "markov", "snr_db": [5, 20], "transitions": [[0.8, 0.2], [0.2, 0.8]]}
    own = {"channels": [chain | {"count": channels}]} if policy["name"] == "whittle" else {}
    return moving(policy, channels=channels) | own


def write_trace(folder: Path, rows: int) -> Tables:
    snr_db = np.random.default_rng(0).normal(15, 5, (rows, 16)).round(2)
    table = pd.DataFrame(snr_db).add_prefix("band").assign(time_s=np.arange(rows) / 1000)
    table.to_csv(folder / f"{rows}.csv", index=False)
    return rayleigh(16) | {"channels": [{"model": "trace", "file": str(folder / f"{rows}.csv")}]}


def sized(tables: Tables, slots: int, replications: int = 1) -> Tables:
    return tables | {"run": {"slots": slots, "replications": replications}}


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {_toml(each)}' for key, each in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def write_scenario(tables: Tables, folder: Path) -> Path:
    path = folder / "scenario.toml"
    path.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in tables.items()))
    return path


def cli_run(tables: Tables, *options: Any, repeats: int = 2) -> Usage:
    """`channelsim run` on one core with no report, unless `options` say otherwise."""
    with TemporaryDirectory() as folder:
        path = write_scenario(tables, Path(folder))
        command = [*CHANNELSIM, "run", path, "--out", f"{folder}/out", "--overwrite", "--quiet"]
        return measure([*command, *(options or ("--no-report", "--workers", 1))], repeats)


def python_run_s(tables: Tables, repeats: int = 3) -> float:
    return cpu_seconds(lambda: channelsim.run(tables, workers=1, quiet=True), repeats)


def slot_ns(tables: Tables, slots: int, through_cli: bool = False) -> float:
    """A slot with all its accounting, start-up aside: a long run less one of 20 slots."""
    python_run_s(sized(tables, 20))  # Compiles.
    seconds = (lambda own: cli_run(own).cpu_s) if through_cli else python_run_s
    return (seconds(sized(tables, slots)) - seconds(sized(tables, 20))) / (slots - 20) * 1e9


def speed_up(
    tables: Tables,
    slots: int,
    through_cli: bool = False,
    reference_ns: Callable[[], float] = lambda: baseline_ns(3000, 1),
) -> float:
    """How many such slots take as long as one of the reference, timed `beside` them."""

    def in_reference_slots(own: Tables) -> float:
        once = (
            (lambda: cli_run(own, repeats=1).cpu_s) if through_cli else lambda: python_run_s(own, 1)
        )
        seconds, ns = beside(reference_ns, once)
        return seconds * 1e9 / ns

    python_run_s(sized(tables, 20), 1)  # Compiles.
    long, short = (in_reference_slots(sized(tables, length)) for length in (slots, 20))
    return (slots - 20) / (long - short)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """In Markdown, each row as it comes."""
    print("\n| " + " | ".join(headings) + " |\n|" + "---|" * len(headings), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def tables_command(
    tables: Iterable[Callable[..., None]], seed: int | None = None, seed_help: str = ""
) -> click.Command:
    """A command that prints tables by name. If there is a seed, each is a function of it."""
    by_name = {table.__name__: table for table in tables}

    @click.command()
    @click.argument("names", nargs=-1, type=click.Choice(list(by_name)))
    def main(names: tuple[str, ...], **options: int) -> None:
        """Print the named tables, or all."""
        for name in names or by_name:
            print(f"\n{by_name[name].__doc__}")
            by_name[name](*options.values())

    return main if seed is None else click.option("--seed", default=seed, help=seed_help)(main)
