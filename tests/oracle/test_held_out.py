"""A fitted oracle gains nothing from the luck of its samples."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tools import discrete, play, rayleigh, scenario

from channelsim import analyze, load_scenario
from channelsim.oracle.best import Oracle

SHANNON = {"model": "shannon"}


def shannon(gain):
    return 20 * np.log2(1 + 10**1.5 * gain)


MEAN = stats.expon.expect(shannon)
BREAK_EVEN = stats.expon.expect(lambda gain: max(shannon(gain) - MEAN, 0))


def trace(folder, gains, **tables):
    pd.DataFrame(15 + 10 * np.log10(gains)).add_prefix("ch").to_csv(folder / "t.csv", index=False)
    entry = {"model": "trace", "file": folder / "t.csv"}
    return scenario(entry, slots=len(gains), policy="oracle", **{"link": SHANNON} | tables)


@pytest.mark.parametrize("count", [5, 64])
def test_a_negligible_correlation_changes_nothing(count):
    found = analyze(scenario(rayleigh(15, count=count, correlation=1e-6), link=SHANNON))
    assert found["break_even_cost"] == pytest.approx(BREAK_EVEN, rel=0.02)
    assert abs(found["oracle_reward"] - MEAN - BREAK_EVEN) < 2 * found["oracle_reward_error"] < 0.2


@pytest.mark.parametrize(("channels", "held_rows"), [(16, 1), (30, 1), (16, 10)])
def test_a_short_trace_is_not_memorised(tmp_path_factory, channels, held_rows):
    """Not even where each value stands in several rows, so that neighbours give each other away."""
    errors = []
    for seed in range(8):
        gains = np.random.default_rng(seed).exponential(size=(1000, channels))
        tables = trace(tmp_path_factory.mktemp("trace"), gains.repeat(held_rows, axis=0))
        found, played = analyze(tables), play(tables)
        errors.append(found["break_even_cost"] / BREAK_EVEN - 1)
        error = found["oracle_reward_error"]
        assert 0.5 < error / (shannon(gains).std() / np.sqrt(1000)) < 2
        assert -1e-9 < played.reward - found["oracle_reward"] < 2 * error
        assert found["no_probe_reward"] == pytest.approx(shannon(gains).mean(axis=0).max())
    assert np.sqrt(np.mean(np.square(errors))) < 0.1


def test_what_a_short_trace_does_say_of_other_channels_is_used(tmp_path):
    """One of the two is always good, so a probe finds what the genie finds."""
    first_is_good = np.random.default_rng(0).random(1000) < 0.5
    gains = np.where(np.c_[first_is_good, ~first_is_good], 3.0, 0.1)
    tables = trace(tmp_path, gains)
    assert play(tables).reward == pytest.approx(shannon(3.0))
    assert analyze(tables)["oracle_reward"] == pytest.approx(shannon(3.0))


def test_the_gain_is_continuous_in_the_airtime(tmp_path):
    gains = np.random.default_rng(0).exponential(size=(300, 6))
    loaded = load_scenario(trace(tmp_path, gains, link={}), {"probe.cost": 3})
    statistics, prices = loaded.setting().oracle(loaded.prices).statistics, loaded.prices
    shares = np.linspace(0, 0.5, 1001)[:, None].repeat(6, axis=1)
    oracles = [Oracle(statistics, prices._replace(switch_shares=s), False) for s in shares]
    gain = np.array([oracle.reward - oracle.no_probe_reward for oracle in oracles])
    assert gain.min() == 0 < gain.max()
    assert abs(np.diff(gain)).max() < 0.1


@pytest.mark.parametrize(
    "channels",
    [
        [discrete([50, 100], [1e-11, 1 - 1e-11]), discrete([60])],
        [rayleigh(15, count=3, correlation=1)],
    ],
)
def test_a_gain_from_rounding_is_no_advice_to_probe(channels):
    found = analyze(scenario(*channels))
    assert not found["best_action"]["probe"]
    assert found["oracle_reward"] == found["no_probe_reward"]
    assert found["break_even_cost"] == found["break_even_airtime_us"] == 0
