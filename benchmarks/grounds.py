"""The grounds on which `tracker` meets each specialist: scenarios drawn at random, and a score."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import channelsim
from benchmarks import csma
from benchmarks.timing import Tables
from channelsim.core.arrays import Floats

TRACKER, TWIN = {"name": "tracker"}, {"name": "tracker", "probing": False}
ONE_STEP = {"model": "table", "snr_db": [0], "rate_mbps": [1]}
TOP_RATE = {"wifi6": 143.4, "shannon": 332.2}
RATE_CONTROLLERS = "arf", "minstrel", "thompson-rate", "rbar"
NO_PROBES = {"cost": 10}  # So that regret is against the best channel.
Draw = Callable[[np.random.Generator], Tables]


def played(tables: Tables, policy: Any) -> Any:
    """A policy's row of the summary."""
    results = channelsim.run(tables | {"policies": [policy]}, workers=1, quiet=True)
    return results.summary.iloc[0]


def rival(tables: Tables, policy: Any) -> Any:
    """The same, but played only once."""
    return _played_once(json.dumps([tables, policy]))


@cache
def _played_once(arguments: str) -> Any:
    return played(*json.loads(arguments))


def _run(rng: np.random.Generator, slots: int, replications: int, **keys: int) -> Tables:
    return {"slots": slots, "replications": replications, "seed": int(rng.integers(2**31))} | keys


def bernoulli_db(means: Any) -> Any:
    """The mean SNRs at which Rayleigh channels carry `ONE_STEP` with these probabilities."""
    return (10 * np.log10(-1 / np.log(means))).tolist()


def bernoulli(means: Floats) -> Tables:
    channels = {"model": "rayleigh", "mean_snr_db": bernoulli_db(means)}
    return {"link": ONE_STEP, "probe": NO_PROBES, "channels": [channels]}


def two_state(recovers: float, stays: float, count: int) -> Tables:
    transitions = [[1 - recovers, recovers], [1 - stays, stays]]
    channels = {"model": "markov", "snr_db": [-10, 10], "transitions": transitions, "count": count}
    return {"link": ONE_STEP, "probe": NO_PROBES, "channels": [channels]}


def changing(means: Floats, slots: int) -> Tables:
    """Bernoulli channels with a row of `means` for each of some equal segments."""
    events = [
        {"at_s": slots * (row + 1) // len(means) / 1000, "channel": f"ch{column}"}
        | {"mean_snr_db": bernoulli_db(means[row + 1, column])}
        for row, column in np.argwhere(np.diff(means, axis=0)).tolist()
    ]
    return bernoulli(means[0]) | {"events": events}


def draw_two_state(rng: np.random.Generator) -> Tables:
    """2 to 8 channels that are alike, with transition probabilities from 0.05 to 0.95."""
    tables = two_state(*rng.uniform(0.05, 0.95, 2).tolist(), int(rng.integers(2, 9)))
    return tables | {"run": _run(rng, 100_000, 10)}


def draw_changing(rng: np.random.Generator) -> Tables:
    """2 to 8 Bernoulli channels in 2 to 8 segments. All change at once, or one at a time."""
    means = rng.uniform(0.05, 0.95, rng.integers(2, 9, 2))
    if rng.random() < 0.5:
        for row in range(1, len(means)):
            stay = np.arange(means.shape[1]) != rng.integers(means.shape[1])
            means[row, stay] = means[row - 1, stay]
    return changing(means, 20_000) | {"run": _run(rng, 20_000, 20)}


def draw_players(rng: np.random.Generator) -> Tables:
    """2 to K players on K = 2 to 10 Bernoulli channels."""
    count = int(rng.integers(2, 11))
    network = {"transmitters": int(rng.integers(2, count + 1))}
    tables = bernoulli(rng.uniform(0.05, 0.95, count))
    return tables | {"network": network, "run": _run(rng, 8000, 20)}


def draw_link(rng: np.random.Generator) -> Tables:
    """One 802.11a link at 5 to 30 dB, with no fading or 0.2 to 200 Hz, for 20 s."""
    doppler_hz = 0.2 * 1000 ** rng.random() * (rng.random() > 0.15)
    tables = csma.cell(1, entry=csma.channel(rng.uniform(5, 30), doppler_hz))
    return tables | {"run": _run(rng, 80_000, 5, slot_us=250, warmup_slots=4000)}


def draw_probes(rng: np.random.Generator) -> Tables:
    """3 to 10 Rayleigh or discrete channels with their own costs, and 2 to K probes a slot."""
    count = int(rng.integers(3, 11))
    probe = {"max_per_slot": int(rng.integers(2, count + 1)), "switch_between_slots": False}
    if rng.random() < 0.5:
        probe |= {"airtime_us": rng.uniform(0, 50), "switch_us": rng.uniform(0, 50)}
    costs = rng.uniform(0, 8, count) * rng.random()
    if rng.random() < 0.5:
        means = rng.uniform(5, 22) + rng.uniform(-5, 5, count)
        kinds = [{"model": "rayleigh", "mean_snr_db": mean} for mean in means.tolist()]
    else:
        discrete = {"model": "discrete", "values": [0, 25, 50, 100]}
        kinds = [discrete | {"weights": row} for row in rng.dirichlet([0.7] * 4, count).tolist()]
    channels = [kind | {"probe": {"cost": cost}} for kind, cost in zip(kinds, costs, strict=True)]
    return {"channels": channels, "probe": probe, "run": _run(rng, 50_000, 2)}


def draw_slow_fading(rng: np.random.Generator) -> Tables:
    """4 to 16 Rayleigh channels within 0 to 20 dB, at Doppler x slot from 0.0002 to 0.02."""
    top_db, width_db = rng.uniform(5, 30), rng.choice([0, 5, 10, 20])
    means = top_db - width_db * rng.random(rng.integers(4, 17))
    channels = {"model": "rayleigh", "mean_snr_db": means.tolist()}
    link = str(rng.choice(list(TOP_RATE)))
    return {
        "link": {"model": link},
        "probe": {"cost": 0.02 * TOP_RATE[link]},
        "channels": [channels | {"doppler_hz": 0.2 * 100 ** rng.random()}],
        "run": _run(rng, 100_000, 2),
    }


def draw_noisy(rng: np.random.Generator) -> Tables:
    """Three channels with independent slots, whose readings have 10 to 30 dB of noise."""
    return {
        "probe": {"cost": rng.uniform(2, 8), "noise_db": rng.uniform(10, 30)},
        "channels": [{"model": "rayleigh", "mean_snr_db": rng.uniform(10, 20), "count": 3}],
        "run": _run(rng, 50_000, 1),
    }


ORDER_WEIGHTS = [[12, 43, 4, 41], [38, 28, 26, 8], [16, 60, 15, 9]]


def ordered(weights: list[Any]) -> Tables:
    """Three discrete channels. With `ORDER_WEIGHTS` it pays to probe the best backup first."""
    discrete = {"model": "discrete", "values": [0, 25, 50, 100]}
    channels = [
        discrete | {"weights": row, "probe": {"cost": cost}}
        for row, cost in zip(weights, [3.8, 2.6, 0.9], strict=True)
    ]
    probe = {"max_per_slot": 3, "airtime_us": 25, "switch_us": 12, "switch_between_slots": False}
    return {"channels": channels, "probe": probe}


def draw_ordered(rng: np.random.Generator) -> Tables:
    """Those channels, with weights near `ORDER_WEIGHTS`."""
    tables = ordered([rng.dirichlet(row).tolist() for row in ORDER_WEIGHTS])
    return tables | {"run": _run(rng, 50_000, 1)}


def draw_weak_link(rng: np.random.Generator) -> Tables:
    """That link at 4 to 8 dB and 100 to 200 Hz, where frames are long against the fades."""
    channel = csma.channel(rng.uniform(4, 8), rng.uniform(100, 200))
    return draw_link(rng) | {"channels": [channel]}


def draw_steady(rng: np.random.Generator) -> Tables:
    """Four channels that never fade, within 4 dB, on measured Shannon rates with dear hops."""
    return {
        "link": {"model": "shannon", "adaptation": "measured"},
        "probe": {"cost": 5, "switch_us": rng.uniform(100, 500)},
        "channels": list(map(csma.channel, (rng.uniform(5, 25) + 4 * rng.random(4)).tolist())),
        "run": _run(rng, 20_000, 1),
    }


def draw_lossy(rng: np.random.Generator) -> Tables:
    """One channel with independent slots, measured adaptation, and a waterfall of 1 to 3 dB."""
    return {
        "link": {"adaptation": "measured", "waterfall_db": rng.uniform(1, 3)},
        "probe": {"airtime_us": 100},
        "channels": [{"model": "rayleigh", "mean_snr_db": rng.uniform(10, 25)}],
        "run": _run(rng, 50_000, 1),
    }


def over_myopic(tables: Tables) -> float:
    return float(played(tables, TWIN).reward / rival(tables, "whittle").reward)


def over_glr(tables: Tables) -> float:
    return float(played(tables, TWIN).regret / rival(tables, "glr-klucb").regret)


def over_tuned_glr(tables: Tables) -> float:
    """It is told how many changes there are."""
    glr = {"name": "glr-klucb", "changes": len({event["at_s"] for event in tables["events"]})}
    return float(played(tables, TWIN).regret / rival(tables, glr).regret)


def assignment_regret(tables: Tables, row: Any) -> float:
    """Against the best assignment of players to channels, in expectation."""
    means = np.exp(-(10 ** (-np.sort(tables["channels"][0]["mean_snr_db"]) / 10)))
    best = means[-tables["network"]["transmitters"] :].sum()
    return float((best - row.reward) * tables["run"]["slots"])


def over_allowance(tables: Tables) -> float:
    imed = assignment_regret(tables, rival(tables, {"name": "imed-probe", "probing": False}))
    allowed = max(1.25 * imed, 75 * tables["network"]["transmitters"])
    return assignment_regret(tables, played(tables, TWIN)) / allowed


def over_mctopm(tables: Tables) -> float:
    """A regret under 1 a player is luck, and counts as that."""
    rows = played(tables, TWIN), rival(tables, "mctopm")
    ours, theirs = (assignment_regret(tables, row) for row in rows)
    players = tables["network"]["transmitters"]
    return float(max(ours, players) / max(theirs, players))


def over_controllers(tables: Tables) -> float:
    best = max(rival(tables, name).throughput for name in RATE_CONTROLLERS)
    return float(played(tables, TRACKER).throughput / best)


def over_optimum(tables: Tables) -> float:
    return float(played(tables, TRACKER).reward / rival(tables, "sequential").reward)


def oracle_reward(tables: Tables, row: Any) -> float:
    """On the same fading."""
    return float(row.reward + row.regret / tables["run"]["slots"])


def over_oracle(tables: Tables, policy: Any = TRACKER) -> float:
    row = played(tables, policy)
    return float(row.reward / oracle_reward(tables, row))


def gap_closed(tables: Tables) -> float:
    row = played(tables, TRACKER)
    oracle = oracle_reward(tables, row)
    return float((row.reward - oracle) / (row.genie_reward - oracle))


def over_sticky(tables: Tables) -> float:
    """Its thresholds are close enough together to part any two Wi-Fi rates."""
    ours = played(tables, TRACKER)
    top = min(1.2 * ours.genie_reward, TOP_RATE[tables["link"]["model"]] - 0.1)
    thresholds = np.linspace(0.1, top, 30).tolist()
    rivals = [{"name": "sticky", "threshold_mbps": at, "label": str(at)} for at in thresholds]
    theirs = channelsim.run(tables | {"policies": rivals}, workers=1, quiet=True).summary
    return float(ours.reward / theirs.reward.max())


class Ground(NamedTuple):
    title: str
    draw: Draw
    score: Callable[[Tables], float]
    target: float
    is_regret: bool = False  # Then a lower score is better.

    def scores(self, seed: int, count: int) -> Floats:
        rngs = np.random.default_rng(seed).spawn(count)
        return np.array([self.score(self.draw(rng)) for rng in rngs])


GROUNDS = {
    "chains": Ground("Two states: reward over myopic", draw_two_state, over_myopic, 0.99),
    "changes": Ground("Changes: regret over `glr-klucb`", draw_changing, over_glr, 1, True),
    "tuned": Ground("The same, told their number", draw_changing, over_tuned_glr, 1, True),
    "players": Ground("Players: regret over the allowance", draw_players, over_allowance, 1, True),
    "mctopm": Ground("Players: regret over `mctopm`", draw_players, over_mctopm, 1, True),
    "csma": Ground("CSMA: throughput over the best controller", draw_link, over_controllers, 0.98),
    "probes": Ground("Several probes: reward over the optimum", draw_probes, over_optimum, 0.98),
    "genie": Ground("Slow fading: gap to the genie closed", draw_slow_fading, gap_closed, 0.7),
    "sticky": Ground("Slow fading: reward over `sticky`", draw_slow_fading, over_sticky, 1),
}
FURTHER_GROUNDS = {  # With no specialist or target, for parts that the others hardly use.
    "noisy": Ground("Noisy readings: reward over the oracle", draw_noisy, over_oracle, 1),
    "ordered": Ground("Probe order: reward over the optimum", draw_ordered, over_optimum, 1),
    "weak": Ground("A weak link: over the best controller", draw_weak_link, over_controllers, 1),
    "steady": Ground("Steady: reward over the oracle", draw_steady, over_oracle, 1),
    "lossy": Ground("Frame errors: reward over the oracle", draw_lossy, over_oracle, 1),
}
