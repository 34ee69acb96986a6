"""The figures of docs/baselines.md: `python -m benchmarks.baselines`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import channelsim
from benchmarks import timing
from benchmarks.timing import Tables, print_table, tables_command

SEGMENTS = {
    "One channel changes at a time": [
        [0.9, 0.5, 0.3], [0.9, 0.2, 0.3], [0.1, 0.2, 0.3], [0.1, 0.7, 0.3], [0.1, 0.7, 0.5],
    ],
    "All change together": [
        [0.9, 0.5, 0.4], [0.7, 0.4, 0.5], [0.5, 0.3, 0.6], [0.3, 0.2, 0.7], [0.1, 0.1, 0.8],
    ],
}  # fmt: skip
ONE_STEP = {"model": "table", "snr_db": [0], "rate_mbps": [1]}


def _snr_db(mean: Any) -> Any:
    """The mean SNR at which Rayleigh fading reaches 0 dB with this probability."""
    return (10 * np.log10(-1 / np.log(mean))).tolist()


def _bernoulli(means: Any, policy: Any) -> Tables:
    channels = [{"model": "rayleigh", "mean_snr_db": _snr_db(means)}]
    return {"channels": channels, "link": ONE_STEP, "policies": [policy]}


def _played(tables: Tables, slots: int, replications: int, seed: int) -> Any:
    run = {"slots": slots, "replications": replications, "seed": seed}
    return channelsim.run(tables | {"run": run}, workers=1, quiet=True).replications


def _mean(samples: Any, digits: int = 0) -> str:
    return f"{samples.mean():,.{digits}f} ± {1.96 * samples.sem():.{digits}f}"


def changes(seed: int) -> None:
    """Regret on three Bernoulli channels, in five equal segments of 20,000 slots."""

    def regret(segments: list[list[float]], policy: Any) -> str:
        events = [
            {"at_s": 4 * segment, "channel": f"ch{channel}", "mean_snr_db": _snr_db(mean)}
            for (segment, channel), mean in np.ndenumerate(segments)
            if segment
        ]
        tables = _bernoulli(segments[0], policy) | {"events": events, "probe": {"cost": 1}}
        return _mean(_played(tables, 20_000, 200, seed).regret)

    glr = [
        {"restarts": kind, **keys} for keys in ({}, {"changes": 4}) for kind in ("local", "global")
    ]
    policies = [{"name": "glr-klucb"} | keys for keys in glr]
    policies += [{"name": "sw-ucb"}, {"name": "sw-ucb", "changes": 4}, {"name": "kl-ucb"}]
    rows = ([policy, *(regret(one, policy) for one in SEGMENTS.values())] for policy in policies)
    print_table(["Policy", *SEGMENTS], rows)


def players(seed: int) -> None:
    """Regret against the best assignment: nine Bernoulli channels of 0.1 to 0.9, 5,000 slots."""
    means = np.arange(9, 0, -1) / 10

    def rows() -> Iterator[list[Any]]:
        for count in 3, 6, 9:
            tables = _bernoulli(means, "mctopm") | {"network": {"transmitters": count}}
            reward = _played(tables, 5000, 400, seed).reward
            yield [count, _mean(5000 * (means[:count].sum() - reward))]

    print_table(["Transmitters", "`mctopm`"], rows())


def speed(seed: int) -> None:
    """A slot on 16 channels, and how many times as fast that is as plain SimPy's."""

    def rows() -> Iterator[list[Any]]:
        for name in "ucb1", "kl-ucb", "sw-ucb", "glr-klucb", "mctopm":
            ns = timing.slot_ns(timing.rayleigh(16, name), 1_000_000)
            yield [f"`{name}`", f"{ns:.0f}", f"{timing.baseline_ns() / ns:.0f}"]

    print_table(["Policy", "ns", "Times as fast"], rows())


if __name__ == "__main__":
    tables_command([changes, players, speed], 0, "The seed of the runs.")()
