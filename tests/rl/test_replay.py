"""An environment and a run are one simulation."""

import numpy as np
import pytest
from rl_tools import FADING, erratic, logged_actions, replay, returns
from tools import discrete, play, run, scenario

from channelsim import probe, rl, send
from channelsim.scenario.entries import LINKS

TABLE = {"snr_db": [3, 9, 15], "rate_mbps": [5, 20, 40]}
PROBE = {"cost": 0.7, "airtime_us": 50, "switch_us": 30, "noise_db": 1, "age_us": 300}
CSMA = {"contention": "csma"}
BUSY = {
    "interferers": [{"channel": "ch1", "mean_on_ms": 5, "mean_off_ms": 9, "inr_db": 9}],
    "events": [{"at_s": 0.0305, "channel": "ch2", "offset_db": -9}],
}


class Dice:
    """Probes and sends at random, and leaves the run's generator alone."""

    def __init__(self, radio):
        self.rng = radio.rng.spawn(1)[0]

    def choose(self, radio, slot):
        channel, backup = self.rng.permutation(3)[:2].tolist()
        return probe(channel, backup) if self.rng.random() < 0.5 else send(channel)

    def keep(self, radio, channel, backup, reading):
        return self.rng.random() < 0.5

    def learn(self, radio, channel, rate):
        pass


@pytest.mark.parametrize(
    ("medium", "adaptation", "link"),
    [
        (medium, adaptation, link)
        for medium in ("collide", "csma")
        for adaptation in ("ideal", "measured", "ack")
        for link in LINKS
        if medium != "csma" or (adaptation != "ideal" and link != "shannon")  # Those are refused.
    ],
)
def test_a_log_s_actions_earn_its_rewards_exactly(medium, adaptation, link):
    keys = {"model": link, "adaptation": adaptation} | (TABLE if link == "table" else {})
    tables = scenario(FADING, slots=150, policy=Dice, link=keys, probe=PROBE, **BUSY)
    if medium == "csma":
        tables |= {"network": CSMA, "csma": {"preamble_us": 20, "symbol_us": 4}}
        tables["traffic"] = {"packet_bytes": 20 if link == "ieee802154" else 1500}
    log = play(tables, replication=3, scores=False).log
    assert 0 < log.probes.sum() < len(log.slot)
    assert log.reward.max() > 0
    assert np.array_equal(replay(rl.ProbingEnv(tables), log, 3), log.reward)
    if adaptation != "ideal":
        naming = rl.ProbingEnv(tables, rates=np.unique(log.named_rate[log.used >= 0]))
        assert np.array_equal(replay(naming, log, 3, names_rates=True), log.reward)


def test_so_do_those_of_a_long_run_with_a_warm_up_and_priced_energy():
    energy = {"probe_uj": 1, "send_uj": 30, "bits_per_uj": 700}
    tables = scenario(discrete([0, 9, 50], count=3), slots=4500, policy="oracle", energy=energy)
    tables["run"]["warmup_slots"] = 33
    log = play(tables).log
    assert (log.used < 0).any()
    np.testing.assert_allclose(
        replay(rl.ProbingEnv(tables), log, 0), log.reward, atol=1e-13, rtol=0
    )


CROWDS = {
    "slots": {"network": {"transmitters": 3, "contention": "share"}, "traffic": {"load_mbps": 30}},
    "csma": {"network": CSMA | {"transmitters": 3}, "traffic": {"load_mbps": 9}},
}


@pytest.mark.parametrize("medium", CROWDS)
def test_so_do_those_of_several_transmitters(medium):
    tables = scenario(FADING, slots=100, policy=Dice, probe=PROBE, **CROWDS[medium])
    env = rl.parallel_env(tables)
    tables["run"]["slots"] += 30  # The log then has the turns that the episode leaves unfinished.
    logs = dict(zip(env.possible_agents, play(tables).logs, strict=True))
    scripts = {name: logged_actions(log, 3) for name, log in logs.items()}
    rewards, rows = {name: np.zeros(len(log.slot)) for name, log in logs.items()}, {}
    _, infos = env.reset(options={"replication": 0})
    while env.agents:
        actions = {}
        for name in (name for name in scripts if infos[name]["acts"]):
            rows[name], actions[name] = next(one for one in scripts[name] if one[1] is not None)
        _, earned, _, _, infos = env.step(actions)
        for name, row in rows.items():
            rewards[name][row] += earned[name]
    for name, log in logs.items():
        counted = log.end_s < 0.1 if medium == "csma" else log.slot <= 100
        assert counted.sum() > 50
        assert np.array_equal(rewards[name], log.reward * counted)


class Coin(Dice):
    """Draws from the generator that also picks a shared channel's winner."""

    def __init__(self, radio):
        self.rng = radio.rng

    def choose(self, radio, slot):
        return False, int(radio.rng.integers(3)), -1, -1.0

    def learn(self, radio, channel, rate):
        pass


@pytest.mark.parametrize(
    ("medium", "neighbours"),
    [("slots", []), ("csma", []), ("slots", "oracle"), ("slots", Coin), ("csma", Coin)],
)
def test_an_agent_earns_in_a_run_what_it_does_in_its_environment(medium, neighbours):
    tables = scenario(
        FADING, slots=120, probe=PROBE | {"max_per_slot": 2}, **CROWDS[medium], **BUSY
    )
    tables["network"] = tables["network"] | {"neighbours": neighbours}
    tables |= {"csma": {"txop_us": 3000}} if medium == "csma" else {}
    rates = [20] if medium == "csma" else None
    logs = play(tables | {"policies": [rl.as_policy(erratic, rates=rates)]}, replication=2).logs
    earned = returns(rl.parallel_env(tables, rates=rates), erratic, 2)
    assert len(earned) == (1 if neighbours else 3)
    assert max(log.probes.max() for log in logs) == 2
    assert earned == pytest.approx([log.reward.sum() for log in logs[: len(earned)]], rel=1e-12)


def test_an_agent_is_scored_like_any_policy_on_workers_and_at_each_swept_point():
    def first(channel):
        return lambda observation, mask: channel

    fixed = {"name": "fixed", "channel": "ch2"}
    agents = rl.as_policy(first(2), "last", versus="first"), rl.as_policy(first(0), "first")
    tables = scenario(FADING, slots=50, replications=3, policy=[fixed, *agents])
    tables["sweep"] = {"channels.doppler_hz": [5, 50]}
    summary = run(tables, workers=2).summary.set_index("policy")
    scores = summary[["reward", "regret"]]
    assert np.array_equal(scores.loc["last"], scores.loc["fixed"])
    assert (scores.loc["first"].reward.values < scores.loc["last"].reward.values).all()
