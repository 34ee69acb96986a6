"""Step functions of whole arrays: from an SNR to its rate, or from a draw to a discrete value."""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import JIT_ENABLED, kernel, step

_FEW_STEPS = 20  # Up to here, comparing with every step is quicker than looking one up.
_STEPS_AT_ONCE = 4  # Counts are rounded up to a multiple, so that few kernels are compiled.
# A positive float's leading bits rise with it, and these cut an octave into 256 cells.
_CELL_SHIFT = 44


class Staircase:
    """A function that is `values[i]` from `floors[i]` on.

    The first floor is -inf, and the others are the ascending, positive `thresholds`.
    """

    def __init__(self, thresholds: Floats, values: Floats) -> None:
        self.floors, self.values = np.concatenate([[-np.inf], thresholds]), values
        self._steps = math.ceil(len(thresholds) / _STEPS_AT_ONCE) * _STEPS_AT_ONCE

    def write(self, inputs: NDArray[Any], out: Floats) -> None:
        """Both arrays are flat and contiguous, and may be the same."""
        if not JIT_ENABLED:  # As plain Python, a comparison with every step would take minutes.
            out[:] = self.values[self.floors.searchsorted(inputs, "right") - 1]
        elif self._steps <= _FEW_STEPS:
            _comparer(self._steps)(self.floors, self.values, inputs, out)
        else:
            floats = inputs.astype(np.float64, copy=False)
            _climb(self.floors, self.values, *self._cells, floats, floats.view(np.int64), out)

    @cached_property
    def distinct_values(self) -> Floats:
        return np.unique(self.values)

    @cached_property
    def _cells(self) -> tuple[int, Ints]:
        """The first cell's number, and the highest step that is reached in each cell."""
        cells = self.floors[1:].view(np.int64) >> _CELL_SHIFT
        highest = np.searchsorted(cells, np.arange(cells[0] - 1, cells[-1] + 2), side="right")
        return int(cells[0]) - 1, highest.astype(np.uint64)


@cache
def _comparer(steps: int) -> Callable[[Floats, Floats, NDArray[Any], Floats], None]:
    """A kernel for up to so many steps. With a constant count it runs on vector instructions."""

    @step
    def compare(floors: Floats, values: Floats, inputs: NDArray[Any], out: Floats) -> None:
        for index in range(len(inputs)):
            value = values[0]
            for number in range(1, 1 + steps):
                place = np.uint64(min(number, len(floors) - 1))
                floor, next_value = floors[place], values[place]
                value = value if inputs[index] < floor else next_value
            out[index] = value

    @kernel
    def compare_anywhere(floors: Floats, values: Floats, inputs: NDArray[Any], out: Floats) -> None:
        # Two arrays that overlap would get no vector instructions, and one array does.
        if inputs is out:
            compare(floors, values, out, out)
        else:
            compare(floors, values, inputs, out)

    return compare_anywhere


@kernel
def _climb(
    floors: Floats,
    values: Floats,
    first_cell: int,
    highest_step: Ints,
    inputs: Floats,
    input_bits: Ints,
    out: Floats,
) -> None:
    last = len(highest_step) - 1
    for index in range(len(inputs)):
        cell = min(max((input_bits[index] >> _CELL_SHIFT) - first_cell, 0), last)
        reached = highest_step[np.uint64(cell)]
        while inputs[index] < floors[reached]:
            reached -= np.uint64(1)
        out[index] = values[reached]
