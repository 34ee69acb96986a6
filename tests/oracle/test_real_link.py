"""The oracle against brute force, with unlike channels, paid retuning, frame errors and energy."""

from copy import deepcopy

import numpy as np
import pytest
from brute_force import BruteForce, enumerated, prices_of, sampled
from scipy.optimize import brentq
from tools import batch_means, discrete, play, rayleigh, run, scenario, steady

from channelsim import analyze

STEPS = {"model": "table", "snr_db": [3, 10, 17], "rate_mbps": [10, 30, 60]}
WIDE = {"snr_db": [9, 16, 21], "rate_mbps": [35, 80, 130]}
PROBE = {"cost": 0.5, "airtime_us": 30}
HOPS = PROBE | {"switch_us": 60}
ENERGY = {"probe_uj": 2, "send_uj": 30, "bits_per_uj": 400}
SEND_COSTS_4 = {"send_uj": 4, "bits_per_uj": 1000}
THREE = rayleigh([12, 13, 14])
UNLIKE = (
    rayleigh([13, 14]),
    rayleigh(13, link=WIDE, probe={"cost": 2, "airtime_us": 90, "switch_us": 150}),
)


def interferer(*channels, inr_db=12, duty=0.4):
    """One that forgets within a slot, so that the tuning says nothing of its state."""
    times = {"mean_on_ms": 0.1 * duty, "mean_off_ms": 0.1 * (1 - duty)}
    return {"channel": [f"ch{i}" for i in channels], "inr_db": inr_db, **times}


def case(*channels, link=None, probe=HOPS, **tables):
    return scenario(*channels, link=STEPS | (link or {}), probe=probe, **tables)


MEASURED, ACK = {"adaptation": "measured"}, {"adaptation": "ack"}
WATERFALL = {"waterfall_db": 3}
OVERLAPPING = [interferer(0, 2), interferer(1, 2, inr_db=6, duty=0.7)]
EXACT = {
    "own links and probes": case(*UNLIKE, probe=PROBE),
    "unlike hops": case(*UNLIKE),
    "free hops": case(*UNLIKE, probe=HOPS | {"switch_between_slots": False}),
    "one free hop": case(THREE, rayleigh(13, probe={"switch_between_slots": False})),
    "wifi6": scenario(THREE, probe=HOPS),
    **{
        f"{name}, hops of {us} us": case(channels, probe={"cost": 0.5, "switch_us": us})
        for name, channels in [
            ("alike", rayleigh(12, count=3)),
            ("nearly alike", rayleigh([12, 12.001, 11.999])),
            ("unlike", THREE),
        ]
        for us in (10, 300, 700, 1000)
    },
    "a steady backup": case(rayleigh(14), steady(11, probe={"switch_us": 250})),
    "measured": case(*UNLIKE, link=MEASURED),
    "ack": case(*UNLIKE, link=ACK),
    "waterfall": case(*UNLIKE, link=WATERFALL),
    "waterfall, measured": case(*UNLIKE, link=WATERFALL | MEASURED),
    "waterfall, ack": case(*UNLIKE, link=WATERFALL | ACK),
    "one waterfall": case(rayleigh(14), steady(10.5, link=WATERFALL), link=MEASURED),
    "energy": case(*UNLIKE, energy=ENERGY),
    "energy, free hops": case(THREE, probe=PROBE, energy=ENERGY | {"send_uj": 70}),
    "always idle": case(THREE, energy=ENERGY | {"send_uj": 200}),
    "probe or idle": case(THREE, energy=ENERGY | {"send_uj": 110}),
    "energy, one channel": case(rayleigh(10), energy=ENERGY),
    "one channel, measured": case(rayleigh(10), link=MEASURED, energy=ENERGY),
    "blocker": case(rayleigh([17, 18]), rayleigh(12), interferers=[interferer(0, 1)]),
    "blocker, free hops": case(THREE, probe=PROBE, interferers=[interferer(1, 2)]),
    "blocker across entries": case(*UNLIKE, interferers=[interferer(1, 2)]),
    "overlapping blockers": case(*UNLIKE, interferers=OVERLAPPING),
    "offset": case(*UNLIKE, network={"offset_db": [-4]}),
    **{
        f"all together, {adaptation}": case(
            *UNLIKE,
            link=WATERFALL | {"adaptation": adaptation},
            energy=ENERGY,
            interferers=OVERLAPPING,
            network={"offset_db": [5]},
        )
        for adaptation in ("ideal", "measured", "ack")
    },
}


def check_runs(tables, expected, error=0.0):
    """The oracle's run earns its expected reward, and a learner's regrets add up."""
    played = play(tables | {"run": {"slots": 60_000}, "policies": ["oracle"]})
    means = batch_means(played.log.reward)
    assert abs(means.mean() - expected) <= 4.5 * np.hypot(means.std(ddof=1) / 40**0.5, error) + 1e-9
    assert played.regret == played.action_regret == played.reference_regret == 0
    learner = play(tables | {"policies": ["ucbp"]})
    assert learner.action_regret + learner.reference_regret == pytest.approx(learner.regret)
    assert learner.regret == pytest.approx(
        played.log.reward[:1000].sum() - learner.log.reward.sum()
    )


def check_exact(tables):
    analysis, prices = analyze(tables), prices_of(tables)
    brute = BruteForce(tables, enumerated(tables))
    expected = brute.solve(prices)[0], brute.no_probe_reward(prices)
    assert analysis["oracle_reward_error"] == 0
    found = analysis["oracle_reward"], analysis["no_probe_reward"]
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-7)
    return expected[0]


@pytest.mark.parametrize("name", EXACT)
def test_an_exact_oracle_is_the_best_rule_and_earns_its_reward(name):
    check_runs(EXACT[name], check_exact(EXACT[name]))


def random_case(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    def probe():
        airtime_us = pick(0, 0, 20, 200)
        switch_us = min(pick(0, 10, 50, 150, 400, 1000), 1000 - airtime_us)
        return {"cost": pick(0, 0.02, 0.2, 1), "airtime_us": airtime_us, "switch_us": switch_us}

    def channel(count):
        values = rng.choice(10, rng.integers(1, 5), replace=False) + pick(0, 0, 0.5)
        weights = rng.choice([1, 2, 3, 50], len(values))
        return discrete(values.tolist(), weights.tolist(), count=count, probe=pick({}, probe()))

    return scenario(
        discrete([0, 9], [pick(1, 2, 20), 1]),
        *map(channel, pick([], [1], [2], [1, 1], [1, 2], [1, 1, 1], [2, 2])),
        probe=probe() | {"switch_between_slots": pick(True, True, True, False)},
        link=pick({}, {}, MEASURED),
        energy={"probe_uj": pick(0, 0.1), "send_uj": pick(0, 0, 1, 4, 7), "bits_per_uj": 1000},
    )


@pytest.mark.parametrize("seed", range(60))
def test_random_discrete_channels(seed):
    check_exact(random_case(seed))


def test_a_tie_between_a_send_and_a_probe_does_not_hide_the_best_rule():
    """Always probing the first earns 1.55, and a blind send on either 1.5."""
    channels = discrete([9, 6, 4], [1, 2, 3]), discrete([5.5])
    tables = scenario(*channels, probe={"switch_us": 150}, energy=SEND_COSTS_4)
    assert check_exact(tables) == pytest.approx(1.55)


@pytest.mark.parametrize("seed", [3184, 5290])
def test_rounding_adds_nothing_where_the_rule_never_leaves_either_of_two_channels(seed):
    check_exact(random_case(seed))


FAST = {"doppler_hz": 4875}  # J0 is 0 at one slot's lag, so slots are nearly independent.
MATRIX = [[1, 0.9, -0.3], [0.9, 1, 0], [-0.3, 0, 1]]
IMPERFECT = {
    "noise": [THREE | {"probe": {"noise_db": 3}}],
    "own age and noise": [
        rayleigh(13, probe={"age_us": 40}, **FAST),
        rayleigh(14, probe={"noise_db": 4}),
        rayleigh(13, link=WIDE, probe={"age_us": 20, "noise_db": 1, "switch_us": 150}, **FAST),
    ],
    "matrix": [THREE | {"correlation": MATRIX}],
    "trace": [{"model": "trace", "columns": ["ch0", "ch1", "ch2"], "replay": "shuffle"}],
}
BESIDE = {
    "hops": {},
    "blockers": {"interferers": OVERLAPPING, "network": {"offset_db": [5]}},
    "waterfall": {"link": WATERFALL},
    "waterfall, measured, energy": {"link": WATERFALL | MEASURED, "energy": ENERGY},
}
BESIDE["all"] = BESIDE["blockers"] | BESIDE["waterfall, measured, energy"]
SAMPLES = 200_000


@pytest.fixture(scope="module")
def trace_file(tmp_path_factory):
    path, rng = tmp_path_factory.mktemp("trace") / "trace.csv", np.random.default_rng(0)
    rows_db = rng.multivariate_normal([10, 11, 12], 36 * np.array(MATRIX), 20_000)
    np.savetxt(path, rows_db, "%.6f", ",", header="ch0,ch1,ch2", comments="")
    return str(path)


@pytest.mark.parametrize(
    ("name", "beside"),
    [
        *(("noise", beside) for beside in BESIDE),
        ("own age and noise", "all"),
        ("matrix", "waterfall"),
        ("trace", "hops"),
        ("trace", "blockers"),
    ],
)
def test_a_fitted_oracle_is_within_its_stated_error(name, beside, trace_file):
    file = {"file": trace_file} if name == "trace" else {}
    tables = case(*(entry | file for entry in IMPERFECT[name]), **BESIDE[beside])
    outcomes = enumerated(tables) if name == "noise" else sampled(tables, SAMPLES)
    brute, prices, analysis = BruteForce(tables, outcomes), prices_of(tables), analyze(tables)
    expected = brute.solve(prices)[0], brute.no_probe_reward(prices)
    found = analysis["oracle_reward"], analysis["no_probe_reward"]
    own_error = 0 if name == "noise" else outcomes.found.std(axis=0).max() / np.sqrt(SAMPLES)
    error = np.hypot(analysis["oracle_reward_error"], own_error)
    assert found == pytest.approx(expected, rel=1e-4, abs=4 * error)
    check_runs(tables, found[0], analysis["oracle_reward_error"])


def at_price(tables, key, price):
    """The prices with one key set: of the scenario, of an entry, or of all `channels`."""
    tables, (table, *path, name) = deepcopy(tables), key.split(".")
    if table != "channels":
        tables[table][name] = price
    for entry in tables["channels"] if table == "channels" else []:
        if path[:-1] in ([], [entry.get("name")]):
            entry.setdefault("probe", {})[name] = price
    return prices_of(tables)


def price_where_gain_falls_to(share, tables, key):
    brute = BruteForce(tables, enumerated(tables))

    def gain(price):
        return brute.gain(at_price(tables, key, price))

    level = share * gain(0)
    return brentq(lambda price: gain(price) - level, 0, 1000, rtol=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "own links and probes",
        "unlike hops",
        "nearly alike, hops of 300 us",
        "unlike, hops of 300 us",
        "probe or idle",
        "energy, one channel",
        "all together, measured",
    ],
)
def test_the_break_even_is_where_the_gain_ends(name):
    analysis = analyze(EXACT[name])
    for key in "cost", "airtime_us":
        expected = price_where_gain_falls_to(1e-6, EXACT[name], f"channels.probe.{key}")
        assert analysis[f"break_even_{key}"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("tables", "cost", "airtime_us"),
    [
        # Probing the first earns 7.7 - 8 a - c from it and 6.9 - 8 a - c from the other, against 6.
        (scenario(discrete([0, 10]), discrete([6]), probe={"switch_us": 100}), 1.3, 162.5),
        # A probe earns max(6 (1 - a) - 4, 0) / 2 - c, against 0 for idling.
        (scenario(discrete([0, 6]), energy=SEND_COSTS_4), 1, 1000 / 3),
        (random_case(158), 0, 0),
    ],
    ids=["a tuning that is left for good", "a free probe and then idling", "no gain"],
)
def test_the_break_even_in_closed_form(tables, cost, airtime_us):
    analysis = analyze(tables)
    found = analysis["break_even_cost"], analysis["break_even_airtime_us"]
    assert found == pytest.approx((cost, airtime_us), rel=1e-4, abs=1e-7)


def test_a_study_s_oracle_break_even_ignores_a_tuning_that_is_left_for_good():
    channels = discrete([0, 10]), discrete([6])
    tables = scenario(*channels, slots=200, replications=2, probe={"switch_us": 100})
    results = run(tables | {"sweep": {"probe.cost": [0, 1]}})
    assert results.break_even.oracle_break_even[0] == pytest.approx(0.99 * 1.3, rel=1e-3)


@pytest.mark.parametrize(
    "key", ["probe.cost", "probe.airtime_us", "channels.wide.probe.cost", "energy.probe_uj"]
)
def test_a_study_s_oracle_break_even_is_where_a_hundredth_of_the_gain_is_left(key):
    # The entry whose price stays as it is must be too dear to probe, or the gain would never end.
    own = {"switch_us": 150} | ({"cost": 1} if "wide" in key else {})
    probe = HOPS | {"cost": 50} if "wide" in key else HOPS
    channels = rayleigh([13, 14]), rayleigh(13, name="wide", link=WIDE, probe=own)
    tables = case(*channels, probe=probe, energy=ENERGY, slots=200, replications=2)
    found = run(tables | {"sweep": {key: [0, 1]}}).break_even.oracle_break_even[0]
    assert found == pytest.approx(price_where_gain_falls_to(0.01, tables, key), rel=1e-3)
