"""Every speed figure: `python -m benchmarks.speed [PART ...]`, on an otherwise idle machine.

The parts are targets, real_link, scaling, policies, survey and commands. Times are CPU time on one
core, and ratios are against a slot of plain_simpy.py timed just before.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import channelsim
from benchmarks import fading, plain_simpy
from benchmarks.timing import (
    CHANNELSIM,
    Tables,
    baseline_ns,
    cli_run,
    cpu_seconds,
    measure,
    movielens,
    print_table,
    python_run_s,
    rayleigh,
    sized,
    slot_ns,
    suited,
    write_scenario,
)
from channelsim.policies.rates import RatePolicy
from channelsim.scenario.entries import LINKS, POLICIES

OWN = Path(__file__).with_name("own_code.py")
CHANGES = {
    "interferers": [
        {"channel": f"ch{channel}", "mean_on_ms": 5, "mean_off_ms": 20, "inr_db": 20}
        for channel in (13, 15)
    ],
    "events": [{"at_s": at_s, "channel": "ch14", "mean_snr_db": at_s % 23} for at_s in (50, 400)],
}
moving = partial(rayleigh, 16, doppler_hz=20)


def river_ns() -> float:
    """A slot of the fastest peer's UCB on MovieLens, its rewards drawn beforehand."""
    from river.bandit import UCB

    rng, slots, counts = np.random.default_rng(0), 20_000, plain_simpy.genre_counts()
    draws = np.array([rng.choice(5, slots, p=row / row.sum()) + 1.0 for row in counts]).T.tolist()

    def play() -> None:
        policy, arms = UCB(delta=4, seed=0), list(range(len(counts)))
        for ratings in draws:
            arm = policy.pull(arms)
            policy.update(arm, ratings[arm])

    return cpu_seconds(play) / slots * 1e9


def at_70_percent_load(tables: Tables) -> Tables:
    capacity = channelsim.run(sized(tables, 200_000), quiet=True).summary.throughput[0]
    return tables | {"traffic": {"load_mbps": 0.7 * float(capacity)}}


def speed_row(title: str, tables: Tables, least: int, reference: Callable[[], float]) -> list[Any]:
    transmitters = tables.get("network", {}).get("transmitters", 1)
    slots = 200_000 * min(least, 25) // transmitters
    reference_ns = reference()
    times = [slot_ns(tables, slots, cli) / transmitters for cli in (True, False)]
    ratios = [f"{reference_ns / ns:.{int(least < 10)}f}x" for ns in times]
    return [title, f"{least}x", *ratios, f"{times[1]:,.0f}"]


def targets() -> None:
    cases = [
        ("`ucb1`, MovieLens, against `river.bandit.UCB`", movielens("ucb1"), 50, river_ns),
        ("`ucbp`, MovieLens", movielens(), 100, baseline_ns),
    ]
    for link, least in ("wifi6", 50), ("shannon", 30):
        for policy in "ucbp", "imed-probe", "tracker":
            title = f"`{policy}`, 16 Doppler channels, `{link}`"
            target = 50 if policy == "tracker" else least
            cases += [(title, moving(policy, link), target, baseline_ns)]
    cases += [
        ("`ucbp`, interferers and events", moving() | CHANGES, 30, baseline_ns),
        ("`ucbp`, traffic at 70% load", at_70_percent_load(moving()), 20, baseline_ns),
        (
            "`ucbp`, 8 transmitters, each",
            moving() | {"network": {"transmitters": 8}},
            5,
            baseline_ns,
        ),
        ("Plain-Python plug-in that sends", movielens(f"{OWN}:Sends"), 4, baseline_ns),
        ("Plain-Python plug-in that probes", movielens(f"{OWN}:Probes"), 4, baseline_ns),
    ]

    print(f"\nThe baseline's slot: {baseline_ns():,.0f} ns")
    print_table(["Work", "Target", "CLI", "Python", "ns a slot"], starmap(speed_row, cases))
    ratios = fading.speed_ratios().items()
    print_table(
        ["Clarke fading against one IFFT, Doppler x slot", "Target", "Measured"],
        ([doppler, f"{fading.TARGETS[doppler]}x", f"{ratio:.1f}x"] for doppler, ratio in ratios),
    )


def real_link_cases() -> dict[str, Tables]:
    """Each feature of a real link on the 16 Doppler channels, and all of them at once."""
    (entry,), channels = moving()["channels"], [f"ch{index}" for index in range(16)]
    narrow, wide = (entry | {"mean_snr_db": entry["mean_snr_db"][half::2]} for half in (0, 1))
    own = {"link": {"bandwidth_mhz": 80}, "probe": {"airtime_us": 80}, "offset_db": -9}

    def correlated(entry: Tables) -> Tables:
        places = np.arange(len(entry["mean_snr_db"]))
        return entry | {"correlation": (0.7 ** abs(places - places[:, None])).tolist()}

    blocker = {"channel": channels[10:], "mean_on_ms": 30, "mean_off_ms": 200, "inr_db": 15}
    features = {
        "An entry's own `link` and `probe`": {"channels": [narrow, wide | own]},
        "Paid retuning": {"probe": {"cost": 2, "airtime_us": 30, "switch_us": 32}},
        "Acknowledgements": {"link": {"adaptation": "ack"}},
        "Frame errors": {"link": {"waterfall_db": 1}},
        "`ieee80211a`": {"link": {"model": "ieee80211a"}},
        "Priced energy": {"energy": {"probe_uj": 30, "send_uj": 900, "bits_per_uj": 20}},
        "A correlation matrix": {"channels": [correlated(entry)]},
        "An interferer on six channels": {"interferers": [blocker]},
        "`network.offset_db`": {"network": {"offset_db": [-3]}},
    }
    everything = {key: table for tables in features.values() for key, table in tables.items()}
    features["All of these, on `wifi6`"] = everything | {
        "link": {"adaptation": "ack", "waterfall_db": 1},
        "channels": [correlated(narrow), correlated(wide) | own],
    }
    features["A plug-in channel of 16 columns"] = {"channels": [{"model": f"{OWN}:Columns"}]}
    return {title: moving() | tables for title, tables in features.items()}


def real_link() -> None:
    rows = (speed_row(*case, 50, baseline_ns) for case in real_link_cases().items())
    print_table(["`ucbp` with", "Target", "CLI", "Python", "ns a slot"], rows)


def scaling() -> None:
    def channels() -> Iterator[list[Any]]:
        for policy in "ucbp", "imed-probe", "tracker":
            times = [
                [slot_ns(rayleigh(k, policy, link, doppler_hz=20), 500_000) for k in (16, 160)]
                for link in ("wifi6", "shannon")
            ]
            yield [f"`{policy}`", *(f"{many / few:.1f}x" for few, many in times)]

    def lengths() -> Iterator[list[Any]]:
        start_up_s = cli_run(sized(movielens(), 1), repeats=5).cpu_s
        for title, sizes in {
            "10⁶ to 10⁷ slots": [(10**6, 1), (10**7, 1)],
            "10⁷ to 10⁸ slots": [(10**7, 1), (10**8, 1)],
            "50 to 500 replications": [(200_000, 50), (200_000, 500)],
        }.items():
            small, large = (cli_run(sized(movielens(), *size), repeats=3) for size in sizes)
            time = (large.cpu_s - start_up_s) / (small.cpu_s - start_up_s)
            yield [title, f"{time:.1f}x", f"{small.peak_mb:.0f} to {large.peak_mb:.0f} MB"]

    print_table(["16 to 160 channels (at most 15x)", "`wifi6`", "`shannon`"], channels())
    print_table(["MovieLens", "Time (at most 10.5x)", "Peak memory (at most 1.1x)"], lengths())


def policies() -> None:
    def rows() -> Iterator[list[Any]]:
        for name in [*POLICIES, f"{OWN}:CompiledProbes", f"{OWN}:OwnUcbp"]:
            policy = {"name": name} | ({"channel": "ch0"} if name == "fixed" else {})
            slots = 50_000 if name in ("thompson", f"{OWN}:OwnUcbp") else 1_000_000
            names_rates = issubclass(POLICIES.get(name, object), RatePolicy)
            link = {"link": {"adaptation": "ack"}} if names_rates else {}
            times = [slot_ns(suited(k, policy) | link, slots) for k in (4, 18, 128)]
            yield [f"`{name.rpartition(':')[2]}`", *(f"{1e3 / ns:.3g}" for ns in times)]

    print_table(["Million slots a second", "K = 4", "K = 18", "K = 128"], rows())


def write_trace(folder: Path, rows: int) -> Tables:
    snr_db = np.random.default_rng(0).normal(15, 5, (rows, 16)).round(2)
    table = pd.DataFrame(snr_db).add_prefix("band").assign(time_s=np.arange(rows) / 1000)
    table.to_csv(folder / f"{rows}.csv", index=False)
    return rayleigh(16) | {"channels": [{"model": "trace", "file": str(folder / f"{rows}.csv")}]}


def survey_cases(folder: Path) -> dict[str, Tables]:
    def model(name: str, **keys: Any) -> Tables:
        return rayleigh(16, model=name, **keys)

    def only(**entry: Any) -> Tables:
        return rayleigh(16) | {"channels": [entry | {"count": 16}]}

    cases = {
        f"`rayleigh`, Doppler x slot {x}": moving(doppler_hz=x * 1e3) for x in (0.01, 0.1, 0.5)
    }
    cases |= {
        "`rayleigh`, independent slots": rayleigh(16),
        "`rician`": model("rician", k_factor_db=6, doppler_hz=20),
        "`nakagami`": model("nakagami", m=2.7, doppler_hz=20),
        "`nakagami`, independent slots": model("nakagami", m=2.7),
        "Shadowing": moving(shadowing_db=6, shadowing_time_s=1),
        "`correlation`": moving(correlation=0.5),
        "`tdl`": only(model="tdl", profile="A", delay_spread_ns=100, mean_snr_db=15, doppler_hz=20),
        "`markov`": only(model="markov", snr_db=[0, 20], transitions=[[0.9, 0.1], [0.2, 0.8]]),
        "`discrete`": movielens(),
        "`trace`": write_trace(folder, 10_000),
        "Plug-in channel": only(model=f"{OWN}:Gaussian"),
    }
    table = {"snr_db": [0, 10, 20], "rate_mbps": [6, 24, 54]}
    for link in LINKS:
        cases[f"Link `{link}`"] = moving() | {
            "link": {"model": link} | (table if link == "table" else {})
        }
    return cases | {
        "Measured adaptation": moving() | {"link": {"adaptation": "measured"}},
        "Noisy and stale probes": moving() | {"probe": {"noise_db": 2, "age_us": 500}},
        "Interferers and events": moving() | CHANGES,
        "On-off traffic": moving() | {"traffic": {"model": "onoff", "load_mbps": 50}},
        "4 transmitters, shared": moving()
        | {"network": {"transmitters": 4, "contention": "share"}},
    }


def survey() -> None:
    def rows(folder: Path) -> Iterator[list[Any]]:
        for title, tables in survey_cases(folder).items():
            long = [f"{slot_ns(tables, 2_000_000, cli):,.0f}" for cli in (True, False)]
            short_ms = python_run_s(sized(tables, 2000, 100)) * 10
            yield [title, *long, f"{short_ms:.1f}", f"{cli_run(sized(tables, 2000)).wall_s:.1f}"]

    headings = ["`ucbp`, 16 channels", "ns a slot, CLI", "ns a slot, Python"]
    with TemporaryDirectory() as folder:
        print_table([*headings, "ms a short run", "s for a tiny command"], rows(Path(folder)))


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
    import channelsim.report  # noqa: F401

    imports_s = measure([sys.executable, "-c", "import numpy, numba, pandas"], 7).wall_s
    small = sized(rayleigh(4), 10_000, 10)
    start_ups = {
        "`--help` (under 0.5)": measure([*CHANNELSIM, "--help"], 7),
        "A small run, `--no-report` (under 3)": cli_run(small, "--no-report", repeats=7),
        "A small run with its report (under 3)": cli_run(small, "--quiet", repeats=7),
    }
    print_table(
        ["Start-up", "Times `import numpy, numba, pandas`", "Seconds"],
        (
            [title, f"{own.wall_s / imports_s:.2f}", f"{own.wall_s:.2f}"]
            for title, own in start_ups.items()
        ),
    )
    with TemporaryDirectory() as folder:
        print_table(["Seconds", "CLI", "Python"], command_rows(Path(folder)))


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (targets, real_link, scaling, policies, survey, commands)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
