"""CSMA/CA against ns-3 and Bianchi's model, and its speed: `python -m benchmarks.csma [TABLE ...]`.

Only `speed` needs ns-3 itself. Times are CPU time on one core, start-up aside.
"""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import channelsim
from benchmarks import ns3_figures as ns3
from benchmarks.timing import Tables, cli_run, print_table, sized, slot_ns, tables_command

HERE = Path(__file__).parent
NS3_LIBRARIES = [f"-lns3-{name}" for name in ("core", "network", "mobility", "propagation", "wifi")]


def channel(snr_db: float, doppler_hz: float = 0, count: int = 1) -> Tables:
    """Rayleigh fading, or none at 0 Hz."""
    if doppler_hz:
        return {"model": "rayleigh", "mean_snr_db": [snr_db] * count, "doppler_hz": doppler_hz}
    return {"model": "markov", "snr_db": [snr_db] * 2, "transitions": [[0.5, 0.5]] * 2}


def fixed(rate_mbps: float, probing: bool = False) -> Tables:
    return {"name": "fixed", "channel": "ch0", "rate_mbps": rate_mbps, "probing": probing}


def cell(senders: int, *policies: Any, entry: Tables | None = None, **tables: Any) -> Tables:
    """What wifi_reference.cc simulates."""
    return {
        "link": {"model": "ieee80211a", "waterfall_db": 1},
        "network": {"contention": "csma", "transmitters": senders},
        "channels": [entry or channel(40)],
        "policies": list(policies),
    } | tables


def summary(tables: Tables, seconds: int, replications: int, seed: int) -> Any:
    """After 1 s of warm-up, with the fading held for 250 µs."""
    run = {"slot_us": 250, "warmup_slots": 4000, "slots": 4000 * seconds}
    run |= {"replications": replications, "seed": seed}
    return channelsim.run(tables | {"run": run}, workers=1, quiet=True).summary


def dcf_cells(seconds: int, seed: int, **tables: Any) -> Iterator[tuple[Any, ...]]:
    """(rate, RTS, senders), our throughput and collision rate, then ns-3's and Bianchi's."""
    for (rate, rts), figures in ns3.DCF.items():
        for senders, *theirs in zip(ns3.SENDERS, *figures, strict=True):
            scenario = cell(senders, fixed(rate, rts), **tables)
            ours = summary(scenario, seconds, 2, seed).iloc[0]
            model = channelsim.analyze(sized(scenario, 1))["bianchi"]
            at_rate = next(row for row in model["rates"] if row["rate_mbps"] == rate)
            bianchi = at_rate["with_probes" if rts else "throughput"], model["collision_rate"]
            yield (rate, rts, senders), (ours.throughput, ours.collision_rate), theirs, bianchi


def dcf(seed: int) -> None:
    """Saturated senders: ours, and by how much that exceeds ns-3's and Bianchi's figure."""
    rows = (
        [*case, f"{mbps:.3f}", f"{p:.4f}", *(f"{mbps / m - 1:+.2%}, {p - q:+.4f}" for m, q in both)]
        for case, (mbps, p), *both in dcf_cells(500, seed)
    )
    print_table(["Rate", "RTS", "Senders", "Mbit/s", "Collisions", "ns-3", "Bianchi"], rows)


def rate_control_cells(replications: int, seed: int) -> Iterator[tuple[Any, Any, Any]]:
    """(SNR, Doppler), and our and ns-3's throughput for each of the managers."""
    for (snr_db, doppler_hz), theirs in ns3.RATE_CONTROL.items():
        scenario = cell(1, fixed(24), *ns3.MANAGERS[1:], entry=channel(snr_db, doppler_hz))
        ours = summary(scenario, 40, replications, seed).throughput.to_numpy()
        yield (snr_db, doppler_hz), ours, np.array(theirs)


def rate_control(seed: int) -> None:
    """One sender's Mbit/s, and by how much that exceeds ns-3's."""
    rows = (
        [*case, *(f"{a:.2f} ({a / b - 1 if b else a:+.1%})" for a, b in zip(*both, strict=True))]
        for case, *both in rate_control_cells(100, seed)
    )
    print_table(["SNR (dB)", "Doppler (Hz)", *ns3.MANAGERS], rows)


def _seconds_a_second(tables: Tables, seconds: int, through_cli: bool = False) -> float:
    return 1e6 / slot_ns(tables, 1000 * seconds, through_cli)


def speed(seed: int) -> None:
    """Simulated seconds for each CPU second, against ns-3's just before."""
    minstrel = ["--manager=Minstrel", "--snr=18", "--doppler=20"]
    cases = [
        ("10 senders at 54 Mbit/s", cell(10, fixed(54)), ["--senders=10"], 2000),
        ("The same with RTS/CTS", cell(10, fixed(54, True)), ["--senders=10", "--rts=1"], 2000),
        ("50 senders", cell(50, fixed(54)), ["--senders=50"], 1000),
        ("One sender", cell(1, fixed(54)), [], 5000),
        ("`minstrel` at 20 Hz", cell(1, "minstrel", entry=channel(18, 20)), minstrel, 5000),
        ("10 plain-Python plug-ins", cell(10, f"{HERE}/own_code.py:Sends"), ["--senders=10"], 100),
    ]
    with TemporaryDirectory() as folder:
        program = f"{folder}/wifi_reference"
        source = HERE / "wifi_reference.cc"
        subprocess.run(["g++", "-O2", source, "-o", program, *NS3_LIBRARIES], check=True)

        def row(title: str, tables: Tables, options: list[str], seconds: int) -> list[str]:
            printed = subprocess.check_output([program, "--seconds=8", f"--seed={seed}", *options])
            theirs = float(printed.split(b",")[-1])
            python, cli = (_seconds_a_second(tables, seconds, cli) for cli in (False, True))
            ratios = (f"{ours / theirs:,.0f}x" for ours in (python, cli))
            return [title, f"{theirs:.2f}", f"{python:,.0f}", *ratios]

        print_table(["Work", "ns-3", "Ours", "Python", "CLI"], (row(*case) for case in cases))


def turn_ns(tables: Tables, seconds: int) -> float:
    with TemporaryDirectory() as folder:
        logged = channelsim.run(sized(tables, 5000), out=folder, log_slots=True, quiet=True)
        turns_a_second = len(logged.slots) / 5
    return 1e9 / (_seconds_a_second(tables, seconds) * turns_a_second)


def scaling(seed: int) -> None:
    """The time of a turn as the scenario grows, and the memory as the run does."""
    cases = [(f"{n} senders", cell(n, fixed(54)), 20_000 // (n + 20)) for n in (2, 20, 200)]
    cases += [
        (f"CW from {cw:,}", cell(10, fixed(54), csma={"cw_min": cw, "cw_max": 64 * cw}), 1000)
        for cw in (15, 1023)
    ]
    cases += [
        (f"10 `{name}` on {k} fading channels", cell(10, name, entry=channel(20, 10, k)), 4000 // k)
        for name in ("random", "ucbp")
        for k in (4, 40, 400)
    ]
    cases += [
        (f"10 `{name}` on 4", cell(10, name, entry=channel(20, 10, 4)), 200)
        for name in ("imed-probe", "tracker", "thompson-rate")
    ]
    print_table(["Work", "ns a turn"], ([title, f"{turn_ns(*run):,.0f}"] for title, *run in cases))
    runs = {seconds: sized(cell(10, fixed(54)), 1000 * seconds) for seconds in (100, 1000, 10_000)}
    rows = ([f"{s:,}", f"{cli_run(tables, repeats=1).peak_mb:.0f}"] for s, tables in runs.items())
    print_table(["Simulated seconds", "Peak memory (MB)"], rows)


main = tables_command([dcf, rate_control, speed, scaling], seed=1, seed_help="Of all runs.")

if __name__ == "__main__":
    main()
