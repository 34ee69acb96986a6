"""The oracle where no formula exists: against brute force, and against its own run."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import j0
from tools import WIFI_RATES, assert_mean, batch_means, play, rayleigh, scenario, wifi_rate

from channelsim import analyze, export, load_scenario

MEANS_DB = np.array([13.0, 15, 16])
PROBE = {"cost": 1, "airtime_us": 20, "switch_us": 10, "switch_between_slots": False}


def brute_force(rates, readings, measured):
    """The best memoryless rule on samples of shape (slots, channels), by grouping readings."""

    def reward(sample):
        if not measured:
            return sample.mean(axis=0)
        return np.max([rate * (sample >= rate).mean(axis=0) for rate in WIFI_RATES], axis=0)

    best = reward(rates).max()
    for i in range(rates.shape[1]):
        shares = np.where(np.arange(rates.shape[1]) == i, 0.98, 0.97)
        groups = [rates[readings[:, i] == value] for value in np.unique(readings[:, i])]
        best = max(best, sum(len(g) * (shares * reward(g)).max() for g in groups) / len(rates) - 1)
    return best


def fitted_and_brute_force(correlation=0.0, noise_db=0.0, age_us=0.0, measured=False, shadow_db=0):
    rng, shape = np.random.default_rng(5), (1_000_000, 3)

    def gains():
        own, shared = (rng.normal(size=(shape[0], n, 2)) @ [1, 1j] / 2**0.5 for n in (3, 1))
        return np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared

    now, kept = gains(), j0(2 * np.pi * 100 * age_us / 1e6)
    earlier = kept * now + np.sqrt(1 - kept**2) * gains()
    shadow = 10 ** (rng.normal(-(shadow_db**2) * np.log(10) / 20, shadow_db, shape) / 10)
    snr, stale = (10 ** (MEANS_DB / 10) * shadow * abs(h) ** 2 for h in (now, earlier))
    readings = wifi_rate(stale * 10 ** (rng.normal(0, noise_db, shape) / 10))

    channels = rayleigh(MEANS_DB, correlation=correlation, doppler_hz=100)
    channels |= {"shadowing_db": shadow_db, "shadowing_time_s": 0.01}
    link = {"adaptation": "measured" if measured else "ideal"}
    probe = PROBE | {"noise_db": noise_db, "age_us": age_us}
    tables = scenario(channels, slots=400_000, policy="oracle", link=link, probe=probe)
    return tables, brute_force(wifi_rate(snr), readings, measured)


def check(tables, expected):
    played = play(tables)
    assert played.oracle_reward == pytest.approx(expected, rel=0.002)
    assert_mean(batch_means(played.log.reward), played.oracle_reward)
    assert played.regret == played.action_regret == 0
    assert played.oracle_reward < played.genie_reward


CASES = [
    {"noise_db": 3},
    {"age_us": 1000},
    {"correlation": 0.7},
    {"shadow_db": 6},
    {"measured": True},
    {"measured": True, "noise_db": 2},
    {"measured": True, "correlation": 0.9, "noise_db": 1, "age_us": 300},
]


@pytest.mark.parametrize("keys", CASES, ids=str)
def test_the_oracle_matches_brute_force_and_earns_its_expected_reward(keys):
    check(*fitted_and_brute_force(**keys))


def tdl_and_brute_force(folder):
    sub_bands = {"model": "tdl", "count": 3, "profile": "C", "delay_spread_ns": 30}
    sub_bands |= {"mean_snr_db": 15, "spacing_mhz": 10}
    tables = scenario(sub_bands, slots=1_000_000, policy="oracle", probe=PROBE)
    export(tables, folder / "snr.parquet", replication=7)
    rates = wifi_rate(10 ** (pd.read_parquet(folder / "snr.parquet").to_numpy()[:, 1:] / 10))
    return tables | {"run": {"slots": 200_000}}, brute_force(rates, rates, measured=False)


def test_on_sub_bands(tmp_path):
    check(*tdl_and_brute_force(tmp_path))


@pytest.mark.parametrize("entries", [[["a", "b", "c"]], [["a"], ["b", "c"]]])
def test_a_trace_s_oracle_is_its_joint_law_s_even_over_several_entries(tmp_path, entries):
    """Channels that rise and fall together leave nothing to gain, whatever their marginals say."""
    rng = np.random.default_rng(1)
    snr_db = (rng.normal(15, 6, (500, 1)) + rng.normal(0, 3, (500, 3))).round(1)
    pd.DataFrame(snr_db, columns=list("abc")).to_csv(tmp_path / "t.csv", index=False)
    traces = [{"model": "trace", "file": tmp_path / "t.csv", "columns": own} for own in entries]
    rates = wifi_rate(10 ** (snr_db / 10))
    played = play(scenario(*traces, slots=500, policy="oracle", probe=PROBE), replication=3)
    # Brute force memorises the rows, so it is an upper bound.
    assert 0 <= brute_force(rates, rates, measured=False) - played.oracle_reward < 1
    assert 0 <= played.reward - played.oracle_reward + 1e-9 < 1
    assert played.no_probe_reward == pytest.approx(rates.mean(axis=0).max())
    assert played.genie_reward == pytest.approx(rates.max(axis=1).mean())


@pytest.mark.parametrize("adaptation", ["ideal", "measured"])
@pytest.mark.parametrize("noise_db", [0, 3])
def test_on_continuous_rates_it_earns_its_expected_reward(adaptation, noise_db):
    link = {"model": "shannon", "adaptation": adaptation}
    tables = scenario(
        rayleigh(MEANS_DB, correlation=0.5), slots=200_000, policy="oracle", link=link
    )
    tables["probe"] = PROBE | {"noise_db": noise_db}
    assert_mean(play(tables).log.reward, analyze(tables)["oracle_reward"])
    assert 0 < analyze(tables)["oracle_reward_error"] < 0.1


@pytest.mark.parametrize("layout", ["unequal rows", "two clocks", "two shuffles"])
def test_traces_that_are_nearly_aligned_are_not_taken_for_independent(tmp_path, layout):
    rng, rows = np.random.default_rng(2), 10_000
    first, second = 18 + 8 * np.sin(np.arange(rows) / 50) + rng.normal(0, 1, (2, rows))
    if layout == "unequal rows":
        table = pd.DataFrame({"channel": np.repeat(["a", "b"], rows), "snr": np.r_[first, second]})
        table[:-1].to_csv(tmp_path / "t.csv", index=False)
        entries = [{"file": tmp_path / "t.csv", "channel": "channel", "value": "snr"}]
    else:
        time_ms = np.arange(rows) * 10 + rng.random((2, rows)).round(2)
        pd.DataFrame({"time_ms": time_ms[0], "a": first}).to_csv(tmp_path / "a.csv", index=False)
        pd.DataFrame({"time_ms": time_ms[1], "b": second})[:-1].to_csv(
            tmp_path / "b.csv", index=False
        )
        replay = "time" if layout == "two clocks" else "shuffle"
        entries = [{"file": tmp_path / f"{name}.csv", "replay": replay} for name in "ab"]
    traces = [{"model": "trace"} | entry for entry in entries]
    played = play(
        scenario(*traces, slots=100_000, policy="oracle", probe={"cost": 2}), replication=1
    )
    assert played.oracle_reward < played.genie_reward
    assert played.oracle_reward == pytest.approx(played.reward, rel=0.005)


def test_fading_is_fitted_once_for_runs_of_any_length():
    def statistics(slots, **probe):
        channels = rayleigh([13, 15], correlation=0.5, doppler_hz=100)
        loaded = load_scenario(scenario(channels, slots=slots, probe=probe))
        return loaded.setting().oracle(loaded.prices).statistics[0]

    assert statistics(100) is statistics(200, cost=1)
    assert statistics(100) is not statistics(100, age_us=500)
