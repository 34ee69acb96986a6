"""The environments' steps against a slot of the plain SimPy baseline.

Usage: python -m benchmarks.rl. It needs the `rl` extra. The actions are drawn at random beforehand,
and each timing spans whole episodes, with their resets and their fading.
"""

from collections.abc import Callable, Iterator
from itertools import cycle
from typing import Any

import numpy as np

from benchmarks.timing import (
    Tables,
    baseline_ns,
    cpu_seconds,
    movielens,
    print_table,
    rayleigh,
    sized,
)
from channelsim import rl

ENVIRONMENTS = 256
FADING = rayleigh(16, doppler_hz=20)
CASES = [
    ("MovieLens", movielens(), 10_000),
    ("16 fading channels", FADING, 10_000),
    ("The same, with acknowledgements", FADING | {"link": {"adaptation": "ack"}}, 10_000),
    ("The same, under CSMA", FADING | {"network": {"contention": "csma"}}, 10_000),
    ("16 fading channels", FADING, 1000),
]


def _actions(tables: Tables, *shape: int) -> Any:
    """Sends and probes, which leave the rate to the link's adaptation."""
    channels = len(rl.ProbingEnv(tables).scenario.channel_names)
    return np.random.default_rng(0).integers(2 * channels, size=(997, *shape))


def _step_ns(episode: Callable[[], int], repeats: int) -> float:
    steps: list[int] = []
    return cpu_seconds(lambda: steps.append(episode()), repeats) / steps[0] * 1e9


def single_ns(tables: Tables) -> float:
    env, actions = rl.ProbingEnv(tables), _actions(tables).tolist()

    def episode() -> int:
        env.reset(seed=0)
        return next(count for count, one in enumerate(cycle(actions), 1) if env.step(one)[3])

    return _step_ns(episode, 4)  # The first compiles.


def vector_ns(tables: Tables) -> float:
    env, actions = rl.ProbingVectorEnv(tables, ENVIRONMENTS), _actions(tables, ENVIRONMENTS)

    def episode() -> int:
        env.reset(seed=0)
        steps = enumerate(cycle(actions), 1)
        return next(count for count, one in steps if env.step(one)[3].any()) * ENVIRONMENTS

    return _step_ns(episode, 2)


def rows() -> Iterator[list[str]]:
    for title, tables, slots in CASES:
        single, baseline = single_ns(sized(tables, slots)), baseline_ns()
        vector = vector_ns(sized(tables, slots))
        cells = (
            cell for ns in (single, vector) for cell in (f"{ns:,.0f}", f"{baseline / ns:.1f}×")
        )
        yield [title, f"{slots:,}", f"{baseline:,.0f}", *cells]


if __name__ == "__main__":
    single, vector = ("ns a step", "Speed-up"), (f"ns, each of {ENVIRONMENTS}", "Speed-up")
    print_table(["Scenario", "Slots an episode", "Baseline, ns", *single, *vector], rows())
