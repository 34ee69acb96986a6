"""A user's own policy: a plain class, compiled if it says `compiled = True`."""

from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from channelsim.core.errors import RunError
from channelsim.core.jit import JIT_ENABLED, step
from channelsim.plugins.compiling import user_step
from channelsim.plugins.plugin import Plugin, PluginField, PluginSection
from channelsim.policies.base import Steps, UninformedPolicy, observe_with
from channelsim.radio.base import Radio
from channelsim.radio.turn import NO_CHANNEL, Action, Turn, send

Method = Callable[..., Any]


class PluginPolicy(UninformedPolicy, PluginSection):
    """A class with `__init__(self, radio, **keys)`, and either protocol's methods."""

    name: PluginField  # type: ignore[assignment]

    @model_validator(mode="after")
    def _check_class(self) -> Self:
        user_class = self.name.load()
        needed = ("decide", "observe") if hasattr(user_class, "decide") else ("choose", "learn")
        if not all(hasattr(user_class, method) for method in needed):
            raise ValueError(
                f"{self.name.name} needs the methods choose and learn, or decide and observe"
            )
        self.check_keys()
        return self

    @property
    def title(self) -> str:
        return self.label or self.name.name

    @property
    def steps(self) -> Steps:  # type: ignore[override]
        return _steps(self.name)

    def twin(self) -> Self | None:
        parameter = self.name.parameters().get("probing")
        probing = (self.model_extra or {}).get("probing", parameter and parameter.default)
        return self.model_copy(update={"probing": False}) if probing is True else None

    def new_state(self, radio: Radio) -> Any:
        instance = self.new_instance(radio)
        return self._as_record(instance) if self.steps.compiled else instance

    def _as_record(self, instance: Any) -> Any:
        """The instance's attributes as one record, which its compiled methods get as `self`."""
        fields = {name: np.asarray(value) for name, value in vars(instance).items()}
        for name, value in fields.items():
            if value.dtype.kind not in "biufc":
                raise RunError(
                    f"{self.name.name} is compiled, so self.{name} must be a number "
                    "or a NumPy array of numbers"
                )
        layout = [(name, value.dtype, value.shape) for name, value in fields.items()]
        return np.array((*fields.values(), 0), np.dtype([*layout, ("_", int)], align=True))[()]


@cache
def _steps(plugin: Plugin) -> Steps:
    """Adapt either protocol of docs/extending.md to the engine's."""
    user_class = plugin.load()
    compiled = JIT_ENABLED and bool(getattr(user_class, "compiled", False))
    mark: Any = user_step if compiled else lambda method: method
    if hasattr(user_class, "decide"):
        steps = _decide_and_observe(mark(user_class.decide), mark(user_class.observe))
    else:
        keep = getattr(user_class, "keep", _no_keep)
        steps = _choose_keep_learn(mark(user_class.choose), mark(keep), mark(user_class.learn))
    return steps._replace(compiled=compiled, built_in=False)


def _decide_and_observe(user_decide: Method, user_observe: Method) -> Steps:
    @step
    def decide(instance: Any, radio: Radio, turn: Turn) -> Any:
        if turn.probes:
            user_observe(instance, radio, turn.slot, turn.probed, turn.reading, True)
        return user_decide(instance, radio, turn.slot)

    @step
    def observe(instance: Any, radio: Radio, turn: Turn) -> None:
        user_observe(instance, radio, turn.slot, turn.used, turn.feedback, False)

    return Steps(decide, observe)


def _choose_keep_learn(choose: Callable[..., Action], keep: Method, learn: Method) -> Steps:
    @step
    def decide(instance: Any, radio: Radio, turn: Turn) -> Action:
        if not turn.probes:
            return choose(instance, radio, turn.slot)
        learn(instance, radio, turn.probed, turn.reading)
        if turn.backup == NO_CHANNEL:
            return send(turn.probed)
        stays = keep(instance, radio, turn.probed, turn.backup, turn.reading)
        if stays is None:  # A forgotten `return` would pass for "fall back".
            raise ValueError("keep returned None, not True or False")
        return send(turn.probed if stays else turn.backup)

    return Steps(decide, observe_with(learn))


def _no_keep(instance: Any, radio: Radio, channel: int, backup: int, reading: float) -> bool:
    if backup != NO_CHANNEL:  # Numba needs a path that returns.
        raise NotImplementedError("a policy that probes with a backup needs a method keep")
    return True
