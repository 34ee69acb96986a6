"""Binding the slot's logic to the transmitters' policies, compiled or as plain Python."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from channelsim.core.jit import entry_point, kernel, step, uncounted
from channelsim.policies.base import Action, Steps
from channelsim.radio.base import Radio
from channelsim.sim import stacking
from channelsim.sim.slotted import Features, build_slots


class Team(NamedTuple):
    """Consecutive transmitters with one policy."""

    steps: Steps
    size: int
    states: Any
    """Stacked if the steps are compiled, else a list."""
    last_state: int
    """0 if all share one state, as they can where the policy has no memory."""


def new_team(steps: Steps, size: int, states: list[Any]) -> Team:
    return Team(steps, size, stacking.stack(states) if steps.compiled else states, len(states) - 1)


def bind(
    teams: Sequence[Team], features: Features, radio: Radio
) -> tuple[Callable[..., None], Any]:
    """The function that plays a burst, and the states that it takes."""
    if all(team.steps.compiled for team in teams):
        states: tuple[Any, ...] = ()
        for team in reversed(teams):
            states = (team.states, team.last_state, team.size, states)
        return _compiled(tuple(team.steps for team in teams), features), states
    return _interpreted(features), [member for team in teams for member in _members(team, radio)]


def _team_steps(steps: Sequence[Steps]) -> tuple[Any, Any]:
    """Steps that hand transmitter n to its team, given the nested states of `bind`."""
    # `unstack` goes by its module: named directly, it would give each process a new cache key.
    own_decide, own_observe = steps[0].decide, steps[0].observe

    @step
    def decide(states: Any, n: int, radio: Radio, slot: int) -> Action:
        return own_decide(stacking.unstack(states[0], min(n, states[1])), radio, slot)

    @step
    def observe(
        states: Any, n: int, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
    ) -> None:
        own = stacking.unstack(states[0], min(n, states[1]))
        own_observe(own, radio, slot, np.intp(channel), rate, is_reading)  # type: ignore[arg-type]

    if len(steps) == 1:
        return decide, observe
    later_decide, later_observe = _team_steps(steps[1:])

    @step
    def any_decide(states: Any, n: int, radio: Radio, slot: int) -> Any:
        if n < states[2]:
            return decide(states, n, radio, slot)
        return later_decide(states[3], n - states[2], radio, slot)

    @step
    def any_observe(
        states: Any, n: int, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
    ) -> None:
        if n < states[2]:
            observe(states, n, radio, slot, channel, rate, is_reading)
        else:
            later_observe(states[3], n - states[2], radio, slot, channel, rate, is_reading)

    return any_decide, any_observe


def _entrance(play_slots: Callable[..., None]) -> Callable[..., None]:
    """Numba types a tuple that holds a generator ten times as slowly as the two apart."""

    def play(states: Any, facts: Any, rng: np.random.Generator, block: Any) -> None:
        play_slots(states, Radio(*(facts + (rng,))), *block)  # noqa: RUF005

    return play


@cache
def _compiled(steps: tuple[Steps, ...], features: Features) -> Callable[..., None]:
    play = _entrance(uncounted(build_slots(*_team_steps(steps), features)))
    return kernel(play, counts=True, cached=all(each.built_in for each in steps))


@cache
def _step_kernels(steps: Steps) -> tuple[Any, ...]:
    return tuple(kernel(each, counts=True, cached=steps.built_in) for each in _team_steps([steps]))


def _members(team: Team, radio: Radio) -> list[tuple[Any, Any, Any]]:
    """Each transmitter's steps and state. Beside a plain policy, a compiled one stays compiled."""
    if not team.steps.compiled:
        return [(team.steps.decide, team.steps.observe, state) for state in team.states]
    states = team.states, team.last_state
    decide, observe = _step_kernels(team.steps)
    decide = entry_point(decide, states, 0, radio, 1)
    observe = entry_point(observe, states, 0, radio, 1, 0, 0.0, True)
    return [(partial(decide, states), partial(observe, states), n) for n in range(team.size)]


def _member_decide(members: Any, n: int, radio: Radio, slot: int) -> Any:
    decide, _, state = members[n]
    return decide(state, radio, slot)


def _member_observe(
    members: Any, n: int, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    _, observe, state = members[n]
    observe(state, radio, slot, channel, rate, is_reading)


def _as_views(value: Any) -> Any:
    """Python indexes a memoryview in half the time of an array, and gets plain numbers."""
    if isinstance(value, tuple):
        return type(value)(*map(_as_views, value))
    return value.data if isinstance(value, np.ndarray) else value


def _interpreted(features: Features) -> Callable[..., None]:
    play_slots = build_slots(_member_decide, _member_observe, features)
    return _entrance(
        lambda states, radio, *block: play_slots(states, radio, *map(_as_views, block))
    )
