"""The figures of docs/baselines.md: `python -m benchmarks.baselines`."""

from collections.abc import Iterator
from copy import copy
from itertools import starmap
from typing import Any

import numpy as np

import channelsim
from benchmarks import timing
from benchmarks.grounds import bernoulli, changing, two_state
from benchmarks.timing import Tables, print_table, tables_command
from channelsim.oracle.programme import programme

SEGMENTS = {
    "One channel changes at a time": [
        [0.9, 0.5, 0.3], [0.9, 0.2, 0.3], [0.1, 0.2, 0.3], [0.1, 0.7, 0.3], [0.1, 0.7, 0.5],
    ],
    "All change together": [
        [0.9, 0.5, 0.4], [0.7, 0.4, 0.5], [0.5, 0.3, 0.6], [0.3, 0.2, 0.7], [0.1, 0.1, 0.8],
    ],
}  # fmt: skip


def _played(tables: Tables, slots: int, replications: int, seed: int) -> Any:
    run = {"slots": slots, "replications": replications, "seed": seed}
    return channelsim.run(tables | {"run": run}, workers=1, quiet=True).replications


def _mean(samples: Any, digits: int = 0) -> str:
    return f"{samples.mean():,.{digits}f} ± {1.96 * samples.sem():.{digits}f}"


def changes(seed: int) -> None:
    """Regret on three Bernoulli channels, in five equal segments of 20,000 slots."""

    def regret(segments: list[list[float]], policy: Any) -> str:
        tables = changing(np.array(segments), 20_000) | {"policies": [policy]}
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
            tables = bernoulli(means) | {"network": {"transmitters": count}, "policies": ["mctopm"]}
            reward = _played(tables, 5000, 400, seed).reward
            yield [count, _mean(5000 * (means[:count].sum() - reward))]

    print_table(["Transmitters", "`mctopm`"], rows())


def chains(seed: int) -> None:
    """`whittle`'s reward on two-state channels that are alike, with rates of 0 and 1."""

    def rows() -> Iterator[list[Any]]:
        for a, b, count in (0.2, 0.8, 2), (0.2, 0.8, 4), (0.3, 0.6, 3), (0.8, 0.4, 3):
            played = _played(two_state(a, b, count) | {"policies": ["whittle"]}, 500_000, 40, seed)
            yield [a, b, count, _mean(played.reward, 4)]

    print_table(["a", "b", "Channels", "Reward"], rows())


def probes(seed: int) -> None:
    """Reward on Rayleigh channels of 10 to 22 dB, at 2 Mbit/s a probe; `sequential`'s set-up."""
    cases = [(16, 16, {}), (40, 4, {}), (1000, 2, {}), (1000, 1000, {})]
    cases += [(4, 4, {"mean_snr_db": [12] * 4, "correlation": rho}) for rho in (0.6, 0.8)]
    names = "oracle", "sequential", "scan", "periodic"

    def row(count: int, most: int, keys: Tables) -> list[Any]:
        tables = timing.rayleigh(count, **keys) | {"probe": {"cost": 2, "max_per_slot": most}}
        rewards = [_played(tables | {"policies": [n]}, 10_000, 4, seed).reward for n in names]
        scenario = channelsim.load_scenario(timing.sized(tables, 1))
        oracle, radio = scenario.setting().oracle(scenario.prices), scenario.radio(None)
        set_up_s = timing.cpu_seconds(lambda: programme(copy(oracle), radio))
        return [count, most, keys, *(f"{one.mean():.1f}" for one in rewards), f"{set_up_s:.3f}"]

    print_table(["Channels", "Probes", "Keys", *names, "Set-up, s"], starmap(row, cases))


if __name__ == "__main__":
    tables_command([changes, players, chains, probes], 0, "The seed of the runs.")()
