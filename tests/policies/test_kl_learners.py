"""`kl-ucb`, `sw-ucb`, `glr-klucb` and `mctopm`, against their sources' rules on the history."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr
from tools import assert_mean, discrete, play, rayleigh, run, scenario, steady

import channelsim
from channelsim.policies import kl
from channelsim.policies.baselines import glr_klucb

TOP = 143.38
ONE_STEP = {"model": "table", "snr_db": [0], "rate_mbps": [1]}


def divergence(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def kl_ucb(rewards, t):
    """The index by root finding; 2 for an arm with no rewards."""
    if not len(rewards):
        return 2
    mean, level, top = np.mean(rewards), np.log(t) / len(rewards), 1 - 1e-15
    if mean > top or divergence(mean, top) < level:
        return 1
    return brentq(lambda q: divergence(mean, q) - level, mean, top)


def arm_with(rewards):
    arm = kl.Arm()
    for reward in rewards:
        kl.add_reward(arm, reward, 0.0)
    return arm


def bernoulli(means):
    return rayleigh((10 * np.log10(-1 / np.log(means))).tolist())


def test_the_index_has_its_worked_value():
    assert -np.expm1(-kl.index(arm_with([0, 1] * 5), np.log(100))) == pytest.approx(0.887909, 1e-6)


@pytest.mark.parametrize("mean", [0, 1e-9, 0.03, 0.7, 0.999, 1])
@pytest.mark.parametrize("count", [1, 30, 3000])
def test_the_index_is_the_root(mean, count):
    found = -np.expm1(-kl.index(arm_with([mean] * count), np.log(5000)))
    assert found == pytest.approx(kl_ucb([mean] * count, 5000), abs=1e-9)


def test_kl_ucb_plays_the_largest_index():
    log = play(scenario(rayleigh([14, 17, 20, 21]), slots=600, policy="kl-ucb")).log
    for t, used in enumerate(log.used):
        indices = [kl_ucb(log.rate[:t][log.used[:t] == i] / TOP, t + 1) for i in range(4)]
        assert indices[used] > max(indices) - 1e-8


@pytest.mark.parametrize(
    ("keys", "window"), [({}, 166), ({"changes": 4}, 83), ({"window": 2}, 2)], ids=str
)
def test_sw_ucb_plays_the_largest_bound_of_its_window(keys, window):
    """2 sqrt(1000 ln 1000) is 166."""
    log = play(scenario(rayleigh([8, 17, 20]), policy={"name": "sw-ucb"} | keys)).log
    for t, used in enumerate(log.used):
        recent, log_t = slice(max(t - window, 0), t), np.log(min(t + 1, window))
        seen = [log.rate[recent][log.used[recent] == i] / TOP for i in range(3)]
        bounds = [x.mean() + np.sqrt(0.6 * log_t / len(x)) if len(x) else np.inf for x in seen]
        assert bounds[used] >= max(bounds) - 1e-8


def glr(rewards, splits):
    """The statistic at its best split."""
    n, sums = len(rewards), np.cumsum(rewards)
    before, after, mean = sums[splits - 1] / splits, (sums[-1] - sums[splits - 1]), sums[-1] / n
    statistic = splits * divergence(before, mean)
    return (statistic + (n - splits) * divergence(after / (n - splits), mean)).max(initial=0)


def thinned(n):
    """The splits below n that are among the last eight odd multiples of some power of two."""
    splits = np.concatenate([np.arange(2**j, n + 1, 2 ** (j + 1))[-8:] for j in range(12)])
    return splits[splits < n]


@pytest.mark.parametrize(
    ("keys", "share", "changes"),
    [
        ({}, 1, 1),
        ({"restarts": "global"}, 1, 1),
        ({"changes": 2}, 0.05, 6),
        ({"changes": 2, "restarts": "global"}, 0.05, 2),
    ],
    ids=str,
)
def test_glr_klucb_explores_tests_and_restarts_as_published(keys, share, changes):
    slots, policy = 900, {"name": "glr-klucb"} | keys
    events = [{"at_s": 0.3 * (i + 1), "channel": f"ch{i}", "offset_db": -9} for i in range(2)]
    tables = scenario(bernoulli([0.9, 0.7, 0.4]), slots=slots, policy=policy, events=events)
    log = play(tables | {"link": ONE_STEP}).log
    period = int(3 / (share * np.sqrt(changes * np.log(slots) / slots)))
    seen, since = [[], [], []], np.zeros(3)
    for t, (used, rate) in enumerate(zip(log.used, log.rate, strict=True)):
        indices = [kl_ucb(seen[i], t + 1 - since[i]) for i in range(3)]
        assert used == t % period if t % period < 3 else indices[used] > max(indices) - 1e-8
        seen[used].append(rate)
        n = len(seen[used])
        if glr(seen[used], thinned(n)) >= np.log(3 * n**1.5 * np.sqrt(changes * slots)):
            for i in range(3) if "restarts" in keys else [used]:
                seen[i], since[i] = [], t + 1
    assert since.any()


def test_the_bound_that_spares_logarithms_hides_no_change():
    rng = np.random.default_rng(0)
    for before, after in rng.uniform(0.1, 0.9, (30, 2)):
        rewards = 1.0 * (rng.random(60) < np.repeat([before, after], 30))
        splits = np.arange(1, 60)
        risk = 3 * 60**1.5 / np.exp(glr(rewards, splits))  # That of a threshold just reached.
        given = arm_with(rewards), splits, np.cumsum(rewards)[:-1]
        assert glr_klucb.has_changed(*given, risk * 1.001)
        assert not glr_klucb.has_changed(*given, risk * 0.999)


def test_mctopm_follows_its_three_rules():
    tables = scenario(bernoulli([0.2, 0.4, 0.5, 0.6, 0.7]), slots=300, policy="mctopm")
    played = play(tables | {"link": ONE_STEP, "network": {"transmitters": 3}})
    used, sensed = played.log.used, played.rates[np.arange(300), played.log.used]
    collided = (used == played.logs[1].used) | (used == played.logs[2].used)
    last, seated, rules = np.full(5, 2.0), False, set()
    for t in range(1, 300):
        now = np.array([kl_ucb(sensed[:t][used[:t] == i], t + 1) for i in range(5)])
        top, before = now > np.sort(now)[-3] - 1e-8, used[t - 1]
        rule = 1 if not top[before] else 2 if collided[t - 1] and not seated else 3
        allowed = {1: top & (last < last[before] + 1e-8), 2: top, 3: np.arange(5) == before}
        assert allowed[rule][used[t]]
        last, seated, rules = now, rule == 3, rules | {rule}
    assert rules == {1, 2, 3}


def test_as_many_mctopm_players_as_channels_play_musical_chairs():
    """Two collide in slot 1 with probability 1/2, and so on: once on average."""
    tables = scenario(discrete([0, 1], [0, 1], count=2), slots=40, policy="mctopm")
    table = run(tables, set={"network.transmitters": 2, "run.replications": 400}).replications
    assert_mean(40 * (2 - table.reward) / 2, 1)


class Snoop:
    """Fails if the turn that it can reach holds what only `mctopm` is told."""

    def __init__(self, radio):
        pass

    def decide(self, radio, slot):
        return channelsim.send(slot % 2)

    def observe(self, radio, slot, channel, rate, is_reading):
        assert (radio.turn.collided, radio.turn.sensed_rate) == (False, 0)


def test_a_neighbour_of_mctopm_is_told_of_no_collision():
    network = {"transmitters": 2, "neighbours": {"name": Snoop}}
    played = play(scenario(steady(20, count=2), slots=50, policy="mctopm", network=network))
    assert played.collision_rate > 0.4


@pytest.mark.parametrize(
    ("policy", "network", "message"),
    [
        ("mctopm", {"transmitters": 3}, "a channel for each of the 3 transmitters"),
        ("mctopm", {"contention": "csma"}, "mctopm needs slots"),
        ({"name": "sw-ucb", "window": 5, "changes": 2}, {}, "either this or changes"),
    ],
)
def test_refusals(policy, network, message):
    with pytest.raises(channelsim.InputError, match=message):
        channelsim.load_scenario(scenario(rayleigh([9, 12]), policy=policy, network=network))


@pytest.mark.parametrize("name", ["kl-ucb", "sw-ucb", "glr-klucb", "mctopm"])
def test_scaling_the_rates_changes_no_decision(name):
    def used(scale):
        link = {"model": "table", "snr_db": [0, 5, 10], "rate_mbps": scale * np.array([1, 2, 5])}
        return play(scenario(rayleigh([5, 7, 8]), slots=5000, policy=name, link=link)).log.used

    assert np.array_equal(used(1), used(3.7))
