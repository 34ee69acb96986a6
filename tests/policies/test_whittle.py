"""`whittle` against the index's definition, and against the myopic policy's known rewards."""

import numpy as np
import pytest
from tools import assert_mean, batch_means, play, rayleigh, scenario, two_states

import channelsim
from channelsim.policies.baselines import whittle

ONE_STEP = {"model": "table", "snr_db": [0], "rate_mbps": [1]}
TWO_STEPS = {"model": "table", "snr_db": [0, 10], "rate_mbps": [1, 4]}


def gain_of_sending(a, b, subsidies, ages=40):
    """(subsidy, last state, age - 1): over resting for the subsidy, by relative value iteration."""
    stationary = a / (1 + a - b)
    beliefs = stationary + (np.c_[[0, 1]] - stationary) * (b - a) ** np.arange(1, ages + 1)
    older, values = (
        np.minimum(np.arange(1, ages + 1), ages - 1),
        np.zeros((len(subsidies), 2, ages)),
    )
    for _ in range(5000):
        sends = beliefs * (1 + values[:, 1:, :1]) + (1 - beliefs) * values[:, :1, :1]
        rests = subsidies[:, None, None] + values[:, :, older]
        values = (values + np.maximum(sends, rests)) / 2  # Damped, as the chain may be periodic.
        values -= values[:, :1, :1]
    return sends - rests


def index(a, b, belief, age):
    stationary = a / (1 + a - b)
    return whittle.index(whittle.Chain(a=a, b=b, stationary=stationary), belief - stationary, age)


@pytest.mark.parametrize(("a", "b"), [(0.2, 0.8), (0.1, 0.5), (0.8, 0.3), (0.6, 0.1), (0.4, 0.4)])
def test_the_index_is_the_subsidy_that_makes_resting_as_good(a, b):
    states, ages = np.divmod(np.arange(12), 6)
    beliefs = (a + (b - a) ** (ages + 1) * (states * (1 + a - b) - a)) / (1 + a - b)
    found = np.array([index(a, b, w, age + 1) for w, age in zip(beliefs, ages, strict=True)])
    for change in -1e-3, 1e-3:
        gains = gain_of_sending(a, b, found + change)[np.arange(12), states, ages]
        assert (gains * change < 0).all()


@pytest.mark.parametrize(
    ("a", "b", "belief", "expected"),
    [
        (0.2, 0.8, 0.32, 0.392857),
        (0.2, 0.8, 0.68, 0.772727),
        (0.8, 0.3, 0.4, 0.444444),
        (0.8, 0.3, 0.65, 0.695652),
    ],
)
def test_the_index_has_its_worked_values_two_slots_after_a_send(a, b, belief, expected):
    assert index(a, b, belief, 2) == pytest.approx(expected, abs=1e-6)


def test_a_belief_that_has_settled_has_the_stationary_index():
    assert index(0.2, 0.8, 0.5, 10**9) == pytest.approx(0.5 / 0.7)
    assert index(0.2, 0.8, 0.5 - 0.5 * 0.6**50, 50) == pytest.approx(0.5 / 0.7)


@pytest.mark.parametrize(
    ("a", "b", "count", "reward"),
    [
        (0.2, 0.8, 2, 0.65),
        (0.2, 0.8, 4, 0.707367),
        (0.3, 0.6, 3, 0.514472),
        (0.8, 0.4, 3, 0.674423),
    ],
)
def test_on_channels_that_are_alike_it_earns_the_myopic_optimum(a, b, count, reward):
    tables = scenario(two_states(a, b, count=count), slots=10**6, policy="whittle", link=ONE_STEP)
    assert_mean(batch_means(play(tables).log.reward), reward)


@pytest.mark.parametrize("adaptation", ["ideal", "ack"])
def test_beliefs_age_in_slots_that_traffic_skips(adaptation):
    """The first chain is given with its good state first."""
    channels = two_states(0.1, 0.8, snr_db=[12, -9]), two_states(0.3, 0.7, snr_db=[3, 12])
    chains, rates = [(0.2, 0.9), (0.3, 0.7)], [(0, 4), (1, 4)]
    tables = scenario(*channels, policy="whittle", traffic={"load_mbps": 1, "packet_bytes": 200})
    log = play(tables | {"link": TWO_STEPS | {"adaptation": adaptation}}).log
    assert set(log.used) == {-1, 0, 1}
    beliefs, ages = np.array([2 / 3, 0.5]), np.zeros(2)
    for used, rate in zip(log.used, log.rate, strict=True):
        beliefs, ages = (
            [a + (b - a) * w for (a, b), w in zip(chains, beliefs, strict=True)],
            ages + 1,
        )
        worth = [
            np.interp(index(*chains[i], beliefs[i], ages[i]), [0, 1], rates[i]) for i in (0, 1)
        ]
        if used >= 0:
            assert worth[used] > max(worth) - 1e-7
            beliefs[used], ages[used] = rate == 4, 0


def test_it_knows_of_events_and_offsets():
    """Either channel gives 1 or 0, until the second's good state rises to a rate of 4."""
    tables = scenario(two_states(0.5, 0.6, snr_db=[-30, 12], count=2), policy="whittle")
    tables["events"] = [{"at_s": 0.5, "channel": "ch1", "offset_db": 9}]
    link = TWO_STEPS | {"adaptation": "measured"}
    log = play(tables | {"link": link, "network": {"offset_db": [-9]}}).log
    assert (set(log.used[:500]), set(log.named_rate[:500])) == ({0, 1}, {1})
    assert (set(log.used[500:]), set(log.named_rate[500:])) == ({1}, {4})


def test_no_frame_is_lost_to_rounding_on_shannon_rates():
    link = {"model": "shannon", "adaptation": "measured"}
    played = play(scenario(two_states(0.4, 0.8, count=3), policy="whittle", link=link))
    good = played.log.rate == played.log.rate.max()
    assert played.log.reward[good] == pytest.approx(played.log.rate[good])


@pytest.mark.parametrize(
    "other", [rayleigh(9), {"model": "markov", "snr_db": [9], "transitions": [[1]]}], ids=str
)
def test_it_refuses_other_channels(other):
    with pytest.raises(channelsim.InputError, match=r"two states, unlike channels\[1\]"):
        channelsim.load_scenario(scenario(two_states(0.2, 0.8), other, policy="whittle"))
