"""A kernel reads a box as it would the named tuple, and can call another kernel by its address."""

import copy
import pickle
from typing import Any, NamedTuple

import numba
import numpy as np
import pytest

from channelsim.core.arrays import Record
from channelsim.core.boxes import Box, box_at
from channelsim.core.jit import address_of, caller, kernel


class Tally(Record):
    count: int = 0


class Inner(NamedTuple):
    values: Any
    weight: float


class Outer(NamedTuple):
    scalars: tuple
    inner: Inner
    tally: Tally
    rng: np.random.Generator


def compiled(function):
    return kernel(function, cached=False)


@compiled
def weighed(inner, index):
    if index >= inner.values.size:
        raise IndexError("past the end")
    return inner.weight * inner.values.flat[index]


def outer(values):
    scalars = True, False, -3, 2.5, np.float32(0.25), np.int16(-7), np.uint64(2**63)
    return Outer(scalars, Inner(values, 2.0), Tally(), np.random.default_rng(5))


def test_every_kind_of_field_arrives_and_arrays_are_shared():
    @compiled
    def use(state):
        scalars, inner, tally, _ = state
        tally.count += 1
        inner.values[1, 2] = state.rng.random()
        return scalars, state[1][1:], inner.values.shape

    state = outer(np.zeros((2, 3)))
    assert use(Box(state)) == (state.scalars, (2.0,), (2, 3))
    drawn, next_drawn = np.random.default_rng(5).random(2)
    assert (state.tally.count, state.inner.values[1, 2]) == (1, drawn)
    assert state.rng.random() == next_drawn


def test_arrays_that_differ_in_type_or_layout_are_never_taken_for_each_other():
    grid = np.arange(12.0).reshape(3, 4)
    for values in grid, grid.T, grid[:, ::2], grid.astype(np.int16), grid.ravel()[::-1]:
        box = Box(Inner(values, 2.0))
        assert [weighed(box, index) for index in range(values.size)] == list(2 * values.ravel())


def test_a_copy_of_a_box_reads_its_own_arrays():
    box = Box(Inner(np.ones(1), 2.0))
    other = copy.deepcopy(box)
    other.values[0] = 5
    assert (weighed(box, 0), weighed(other, 0)) == (2, 10)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda box: pickle.loads(pickle.dumps(box))])
def test_a_copy_of_a_box_changes_its_own_record(duplicate):
    @compiled
    def count(inner):
        inner.values.count += 1

    box = Box(Inner(Tally(count=4), 2.0))
    count(other := duplicate(box))
    assert (box.values.count, other.values.count) == (4, 5)


def test_a_box_that_was_put_in_another_is_found_from_that_one_s_address():
    @compiled
    def first_value(like, address):
        return box_at(like, address).inner.values[0]

    like, found = (Box(outer(None)._replace(inner=Box(Inner(np.full(1, x), 2.0)))) for x in (1, 9))
    assert first_value(like, found.address) == 9


def test_a_call_by_address_passes_on_the_result_or_the_exception():
    call, box = caller(numba.float64), Box(Inner(np.array([1.0, 4.0]), 2.0))

    @compiled
    def relay(address, inner, index):
        return call(address, inner, index)

    address = address_of(weighed, (numba.typeof(box), numba.int64))
    assert relay(address, box, 1) == relay(address, box.address, 1) == 8
    with pytest.raises(IndexError, match="past the end"):
        relay(address, box, 2)
