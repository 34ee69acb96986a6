"""The medium's random numbers, drawn ahead so that its kernels need no generator."""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step


class Draws(NamedTuple):
    """Uniform numbers from 0 to 1 exclusive, of which the first `used[0]` are spent."""

    uniform: Floats
    used: Ints


def new_draws(count: int) -> Draws:
    return Draws(np.empty(count), np.array([count]))


def refill(draws: Draws, rng: np.random.Generator) -> None:
    """Replace the spent ones. None is skipped, so when this happens changes no result."""
    spent, uniform = draws.used[0], draws.uniform
    uniform[: len(uniform) - spent] = uniform[spent:]
    rng.random(out=uniform[len(uniform) - spent :])
    draws.used[0] = 0


@step
def draws_left(draws: Draws) -> int:
    return int(len(draws.uniform) - draws.used[0])


@step
def draw(draws: Draws) -> float:
    draws.used[0] += 1
    return float(draws.uniform[draws.used[0] - 1])
