"""Where a distribution changes with the time, the oracle's is that of the slots that are played."""

import numpy as np
import pandas as pd
import pytest
from tools import assert_mean, play, scenario, wifi_rate

from channelsim import analyze

SLOTS = 20_000
FALLING_DB = 30 - 1.5 * np.arange(SLOTS) / 1000


class Falling:
    def __init__(self, rng, fades=False):
        self.rng, self.fades = rng, fades

    def snr_db(self, times_s):
        fading_db = 10 * np.log10(self.rng.exponential(size=len(times_s)))
        return 30 - 1.5 * times_s + self.fades * fading_db


class Frozen:
    def __init__(self, rng):
        self.level_db = rng.choice([-10.0, 30.0])

    def snr_db(self, times_s):
        return np.full(len(times_s), self.level_db)


def falling_trace(folder, **keys):
    table = pd.DataFrame({"time_ms": np.arange(SLOTS), "snr": FALLING_DB})
    table.to_csv(folder / "t.csv", index=False)
    return {"model": "trace", "file": folder / "t.csv"} | keys


@pytest.mark.parametrize("slots", [500, SLOTS])
def test_a_plug_in_that_drifts(slots):
    found = analyze(scenario({"model": Falling}, slots=slots))
    assert found["oracle_reward"] == pytest.approx(
        wifi_rate(10 ** (FALLING_DB[:slots] / 10)).mean(), rel=1e-3
    )


@pytest.mark.parametrize("other", ["count", "entry", "trace"])
def test_channels_that_drift_alike_leave_nothing_to_gain(tmp_path, other):
    entries = {
        "count": [{"model": Falling, "count": 2}],
        "entry": [{"model": Falling}] * 2,
        "trace": [{"model": Falling}, falling_trace(tmp_path)],
    }
    played = play(scenario(*entries[other], slots=SLOTS // 2, policy="oracle"))
    expected = wifi_rate(10 ** (FALLING_DB[: SLOTS // 2] / 10)).mean()
    assert played.oracle_reward == pytest.approx(expected, rel=1e-3)


def test_entries_that_drift_alike_keep_their_own_fading():
    tables = scenario(*[{"model": Falling, "fades": True}] * 2, slots=SLOTS, policy="oracle")
    runs = [play(tables, replication) for replication in range(12)]
    assert_mean([each.reward for each in runs], runs[0].oracle_reward)
    assert runs[0].no_probe_reward + 2 < runs[0].oracle_reward < runs[0].genie_reward


def test_the_error_counts_what_a_plug_in_draws_only_once():
    found = analyze(scenario({"model": Frozen}))
    assert found["oracle_reward_error"] == pytest.approx(143.38 / 2 / np.sqrt(256), rel=0.4)
    assert abs(found["oracle_reward"] - 143.38 / 2) < 3 * found["oracle_reward_error"]


@pytest.mark.parametrize("replay", ["time", "rows"])
@pytest.mark.parametrize("slots", [3000, 30_000])
def test_a_trace_that_is_played_in_part(tmp_path, replay, slots):
    tables = scenario(falling_trace(tmp_path, replay=replay), slots=slots, policy="oracle")
    for replication in range(3):
        played = play(tables, replication)
        assert played.oracle_reward == pytest.approx(played.rates.mean())
    whole = wifi_rate(10 ** (FALLING_DB / 10)).mean()
    assert analyze(tables)["oracle_reward"] == pytest.approx(whole)
