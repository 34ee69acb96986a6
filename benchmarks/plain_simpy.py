"""The speed baseline: UCBP in SimPy and NumPy, as a careful researcher would write it.

Usage: python plain_simpy.py [SLOTS]. Runs the MovieLens arms at cost 0.3 and prints slots per CPU
second.
"""

import sys
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import simpy

GENRES = Path(__file__).resolve().parent.parent / "scenarios" / "movielens.toml"


def simulate(weights: np.ndarray, values: np.ndarray, cost: float, slots: int) -> float:
    """Return UCBP's mean reward on arms that draw `values` with the given `weights`."""
    rng = np.random.default_rng(0)
    arms = len(weights)
    draws = np.stack([rng.choice(len(values), slots, p=w / w.sum()) for w in weights], axis=1)
    counts = np.zeros(weights.shape)
    span = np.ptp(values)
    rewards = np.empty(slots)

    def transmitter(env: simpy.Environment) -> Iterator[simpy.Event]:
        for t, level in enumerate(draws, start=1):
            arm, backup = t - 1, None
            if t > arms:
                seen = counts.sum(axis=1)
                pmf = counts / seen[:, None]
                mean = pmf @ values
                bonus = span * np.sqrt(3 * np.log(t) / seen)
                send = mean + bonus
                probe = pmf @ np.maximum(values[:, None], mean) - cost + bonus[:, None] + bonus
                np.fill_diagonal(probe, -np.inf)
                arm, backup = divmod(probe.argmax(), arms)
                if send.max() >= probe[arm, backup]:
                    arm, backup = send.argmax(), None
            counts[arm, level[arm]] += 1
            reward = values[level[arm]]
            if backup is not None:
                if reward <= send[backup]:
                    counts[backup, level[backup]] += 1
                    reward = values[level[backup]]
                reward -= cost
            rewards[t - 1] = reward
            yield env.timeout(1)

    env = simpy.Environment()
    env.process(transmitter(env))
    env.run()
    return float(rewards.mean())


def genre_counts() -> np.ndarray:
    """Each genre's ratings from 1 to 5, counted."""
    return np.array([each["weights"] for each in tomllib.loads(GENRES.read_text())["channels"]])


if __name__ == "__main__":
    n = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    table = genre_counts()
    start = time.process_time()
    mean_reward = simulate(table, np.arange(1.0, 6.0), 0.3, n)
    print(f"mean reward {mean_reward:.4f}, slots/s {n / (time.process_time() - start):.0f}")
