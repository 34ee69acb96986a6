"""The price of energy, and idling, replayed from the slot log."""

import numpy as np
import pytest
from brute_force import replay
from tools import assert_mean, discrete, play, rayleigh, run, scenario

from channelsim import idle, probe, send

SLOT_US = 500
ENERGY = {"probe_uj": 2, "send_uj": 30, "bits_per_uj": 400}  # 1.6 and 24 Mbit/s.
PROBE = {"cost": 0.5, "airtime_us": 15, "switch_us": 40}
CHANNELS = rayleigh([6, 7]), rayleigh(7.5, probe={"cost": 1, "switch_us": 90})
SETTINGS = {
    "alone": {},
    "measured": {"link": {"adaptation": "measured", "waterfall_db": 1}},
    "traffic": {"traffic": {"load_mbps": 8, "buffer_packets": 100_000}},
    "network": {"network": {"transmitters": 3}},
    "both": {
        "traffic": {"load_mbps": 6, "buffer_packets": 100_000},
        "network": {"transmitters": 2, "contention": "share"},
    },
}


def priced(*channels, policy, slots=2000, **tables):
    tables = scenario(*channels, policy=policy, **{"energy": ENERGY, "probe": PROBE} | tables)
    return tables | {"run": {"slots": slots, "slot_us": SLOT_US, "replications": 1}}


class Scripted:
    """Sends, idles, sends there again, probes another and idles, and sends on that one."""

    def __init__(self, radio):
        self.script = [send(0), idle(), send(0), probe(1), idle(), send(1), idle(), send(0)]
        self.observed = []

    def decide(self, radio, slot):
        if slot == 7:
            assert self.observed == [(1, 0, False), (3, 0, False), (4, 1, True), (5, 1, False)]
        return self.script.pop(0)

    def observe(self, radio, slot, channel, rate, is_reading):
        self.observed.append((slot, channel, is_reading))


def test_idling_keeps_the_tuning_observes_nothing_and_spends_nothing(tmp_path):
    tables = priced(discrete([50]), discrete([100]), policy=Scripted, slots=7)
    results = run(tables, out=tmp_path, log_slots=True)
    slots, summary = results.slots, results.summary.iloc[0]
    assert slots.used.isna().tolist() == [False, True, False, True, False, True, False]
    assert slots.reward.tolist() == pytest.approx([26, 0, 26, -2.1, 76, 0, 0.92 * 50 - 24])
    assert summary.switch_rate == pytest.approx(2 / 7)
    assert summary.backup_rate == 0
    assert summary.energy_nj_per_bit == pytest.approx(1e3 * (4 * 30 + 2) / (246 * SLOT_US))


class Dozer:
    """Idles at random, before or after a probe, which has a backup or none."""

    def __init__(self, radio):
        pass

    def choose(self, radio, slot):
        channel = radio.rng.integers(0, 3)
        actions = idle(), send(channel), probe(channel), probe(channel, (channel + 1) % 3)
        return actions[radio.rng.integers(0, 4)]

    def keep(self, radio, channel, backup, reading):
        return idle() if radio.rng.random() < 0.4 else backup < 0 or radio.rng.random() < 0.5

    def learn(self, radio, channel, rate):
        pass


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("policy", ["oracle", Dozer])
def test_rewards_and_energy_follow_from_the_log(policy, setting):
    tables = priced(*CHANNELS, policy=policy, **SETTINGS[setting])
    played, slots = play(tables), tables["run"]["slots"]
    spent_uj = bits = switches = 0
    for log in played.logs:
        expected = replay(tables, log)
        delivered = log.reward + expected.paid
        if "traffic" in tables:  # The queue may run out within a slot.
            assert ((delivered > -1e-9) & (delivered < expected.throughput + 1e-9)).all()
            assert (delivered[expected.throughput > 0] > 0).all()
        else:
            np.testing.assert_allclose(delivered, expected.throughput, atol=1e-9)
        assert (log.used[log.probes > 0] < 0).any()
        spent_uj += 2 * log.probes.sum() + 30 * (log.used >= 0).sum()
        bits += delivered.sum() * SLOT_US
        switches += expected.switches.sum()
    assert played.reward == pytest.approx(sum(log.reward.sum() for log in played.logs) / slots)
    assert played.throughput == pytest.approx(bits / SLOT_US / slots)
    assert played.switch_rate == pytest.approx(switches / slots)
    assert played.energy_nj_per_bit == pytest.approx(1e3 * spent_uj / bits)
    if "traffic" in tables:
        assert bits + played.queued_bits == pytest.approx(played.offered_mbps * SLOT_US * slots)


def test_an_idle_transmitter_collides_with_nobody():
    played = play(priced(discrete([50], count=3), policy=Dozer, **SETTINGS["network"]))
    used = np.array([log.used for log in played.logs])
    collided = ((used[:, None] == used).sum(axis=0) > 1) & (used >= 0)
    for log, lost in zip(played.logs, collided, strict=True):
        assert (log.rate == 50 * ~lost)[log.used >= 0].all()
    assert played.collision_rate == pytest.approx(collided.sum() / (used >= 0).sum())


def test_the_oracle_probes_one_channel_to_save_a_send():
    """A blind send earns 20 - 24, and a probe (0.97 x 40 - 24) / 2 - 2.1."""
    played = play(priced(discrete([0, 40]), policy="oracle", slots=20_000))
    assert (played.no_probe_reward, played.probe_rate) == (0, 1)
    assert played.oracle_reward == pytest.approx(5.3)
    assert ((played.log.used < 0) == (played.log.reading == 0)).all()
    assert_mean(played.log.reward, 5.3)


def test_the_oracle_always_idles_if_no_rate_pays_for_a_send():
    played = play(priced(discrete([5, 23], count=2), policy="oracle"))
    assert (played.log.used < 0).all()
    assert played.reward == played.probe_rate == played.switch_rate == played.oracle_reward == 0


def test_energy_without_a_price_changes_no_reward():
    tables = priced(*CHANNELS, policy="oracle", energy=ENERGY | {"bits_per_uj": 0})
    without = {key: table for key, table in tables.items() if key != "energy"}
    np.testing.assert_equal(play(tables).log, play(without).log)
