"""Joining the medium to the transmitters' policies, compiled or as plain Python.

The medium calls one pair of steps. With several transmitters those are made here, and pass each
turn on to the policy and the state of `turn.transmitter`.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from channelsim.core.arrays import records
from channelsim.core.jit import entry_point, kernel, step, uncounted
from channelsim.policies.base import Steps
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn
from channelsim.sim.slotted import Block, Features, build_medium


class Group(NamedTuple):
    """Consecutive transmitters that run one policy."""

    steps: Steps
    members: range
    states: Any
    """One for each member, or one for all if it has no memory: stacked if compiled, else a list."""
    last_state: int


def new_group(steps: Steps, members: range, states: list[Any]) -> Group:
    return Group(steps, members, _stack(states) if steps.compiled else states, len(states) - 1)


def new_turns(transmitters: int, compiled: bool) -> Any:
    """A `Turn` for each. Python reads a plain object a hundred times as fast as a NumPy record."""
    turns: Any = records(Turn(), transmitters)
    if not compiled:
        turns = [object.__new__(Turn) for _ in turns]
    for n, turn in enumerate(turns):
        turn.transmitter = n
    return turns


def bind(groups: Sequence[Group], features: Features, radio: Radio) -> Callable[..., None]:
    """The function `play(radio, turns, block, start, stop)` that plays a burst."""
    states: Any = ()
    if all(group.steps.compiled for group in groups):
        for group in reversed(groups):
            states = _kernel_states(group, states)
        compiled = _compiled(tuple(group.steps for group in groups), features)
        # Numba types a tuple that holds a generator ten times as slowly as the two apart.
        return lambda radio, *burst: compiled(states, radio[:-1], radio.rng, *burst)
    members = [member for group in groups for member in _members(group, radio)]
    steps, states = (_EACH_MEMBER, members) if features.contended else members[0]
    return partial(_play_interpreted, _interpreted(steps, features), states)


def _stack(states: Sequence[Any]) -> Any:
    """Give every array and record of the states a leading axis. Constants come from the first."""
    first = states[0]
    if isinstance(first, np.ndarray | np.void):
        return np.asarray(first)[None] if len(states) == 1 else np.stack(states)
    if isinstance(first, tuple):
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
            return value

        return view(stacked, arguments[0])

    return _unstacked_type(stacked)(stacked, types.intp), generate


def _kernel_states(group: Group, later_groups: Any = ()) -> tuple[Any, ...]:
    return group.states, group.members.start, group.last_state, later_groups


def _in_group(one_state: Callable[..., Any], alone: bool) -> Callable[..., Any]:
    """A step of one state as a step of `_kernel_states`."""

    @step
    def of_member(states: Any, radio: Radio, turn: Turn) -> Any:
        stacked, first_member, last_state, _ = states
        index = 0 if alone else min(turn.transmitter - first_member, last_state)
        return one_state(unstack(stacked, index), radio, turn)

    return of_member


def _in_groups(steps: Sequence[Callable[..., Any]], alone: bool) -> Callable[..., Any]:
    """One step for all groups, given that of each."""
    first = _in_group(steps[0], alone)
    if len(steps) == 1:
        return first
    later = _in_groups(steps[1:], alone)

    @step
    def of_any(states: Any, radio: Radio, turn: Turn) -> Any:
        later_states = states[3]
        if turn.transmitter < later_states[1]:
            return first(states, radio, turn)
        return later(later_states, radio, turn)

    return of_any


@cache
def _compiled(policies: tuple[Steps, ...], features: Features) -> Callable[..., None]:
    decide = _in_groups([policy.decide for policy in policies], not features.contended)
    observe = _in_groups([policy.observe for policy in policies], not features.contended)
    play = uncounted(build_medium(Steps(decide, observe), features))

    def entrance(
        states: Any, facts: Any, rng: Any, turns: Any, block: Block, start: int, stop: int
    ) -> None:
        play(states, Radio(*(facts + (rng,))), turns, block, start, stop)  # noqa: RUF005

    return kernel(entrance, counts=True, cached=all(policy.built_in for policy in policies))


def _members(group: Group, radio: Radio) -> list[tuple[Steps, Any]]:
    """Each member's steps and state. Beside a plain policy, a compiled one stays compiled."""
    if not group.steps.compiled:
        states = group.states * (len(group.members) // len(group.states))
        return [(group.steps, state) for state in states]
    states = _kernel_states(group)
    decide, observe = (_from_python(one, states, radio) for one in _kernels(group.steps))
    return [(Steps(decide, observe), states)] * len(group.members)


@cache
def _kernels(steps: Steps) -> list[Callable[..., Any]]:
    both = steps.decide, steps.observe
    return [kernel(_in_group(one, False), counts=True, cached=steps.built_in) for one in both]


def _from_python(compiled: Callable[..., Any], states: Any, radio: Radio) -> Callable[..., Any]:
    """A compiled step as one that takes a plain turn."""
    copies: Any = records(Turn(), 1)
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


_EACH_MEMBER = Steps(_member_decide, _member_observe)
_interpreted = cache(build_medium)
_as_struct: Any = cache(np.ctypeslib.as_ctypes_type)


def _play_interpreted(
    play: Callable[..., None], states: Any, radio: Radio, turns: Any, block: Block, *burst: int
) -> None:
    play(states, radio, turns, _as_views(block), *burst)


def _as_views(value: Any) -> Any:
    """The arrays as views that give plain numbers, which Python indexes in half the time."""
    if isinstance(value, tuple):
        return type(value)(*map(_as_views, value))
    if isinstance(value, np.ndarray) and value.dtype.names:
        return (_as_struct(value.dtype) * len(value)).from_buffer(value)
    return value.data if isinstance(value, np.ndarray) else value
