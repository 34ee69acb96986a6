"""A user's own policy: a plain class, compiled if it says `compiled = True`."""

from functools import cache
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, model_validator

from channelsim.core.errors import RunError
from channelsim.core.jit import user_step
from channelsim.plugins.plugin import Plugin, PluginField, PluginSection, describe
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.policies.probe_then_keep import NO_PROBE_YET, WithTurn, probe_then_keep, with_turn
from channelsim.radio.base import Radio


class PluginPolicy(UninformedPolicy, PluginSection):
    """A class with `__init__(self, radio, **keys)`, and either protocol's methods."""

    model_config = ConfigDict(extra="allow")

    name: PluginField  # type: ignore[assignment]

    @model_validator(mode="after")
    def _check_class(self) -> Self:
        own = self.name.load()
        needed = ("decide", "observe") if hasattr(own, "decide") else ("choose", "learn")
        if not all(hasattr(own, method) for method in needed):
            raise ValueError(
                f"{self.name.name} needs the methods choose and learn, or decide and observe"
            )
        self.name.check_parameters(self.model_extra or {})
        return self

    @property
    def title(self) -> str:
        return self.label or self.name.name

    @property
    def steps(self) -> Steps:
        return _steps(self.name)

    def content_digest(self) -> str:
        return self.name.digest

    def twin(self) -> Self | None:
        parameter = self.name.parameters().get("probing")
        probing = (self.model_extra or {}).get("probing", parameter and parameter.default)
        return self.model_copy(update={"probing": False}) if probing is True else None

    def new_state(self, radio: Radio) -> Any:
        own = self.name.load()
        try:
            state = own(radio, **self.name.arguments(self.model_extra or {}))
        except Exception as error:
            raise RunError(f"{self.name.name} failed to start: {describe(error)}") from error
        if self.steps.compiled:
            state = self._as_record(state)
        if hasattr(own, "decide"):
            return state
        if self.steps.compiled:
            return with_turn(state)
        return WithTurn(state, SimpleNamespace(**NO_PROBE_YET))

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
        return np.array((*fields.values(), 0), np.dtype([*layout, ("_", int)], align=True))


def _no_keep(state: Any, radio: Radio, channel: int, backup: int, reading: float) -> bool:
    if backup >= 0:
        raise NotImplementedError("a policy that probes with a backup needs a method keep")
    return True


@cache
def _steps(plugin: Plugin) -> Steps:
    own = plugin.load()
    compiled = bool(getattr(own, "compiled", False))
    mark: Any = user_step if compiled else lambda method: method
    if hasattr(own, "decide"):
        return Steps(mark(own.decide), mark(own.observe), compiled, built_in=False)
    own_keep = getattr(own, "keep", _no_keep)

    def checked_keep(state: Any, radio: Radio, channel: int, backup: int, reading: float) -> bool:
        keeps = own_keep(state, radio, channel, backup, reading)
        if keeps is None:  # A forgotten `return` would pass for "fall back".
            raise ValueError("keep returned None, not True or False")
        return keeps

    keep = mark(own_keep) if compiled else checked_keep
    steps = probe_then_keep(mark(own.choose), keep, mark(own.learn))
    return steps._replace(compiled=compiled, built_in=False)
