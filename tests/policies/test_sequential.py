"""`sequential` against exhaustive search over all rules."""

import numpy as np
import pytest
from brute_force import enumerated, prices_of
from tools import assert_mean, batch_means, discrete, play, rayleigh, run, scenario

FREE_HOPS = {"switch_between_slots": False}
THREE_STEPS = {"model": "table", "snr_db": [5, 10, 15], "rate_mbps": [1, 3, 6]}


def optimum(tables):
    """The best rule's expected reward in a slot with no hop, by search over all that is read."""
    (probability, reading, found), prices = enumerated(tables), prices_of(tables)
    measured = tables.get("link", {}).get("adaptation", "ideal") != "ideal"

    def delivered(rows, i):
        rates, weights = found[rows, i], probability[rows]
        return max(x * weights @ (rates >= x) for x in set(rates)) if measured else weights @ rates

    def reward(rows, probed, share):
        """Times the probability of the outcomes `rows`, which the readings so far leave."""
        mass, options = probability[rows].sum(), [0]
        for i in range(found.shape[1]):
            left = share - (prices.switch[i] if probed and i != probed[-1] else 0)
            options.append(max(left, 0) * delivered(rows, i) - prices.send * mass)
            if i not in probed and len(probed) < tables["probe"]["max_per_slot"]:
                parts = (rows[reading[rows, i] == x] for x in set(reading[rows, i]))
                after = sum(reward(part, [*probed, i], left - prices.airtime[i]) for part in parts)
                options.append(after - prices.cost[i] * mass)
        return max(options)

    return reward(np.arange(len(probability)), [], 1)


def expected_reward(tables):
    """Exactly, by playing every outcome once. Readings must be exact, and hops free."""
    probability, _, found = enumerated(tables)
    tables = tables | {"run": {"slots": len(found)}, "policies": ["sequential"]}
    return probability @ play(tables, rates=found).log.reward


@pytest.mark.parametrize(
    ("probe", "reward"),
    [({}, 1.512), ({"airtime_us": 20, "switch_us": 30}, 1.4246), ({"max_per_slot": 1}, 1.41)],
)
def test_a_case_that_can_be_worked_by_hand(probe, reward):
    laws = {0.05: [0.5, 0.1, 0.4], 0.1: [0.3, 0.4, 0.3], 0.15: [0.1, 0.7, 0.2]}
    channels = [discrete([0, 1, 2], law, probe={"cost": cost}) for cost, law in laws.items()]
    tables = scenario(*channels, probe={"max_per_slot": 3} | FREE_HOPS | probe)
    assert expected_reward(tables) == pytest.approx(reward, abs=5e-5)


@pytest.mark.parametrize("seed", range(60))
def test_it_is_the_best_rule_with_own_prices_priced_energy_and_named_rates(seed):
    rng = np.random.default_rng(seed)
    channels = [
        discrete(
            np.sort(rng.choice(9, 3, replace=False)).tolist(),
            rng.dirichlet([2, 2, 2]).tolist(),
            probe={"cost": rng.choice([0, 0.05, 0.3]), "airtime_us": rng.choice([0, 20, 60, 400])},
        )
        for _ in range(rng.integers(3, 5))
    ]
    tables = scenario(
        *channels,
        link={"adaptation": ["ideal", "measured", "ack"][seed % 3]},
        probe={"max_per_slot": rng.integers(2, 5), "switch_us": rng.choice([0, 30])} | FREE_HOPS,
        energy={"send_uj": rng.choice([0, 3]), "bits_per_uj": 1000},
    )
    assert expected_reward(tables) == pytest.approx(optimum(tables), abs=1e-7)


@pytest.mark.parametrize(
    ("link", "probe"),
    [
        ({}, {"noise_db": 2} | FREE_HOPS),
        ({"adaptation": "measured", "waterfall_db": 2}, {"noise_db": 2} | FREE_HOPS),
        ({}, {"switch_us": 40}),  # Among channels that are alike, the best rule never hops.
    ],
    ids=["noise", "frame errors", "paid hops"],
)
def test_its_run_earns_the_optimum(link, probe):
    probe = {"cost": 0.05, "airtime_us": 10, "max_per_slot": 3} | probe
    tables = scenario(rayleigh(10, count=3), slots=400_000, policy="sequential", probe=probe)
    tables["link"] = THREE_STEPS | link
    assert_mean(batch_means(play(tables).log.reward), optimum(tables))


SEVERAL = {"cost": 1, "airtime_us": 10, "max_per_slot": 40}
INEXACT = {
    "too many channels": ([rayleigh(np.linspace(5, 15, 80).tolist())], {}, {}),
    "rounds readings": ([rayleigh([10, 12, 14])], {}, {"model": "shannon"}),
    "as the one-probe oracle does": ([rayleigh([10, 12, 14, 15])], {"switch_us": 50}, {}),
    "retuning times differ": (
        [rayleigh([12, 13]), rayleigh(15, probe={"switch_us": 200})],
        FREE_HOPS,
        {},
    ),
    "as if the channels were independent": ([rayleigh(12, count=4, correlation=0.5)], {}, {}),
}


@pytest.mark.parametrize("reason", INEXACT)
def test_where_it_is_not_exact_it_says_so_and_still_beats_the_oracle(reason):
    channels, probe, link = INEXACT[reason]
    tables = scenario(*channels, replications=8, policy="sequential", probe=SEVERAL | probe)
    results = run(tables | {"link": link})
    assert results.summary.regret[0] + results.summary.regret_ci[0] < 0
    assert any(reason in note for note in results.manifest["notes"])


def test_where_it_is_exact_it_has_no_note():
    tables = scenario(rayleigh(10, count=16), slots=10, policy="sequential", probe=SEVERAL)
    assert not any("sequential" in note for note in run(tables).manifest["notes"])


@pytest.mark.parametrize(
    ("channels", "most"),
    [(rayleigh([10, 14, 15]), 1), (rayleigh(12, count=4, correlation=1), 4)],
    ids=["one probe", "channels that fade as one"],
)
def test_it_is_the_oracle(channels, most):
    tables = scenario(channels, policy="sequential", probe={"cost": 2, "max_per_slot": most})
    assert play(tables).regret == 0


def test_each_further_probe_costs_its_price_its_airtime_and_a_retuning():
    probe = {"cost": 0.5, "airtime_us": 20, "switch_us": 10, "max_per_slot": 3} | FREE_HOPS
    played = play(scenario(rayleigh(12, count=3), policy="sequential", probe=probe))
    log = played.log
    assert set(log.probes) == {1, 2, 3}
    last_probed = log.probes - 1  # Equal channels are probed in order.
    share = 1 - 0.02 * log.probes - 0.01 * (log.probes - (log.used == last_probed))
    assert log.reward == pytest.approx(share * log.rate - 0.5 * log.probes)


def test_each_transmitter_plays_its_own_programme():
    """Their tables differ in size, since the weak one's channels reach fewer rates."""

    def choices(offset_db):
        network = {"transmitters": 2, "offset_db": offset_db}
        tables = scenario(rayleigh([8, 10, 12]), policy="sequential", probe=SEVERAL)
        return [(log.probes, log.used) for log in play(tables | {"network": network}).logs]

    np.testing.assert_equal(choices([-9, 9]), [choices([-9, -9])[0], choices([9, 9])[1]])
