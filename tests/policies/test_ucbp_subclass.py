"""Subclasses of `channelsim.UCBP`, against the built-in policy and against their own formulas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tools import WIFI_RATES, discrete, play, rayleigh, run, scenario

import channelsim
from channelsim import UCBP, InputError, RunError
from channelsim.core.lanes import LANES
from channelsim.policies.ucbp import envelope


class Unchanged(UCBP):
    pass


class Restated(UCBP):
    """The paper's bonus and keep rule as a user would type them, and so rounded otherwise."""

    def bonus(self, radio, slot):
        spread = radio.max_rate - radio.min_rate
        return spread * np.sqrt(self.exploration * np.log(slot) / self.counts)

    def keep(self, radio, channel, backup, reading):
        return radio.keep_share * reading > radio.backup_share * self.bounds[backup]


FADING = rayleigh([12, 14, 14, 16, 9])
COINS = [discrete([1, 2], [1, weight]) for weight in (1, 1, 2, 2, 1, 3)]  # Indices often tie.
HOPS = {"cost": 2, "airtime_us": 50, "switch_us": 120}
SETTINGS = {
    "discrete": (COINS, {"probe": {"cost": 0.2}}, {}),
    "free probes": (COINS, {}, {"exploration": 0.1}),
    "no bonus": (COINS, {}, {"exploration": 0}),
    "weaker": (COINS, {"probe": {"cost": 0.05}}, {"ties": "weaker"}),
    "continuous": ([FADING], {"link": {"model": "shannon"}, "probe": HOPS}, {"exploration": 0.02}),
    "paid hops": ([FADING], {"probe": HOPS}, {"exploration": 0.1}),
    "own prices": ([FADING, rayleigh(15, probe={"cost": 9, "airtime_us": 200})], {}, {}),
    "own costs": ([FADING, rayleigh(15, probe={"cost": 9})], {}, {}),
    "acknowledgements": ([FADING], {"link": {"adaptation": "ack"}, "probe": {"noise_db": 2}}, {}),
    "transmitters": ([FADING], {"network": {"transmitters": 3}}, {"exploration": 0.3}),
    "csma": ([FADING], {"network": {"transmitters": 3, "contention": "csma"}}, {}),
    "no probes": (COINS, {}, {"probing": False}),
    "no probes, paid hops": ([FADING], {"probe": HOPS}, {"probing": False}),
}


@pytest.mark.parametrize("search", ["shortlist", "table", "envelope"])
@pytest.mark.parametrize("setting", SETTINGS)
def test_unchanged_it_decides_as_the_built_in_one(setting, search, monkeypatch):
    """A subclass tries every pair, so this checks the fast searches too."""
    if search == "envelope":
        monkeypatch.setattr(envelope, "MANY_CHANNELS", LANES)
    channels, tables, keys = SETTINGS[setting]
    channels = channels * (1 if search == "shortlist" else 3)  # The others need a whole span.
    built_in, *subclasses = (
        play(scenario(*channels, slots=1500, policy={"name": name, **keys}, **tables))
        for name in ("ucbp", Unchanged, Restated)
    )
    assert (built_in.probe_rate > 0) == keys.get("probing", True)
    for subclass in subclasses:
        np.testing.assert_equal(subclass.logs, built_in.logs)


class Restless(UCBP):
    """A bonus that rises, falls and goes negative, none of which the fast search allows."""

    def bonus(self, radio, slot):
        return 40 * np.sin(slot / 30 + np.arange(radio.channels)) + 90 / self.counts - 45


@pytest.mark.parametrize("probing", [True, False])
def test_every_decision_has_the_largest_index_under_its_own_bonus(probing):
    policy = {"name": Restless, "probing": probing}
    played = play(scenario(FADING, slots=800, policy=policy, probe=HOPS))
    log, seen = played.log, [[rate] for rate in played.rates.diagonal()]
    for t in range(5, 800):
        i, j, used = log.probed[t], log.backup[t], log.used[t]
        m = np.array([np.mean(rates) for rates in seen])
        b = 40 * np.sin((t + 1) / 30 + np.arange(5)) + 90 / np.array([*map(len, seen)]) - 45
        left = 1 - 0.12 * (np.arange(5) != log.used[t - 1])
        f, g = left - 0.05, left - 0.17
        send = left * (m + b)
        probe = np.array([np.maximum(f[n] * np.c_[seen[n]], g[n] * m).mean(0) for n in range(5)])
        probe += (f * b)[:, None] + g[:, None] * b - (2 if probing else np.inf)
        np.fill_diagonal(probe, -np.inf)
        chosen = send[used] if i < 0 else probe[i, j]
        assert chosen >= max(send.max(), probe.max()) - 1e-10 * WIFI_RATES[-1]
        if i >= 0:
            assert used == (i if f[i] * log.reading[t] > g[i] * (m + b)[j] else j)
        for channel in {i, used} - {-1}:
            seen[channel].append(played.rates[t, channel])
    assert (0.05 < played.probe_rate < 0.95) == probing


OWN = """
from channelsim import UCBP

class Picky(UCBP):
    def __init__(self, radio, least_mbps=50.0, **keys):
        super().__init__(radio, **keys)
        self.least_mbps = least_mbps

    def keep(self, radio, channel, backup, reading):
        return reading >= self.least_mbps
"""
STUDY = """
run = { slots = 300, replications = 2 }
channels = [{ model = "rayleigh", mean_snr_db = [12, 14, 16] }]
policies = [{ name = "own.py:Picky", least_mbps = 70 }]
sweep = { "probe.cost" = [1] }
"""


def test_its_own_keep_rule_from_a_file_with_a_twin_and_on_workers(cli):
    Path("own.py").write_text(OWN)
    Path("s.toml").write_text(STUDY)
    options = {"set": {"policies.exploration": 1}, "log_slots": True}
    results = run("s.toml", out="a", workers=2, **options)
    assert list(results.summary.policy) == ["own.py:Picky", "own.py:Picky (no probes)"]
    assert list(results.summary.probe_rate > 0) == [True, False]
    probes = results.slots.dropna(subset="probed")
    assert list(probes.used == probes.probed) == list(probes.reading >= 70)
    pd.testing.assert_frame_equal(results.summary, run("s.toml", out="b", **options).summary)


def test_it_follows_a_cost_that_a_process_changes():
    tables = scenario(FADING, slots=600, policy=Unchanged, probe={"cost": 10_000})
    simulation = channelsim.Simulation(tables)
    simulation.env.run(until=400)
    simulation.set_probe_cost(0)
    assert simulation.run()["probe_rate"] == 200 / 600


@pytest.mark.parametrize("bonus", [None, np.nan, np.inf, [1.0, 2.0]])
def test_a_bonus_that_is_no_number_for_each_channel_ends_the_run(bonus):
    class Broken(UCBP):
        def bonus(self, radio, slot):
            return bonus

    with pytest.raises(RunError, match=r"in slot 6, Broken .* bonus must give a finite number"):
        play(scenario(FADING, policy=Broken))


@pytest.mark.parametrize(("channel", "rate"), [(-1, 9), (5, 9), (0, -1), (0, 1e9), (0, np.nan)])
def test_learning_what_the_radio_cannot_have_ends_the_run(channel, rate):
    class Broken(UCBP):
        def learn(self, radio, *_):
            super().learn(radio, channel, rate)

    with pytest.raises(RunError, match=rf"in slot 1, Broken .* not channel {channel} and {rate}"):
        play(scenario(FADING, policy=Broken))


def test_bad_keys_and_compiling_are_refused():
    with pytest.raises(InputError, match="did you mean 'exploration'"):
        play(scenario(FADING, policy={"name": Unchanged, "exploraton": 1}))
    with pytest.raises(RunError, match="ties: must be 'stronger' or 'weaker'"):
        play(scenario(FADING, policy={"name": Unchanged, "ties": "first"}))
    with pytest.raises(TypeError, match="remove compiled"):
        type("Fast", (UCBP,), {"compiled": True})
