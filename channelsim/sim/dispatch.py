"""Joining the medium to the transmitters' policies, compiled or as plain Python.

The medium calls one pair of steps, which pass each turn on to the policy and the state of
`turn.transmitter`. Compiled, they call by address. So each medium and each policy is compiled
once, and not once for each mix of them.
"""

import ctypes
import operator
from collections.abc import Callable, Hashable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, Protocol

import numba
import numpy as np

from channelsim.core.arrays import Record, Records
from channelsim.core.boxes import OPAQUE, Box
from channelsim.core.jit import address_of, caller, kernel, nonnegative, step
from channelsim.policies.base import Steps
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, idle


class MediumFeatures(Hashable, Protocol):
    """What a scenario needs of its medium. Equal ones compile to the same code."""

    def build(self, policy: Steps) -> Callable[..., None]:
        """The step `play(members, radio, turns, block, start, stop)` that plays a burst."""


class Member(NamedTuple):
    """One transmitter's policy. If that is compiled, its state is in a box."""

    steps: Steps
    state: Any


def new_member(steps: Steps, state: Any) -> Member:
    return Member(steps, Box(state) if steps.compiled else state)


def new_turns(count: int, compiled: bool) -> Any:
    """A `Turn` for each transmitter: records for a kernel, or else plain objects."""
    turns: Any = Turn.array(count) if compiled else [Turn.plain() for _ in range(count)]
    for n, turn in enumerate(turns):
        turn.transmitter = n
    return turns


def bind(members: Sequence[Member], features: MediumFeatures, radio: Any) -> Callable[..., None]:
    """The function `play(turns, block, start, stop)` that plays a burst.

    The radio and the block are boxes.
    """
    if all(member.steps.compiled for member in members):
        play = _compiled(features, all(member.steps.names_rates for member in members))
        return partial(play, address_book(members, radio), radio)
    plain, plain_radio = [_as_plain(member, radio) for member in members], radio.content
    steps, states = Steps(_plain_decide, _plain_observe, compiled=False), plain
    if len(plain) == 1:
        steps, states = plain[0]
    play = _interpreted(features, steps)
    views = lru_cache(maxsize=1)(lambda block: _as_views(block.content))
    return lambda turns, block, *burst: play(states, plain_radio, turns, views(block), *burst)


class Addresses(Record):
    """Where a member's two kernels and its state are."""

    decide: int = 0
    observe: int = 0
    state: int = 0


_TURN = numba.typeof(Turn())
_call_decide, _call_observe = caller(numba.typeof(idle())), caller(numba.none)


def address_book(members: Sequence[Member], radio: Any) -> Records[Addresses]:
    """The `members` of a compiled medium. It keeps no box alive."""
    book = Addresses.array(len(members))
    for n, (steps, state) in enumerate(members):
        kinds = state._numba_type_, radio._numba_type_, _TURN
        book[n] = *(address_of(one, kinds) for one in _kernels(steps)), state.address
    return book


@step
def _decide(members: Records[Addresses], radio: Radio, turn: Turn) -> Any:
    member = members[nonnegative(turn.transmitter)]
    return _call_decide(member.decide, member.state, radio, turn)


@step
def _observe(members: Records[Addresses], radio: Radio, turn: Turn) -> None:
    member = members[nonnegative(turn.transmitter)]
    _call_observe(member.observe, member.state, radio, turn)


def by_address(names_rates: bool) -> Steps:
    """The steps of a compiled medium, whose state is an `address_book`."""
    return Steps(_decide, _observe, names_rates=names_rates)


@cache
def _compiled(features: MediumFeatures, names_rates: bool) -> Callable[..., None]:
    return kernel(features.build(by_address(names_rates)))


@cache
def _kernels(steps: Steps) -> tuple[Callable[..., Action], Callable[..., None]]:
    """A policy's two steps, with the types that the medium expects of every policy."""
    decide_step, observe_step = steps.decide, steps.observe

    def decide(state: Any, radio: Radio, turn: Turn) -> Any:
        is_probe, channel, backup, rate = decide_step(state, radio, turn)
        # With `| 0`, a plug-in's fractional channel does not compile, and is not rounded.
        return bool(is_probe), np.int64(channel | 0), np.int64(backup | 0), np.float64(rate)

    def observe(state: Any, radio: Radio, turn: Turn) -> None:
        observe_step(state, radio, turn)

    return kernel(decide, cached=steps.built_in), kernel(observe, cached=steps.built_in)


@cache
def _interpreted(features: MediumFeatures, steps: Steps) -> Callable[..., None]:
    return features.build(steps)


def _as_plain(member: Member, radio: Any) -> Member:
    """Beside a plain policy a compiled one stays compiled, and is shown copies of its turns."""
    if not member.steps.compiled:
        return member
    copies: Any = Turn.array(1)
    copy, fields = copies[0], operator.attrgetter(*Turn.__annotations__)

    def call(compiled: Callable[..., Any], state: Any, _radio: Radio, turn: Turn) -> Any:
        copies[0] = fields(turn)
        return compiled(state, radio, copy)

    decide, observe = (partial(call, compiled) for compiled in _kernels(member.steps))
    return Member(Steps(decide, observe), member.state)


def _plain_decide(members: list[Member], radio: Radio, turn: Turn) -> Action:
    steps, state = members[turn.transmitter]
    return steps.decide(state, radio, turn)


def _plain_observe(members: list[Member], radio: Radio, turn: Turn) -> None:
    steps, state = members[turn.transmitter]
    steps.observe(state, radio, turn)


@cache
def _as_struct(record: Any) -> Any:
    """The C struct of a `Record`'s dtype. NumPy's own is packed, which Python warns of."""
    fields = [(name, np.ctypeslib.as_ctypes_type(record[name])) for name in record.names]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


def _as_views(value: Any) -> Any:
    """The arrays as views that give plain numbers, which Python indexes in half the time."""
    if type(value) in OPAQUE:
        return Box(value)
    if isinstance(value, tuple):
        return type(value)(*map(_as_views, value))
    if isinstance(value, np.ndarray) and value.dtype.names:
        return (_as_struct(value.dtype) * len(value)).from_buffer(value)
    return value.data if isinstance(value, np.ndarray) else value
