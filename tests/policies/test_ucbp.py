"""UCBP against its formula, computed from the full history of observations."""

from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tools import WIFI_RATES, discrete, play, rayleigh, run, scenario, steady, two_states

import channelsim
from channelsim.policies.ucbp import envelope


def check_decisions(played, rate_range, tolerance, cost=0.0, f=1.0, g=1.0, exploration=3.0):
    log, channels = played.log, played.rates.shape[1]
    history = [[] for _ in range(channels)]
    for t in range(len(log.slot)):
        i, j, used = log.probed[t], log.backup[t], log.used[t]
        if t < channels:
            assert (i, used) == (-1, t)
        else:
            seen = [np.array(each) for each in history]
            m = np.array([x.mean() for x in seen])
            b = rate_range * np.sqrt(exploration * np.log(t + 1) / list(map(len, seen)))
            send = m + b
            probe = np.array([np.maximum(f * x[:, None], g * m).mean(axis=0) for x in seen])
            probe += f * b[:, None] + g * b - cost
            np.fill_diagonal(probe, -np.inf)
            chosen = send[used] if i < 0 else probe[i, j]
            assert chosen >= max(send.max(), probe.max()) - tolerance
            if i >= 0 and abs(lead := f * log.reading[t] - g * send[j]) > 1e-9:
                assert used == (i if lead > 0 else j)
        if i >= 0:
            history[i].append(played.readings[t, i])
        if used != i:
            history[used].append(played.rates[t, used])
        share = 1 if i < 0 else f if used == i else g
        assert log.reward[t] == pytest.approx(share * played.rates[t, used] - cost * (i >= 0))


@settings(max_examples=60)
@given(
    kind=st.sampled_from(["discrete", "wifi6", "shannon"]),
    means=st.lists(st.integers(0, 24), min_size=1, max_size=7),
    cost_share=st.sampled_from([0, 0.01, 0.1, 0.4, 1.5]),
    airtime_us=st.sampled_from([0, 100, 400]),
    switch_us=st.sampled_from([0, 150]),
    exploration=st.sampled_from([3, 0.2, 0.003]),
    noise_db=st.sampled_from([0, 0, 3]),
    seed=st.integers(0, 1000),
)
def test_every_decision_has_the_largest_index(
    kind, means, cost_share, airtime_us, switch_us, exploration, noise_db, seed
):
    probe = {"airtime_us": airtime_us, "switch_us": switch_us, "switch_between_slots": False}
    if kind == "discrete":
        channels = [discrete([1, 2.5, 3, 7], [24 - mean, 3, mean % 5, mean]) for mean in means]
        rate_range, link = 6, {}
    else:
        channels, link, probe["noise_db"] = [rayleigh(means)], {"model": kind}, noise_db
        rate_range = WIFI_RATES[-1] if kind == "wifi6" else 20 * np.log2(1 + 1e5)
    probe["cost"] = cost = cost_share * rate_range
    policy = {"name": "ucbp", "exploration": exploration}
    played = play(scenario(*channels, slots=500, seed=seed, policy=policy, link=link, probe=probe))
    tolerance = rate_range * (1e-4 if kind == "shannon" else 1e-10)
    f = 1 - airtime_us / 1000
    check_decisions(played, rate_range, tolerance, cost, f, f - switch_us / 1000, exploration)


@pytest.mark.parametrize(("cost", "channels"), [(1, 3), (25, 4), (2, 24)])
def test_the_shortlist_stays_exact_in_a_long_run(cost, channels):
    tables = scenario(rayleigh(np.linspace(14, 16, channels)), slots=5000, probe={"cost": cost})
    played = play(tables)
    check_decisions(played, WIFI_RATES[-1], 1e-10 * WIFI_RATES[-1], cost)
    if cost == 25:
        assert 0.02 < played.probe_rate < 0.98


@pytest.mark.parametrize(
    ("cost", "airtime_us", "exploration"), [(2, 0, 3), (0, 100, 0.01), (1, 0, 0), (200, 0, 0.05)]
)
def test_the_envelope_stays_exact_among_many_channels(cost, airtime_us, exploration):
    probe = {"cost": cost, "airtime_us": airtime_us, "switch_us": airtime_us}
    probe["switch_between_slots"], policy = False, {"name": "ucbp", "exploration": exploration}
    channels = rayleigh(np.linspace(5, 22, envelope.MANY_CHANNELS))
    played = play(scenario(channels, slots=900, probe=probe, policy=policy))
    shares = 1 - airtime_us / 1000, 1 - 2 * airtime_us / 1000
    check_decisions(played, WIFI_RATES[-1], 1e-10 * WIFI_RATES[-1], cost, *shares, exploration)


@pytest.mark.parametrize(
    ("channels", "cost", "airtime_us", "exploration"),
    [(8, 2, 0, 3), (11, 0, 100, 0.01), (16, 1, 0, 0), (19, 25, 0, 0.3), (9, 200, 0, 3)],
)
def test_the_whole_table_and_the_way_back_stay_exact(channels, cost, airtime_us, exploration):
    """Identical channels of two rates crowd the shortlist, which is tried every 1,000 slots."""
    probe = {"cost": cost, "airtime_us": airtime_us, "switch_us": airtime_us}
    probe["switch_between_slots"], policy = False, {"name": "ucbp", "exploration": exploration}
    chains = two_states(0.1, 0.8, snr_db=[0, 20], count=channels)
    played = play(scenario(chains, slots=2500, probe=probe, policy=policy))
    shares = 1 - airtime_us / 1000, 1 - 2 * airtime_us / 1000
    check_decisions(played, WIFI_RATES[-1], 1e-10 * WIFI_RATES[-1], cost, *shares, exploration)


@pytest.mark.parametrize("channels", [3, 12, envelope.MANY_CHANNELS])
def test_it_probes_from_the_slot_in_which_probes_become_free(channels):
    """At c = 0, P_ij is at least U_i + b_j; before, the cost is above any bonus."""
    tables = scenario(rayleigh(np.linspace(12, 16, channels)), slots=5000, probe={"cost": 10_000})
    simulation = channelsim.Simulation(tables)
    simulation.env.run(until=3000)  # By then the probes have left the shortlist.
    simulation.set_probe_cost(0)
    assert simulation.run()["probe_rate"] == 2000 / 5000


def test_a_tie_goes_to_sending():
    policy = {"name": "ucbp", "exploration": 0}
    assert play(scenario(discrete([3]), discrete([1]), policy=policy)).probe_rate == 0


def test_movielens_gives_the_prototype_s_figures():
    path = files("channelsim_scenarios") / "movielens.toml"
    analysis = channelsim.analyze(path)
    assert analysis["oracle_reward"] == pytest.approx(4.091295, abs=5e-7)
    assert analysis["best_action"] == {"channel": "War", "backup": "Film-Noir", "probe": True}
    summary = run(path, set={"run.replications": 3, "policies": ["ucbp"], "sweep": {}}).summary
    assert summary.regret[0] == pytest.approx(70_500, rel=0.1)


def test_beside_a_steady_channel_it_probes_for_ever_and_the_results_say_so():
    tables = scenario(steady(25), rayleigh(0), slots=40_000, replications=2, probe={"cost": 1})
    results = run(tables)
    assert play(tables).log.probes[20_000:].all()
    assert "imed-probe" in results.manifest["notes"][0]
    assert not run(tables, set={"probe.cost": 0}).manifest["notes"]


@pytest.mark.parametrize(("order", "link"), [(1, "wifi6"), (-1, "wifi6"), (1, "shannon")])
def test_the_line_of_sight_example_shows_it_in_any_order_of_channels(order, link):
    tables = channelsim.load_scenario(
        files("channelsim_scenarios") / "line-of-sight.toml"
    ).resolved()
    tables["link"] = {"model": link}
    results = run(tables, set={"channels": tables["channels"][::order], "policies": ["ucbp"]})
    assert "probing for ever in 10 runs" in results.manifest["notes"][0]
    regret = results.curves.set_index("slot").regret
    # The cost in every slot, on top of a few looks at the weak channels as ln t grows.
    assert regret[200_000] - regret[100_000] > 2 * 100_000
    assert results.summary.probe_rate[0] == (200_000 - 3) / 200_000


@pytest.mark.parametrize(("ties", "probed"), [("stronger", 1), ("weaker", 0)])
def test_mirrored_probes_tie_by_the_chosen_rule(ties, probed):
    policy = {"name": "ucbp", "ties": ties}
    played = play(scenario(discrete([1, 2]), discrete([8, 9]), slots=300, policy=policy))
    check_decisions(played, 8, 1e-9)
    assert (played.log.probed[2:] == probed).all()
