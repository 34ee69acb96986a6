"""Each baseline against a plain reference or a closed form."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from tools import WIFI_RATES, assert_mean, discrete, play, rayleigh, run, scenario

ARMS = [discrete([0, 2, 5], [1, 2, 2]), discrete([0, 2, 5], [3, 1, 3]), discrete([2, 5], [4, 1])]
LEARNERS = ["ucbp", "ucb-naive-probe", "thompson"]


@pytest.mark.parametrize(
    ("policy", "exploration"), [("ucb1", 2), ({"name": "ucbp", "probing": False}, 3)]
)
def test_blind_ucb_follows_its_formula(policy, exploration):
    played = play(scenario(*ARMS, slots=2000, policy=policy))
    counts, totals = np.zeros((2, 3))
    for t, (used, rates) in enumerate(zip(played.log.used, played.rates, strict=True), start=1):
        if t > 3:
            index = totals / counts + 5 * np.sqrt(exploration * np.log(t) / counts)
            assert index[used] == pytest.approx(index.max(), abs=1e-12)
        counts[used] += 1
        totals[used] += rates[used]
    assert played.probe_rate == 0


@pytest.mark.parametrize("link", ["table", "shannon"])
def test_the_naive_policy_is_ucb_over_all_triples(link):
    policy = {"name": "ucb-naive-probe", "exploration": 0.05}
    if link == "table":
        keys, top, thresholds = {"snr_db": [5, 12], "rate_mbps": [10, 30]}, 30, [10, 30]
    else:
        keys, top = {"max_snr_db": 20}, 20 * np.log2(101)
        policy["thresholds"], thresholds = 3, [top / 3, 2 * top / 3, top]
    tables = scenario(rayleigh([8, 10, 12]), slots=3000, policy=policy, link={"model": link} | keys)
    played = play(
        tables
        | {
            "probe": {
                "cost": 0.37,
                "airtime_us": 50,
                "switch_us": 20,
                "switch_between_slots": False,
            }
        }
    )
    pairs = itertools.permutations(range(3), 2)
    arms = [(-1, j, np.inf) for j in range(3)] + [(i, j, d) for i, j in pairs for d in thresholds]
    # A log does not show which of two tied thresholds was played, so follow both.
    histories = [defaultdict(list)]
    for t, rates in enumerate(played.rates):
        following = []
        for rewards in histories:
            index = np.arange(len(arms)) == t
            if t >= len(arms):
                bonus = [top * np.sqrt(0.05 * np.log(t + 1) / len(rewards[arm])) for arm in arms]
                index = np.array([sum(rewards[arm]) / len(rewards[arm]) for arm in arms]) + bonus
            for i, j, d in itertools.compress(arms, index >= index.max() - 1e-9):
                used = i if rates[i] >= d else j
                logged = played.log.probed[t], played.log.backup[t], played.log.used[t]
                if logged == (i, j if i >= 0 else -1, used):
                    reward = (
                        rates[j] if i < 0 else rates[used] * (0.95 if used == i else 0.93) - 0.37
                    )
                    following.append(rewards | {(i, j, d): [*rewards[i, j, d], reward]})
        histories = (
            list({str(sorted(each.items())): each for each in following}.values())
            if len(following) > 1
            else following
        )
        assert histories, f"slot {t + 1} played no arm of the highest index"


def test_thompson_chooses_with_the_posterior_s_probability():
    """After one 0 on a channel and none on the other, that one's drawn mean is the higher."""
    tables = scenario(
        discrete([0, 1], [1, 0]), discrete([0, 1], [1, 0]), slots=3, policy="thompson"
    )
    tables |= {"run": {"slots": 4}, "probe": {"cost": 2}}
    used = np.array([play(tables, replication).log.used for replication in range(600)])
    assert (used[:, 0] != used[:, 1]).all()
    # Both posteriors are now uniform on [0, 1].
    assert_mean(used[:, 2], 0.5)
    # One more 0 makes Beta(1, 2), which beats a uniform draw a third of the time.
    assert_mean(used[:, 3] == used[:, 2], 1 / 3)


@pytest.mark.parametrize("link", ["wifi6", "shannon"])
def test_thompson_settles_on_the_best_probe(link):
    tables = scenario(rayleigh([5, 15, 16]), slots=20_000, policy="thompson", link={"model": link})
    log = play(tables | {"probe": {"cost": 1}}).log
    assert np.isin(log.probed[-2000:], [1, 2]).mean() > 0.98
    assert np.isin(log.backup[-2000:], [1, 2]).mean() > 0.98


def test_sticky_moves_to_the_channel_unused_for_longest():
    policy = {"name": "sticky", "threshold_mbps": 51.62}
    played = play(scenario(rayleigh(14, count=4, doppler_hz=30), policy=policy))
    last_used, channel = [-4, -3, -2, -1], 0
    for t, rates in enumerate(played.rates):
        assert played.log.used[t] == channel
        last_used[channel] = t
        if rates[channel] < 51.62:
            channel = np.argmin(last_used)


def test_random_uses_every_channel_alike():
    used = play(scenario(*ARMS, slots=30_000, policy="random")).log.used
    for channel in range(3):
        assert_mean(used == channel, 1 / 3)
    assert_mean(used[1:] == used[:-1], 1 / 3)


@pytest.mark.parametrize(
    ("keys", "reward"),
    [
        ({"channel": "ch2"}, 2.6),
        ({"channel": "ch2", "backup": "ch0"}, 0.8 * 2.8 + 0.2 * 5 - 0.1),
    ],
)
def test_a_fixed_action_loses_its_gap_in_every_slot(keys, reward):
    best = 4 / 7 * 2.8 + 3 / 7 * 5 - 0.1
    policy = {"name": "fixed"} | keys
    tables = scenario(*ARMS, slots=2000, replications=30, policy=policy, probe={"cost": 0.1})
    table = run(tables).replications
    assert_mean(table.regret, 2000 * (best - reward))
    assert_mean(table.empirical_regret, 2000 * (best - reward))
    assert (table.reference_regret == 0).all()
    assert np.allclose(table.throughput - table.reward, 0.1 * ("backup" in keys))


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_can_be_kept_from_probing(name):
    played = play(scenario(*ARMS, slots=3000, policy={"name": name, "probing": False}))
    assert played.probe_rate == 0
    assert play(scenario(*ARMS, slots=3000, policy=name)).probe_rate > 0.5


@pytest.mark.parametrize("name", [*LEARNERS, "ucb1", "sticky", "oracle", "sequential"])
def test_scaling_rates_and_cost_changes_no_decision(name):
    def log(scale):
        link = {"model": "table", "snr_db": range(0, 24, 2), "rate_mbps": scale * WIFI_RATES[1:]}
        tables = scenario(rayleigh([8, 11, 12]), slots=3000, policy=name, link=link)
        return play(tables | {"probe": {"cost": 3 * scale}}).log

    small, large = log(1), log(1024)
    assert np.array_equal(small.used, large.used)
    assert np.array_equal(small.probed, large.probed)
    assert np.array_equal(1024 * small.reward, large.reward)
