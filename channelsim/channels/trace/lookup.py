"""Compiled searches that are quick because each answer lies near the one before."""

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import kernel, step


@step
def _latest(marks: Ints, point: int, guess: int) -> int:
    """The last of the ascending `marks` at or before `point`; the first if there is none."""
    last = len(marks) - 1
    for _ in range(4):
        if guess > 0 and marks[guess] > point:
            guess -= 1
        elif guess < last and marks[guess + 1] <= point:
            guess += 1
        else:
            return guess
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
    last = len(own_rows) - 1
    samples_per_row = last / max(int(own_rows[last]), 1)
    sample = row = 0
    for slot in range(len(rows)):
        # Across a jump, as in a shuffle, guess that the channel was measured at an even pace.
        leap = int((rows[slot] - row) * samples_per_row)
        row = int(rows[slot])
        sample = _latest(own_rows, row, min(max(sample + leap, 0), last))
        held[slot] = values[sample]
