"""A trained agent as a policy: a plug-in that sees and acts as in the environments."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from channelsim.core.arrays import Ints
from channelsim.core.errors import InputError
from channelsim.radio.turn import Action
from channelsim.rl.actions import action_of, checked_action, new_actions, write_mask
from channelsim.rl.observations import (
    Observation,
    Sighting,
    note,
    observation_size,
    write_observation,
)

Act = Callable[[Observation, Ints], Any]


def as_policy(agent: Any, label: str = "agent", **keys: Any) -> dict[str, Any]:
    """An entry for a scenario's `policies`.

    `agent` is a function from an observation and its action mask to an action, or a model of
    Stable-Baselines3, which then acts deterministically. `keys` are `versus`, and the `rates` that
    the agent's environment was given.
    """
    act = _Predictor(agent) if hasattr(agent, "predict") else agent
    if not callable(act):
        raise InputError(f"an agent is a function (observation, mask), or a model; not {agent!r}")
    # In a class, the agent travels to workers and enters the hash as any plug-in does.
    members = {"act": staticmethod(act), "__module__": __name__}
    return {"name": type("Agent", (_Trained,), members), "label": label, **keys}


class _Predictor:
    def __init__(self, model: Any) -> None:
        self._network = getattr(model, "policy", model)  # Less its buffers and environments.
        self._takes_masks = "action_masks" in inspect.signature(self._network.predict).parameters

    def __call__(self, observation: Observation, mask: Ints) -> Any:
        if (known := self._network.action_space.n) != len(mask):
            raise InputError(
                f"the model has {known} actions and this scenario {len(mask)}; keep the channels, "
                "rates and idling that it was trained with"
            )
        masks = {"action_masks": mask.astype(bool)} if self._takes_masks else {}
        return self._network.predict(observation, deterministic=True, **masks)[0]


class _Trained:
    act: ClassVar[Any]

    def __init__(self, radio: Any, rates: Sequence[float] | None = None) -> None:
        self._actions = new_actions(radio, rates)
        self._sightings: Any = [Sighting.plain() for _ in range(radio.channels)]

    def decide(self, radio: Any, slot: int) -> Action:
        observation = np.empty(observation_size(radio.channels), np.float32)
        mask = self._actions.first_mask.copy()
        write_observation(self._sightings, radio, radio.turn, observation)
        write_mask(radio, radio.turn, mask)
        number = checked_action(self.act(observation, mask), len(mask))
        return action_of(self._actions, radio, radio.turn, number)

    def observe(self, radio: Any, slot: int, channel: int, rate: float, is_reading: bool) -> None:
        note(self._sightings, radio.turn, channel, rate)
