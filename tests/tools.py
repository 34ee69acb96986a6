"""Small scenarios, and playing one run with its whole record."""

import csv
import io
from types import SimpleNamespace

import numpy as np

import channelsim
from channelsim.policies.rates import RatePolicy
from channelsim.results.outcome import outcome
from channelsim.scenario.entries import POLICIES
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.media import new_run
from channelsim.sim.world import World

# IEEE 802.11ax in 20 MHz, typed apart from the package's table.
WIFI_SNR_DB = np.array(
    [-0.67, 2.34, 4.81, 7.87, 10.89, 15.08, 16.46, 17.99, 21.64, 23.47, 26.78, 28.86]
)
_BITS_A_SYMBOL = [117, 234, 351, 468, 702, 936, 1053, 1170, 1404, 1560, 1755, 1950]
WIFI_RATES = np.r_[0, np.round(np.array(_BITS_A_SYMBOL) / 13.6, 2)]


def wifi_rate(snr):
    return WIFI_RATES[np.searchsorted(10 ** (WIFI_SNR_DB / 10), snr, side="right")]


def rayleigh_wifi_pmf(mean_snr_db):
    """The probability of each of `WIFI_RATES`."""
    survival = np.exp(-(10 ** ((WIFI_SNR_DB - mean_snr_db) / 10)))
    return -np.diff(np.r_[1, survival, 0])


def rayleigh(mean_snr_db, **keys):
    return {"model": "rayleigh", "mean_snr_db": mean_snr_db, **keys}


def discrete(values, weights=None, **keys):
    return {"model": "discrete", "values": values, "weights": weights, **keys}


def steady(snr_db, **keys):
    """A channel that never fades."""
    return {"model": "markov", "snr_db": [snr_db] * 2, "transitions": [[0.5, 0.5]] * 2, **keys}


def two_states(a, b, snr_db=(-9, 9), **keys):
    """A Gilbert-Elliott channel, with a = P(bad to good) and b = P(good to good)."""
    return {"model": "markov", "snr_db": snr_db, "transitions": [[1 - a, a], [1 - b, b]], **keys}


def scenario(*channels, slots=1000, policy="ucbp", replications=1, seed=0, **tables):
    return {
        "run": {"slots": slots, "replications": replications, "seed": seed},
        "channels": list(channels),
        "policies": policy if isinstance(policy, list) else [policy],
        **tables,
    }


def run(tables, **options):
    return channelsim.run(tables, **{"workers": 1, "quiet": True} | options)


def every_policy(adaptation, csma=False):
    """But those that would refuse. `whittle` takes only two-state channels, and is left out."""
    return [
        {"name": name, "channel": "ch0"} if name == "fixed" else name
        for name, kind in POLICIES.items()
        if adaptation != "ideal" or not issubclass(kind, RatePolicy)
        if not (csma and kind.senses_collisions) and name != "whittle"
    ]


def play(tables, replication=0, block_slots=0, burst_slots=0, rates=None, scores=True):
    """The first policy's metrics, each transmitter's log, and in slots the first one's fading.

    `rates`, of shape (slots, channels), replace those of a run that fits in one block.
    """
    loaded = channelsim.load_scenario(tables)
    world = World(loaded, replication, block_slots)
    if rates is not None:
        world.players.append(lambda *_, given=rates.T: np.copyto(world.propagation.rate[0], given))
    transmitters = new_run(world, Benchmark(loaded, world, scores), loaded.policies[0])
    logs = [[] for _ in range(loaded.network.transmitters)]
    rates, readings = [], []

    def listen(start, stop):
        for whose, rows in transmitters.log(start, stop):
            for n, log in enumerate(logs):
                mine = np.broadcast_to(whose == n, len(rows.slot))
                log.append(rows._make(column[mine] for column in rows))
        if not loaded.is_csma:
            rates.append(world.propagation.rate[0, :, start:stop].copy())
            readings.append(world.propagation.reading[0, :, start:stop].copy())

    def interrupt():
        while True:
            yield world.env.timeout(burst_slots)

    transmitters.listeners.append(listen)
    if burst_slots:
        world.env.process(interrupt())
    world.run()
    logs = [log[0]._make(map(np.concatenate, zip(*log, strict=True))) for log in logs]
    finished = outcome(transmitters)
    return SimpleNamespace(
        **finished.metrics,
        outcome=finished,
        log=logs[0],
        logs=logs,
        rates=rates and np.hstack(rates).T,
        readings=readings and np.hstack(readings).T,
    )


def assert_mean(samples, expected, standard_errors=4.5):
    """`samples` are independent."""
    error = np.std(samples, ddof=1) / np.sqrt(len(samples))
    assert abs(np.mean(samples) - expected) <= standard_errors * error


def batch_means(values, count=40):
    """Means over long batches, which are as good as independent."""
    return values[: len(values) // count * count].reshape(count, -1).mean(axis=1)


def csv_rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8"))))
