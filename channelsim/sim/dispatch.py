"""Joining the medium to the transmitters' policies, compiled or as plain Python.

The medium calls one pair of steps. With several transmitters those are made here, and pass each
turn on to the policy and the state of `turn.transmitter`.
"""

import ctypes
import operator
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import cycle
from typing import Any, Protocol

import numpy as np
from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic

from channelsim.core.jit import OPAQUE, entry_point, kernel, once_busy, step, uncounted
from channelsim.policies.base import Steps
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn


class MediumFeatures(Hashable, Protocol):
    """What a scenario needs of its medium. Equal ones compile to the same code."""

    @property
    def contended(self) -> bool:
        """Whether there are several transmitters."""

    def build(self, policy: Steps) -> Callable[..., None]:
        """The step `play(states, radio, turns, block, start, stop)` that plays a burst."""


class Group:
    """Consecutive transmitters that run one policy, with a state each or one for all."""

    def __init__(self, steps: Steps, members: range, states: list[Any], contended: bool) -> None:
        self.steps, self.members, self.states = steps, members, states
        if steps.compiled and contended:  # One kernel then serves any number of transmitters.
            self.states = [_stack(states), members.start, len(states) - 1]


def new_turns(count: int, compiled: bool) -> Any:
    """A `Turn` for each transmitter: records for a kernel, or else plain objects."""
    turns: Any = Turn.array(count) if compiled else [Turn.plain() for _ in range(count)]
    for n, turn in enumerate(turns):
        turn.transmitter = n
    return turns


def bind(groups: Sequence[Group], features: MediumFeatures, radio: Radio) -> Callable[..., None]:
    """The function `play(radio, turns, block, start, stop)` that plays a burst."""
    if all(group.steps.compiled for group in groups):
        states = compiled_states(groups, features)
        compiled = once_busy(_compiled(tuple(group.steps for group in groups), features))
        # Numba types a tuple that holds a generator ten times as slowly as the two apart.
        return lambda radio, *burst: compiled(states, radio[:-1], radio.rng, *burst)
    members = [member for group in groups for member in _members(group, radio)]
    steps, states = Steps(_member_decide, _member_observe, compiled=False), members
    if not features.contended:
        steps, states = members[0]
    play = _interpreted(steps, features)
    return lambda radio, turns, block, *burst: play(states, radio, turns, _as_views(block), *burst)


def compiled_states(groups: Sequence[Group], features: MediumFeatures) -> Any:
    """The first argument of `compiled_medium`'s function."""
    return _nested(groups) if features.contended else groups[0].states[0]


def compiled_medium(policies: tuple[Steps, ...], features: MediumFeatures) -> Callable[..., None]:
    """The medium's `play`, to compile for groups that run these compiled policies."""
    steps = policies[0]
    if features.contended:
        decide, observe, *_ = zip(*policies, strict=True)
        names_rates = all(policy.names_rates for policy in policies)
        steps = Steps(_dispatched(decide), _dispatched(observe), names_rates=names_rates)
    return features.build(steps)


def _stack(states: Sequence[Any]) -> Any:
    """Give every array and record of the states a leading axis. Constants come from the first.

    So does a tuple without names, whose arrays all then share. An array that is smaller than the
    others repeats its last elements.
    """
    first = states[0]
    if isinstance(first, np.ndarray | np.void):
        if len(shapes := {state.shape for state in states}) > 1:
            ends = np.max(list(shapes), axis=0)
            states = [np.pad(a, np.c_[0 * ends, ends - a.shape], "edge") for a in states]
        return np.stack(states)
    if hasattr(first, "_fields"):
        return type(first)(*map(_stack, zip(*states, strict=True)))
    return first


def _unstacked_type(stacked: Any) -> Any:
    if isinstance(stacked, types.Array):
        return stacked.dtype if stacked.ndim == 1 else stacked.copy(ndim=stacked.ndim - 1)
    if isinstance(stacked, types.BaseNamedTuple):
        fields = list(map(_unstacked_type, stacked))
        return types.BaseTuple.from_types(fields, stacked.instance_class)
    return stacked


@intrinsic  # type: ignore[untyped-decorator]
def unstack(_typing: Any, stacked: Any, _index: Any) -> Any:
    """In a kernel, undo `_stack`: one transmitter's state, as views into the stacked one."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def view(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                signature = _unstacked_type(kind)(kind, types.intp)
                getitem = context.get_function(operator.getitem, signature)
                return getitem(builder, (value, arguments[1]))
            if isinstance(kind, types.BaseNamedTuple):
                views = [view(part, builder.extract_value(value, i)) for i, part in enumerate(kind)]
                return context.make_tuple(builder, _unstacked_type(kind), views)
            return impl_ret_borrowed(context, builder, kind, value)  # It may hold arrays.

        return view(stacked, arguments[0])

    return _unstacked_type(stacked)(stacked, types.intp), generate


def _nested(groups: Sequence[Group]) -> tuple[Any, ...]:
    """(stacked states, first member, last state, the same of the later groups)."""
    return (*groups[0].states, _nested(groups[1:])) if groups else ()


def _dispatched(steps: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """From each group's step of one state, one step of their `_nested` states."""
    first = steps[0]

    @step
    def in_first(states: Any, radio: Radio, turn: Turn) -> Any:
        stacked, first_member, last_state, _ = states
        index = min(turn.transmitter - first_member, last_state)
        return first(unstack(stacked, index), radio, turn)

    if len(steps) == 1:
        return in_first
    in_later = _dispatched(steps[1:])

    @step
    def in_any(states: Any, radio: Radio, turn: Turn) -> Any:
        later = states[3]
        if turn.transmitter < later[1]:
            return in_first(states, radio, turn)
        return in_later(later, radio, turn)

    return in_any


@cache
def _compiled(policies: tuple[Steps, ...], features: MediumFeatures) -> Callable[..., None]:
    play = uncounted(compiled_medium(policies, features))

    def entrance(
        states: Any, facts: Any, rng: Any, turns: Any, block: Any, start: int, stop: int
    ) -> None:
        play(states, Radio(*(facts + (rng,))), turns, block, start, stop)  # noqa: RUF005

    return kernel(entrance, counts=True, cached=all(policy.built_in for policy in policies))


def _members(group: Group, radio: Radio) -> list[tuple[Steps, Any]]:
    """Each member's steps and state. Beside a plain policy, a compiled one stays compiled."""
    if not group.steps.compiled:
        return [(group.steps, state) for _, state in zip(group.members, cycle(group.states))]
    states = _nested([group])
    decide, observe = (_from_python(one, states, radio) for one in _kernels(group.steps))
    return [(Steps(decide, observe), states)] * len(group.members)


@cache
def _kernels(steps: Steps) -> list[Callable[..., Any]]:
    both = steps.decide, steps.observe
    return [kernel(_dispatched([one]), counts=True, cached=steps.built_in) for one in both]


def _from_python(compiled: Callable[..., Any], states: Any, radio: Radio) -> Callable[..., Any]:
    """A compiled step as one that takes a plain turn."""
    copies: Any = Turn.array(1)
    copy, fields = copies[0], operator.attrgetter(*Turn.__annotations__)
    entry = entry_point(compiled, states, radio, copy)

    def call(states: Any, radio: Radio, turn: Turn) -> Any:
        copies[0] = fields(turn)
        return entry(states, radio, copy)

    return call


def _member_decide(members: list[tuple[Steps, Any]], radio: Radio, turn: Turn) -> Action:
    steps, state = members[turn.transmitter]
    return steps.decide(state, radio, turn)


def _member_observe(members: list[tuple[Steps, Any]], radio: Radio, turn: Turn) -> None:
    steps, state = members[turn.transmitter]
    steps.observe(state, radio, turn)


@cache
def _interpreted(steps: Steps, features: MediumFeatures) -> Callable[..., None]:
    return features.build(steps)


@cache
def _as_struct(record: Any) -> Any:
    """The C struct of a `Record`'s dtype. NumPy's own is packed, which Python warns of."""
    fields = [(name, np.ctypeslib.as_ctypes_type(record[name])) for name in record.names]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


def _as_views(value: Any) -> Any:
    """The arrays as views that give plain numbers, which Python indexes in half the time."""
    if type(value) in OPAQUE:
        return value
    if isinstance(value, tuple):
        return type(value)(*map(_as_views, value))
    if isinstance(value, np.ndarray) and value.dtype.names:
        return (_as_struct(value.dtype) * len(value)).from_buffer(value)
    return value.data if isinstance(value, np.ndarray) else value
