"""A user's own policy: a plain class, compiled if it says `compiled = True`."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from channelsim.core.errors import RunError
from channelsim.core.jit import JIT_ENABLED, step
from channelsim.plugins.compiling import user_step
from channelsim.plugins.plugin import Plugin, PluginField, PluginSection
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.turn import Turn, price_at_hand, send_or_idle, sent_unprobed

Method = Callable[..., Any]


class _View:
    """The radio as a plain class sees it. What changes in every turn is looked up on demand."""

    __slots__ = (*Radio._fields[4:], "of", "turn")
    tuned, time_s, last_turn_us, attempt = (
        property(attrgetter(f"turn.{name}")) for name in Radio._fields[:4]
    )

    def __init__(self, radio: Radio, turn: Turn) -> None:
        for name, value in zip(self.__slots__, (*radio[4:], radio, turn), strict=True):
            setattr(self, name, value)


class _State(NamedTuple):
    instance: Any
    mutable_radio: Any  # What a plain class is shown; None for a compiled one.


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

    def new_state(self, radio: Radio) -> _State:
        if self.steps.compiled:
            return _State(self._as_record(self.new_instance(radio)), None)
        view = _View(radio, Turn.plain())
        return _State(self.new_instance(view), view)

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
    show = _new_radio if compiled else _updated_view
    if hasattr(user_class, "decide"):
        steps = _decide_and_observe(show, mark(user_class.decide), mark(user_class.observe))
    else:
        keep, has_keep = getattr(user_class, "keep", _no_keep), hasattr(user_class, "keep")
        choose, learn = mark(user_class.choose), mark(user_class.learn)
        steps = _choose_keep_learn(show, choose, mark(keep), learn, has_keep)
    return steps._replace(compiled=compiled, built_in=False)


@step
def _new_radio(view: None, radio: Radio, turn: Turn, at_hand: bool) -> Radio:
    """The radio as a plug-in sees it: with tuning and time, and the price of a probe `at_hand`."""
    price = price_at_hand(radio, turn)[:3] if at_hand else radio[4:7]
    now = turn.tuned, turn.time_s, turn.last_turn_us, turn.attempt
    return Radio(*(now + price + radio[7:]))


def _updated_view(view: Any, radio: Radio, turn: Turn, at_hand: bool) -> Any:
    """The same for plain Python, where a new tuple for each call would double a slot's time."""
    if view.of is not radio:  # A user's process has changed the cost.
        view.__init__(radio, turn)
    view.turn = turn
    if not radio.has_one_price:
        price = price_at_hand(radio, turn)[:3] if at_hand else radio[4:7]
        view.cost, view.keep_share, view.backup_share = map(float, price)
    return view


def _decide_and_observe(show: Method, user_decide: Method, user_observe: Method) -> Steps:
    @step
    def decide(state: _State, radio: Radio, turn: Turn) -> Any:
        instance, shown = state.instance, show(state.mutable_radio, radio, turn, False)
        if turn.probes:
            user_observe(instance, shown, turn.slot, turn.probed, turn.reading, True)
        return user_decide(instance, shown, turn.slot)

    @step
    def observe(state: _State, radio: Radio, turn: Turn) -> None:
        if turn.used != NO_CHANNEL:
            shown = show(state.mutable_radio, radio, turn, False)
            user_observe(state.instance, shown, turn.slot, turn.used, turn.feedback, False)

    return Steps(decide, observe)


def _choose_keep_learn(
    show: Method, choose: Method, keep: Method, learn: Method, has_keep: bool
) -> Steps:
    @step
    def decide(state: _State, radio: Radio, turn: Turn) -> Any:
        instance, shown = state.instance, show(state.mutable_radio, radio, turn, turn.probes > 0)
        if not turn.probes:
            return choose(instance, shown, turn.slot)
        learn(instance, shown, turn.probed, turn.reading)
        if turn.backup == NO_CHANNEL and not (has_keep and radio.send_cost > 0):
            return send_or_idle(turn.probed)
        stays = keep(instance, shown, turn.probed, turn.backup, turn.reading)
        if stays is None:  # A forgotten `return` would pass for "fall back".
            raise ValueError("keep returned None, not True or False")
        if isinstance(stays, tuple):
            return stays
        # By its truth, `idle` without its brackets would pass for "keep".
        return send_or_idle(turn.probed if stays > 0 else turn.backup)

    @step
    def learn_send(state: _State, radio: Radio, turn: Turn) -> None:
        if sent_unprobed(turn):
            learn(
                state.instance,
                show(state.mutable_radio, radio, turn, False),
                turn.used,
                turn.feedback,
            )

    return Steps(decide, learn_send)


def _no_keep(instance: Any, radio: Radio, channel: int, backup: int, reading: float) -> bool:
    if backup != NO_CHANNEL:  # Numba needs a path that returns.
        raise NotImplementedError("a policy that probes with a backup needs a method keep")
    return True
