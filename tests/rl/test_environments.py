"""The environments' interface: spaces, masks, seeds, episodes' ends and bad input."""

import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from pettingzoo.test import parallel_api_test, parallel_seed_test
from rl_tools import FADING, erratic
from tools import WIFI_RATES, discrete, play, run, scenario, steady

from channelsim import InputError, RunError, rl
from channelsim.core import limits

SHORT = scenario(FADING, slots=12, probe={"cost": 1})
STEADY = scenario(discrete([10]), discrete([40]), slots=9, probe={"cost": 3, "airtime_us": 250})
CROWD = SHORT | {"network": {"transmitters": 3, "contention": "share"}, "traffic": {"load_mbps": 9}}


def test_the_libraries_own_checks_pass():
    check_env(gymnasium.make("channelsim/Probing-v0", scenario=SHORT).unwrapped)
    parallel_api_test(rl.parallel_env(CROWD))
    parallel_seed_test(lambda: rl.parallel_env(CROWD))


def test_a_probe_is_paid_at_once_and_the_agent_acts_again_in_its_slot():
    env = rl.ProbingEnv(STEADY)
    observation, info = env.reset()
    assert observation.tolist() == [0, 0, 1, 1, 0, 0, 0, 0]
    observation, reward, _, _, info = env.step(2)
    assert observation.tolist() == [0.25, 0, 0, 1, 1, 0, 1, 0]
    assert (reward, info["slot"], info["action_mask"].tolist()) == (-3, 1, [1, 1, 0, 0])
    assert env.action_masks().tolist() == [True, True, False, False]
    observation, reward, _, _, info = env.step(1)
    assert observation == pytest.approx([0.25, 1, 1 / 11, 1 / 11, 0, 1, 0, 0])
    assert (reward, info["slot"], info["time_s"]) == (0.75 * 40, 2, 0.001)


def test_the_queue_is_seen_and_slots_without_a_packet_take_no_step():
    traffic = {"model": "periodic", "load_mbps": 3}  # A packet in every fourth slot.
    env = rl.parallel_env(CROWD, set={"traffic": traffic, "run.slots": 40})
    observations, infos = env.reset(seed=0)
    name, queues, slots = env.agents[0], [], []
    while env.agents:
        if infos[name]["acts"]:
            queues.append(observations[name][-1])
            slots.append(infos[name]["slot"])
        observations, _, _, _, infos = env.step(dict.fromkeys(env.agents, 6))  # All idle.
    assert 1 < slots[0] <= 5
    packets = 1 + (np.array(slots) - slots[0]) // 4
    assert queues == pytest.approx(packets / (packets + 10))


def test_a_masked_action_is_the_plain_send_on_its_channel():
    env = rl.ProbingEnv(STEADY)
    env.reset()
    assert [env.step(action)[1] for action in (2, 3)] == [-3, 30]
    narrow = steady(40, link={"model": "ieee80211a"})
    env = rl.ProbingEnv(scenario(steady(40), narrow, link={"adaptation": "measured"}))
    mask, rates = env.reset()[1]["action_mask"], np.array(env.rates)
    valid = mask[4:].reshape(2, -1) > 0
    assert rates[valid[0]] == pytest.approx(WIFI_RATES[1:])
    assert rates[valid[1]].tolist() == [6, 9, 12, 18, 24, 36, 48, 54]
    assert env.step(4 + len(rates) + env.rates.index(24))[1] == 24
    assert env.step(4 + 2 * len(rates) - 1)[1] == 54  # What the feedback has shown.


def test_acknowledgements_show_no_more_than_the_named_rate():
    env = rl.ProbingEnv(STEADY, set={"link.adaptation": "ack"}, rates=[20])
    env.reset()
    assert [env.step(action)[0][:2].tolist() for action in (5, 4)] == [[0, 0.5], [0, 0.5]]


def test_an_episode_ends_by_truncation_even_one_with_nothing_to_send():
    env = rl.ProbingEnv(STEADY)
    env.reset()
    assert [env.step(0)[2:4] for _ in range(9)] == [(False, False)] * 8 + [(False, True)]
    with pytest.raises(ResetNeeded):
        env.step(0)
    silent = rl.parallel_env(CROWD, set={"traffic.load_mbps": 1e-9})
    silent.reset(seed=0)
    assert all(silent.step({})[3].values())


def test_plain_resets_draw_replications_that_no_study_has():
    env = pickle.loads(pickle.dumps(rl.ProbingEnv(SHORT)))
    drawn = [env.reset(seed=seed)[1]["replication"] for seed in (0, None, 0, None, 1)]
    assert drawn[:2] == drawn[2:4]
    assert len(set(drawn)) == 3
    assert min(drawn) >= limits.REPLICATIONS
    rewards = [env.step(1)[1] for _ in range(12)]
    fixed = SHORT | {"policies": [{"name": "fixed", "channel": "ch1"}]}
    assert rewards == play(fixed, drawn[-1]).log.reward.tolist() != play(fixed).log.reward.tolist()


def test_training_on_a_trace_warns_that_it_sees_the_test():
    env = rl.ProbingEnv(Path(__file__).parents[2] / "scenarios/own-trace.toml")
    env.reset(options={"replication": 0})
    with pytest.warns(UserWarning, match="train on another recording"):
        env.reset()


def test_the_vector_form_is_its_environments_side_by_side():
    vector = gymnasium.make_vec("channelsim/Probing-v0", 3, scenario=SHORT)
    assert isinstance(vector, rl.ProbingVectorEnv)
    singles = [rl.ProbingEnv(SHORT) for _ in range(3)]
    observations, info = vector.reset(seed=0, options={"replication": 5})
    assert info.keys() == SyncVectorEnv([lambda: singles[0]]).reset()[1].keys()
    assert info["replication"].tolist() == [5, 6, 7]
    for env, replication in zip(singles, info["replication"], strict=True):
        env.reset(options={"replication": replication})
    ended, seen = [False] * 3, set()
    for _ in range(60):
        actions = list(map(erratic, observations, info["action_mask"], strict=True))
        observations, *outcomes, info = vector.step(actions)
        assert observations in vector.observation_space
        for i, env in enumerate(singles):
            if ended[i]:
                observation, own = env.reset(options={"replication": info["replication"][i]})
                expected = [0, False, False]
            else:
                observation, *expected, own = env.step(actions[i])
            assert [outcome[i] for outcome in outcomes] == expected
            assert np.array_equal(observations[i], observation)
            assert all(np.array_equal(info[key][i], own[key]) for key in own)
        ended = outcomes[2]
        seen.update(info["replication"].tolist())
    assert len(seen) >= 9


def started(env):
    env.reset()
    return env


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: rl.ProbingEnv(CROWD), "use parallel_env"),
        (lambda: rl.ProbingEnv(SHORT, rates=[6]), "set link.adaptation"),
        (lambda: rl.ProbingEnv(SHORT, rates=[np.nan]), "a list of rates"),
        (lambda: rl.ProbingEnv(SHORT).reset(options={"replications": 1}), "did you mean"),
        (lambda: rl.ProbingEnv(SHORT).reset(options={"replication": -1}), "from 0, not -1"),
        (lambda: started(rl.ProbingEnv(SHORT)).step(6), "from 0 to 5, not 6"),
        (lambda: started(rl.ProbingEnv(SHORT)).step(1.5), "whole number"),
        (lambda: rl.ProbingVectorEnv(SHORT, 0), "num_envs"),
        (lambda: rl.ProbingVectorEnv(SHORT, 2).reset(options={"replication": [1]}), "1 repl"),
        (lambda: started(rl.ProbingVectorEnv(SHORT, 2)).step([0, -1]), "from 0 to 5"),
        (lambda: started(rl.ProbingVectorEnv(SHORT, 2)).step([0]), "shape"),
        (lambda: started(rl.parallel_env(CROWD)).step({}), "has to act"),
        (lambda: rl.as_policy("model.zip"), "a function"),
    ],
)
def test_bad_input_is_named(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse()


class Network:
    """What `as_policy` uses of a policy of sb3-contrib's MaskablePPO."""

    action_space = gymnasium.spaces.Discrete(4)

    def predict(self, observation, deterministic=False, action_masks=None):
        assert deterministic
        return np.array(np.flatnonzero(action_masks)[-1]), None


def test_a_model_is_given_its_masks_and_refused_where_the_actions_differ():
    policies = {"policies": [rl.as_policy(Network())]}
    assert play(STEADY | policies).reward == 0.75 * 40 - 3
    with pytest.raises(RunError, match="has 4 actions and this scenario 6"):
        run(SHORT | policies)


def test_only_this_package_needs_the_extra():
    code = (
        "import sys; sys.modules['gymnasium'] = sys.modules['pettingzoo'] = None\n"
        "import channelsim; channelsim.run, channelsim.Simulation; print('fine')\n"
        "import channelsim.rl"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "fine\n"
    assert 'needs the extra "rl"' in done.stderr
