"""Compiled searches that are quick because each answer lies near the one before."""

import numpy as np

from channelsim.arrays import Floats, Ints
from channelsim.jit import kernel, step


@step
def _latest(marks: Ints, point: int, guess: int) -> int:
    """The last of the ascending `marks` at or before `point`; the first if there is none."""
    last = len(marks) - 1
    if marks[guess] <= point:
        for _ in range(4):
            if guess == last or marks[guess + 1] > point:
                return guess
            guess += 1
    elif guess == 0:
        return 0
    return max(int(np.searchsorted(marks, point, side="right")) - 1, 0)


@kernel
def rows_on_clock(ticks: Ints, period: int, position: int, stride: int, rows: Ints) -> None:
    """Write the row in force at `position` and every `stride` after it; both under `period`."""
    row = 0
    for slot in range(len(rows)):
        row = _latest(ticks, position, row)
        rows[slot] = row
        position += stride
        if position >= period:
            position -= period


@kernel
def hold(own_rows: Ints, values: Floats, rows: Ints, held: Floats) -> None:
    """Write what a channel that has `values` at `own_rows` holds at each of `rows`."""
    sample = 0
    for slot in range(len(rows)):
        sample = _latest(own_rows, int(rows[slot]), sample)
        held[slot] = values[sample]
