"""The time of a slot: `python -m benchmarks.speed [PART ...]`, on an otherwise idle machine.

Times are CPU time on one core, and speed-ups are against plain_simpy.py, timed beside them.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import channelsim
from benchmarks import fading, plain_simpy
from benchmarks.timing import (
    Tables,
    baseline_ns,
    cli_run,
    cpu_seconds,
    movielens,
    moving,
    print_table,
    rayleigh,
    sized,
    slot_ns,
    speed_up,
    suited,
    tables_command,
    write_trace,
)
from channelsim.policies.rates import RatePolicy
from channelsim.scenario.entries import LINKS, POLICIES

COLUMNS = "Python", "CLI", "Target"
OWN = Path(__file__).with_name("own_code.py")
CHANGES = {
    "interferers": [
        {"channel": f"ch{channel}", "mean_on_ms": 5, "mean_off_ms": 20, "inr_db": 20}
        for channel in (13, 15)
    ],
    "events": [{"at_s": at_s, "channel": "ch14", "mean_snr_db": at_s % 23} for at_s in (50, 400)],
}
TDL = {"model": "tdl", "profile": "A", "delay_spread_ns": 100, "mean_snr_db": 15, "doppler_hz": 20}
MARKOV = {"model": "markov", "snr_db": [0, 20], "transitions": [[0.9, 0.1], [0.2, 0.8]]}


def sixteen(entry: Tables) -> Tables:
    return rayleigh(16) | {"channels": [entry | {"count": 16}]}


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

    return cpu_seconds(play, 1) / slots * 1e9


def at_70_percent_load(tables: Tables) -> Tables:
    capacity = channelsim.run(sized(tables, 200_000), quiet=True).summary.throughput[0]
    return tables | {"traffic": {"load_mbps": 0.7 * float(capacity)}}


def run_slots(tables: Tables, seconds: float) -> int:
    """About how many slots take that long."""
    return int(seconds * 1e9 / max(slot_ns(tables, 50_000), 200))


def speed_row(title: str, tables: Tables, least: int, **reference: Any) -> list[Any]:
    transmitters = tables.get("network", {}).get("transmitters", 1)
    slots = run_slots(tables, 4)  # Long enough to hide the noise of a command's start-up.
    ratios = (speed_up(tables, slots, cli, **reference) * transmitters for cli in (False, True))
    return [title, *(f"{ratio:.{int(least < 10)}f}x" for ratio in ratios), f"{least}x"]


def targets() -> None:
    """The cases with a target of their own."""
    crowd = moving() | {"network": {"transmitters": 8}}
    cases = {
        "`ucbp`, MovieLens": (movielens(), 150),
        "`ucbp`": (moving(), 130),
        "`ucbp`, Doppler x slot 0.5": (moving(doppler_hz=500), 60),
        "`ucbp`, `tdl` sub-bands": (sixteen(TDL), 45),
        "`ucbp`, `markov`": (sixteen(MARKOV), 100),
        "`thompson`": (moving("thompson"), 30),
        "`tracker`": (moving("tracker"), 60),
        "`tracker`, `shannon`": (moving("tracker", "shannon"), 50),
        "`imed-probe`": (moving("imed-probe"), 50),
        "`imed-probe`, `shannon`": (moving("imed-probe", "shannon"), 30),
        "`ucbp`, each of 8 transmitters": (crowd, 30),
        "Plain-Python plug-in that sends, MovieLens": (movielens(f"{OWN}:Sends"), 4),
        "Plain-Python plug-in that probes, MovieLens": (movielens(f"{OWN}:Probes"), 4),
    }
    print(f"\nThe baseline's slot: {baseline_ns():,.0f} ns")
    rows = (speed_row(title, *case) for title, case in cases.items())
    print_table(["Work", *COLUMNS], rows)


def peers() -> None:
    """Against other libraries."""
    row = speed_row("`ucb1`, MovieLens", movielens("ucb1"), 50, reference_ns=river_ns)
    print_table(["Against `river.bandit.UCB`", *COLUMNS], [row])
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
    """The features of a real link."""
    rows = (speed_row(*case, 50) for case in real_link_cases().items())
    print_table(["`ucbp` with", *COLUMNS], rows)


def scaling() -> None:
    """More channels, slots and replications."""

    def channels() -> Iterator[list[Any]]:
        for policy in "ucbp", "imed-probe", "tracker":
            few, some, many = (
                1 / speed_up(moving(policy, channels=k), 100_000) for k in (10, 100, 1000)
            )
            yield [f"`{policy}`", f"{some / few:.1f}x", f"{many / some:.1f}x"]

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

    print_table(["Time (at most 15x)", "10 to 100 channels", "100 to 1,000"], channels())
    print_table(["MovieLens", "Time (at most 10.5x)", "Peak memory (at most 1.1x)"], lengths())


def policies() -> None:
    """Every policy, from Python."""

    def rows() -> Iterator[list[Any]]:
        for name in [*POLICIES, f"{OWN}:CompiledProbes", f"{OWN}:OwnUcbp"]:
            policy = {"name": name} | ({"channel": "ch0"} if name == "fixed" else {})
            slots = {"thompson": 100_000, f"{OWN}:OwnUcbp": 5000}.get(name, 500_000)
            names_rates = issubclass(POLICIES.get(name, object), RatePolicy)
            link = {"link": {"adaptation": "ack"}} if names_rates else {}
            ratios = (speed_up(suited(k, policy) | link, slots) for k in (4, 16, 64))
            yield [f"`{name.rpartition(':')[2]}`", *(f"{ratio:.3g}x" for ratio in ratios)]

    print_table(["Policy", "4 channels", "16 (at least 30x)", "64"], rows())


def survey_cases(folder: Path) -> dict[str, Tables]:
    def model(name: str, **keys: Any) -> Tables:
        return rayleigh(16, model=name, **keys)

    cases = {
        f"`rayleigh`, Doppler x slot {x}": moving(doppler_hz=x * 1e3)
        for x in (0.001, 0.1, 0.24, 20)
    }
    cases |= {
        "`rayleigh`, independent slots": rayleigh(16),
        "`rician`": model("rician", k_factor_db=6, doppler_hz=20),
        "`nakagami`": model("nakagami", m=2.7, doppler_hz=20),
        "`nakagami`, independent slots": model("nakagami", m=2.7),
        "Shadowing": moving(shadowing_db=6, shadowing_time_s=1),
        "`correlation`": moving(correlation=0.5),
        "`trace`": write_trace(folder, 10_000),
        "Plug-in channel": sixteen({"model": f"{OWN}:Gaussian"}),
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
        "Traffic at 70% load": at_70_percent_load(moving()),
        "On-off traffic": moving() | {"traffic": {"model": "onoff", "load_mbps": 50}},
        "Each of 4 transmitters, shared": moving()
        | {"network": {"transmitters": 4, "contention": "share"}},
    }


def survey() -> None:
    """The other channel models, links and network features."""
    with TemporaryDirectory() as folder:
        rows = (speed_row(*case, 30) for case in survey_cases(Path(folder)).items())
        print_table(["`ucbp` with", *COLUMNS], rows)


if __name__ == "__main__":
    tables_command([targets, peers, real_link, scaling, policies, survey])()
