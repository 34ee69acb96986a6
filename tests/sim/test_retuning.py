"""Paid retuning and each channel's own prices, replayed from the slot log."""

import numpy as np
import pytest
from brute_force import BruteForce, enumerated, prices_of, replay
from tools import WIFI_RATES, discrete, play, rayleigh, scenario

from channelsim import idle, probe, send
from channelsim.policies.plugin import PluginPolicy

SLOTS = 1500
PROBE = {"cost": 0.5, "airtime_us": 30, "switch_us": 60}
UNLIKE = (
    rayleigh([13, 14]),
    rayleigh(15, probe={"cost": 2, "airtime_us": 90, "switch_us": 150}),
    rayleigh(13.5, probe={"cost": 0, "switch_us": 10}),
)
SLOW = rayleigh(14, probe={"airtime_us": 300, "switch_us": 600})  # It can use up a slot.


def check_log(tables, played, probes=None):
    expected = replay(tables, played.log, probes)
    np.testing.assert_allclose(played.log.reward, expected.throughput - expected.paid, atol=1e-9)
    assert played.switch_rate == pytest.approx(expected.switches.mean())
    assert played.throughput == pytest.approx(expected.throughput.mean())
    sent = played.log.used >= 0
    assert (played.log.rate[sent] == played.rates[sent, played.log.used[sent]]).all()
    return expected


@pytest.mark.parametrize("between_slots", [True, False])
@pytest.mark.parametrize(
    "policy", ["ucbp", "ucb1", "thompson", "ucb-naive-probe", "sequential", "oracle"]
)
def test_a_reward_follows_from_the_action_and_the_tuning(policy, between_slots):
    prices = PROBE | {"switch_between_slots": between_slots}
    tables = scenario(*UNLIKE, SLOW, slots=SLOTS, policy=policy, probe=prices)
    played = play(tables, block_slots=256, burst_slots=97)
    assert check_log(tables, played).switches.any()
    np.testing.assert_equal(played.log, play(tables).log)


def test_the_tuning_outlasts_the_warm_up():
    tables = scenario(*UNLIKE, slots=200, probe=PROBE)
    whole = play(tables)
    switches = replay(tables, whole.log).switches
    for warmup in np.flatnonzero(switches)[[0, 10, 20]].tolist():
        counted = play(tables | {"run": {"slots": 200 - warmup, "warmup_slots": warmup}})
        assert counted.reward == pytest.approx(whole.log.reward[warmup:].mean())
        assert counted.switch_rate == pytest.approx(switches[warmup:].mean())


class Wanderer:
    """Probes up to three times at random, and then sends or idles."""

    def __init__(self, radio):
        self.probes, self.made = np.full((SLOTS, 3), -1), 0
        self.tuned = np.zeros((SLOTS, 4), np.int64)

    def decide(self, radio, slot):
        made, channel = self.made, radio.rng.integers(0, radio.channels)
        self.tuned[slot - 1, made] = radio.tuned
        if made < 3 and radio.rng.random() < 0.6:
            self.probes[slot - 1, made], self.made = channel, made + 1
            return probe(channel)
        self.made = 0
        return idle() if radio.rng.random() < 0.3 else send(channel)

    def observe(self, radio, slot, channel, rate, is_reading):
        pass


class Gambler:
    """Chooses and keeps at random."""

    def __init__(self, radio):
        self.slot, self.tuned, self.prices = 0, np.zeros(SLOTS, np.int64), np.zeros((SLOTS, 3))

    def choose(self, radio, slot):
        self.slot, self.tuned[slot - 1] = slot, radio.tuned
        channel = radio.rng.integers(0, radio.channels)
        backup = (channel + radio.rng.integers(1, radio.channels)) % radio.channels
        return probe(channel, backup) if radio.rng.random() < 0.7 else send(channel)

    def keep(self, radio, channel, backup, reading):
        row = self.prices[self.slot - 1]
        row[0], row[1], row[2] = radio.cost, radio.keep_share, radio.backup_share
        return radio.rng.random() < 0.5

    def learn(self, radio, channel, rate):
        pass


class CompiledWanderer(Wanderer):
    compiled = True


class CompiledGambler(Gambler):
    compiled = True


@pytest.fixture
def recorded(monkeypatch):
    """Reads an attribute of the latest instance of a plug-in, plain or compiled."""
    states, new_state = [], PluginPolicy.new_state

    def remember(self, radio):
        states.append(new_state(self, radio))
        return states[-1]

    def read(name):
        instance = states[-1].instance
        return instance[name] if isinstance(instance, np.void) else getattr(instance, name)

    monkeypatch.setattr(PluginPolicy, "new_state", remember)
    return read


@pytest.mark.parametrize("policy", [Wanderer, CompiledWanderer])
def test_several_probes_and_idling_pay_each_retuning(policy, recorded):
    energy = {"probe_uj": 1, "send_uj": 5, "bits_per_uj": 300}
    prices = PROBE | {"max_per_slot": 3}
    tables = scenario(*UNLIKE, SLOW, slots=SLOTS, policy=policy, probe=prices, energy=energy)
    played = play(tables)
    probes, tuned = recorded("probes"), recorded("tuned")
    expected = check_log(tables, played, [row[row >= 0] for row in probes])
    assert (tuned[:, 0] == expected.tuned).all()
    assert (tuned[:, 1:] == probes)[probes >= 0].all()
    assert (played.log.probes == (probes >= 0).sum(axis=1)).all()


ALIKE = (rayleigh([13, 14, 15]),)


@pytest.mark.parametrize(
    ("policy", "channels", "between_slots"),
    [
        (Gambler, (*UNLIKE, SLOW), True),
        (Gambler, (*UNLIKE, SLOW), False),
        (Gambler, ALIKE, True),
        (Gambler, ALIKE, False),
        (CompiledGambler, (*UNLIKE, SLOW), True),
    ],
)
def test_keep_is_shown_the_price_of_the_probe_at_hand(policy, channels, between_slots, recorded):
    prices = PROBE | {"switch_between_slots": between_slots}
    tables = scenario(*channels, slots=SLOTS, policy=policy, probe=prices)
    played = play(tables)
    tuned = check_log(tables, played).tuned
    assert (recorded("tuned") == tuned).all()
    expected = np.transpose(probe_prices(tables, tuned, played.log.probed, played.log.backup))
    probed = played.log.probes > 0
    np.testing.assert_allclose(recorded("prices")[probed], expected[probed], atol=1e-12)


def probe_prices(tables, tuned, i, j):
    """c, f and g."""
    prices = prices_of(tables)
    f = 1 - prices.hop[i] * ((tuned != i) & (tuned >= 0)) - prices.airtime[i]
    return prices.cost[i], np.maximum(f, 0), np.maximum(f - prices.switch[j], 0)


@pytest.mark.parametrize(
    "channels", [[rayleigh(14, count=3)], [rayleigh(14), rayleigh(15, probe={"switch_us": 200})]]
)
def test_action_regret_starts_from_the_policy_s_tuning(channels):
    tables = scenario(*channels, slots=SLOTS, policy=Gambler, probe=PROBE)
    played, oracle = play(tables), play(tables | {"policies": ["oracle"]})
    brute, log, slots = BruteForce(tables, enumerated(tables)), played.log, np.arange(SLOTS)
    value = brute.solve(prices_of(tables))[1]
    i, j = log.probed, log.backup
    cost, f, g = probe_prices(tables, replay(tables, log).tuned, i, j)
    keeps = f * log.reading + value[i] > g * brute.blind[j] + value[j]
    as_oracle = np.where(keeps, f * played.rates[slots, i], g * played.rates[slots, j]) - cost
    as_oracle = np.where(log.probes, as_oracle, log.reward)
    assert played.action_regret == pytest.approx((oracle.log.reward - as_oracle).sum())
    assert played.reference_regret == pytest.approx((as_oracle - log.reward).sum())


@pytest.mark.parametrize("between_slots", [True, False])
@pytest.mark.parametrize("channels", [ALIKE, UNLIKE, (*UNLIKE, SLOW)], ids=["one", "own", "slow"])
def test_sequential_with_one_probe_is_the_oracle(channels, between_slots):
    tables = scenario(*channels, slots=SLOTS, probe=PROBE | {"switch_between_slots": between_slots})
    sequential, oracle = (play(tables | {"policies": [name]}) for name in ("sequential", "oracle"))
    np.testing.assert_allclose(sequential.log.reward, oracle.log.reward, atol=1e-9)


def check_ucbp(tables, rate_range, exploration, probing):
    """Each decision has the largest index, computed from the full history of observations."""
    played = play(tables)
    log, hop, tunings = played.log, prices_of(tables).hop, check_log(tables, played).tuned
    channels = np.arange(len(hop))
    history = [[] for _ in channels]
    for t, (tuned, i, j, used) in enumerate(
        zip(tunings, log.probed, log.backup, log.used, strict=True)
    ):
        if t < len(channels):
            assert (i, used) == (-1, t)
        else:
            seen = [np.array(each) for each in history]
            m = np.array([x.mean() for x in seen])
            b = rate_range * np.sqrt(exploration * np.log(t + 1) / list(map(len, seen)))
            sends = (1 - hop * (channels != tuned)) * (m + b)
            cost, f, g = probe_prices(tables, tuned, channels[:, None], channels)
            probes = [np.maximum(f[k] * seen[k][:, None], g[k] * m).mean(axis=0) for k in channels]
            probes += f * b[:, None] + g * b - cost
            probes[np.eye(len(channels), dtype=bool) | (not probing)] = -np.inf
            chosen = sends[used] if i < 0 else probes[i, j]
            assert chosen >= max(sends.max(), probes.max()) - 1e-9, f"slot {t + 1}"
            if i >= 0 and abs(lead := f[i, 0] * log.reading[t] - g[i, j] * (m + b)[j]) > 1e-9:
                assert used == (i if lead > 0 else j), f"slot {t + 1}"
        for channel in {i, used} - {-1}:
            history[channel].append(played.rates[t, channel])


@pytest.mark.parametrize("probing", [True, False])
@pytest.mark.parametrize("seed", range(20))
def test_every_decision_of_ucbp_has_the_largest_index(seed, probing):
    rng = np.random.default_rng(seed)
    rate_range = 6 if seed % 2 else WIFI_RATES[-1]

    def prices():
        return {
            "cost": rate_range * rng.choice([0, 0.01, 0.1, 0.4]),
            "airtime_us": rng.choice([0.0, 50, 300]),
            "switch_us": rng.choice([0.0, 20, 150, 600]),
        }

    def channel():
        own = {"probe": prices()} if seed % 3 else {}
        if seed % 2:
            return discrete([1, 2.5, 3, 7], rng.integers(1, 9, 4).tolist(), **own)
        return rayleigh(rng.uniform(10, 20), **own)

    exploration = rng.choice([3, 0.2, 0.003])
    tables = scenario(
        *(channel() for _ in range(rng.integers(2, 9))),
        slots=600 if probing else 200,
        policy={"name": "ucbp", "exploration": exploration, "probing": probing},
        probe=prices() | {"switch_between_slots": seed % 5 > 0},
    )
    check_ucbp(tables, rate_range, exploration, probing)
