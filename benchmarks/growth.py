"""A grown study against a fresh one, also after `kill -9`: `python -m benchmarks.growth`."""

import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import CHANNELSIM, Tables, print_table, rayleigh, sized, write_scenario

POLICIES = ["ucbp", "imed-probe", "ucb1"]


def study(policies: list[str], costs: list[int], replications: int) -> Tables:
    tables = rayleigh(8, doppler_hz=20) | {"policies": policies, "sweep": {"probe.cost": costs}}
    return sized(tables, 100_000, replications)


def command_s(tables: Tables, out: Path, parts_before_kill: int | None = None) -> float:
    """The CPU time of `channelsim run`, which may be killed once it has stored so many parts."""
    path, before = write_scenario(tables, out.parent), resource.getrusage(resource.RUSAGE_CHILDREN)
    options = "--no-report", "--quiet", "--workers", "1"
    stored = len(list(out.glob("parts/*.npz")))
    command = [*CHANNELSIM, "run", path, "--out", out, *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while parts_before_kill and process.poll() is None:
            if len(list(out.glob("parts/*.npz"))) >= stored + parts_before_kill:
                process.kill()
            time.sleep(0.02)
    assert process.returncode == (-9 if parts_before_kill else 0)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def tables_in(out: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in out.glob("*.csv")}


def steps(folder: Path) -> Iterator[list[str]]:
    first = study(POLICIES[:2], [0, 2, 4], 10)
    larger = study(POLICIES, [0, 2, 4, 6], 12)
    renamed = larger | {"policies": [{"name": name, "label": name.upper()} for name in POLICIES]}
    grown, killed = folder / "grown", folder / "killed"
    command_s(sized(larger, 20), folder / "compiling")
    yield ["The first study", "", f"{command_s(first, grown):.1f} s", ""]
    shutil.copytree(grown, killed)

    def row(title: str, seconds: list[float], out: Path, fresh: Path, fresh_s: float) -> list[str]:
        same = "identical" if tables_in(out) == tables_in(fresh) else "DIFFERENT"
        return [title, " + ".join(f"{s:.1f}" for s in seconds) + " s", f"{fresh_s:.1f} s", same]

    fresh = folder / "fresh", command_s(larger, folder / "fresh")
    yield row("A policy, a cost and 2 replications more", [command_s(larger, grown)], grown, *fresh)
    halves = [command_s(larger, killed, parts_before_kill=4), command_s(larger, killed)]
    yield row("The same, with `kill -9` in the middle", halves, killed, *fresh)
    fresh = folder / "renamed", command_s(renamed, folder / "renamed")
    yield row("New labels", [command_s(renamed, grown)], grown, *fresh)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        print_table(["Study", "Grown", "Fresh", "Tables"], steps(Path(name)))
