"""Playing episodes, with a logged run's actions or with a function's."""

import numpy as np
from tools import rayleigh

FADING = rayleigh([9, 14, 18], doppler_hz=40)


def logged_actions(log, channels, rates=(), idle=None):
    """A transmitter's actions, each with its row of the log. They name `rates`, if any."""
    for row, (probed, used, named) in enumerate(
        zip(log.probed, log.used, log.named_rate, strict=True)
    ):
        if probed >= 0:
            yield row, channels + probed
        if used < 0:  # Under CSMA, to keep a channel that did not answer ends the turn.
            yield row, probed if log.reading[row] == 0 and hasattr(log, "end_s") else idle
        else:
            yield row, 2 * channels + used * len(rates) + rates.index(named) if rates else used


def replay(env, log, replication, names_rates=False):
    """The rewards of a `ProbingEnv` that is given a log's actions, added up by its rows."""
    channels, rewards = len(env.scenario.channel_names), np.zeros(len(log.slot))
    rates, idle = env.rates if names_rates else (), env.action_space.n - 1
    env.reset(options={"replication": replication})
    for row, action in logged_actions(log, channels, rates, idle):
        _, reward, terminated, _, _ = env.step(action)
        rewards[row] += reward
        assert not terminated
    return rewards


def erratic(observation, mask):
    """Any action, valid or not, that depends on every bit of the observation and the mask."""
    bits = np.r_[observation.view(np.uint32), mask].astype(np.uint64)
    return int(bits @ np.arange(1, len(bits) + 1, dtype=np.uint64) % 10007 + bits[-2]) % len(mask)


def returns(env, agent, replication):
    """Each agent's sum of rewards over an episode of a `parallel_env`."""
    observations, infos = env.reset(options={"replication": replication})
    sums = np.zeros(len(env.agents))
    while env.agents:
        acting = [name for name in env.agents if infos[name]["acts"]]
        actions = {name: agent(observations[name], infos[name]["action_mask"]) for name in acting}
        observations, rewards, _, _, infos = env.step(actions)
        sums += list(rewards.values())
    return sums
