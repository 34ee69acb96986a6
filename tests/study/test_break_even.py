"""The break-even: of a known gain, of learners and plug-ins, and of the oracle."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from tools import WIFI_RATES, assert_mean, discrete, rayleigh, rayleigh_wifi_pmf, run, scenario

from channelsim import InputError, analyze, load_results, probe, send
from channelsim.policies.base import Learner
from channelsim.scenario.entries import POLICIES
from channelsim.study import executors
from channelsim.study.search import Search

# Probing the first and falling back to the second earns (4 + 1.5) / 2; a blind send earns 2.
COINS = discrete([0, 4]), discrete([1, 2])
PROBER = {"name": "fixed", "channel": "ch0", "backup": "ch1", "label": "prober", "versus": "blind"}
BLIND = {"name": "fixed", "channel": "ch0", "label": "blind"}


def searched(gains_at, limit=1000.0):
    search, prices = Search(64, limit), []
    while wanted := search.wanted():
        for price in wanted:
            search.add(price, np.atleast_1d(gains_at(price)).astype(float), 1e-9, probes=True)
            prices.append(price)
    assert len(set(prices)) == len(prices) < 30
    return search.found()


@pytest.mark.parametrize(
    ("gain", "break_even"),
    [
        (lambda price: 7.3 - price, 0.99 * 7.3),
        (lambda price: max(0, 0.013 - price), 0.99 * 0.013),
        (lambda price: np.exp(-price / 40), 40 * np.log(100)),
        (lambda price: price < 5.3, 5.3),
        (lambda price: abs(price - 4) - 1, 2.97),
    ],
)
def test_the_search_finds_where_a_gain_first_falls_to_a_hundredth(gain, break_even):
    found = searched(lambda price: [gain(price)] * 2)
    assert found["break_even"] == pytest.approx(break_even, rel=0.02)
    assert found["break_even_low"] <= break_even <= found["break_even_high"] < 1.05 * break_even


@pytest.mark.parametrize(
    ("gains", "status"),
    [
        ([1, 1], "never ends"),
        ([3, -1], "never pays"),
        ([1e-10] * 2, "never pays"),
        ([-1], "never pays"),
    ],
)
def test_a_gain_without_an_end_has_no_break_even(gains, status):
    found = searched(lambda price: gains)
    assert (found["status"], found.get("break_even")) == (status, None)


def test_the_interval_covers_the_break_even_and_narrows_with_the_replications():
    rng = np.random.default_rng(1)

    def intervals(replications):
        rows = 10 + rng.standard_normal((300, replications))
        return pd.DataFrame([searched(lambda price, row=row: row - price) for row in rows])

    few, many = intervals(5), intervals(80)
    covers = (few.break_even_low <= 9.9) & (few.break_even_high >= 9.9)
    assert covers.mean() > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 300)
    assert_mean(few.break_even, 9.9)
    widths = [(rows.break_even_high - rows.break_even_low).mean() for rows in (few, many)]
    assert widths[1] < widths[0] / 3 < 1.2


@pytest.mark.parametrize(
    ("key", "grids", "exact"),
    [
        ("probe.cost", ([0, 60], [0.3, 0.5, 1], [7]), 0.99 * 0.75),
        ("probe.airtime_us", ([0, 1000], [100, 250, 256]), 0.99 * 1000 * 0.75 / 2.75),
    ],
)
def test_the_break_even_does_not_depend_on_the_grid(key, grids, exact):
    tables = scenario(*COINS, slots=20_000, replications=8, policy=["imed-probe", PROBER, BLIND])
    first, *others = (run(tables | {"sweep": {key: grid}}) for grid in grids)
    for other in others:
        pd.testing.assert_frame_equal(first.break_even, other.break_even)
    learner, prober = first.break_even.itertuples()
    assert prober.break_even_low <= exact <= prober.break_even_high
    assert [learner.break_even, prober.break_even] == pytest.approx([exact] * 2, rel=0.03)
    assert prober.oracle_break_even == pytest.approx(exact)
    assert (learner.versus, prober.versus) == ("imed-probe (no probes)", "blind")
    assert set(first.summary[key]) == set(first.gains[key]) == set(grids[0])


@pytest.mark.parametrize("name", [n for n, cls in POLICIES.items() if issubclass(cls, Learner)])
def test_a_twin_plays_alike_at_any_price(name):
    """The search plays it only once."""
    tables = scenario(
        rayleigh([12, 14, 15], doppler_hz=20), policy={"name": name, "probing": False}
    )
    sweep = {"probe.cost": [0, 30], "probe.airtime_us": [0, 700]}
    assert run(tables | {"sweep": sweep}).summary.reward.nunique() == 1


def test_a_further_price_gives_what_sweeping_it_gives():
    network = {"transmitters": 2, "neighbours": "thompson", "contention": "share"}
    tables = scenario(rayleigh([12, 14, 15]), replications=5, policy="thompson", network=network)
    further = run(tables | {"sweep": {"probe.cost": [0]}}).break_even_search
    swept = run(tables | {"sweep": {"probe.cost": further["probe.cost"].tolist()}}).gains
    assert len(further) > 3
    assert further.gain.tolist() == swept.gain.tolist()


def test_further_prices_are_stored_and_stay_out_of_the_log(tmp_path, monkeypatch):
    tables = scenario(*COINS, replications=4, policy=[PROBER, BLIND], sweep={"probe.cost": [0, 2]})
    first = run(tables, out=tmp_path, log_slots=True)
    assert len(first.slots) == 2 * 2 * 4 * 1000
    pd.testing.assert_frame_equal(load_results(tmp_path).break_even_search, first.break_even_search)
    monkeypatch.setattr(executors, "run_task", lambda *_: pytest.fail("it ran again"))
    pd.testing.assert_frame_equal(run(tables, out=tmp_path).break_even, first.break_even)


def test_a_price_sweep_measures_each_learner_against_its_twin():
    tables = scenario(*COINS, slots=10_000, replications=8, policy=["thompson", "ucb1"])
    results = run(tables | {"sweep": {"probe.cost": [0, 0.3, 0.6, 1.5, 3]}})
    assert set(results.summary.policy) == {"thompson", "ucb1", "thompson (no probes)"}
    rewards = results.summary.pivot_table("reward", "probe.cost", "policy")
    gains = rewards["thompson"] - rewards["thompson (no probes)"]
    assert results.gains.gain.tolist() == pytest.approx(gains.tolist())
    (row,) = results.break_even.itertuples()
    assert row.status == "ends"
    assert row.break_even == pytest.approx(0.75, abs=0.02)


def test_a_twin_that_the_scenario_lists_is_not_added_again():
    policies = ["ucbp", {"name": "ucbp", "probing": False, "label": "blind"}]
    results = run(scenario(rayleigh([9, 12]), policy=policies, sweep={"probe.airtime_us": [0, 9]}))
    assert results.summary.policy.tolist() == ["ucbp", "blind"] * 2
    assert results.gains.versus.tolist() == ["blind"] * 2


class Coin:
    def __init__(self, radio, probing=True):
        self.probing = probing

    def choose(self, radio, slot):
        return probe(0, 1) if self.probing else send(0)

    def keep(self, radio, channel, backup, reading):
        return reading > 0

    def learn(self, radio, channel, rate):
        pass


class Stubborn(Coin):
    def choose(self, radio, slot):
        return probe(0, 1)


def test_a_plug_in_that_takes_probing_has_a_twin():
    tables = scenario(*COINS, replications=6, policy=[Coin, Stubborn], sweep={"probe.cost": [0, 5]})
    results = run(tables)
    coin, stubborn = results.break_even.itertuples()
    assert (coin.versus, stubborn.status) == ("Coin (no probes)", "never pays")
    assert coin.break_even_low <= 0.99 * 0.75 <= coin.break_even_high < 0.9
    assert results.manifest["notes"] == [
        "Stubborn (no probes) probes though `probing` is false: a gain over it is not probing's."
    ]


def test_a_plug_in_has_a_twin_only_if_its_probing_is_true():
    class Passing(Coin):
        def __init__(self, radio, **keys):
            super().__init__(radio, **keys)

    policies = [{"name": Passing, "probing": True}, {"name": Coin, "probing": "always"}]
    results = run(scenario(*COINS, slots=9, policy=policies, sweep={"probe.cost": [0]}))
    assert results.summary.policy.tolist() == ["Passing", "Coin", "Passing (no probes)"]


def test_a_cost_that_a_process_overrides_has_no_break_even():
    def reprices(sim):
        sim.set_probe_cost(0.1)
        yield sim.env.timeout(1)

    tables = scenario(*COINS, replications=4, policy=[PROBER, BLIND], sweep={"probe.cost": [0]})
    assert run(tables, process=reprices).break_even.status.tolist() == ["overridden"]


def test_packets_that_are_still_queued_at_the_end_are_no_gain():
    tables = scenario(
        discrete([0, 60]),
        discrete([25]),
        replications=200,
        policy=[PROBER, BLIND],
        traffic={"load_mbps": 20},
    )
    results = run(tables | {"sweep": {"probe.cost": [0]}})
    prober, blind = (
        rows.reward.to_numpy() for _, rows in results.replications.groupby("policy", sort=False)
    )
    assert (prober - blind).mean() > 4 * (prober - blind).std() / np.sqrt(200)
    assert results.gains.gain_ci[0] == pytest.approx(results.gains.gain[0])
    assert results.comparisons.reward_difference_ci[0] == results.gains.gain_ci[0]
    assert results.break_even_search.gain_ci[0] == results.gains.gain_ci[0]
    assert results.break_even.status[0] == "never pays"


def test_a_lead_over_a_weak_rival_never_ends():
    policies = [{"name": "oracle", "versus": "fixed"}, {"name": "fixed", "channel": "ch1"}]
    results = run(scenario(*COINS, replications=4, policy=policies, sweep={"probe.cost": [0, 1]}))
    (row,) = results.break_even.itertuples()
    assert (row.status, row.paid_at, row.versus_twin) == ("never ends", 4 * 1000, False)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"policies": [PROBER, BLIND | {"label": "blond"}]}, r"\[0\].versus: .* mean 'blond'"),
        ({"policies": [BLIND | {"versus": "blind"}]}, "no other policy is 'blind'"),
        ({"network": {"transmitters": 2, "neighbours": PROBER}}, "neighbours.versus"),
    ],
)
def test_versus_names_another_policy(tables, message):
    with pytest.raises(InputError, match=message):
        run(scenario(*COINS) | tables)


def free_gain(means_db):
    """The gain of the best probe over the best send, on Rayleigh channels with Wi-Fi's rates."""
    distributions = np.array([rayleigh_wifi_pmf(mean) for mean in means_db])
    means = distributions @ WIFI_RATES
    backups = [np.delete(means, i).max() for i in range(len(means))]
    return (distributions * np.maximum.outer(backups, WIFI_RATES)).sum(axis=1).max() - means.max()


def test_the_oracle_s_break_even_follows_events():
    events = [{"at_s": 0.001, "channel": "ch0", "offset_db": 20}]
    tables = scenario(rayleigh([15] * 3), slots=20_000, events=events, sweep={"probe.cost": [0]})
    before, after = free_gain([15] * 3), free_gain([35, 15, 15])

    def gain(cost):
        return max(0, before - cost) + 19_999 * max(0, after - cost)

    exact = brentq(lambda cost: gain(cost) - 0.01 * gain(0), 0, before)
    assert run(tables).break_even.oracle_break_even[0] == pytest.approx(exact)
    assert analyze(tables)["study_break_even_cost"] == pytest.approx(exact)


@pytest.mark.parametrize("key", ["probe.cost", "probe.airtime_us"])
def test_the_oracle_s_break_even_is_that_of_its_mean_gain_over_deployments(key):
    channels = rayleigh({"uniform": [5, 25]}, count=3)
    tables = scenario(channels, slots=5, replications=40, probe={"switch_us": 60})
    price = run(tables | {"sweep": {key: [0]}}).break_even.oracle_break_even[0]
    summary = run(tables | {"sweep": {key: [0, price]}}).summary.query("policy == 'ucbp'")
    free, at_break_even = summary.oracle_reward - summary.no_probe_reward
    assert at_break_even == pytest.approx(0.01 * free, rel=0.02)


def test_the_oracle_s_break_even_follows_the_rows_played_and_stale_readings(tmp_path):
    snr_db = np.random.default_rng(0).normal(15, np.linspace(0, 9, 4000)[:, None], (4000, 2))
    table = pd.DataFrame(snr_db.repeat(5, axis=0), columns=["a", "b"])
    table.to_csv(tmp_path / "t.csv", index_label="time_ms")
    trace = {"model": "trace", "file": tmp_path / "t.csv"}
    events = [{"at_s": 1, "channel": "a", "offset_db": -8}]
    tables = scenario(trace, slots=2000, replications=4, events=events, probe={"age_us": 1000})
    price = run(tables | {"sweep": {"probe.cost": [0]}}).break_even.oracle_break_even[0]
    summary = run(tables | {"sweep": {"probe.cost": [0, price]}}).summary.query("policy == 'ucbp'")
    free, at_break_even = summary.oracle_reward - summary.no_probe_reward
    assert at_break_even == pytest.approx(0.01 * free)
    assert free > 1


def test_the_oracle_has_no_break_even_where_a_process_changes_the_channels():
    def watches(sim):
        yield sim.env.timeout(1)

    def jams(sim):
        yield sim.env.timeout(1)
        sim.set_channel("ch0", offset_db=-30)

    tables = scenario(rayleigh([15, 15]), sweep={"probe.cost": [0]})
    watched, jammed = (run(tables, process=process).break_even for process in (watches, jams))
    assert watched.oracle_break_even[0] == pytest.approx(0.99 * free_gain([15, 15]))
    assert jammed.oracle_break_even.isna().all()


def test_below_capacity_a_probe_buys_delay_up_to_a_price():
    tables = scenario(
        rayleigh([14, 15, 16]),
        slots=10_000,
        replications=6,
        policy=[PROBER | {"channel": "ch2"}, BLIND | {"channel": "ch2"}],
        traffic={"load_mbps": 45},
    )
    results = run(tables | {"sweep": {"probe.airtime_us": [0, 900]}})
    delays = results.summary.pivot(index="probe.airtime_us", columns="policy").delay_mean_ms
    assert results.gains.delay_gain_ms[0] == pytest.approx(delays.blind[0] - delays.prober[0])
    (row,) = results.break_even.itertuples()
    around = [0, row.delay_break_even_low, row.delay_break_even_high]
    free, below, above = run(tables | {"sweep": {"probe.airtime_us": around}}).gains.delay_gain_ms
    assert below > 0.01 * free > above
    assert row.delay_status == "ends"
    assert around[1] < row.delay_break_even < around[2] < 1.2 * around[1]
