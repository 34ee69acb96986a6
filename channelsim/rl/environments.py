"""Gymnasium's environments, for one learning transmitter."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from channelsim.core.arrays import Bools, Floats
from channelsim.core.errors import InputError, suggest
from channelsim.rl.actions import checked_action
from channelsim.rl.episodes import NO_EPISODE, Episodes
from channelsim.rl.observations import Observation
from channelsim.scenario.loading import ScenarioSource

Info = dict[str, Any]


class ProbingEnv(gymnasium.Env[Observation, Any]):
    """A scenario's transmitter, one decision a step. An episode is a replication, sweep aside.

    `set` is that of `channelsim.run`. `rates` are those that a send may name, in Mbit/s; by
    default the link's, where its adaptation names rates. docs/rl.md has actions and observations.
    """

    def __init__(
        self,
        scenario: ScenarioSource,
        *,
        set: Mapping[str, Any] | None = None,
        rates: Sequence[float] | None = None,
    ) -> None:
        self._episodes = episodes = _of_one_agent(Episodes(scenario, set, rates, 1))
        self.scenario, self.rates = episodes.scenario, episodes.actions.rates.tolist()
        self.observation_space, self.action_space = episodes.new_spaces()
        self._needs_reset = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Meet the fading of a run's `options["replication"]`, or else fading that no run has."""
        super().reset(seed=seed)
        episodes = self._episodes
        episodes.begin(0, episodes.replication(_asked(options), self.np_random))
        self._needs_reset = False
        return episodes.agents.observations[0, 0].copy(), episodes.info(0, 0)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        episodes = self._episodes
        if self._needs_reset:
            raise ResetNeeded(NO_EPISODE)
        episodes.agents.choices[0, 0] = checked_action(action, episodes.action_count)
        episodes.step()
        self._needs_reset = is_over = episodes.is_over.item()
        observation = episodes.agents.observations[0, 0].copy()
        return observation, episodes.take_reward(0, 0), False, is_over, episodes.info(0, 0)

    def action_masks(self) -> Bools:
        """Which actions are valid now, for sb3-contrib's MaskablePPO."""
        return np.asarray(self._episodes.agents.masks[0, 0], bool)


class ProbingVectorEnv(VectorEnv[Observation, Any, Any]):
    """`num_envs` of `ProbingEnv`, which one call of a kernel steps.

    An environment that has been truncated is reset by the next step, which ignores its action.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        scenario: ScenarioSource,
        num_envs: int,
        *,
        set: Mapping[str, Any] | None = None,
        rates: Sequence[float] | None = None,
    ) -> None:
        if not isinstance(num_envs, Integral) or num_envs < 1:
            raise InputError(f"num_envs: must be a whole number from 1, not {num_envs!r}")
        self.num_envs = int(num_envs)
        episodes = _of_one_agent(Episodes(scenario, set, rates, self.num_envs))
        self._episodes: Episodes = episodes
        self.scenario, self.rates = episodes.scenario, episodes.actions.rates.tolist()
        self.single_observation_space, self.single_action_space = episodes.new_spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._truncated: Bools | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """`options["replication"]` lists one for each environment, or is the first of a range."""
        super().reset(seed=seed)
        episodes, asked = self._episodes, _asked(options)
        if np.ndim(asked) == 0:
            first = None if asked is None else episodes.replication(asked, self.np_random)
            asked = [None if first is None else first + index for index in range(self.num_envs)]
        if len(asked) != self.num_envs:
            raise InputError(f"options: {len(asked)} replications for {self.num_envs} environments")
        for index, one in enumerate([episodes.replication(one, self.np_random) for one in asked]):
            episodes.begin(index, one)
        self._truncated = np.zeros(self.num_envs, bool)
        return episodes.agents.observations[:, 0].copy(), self._info()

    def step(self, actions: Any) -> tuple[Observation, Floats, Bools, Bools, Info]:
        episodes, agents = self._episodes, self._episodes.agents
        if self._truncated is None:
            raise ResetNeeded(NO_EPISODE)
        if (actions := np.asarray(actions)).shape != (self.num_envs,):
            raise InputError(f"actions: need the shape ({self.num_envs},), not {actions.shape}")
        for extreme in actions.min(), actions.max():
            checked_action(extreme, episodes.action_count)
        agents.choices[:, 0] = actions
        episodes.step()
        rewards, truncated = agents.rewards[:, 0].copy(), episodes.is_over & ~self._truncated
        agents.rewards[:] = 0.0
        for index in np.flatnonzero(self._truncated).tolist():
            episodes.begin(index, episodes.replication(None, self.np_random))
        self._truncated, terminated = truncated.copy(), np.zeros(self.num_envs, bool)
        return agents.observations[:, 0].copy(), rewards, terminated, truncated, self._info()

    def action_masks(self) -> Bools:
        return self._episodes.agents.masks[:, 0].astype(bool)

    def _info(self) -> Info:
        agents = self._episodes.agents
        info = {
            "action_mask": agents.masks[:, 0].copy(),
            "slot": agents.slots[:, 0].copy(),
            "time_s": agents.times_s[:, 0].copy(),
            "replication": self._episodes.replications.copy(),
        }
        has_key = np.ones((len(info), self.num_envs), bool)  # Gymnasium's convention.
        return info | {f"_{key}": row for key, row in zip(info, has_key, strict=True)}


def _of_one_agent(episodes: Episodes) -> Episodes:
    if (count := episodes.agents.acts.shape[1]) > 1:
        raise InputError(
            f"{episodes.scenario.draft.origin}: network.transmitters: {count} would learn; "
            "use parallel_env, or give the others a policy in network.neighbours"
        )
    return episodes


def _asked(options: dict[str, Any] | None) -> Any:
    for key in (options or {}).keys() - {"replication"}:
        raise InputError(f"options: {key!r} is unknown; {suggest(str(key), ['replication'])}")
    return (options or {}).get("replication")


gymnasium.register(
    "channelsim/Probing-v0",
    f"{__name__}:ProbingEnv",
    vector_entry_point=f"{__name__}:ProbingVectorEnv",
)
