"""PettingZoo's environment, in which every transmitter learns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Space
from pettingzoo import ParallelEnv

from channelsim.core.errors import InputError
from channelsim.rl.actions import checked_action
from channelsim.rl.episodes import NO_EPISODE, Episodes
from channelsim.rl.observations import Observation
from channelsim.scenario.loading import ScenarioSource


class ProbingParallelEnv(ParallelEnv):  # type: ignore[misc]
    """`ProbingEnv` with an agent for each transmitter that is none of `network.neighbours`.

    A step ends when some agent has to decide. `info["acts"]` says which do; the actions of the
    others are ignored, and may be left out.
    """

    metadata = {"name": "channelsim_probing_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(
        self,
        scenario: ScenarioSource,
        *,
        set: Mapping[str, Any] | None = None,
        rates: Sequence[float] | None = None,
    ) -> None:
        self._episodes = episodes = Episodes(scenario, set, rates, 1)
        self.scenario, self.rates = episodes.scenario, episodes.actions.rates.tolist()
        self.possible_agents = [f"transmitter_{n}" for n in range(episodes.agents.acts.shape[1])]
        self.agents: list[str] = []
        self._spaces = {agent: episodes.new_spaces() for agent in self.possible_agents}
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> Space[Any]:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Space[Any]:
        return self._spaces[agent][1]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Any]]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        asked = (options or {}).get("replication")  # PettingZoo requires that others be ignored.
        self._episodes.begin(0, self._episodes.replication(asked, self._rng))
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        episodes, names = self._episodes, self.possible_agents
        if not self.agents:
            raise ResetNeeded(NO_EPISODE)
        for n in np.flatnonzero(episodes.agents.acts[0]).tolist():
            if names[n] not in actions:
                raise InputError(f"actions: {names[n]} has to act, and has no action")
            episodes.agents.choices[0, n] = checked_action(actions[names[n]], episodes.action_count)
        episodes.step()
        if is_over := episodes.is_over.item():
            self.agents = []
        rewards = {name: episodes.take_reward(0, n) for n, name in enumerate(names)}
        ends = dict.fromkeys(names, False), dict.fromkeys(names, is_over)
        return self._observations(), rewards, *ends, self._infos()

    def _observations(self) -> dict[str, Observation]:
        observations = self._episodes.agents.observations[0].copy()
        return dict(zip(self.possible_agents, observations, strict=True))

    def _infos(self) -> dict[str, Any]:
        acts = self._episodes.agents.acts[0].tolist()
        return {
            name: self._episodes.info(0, n) | {"acts": acts[n]}
            for n, name in enumerate(self.possible_agents)
        }


parallel_env = ProbingParallelEnv
