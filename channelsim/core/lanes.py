"""Short slices of arrays, which kernels hold in vector registers.

Numba puts a loop on vector instructions only if it is long and plain. For other loops, index a row
with a `span`. In plain Python that is a slice, and gives an array. In a kernel it gives *lanes*,
which have the same results in +, -, *, /, >, `np.maximum`, `np.where`, `np.argmax` and indexing, as
long as none is NaN.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

LANES = 8


def span(start: int) -> slice:
    """The `LANES` places from `start` on, which must all exist."""
    return slice(start, start + LANES)


def spread(value: float) -> Any:
    """Lanes that all hold one value."""
    return np.full(LANES, value)


def use_widest_vectors() -> None:
    """Let the calling kernel's or rare step's loops use 512 bits, where LLVM would stop at 256.

    That pays only for long loops of much arithmetic.
    """


class _Span(types.Type):  # type: ignore[misc]
    pass


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = types.unliteral(dtype)
        super().__init__(f"Lanes[{self.dtype}]")


@register_model(_Span)
@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        scalar = manager.lookup(getattr(kind, "dtype", types.intp)).get_value_type()
        layout = ir.VectorType(scalar, LANES) if isinstance(kind, _Lanes) else scalar
        super().__init__(manager, kind, layout)


_PLACES = ir.VectorType(ir.IntType(32), LANES)
_PAIRS = (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)


def _define(
    function: Any, result_of: Callable[..., Any], *cases: tuple[type, ...]
) -> Callable[[Callable[..., Any]], None]:
    """Decorates what generates a function's code, where its arguments are of one of the `cases`."""

    def generic(_template: Any, kinds: tuple[Any, ...], _keywords: Any) -> Any:
        alike = (case for case in cases if len(case) == len(kinds))
        fits = (all(map(isinstance, kinds, case, strict=True)) for case in alike)
        return result_of(*kinds)(*kinds) if any(fits) else None

    def register(generate: Callable[..., Any]) -> None:
        infer_global(function)(type("OnLanes", (AbstractTemplate,), {"generic": generic}))
        for case in cases:
            lower_builtin(function, *case)(generate)

    return register


def _last_lanes(*kinds: Any) -> Any:
    return next(kind for kind in reversed(kinds) if isinstance(kind, _Lanes))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Any) -> Any:
    if isinstance(kind, _Lanes):
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    value = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(empty, value, _PLACES.element(0))
    return builder.shuffle_vector(first, empty, _PLACES(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    if (kind.ndim, kind.layout) != (1, "C"):
        raise TypeError("a span needs a contiguous row")
    row = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(
            context, builder, builder.add(start, start.type(LANES - 1)), row.nitems
        )
    lanes = context.get_value_type(_Lanes(kind.dtype))
    return builder.bitcast(builder.gep(row.data, [start]), lanes.as_pointer())


@_define(use_widest_vectors, lambda: types.none, ())
def _use_widest_vectors(context: Any, builder: Any, *_: Any) -> Any:
    # llvmlite's own `add` takes only the attributes that it lists.
    set.add(builder.function.attributes, '"prefer-vector-width"="512"')
    return context.get_dummy_value()


@_define(span, lambda _: _Span("Span"), (types.Integer,))
def _span(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.cast(builder, values[0], signature.args[0], types.intp)


@_define(spread, _Lanes, (types.Number,))
def _spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _as_lanes(context, builder, values[0], signature.args[0], signature.return_type)


@_define(operator.getitem, lambda array, _: _Lanes(array.dtype), (types.Array, _Span))
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature.args[0], *values), align=1)


@_define(operator.setitem, lambda *_: types.none, (types.Array, _Span, _Lanes))
def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    builder.store(values[2], _address(context, builder, signature.args[0], *values[:2]), align=1)


@_define(operator.getitem, lambda lanes, _: lanes.dtype, (_Lanes, types.Integer))
def _lane(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _greater(builder: Any, one: Any, other: Any) -> Any:
    return builder.fcmp_ordered(">", one, other)


def _maximum(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(_greater(builder, one, other), one, other)


@_define(np.argmax, lambda _: types.intp, (_Lanes,))
def _argmax(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    highest, stride = values[0], LANES
    while stride := stride // 2:
        partners = _PLACES([lane ^ stride for lane in range(LANES)])
        highest = _maximum(builder, builder.shuffle_vector(highest, highest, partners), highest)
    bits = builder.bitcast(builder.fcmp_ordered("==", values[0], highest), ir.IntType(LANES))
    return builder.cttz(builder.zext(bits, cgutils.intp_t), cgutils.true_bit)


def _by_lane(
    function: Any,
    instruction: Callable[..., Any],
    cases: tuple[tuple[type, ...], ...] = _PAIRS,
    result_of: Callable[..., Any] = _last_lanes,
) -> None:
    """A number among the arguments stands in every lane."""

    @_define(function, result_of, *cases)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, given = _last_lanes(*signature.args), zip(values, signature.args, strict=True)
        return instruction(builder, *(_as_lanes(context, builder, *one, lanes) for one in given))


_by_lane(operator.add, ir.IRBuilder.fadd)
_by_lane(operator.sub, ir.IRBuilder.fsub)
_by_lane(operator.mul, ir.IRBuilder.fmul)
_by_lane(operator.truediv, ir.IRBuilder.fdiv)
_by_lane(operator.gt, _greater, result_of=lambda *_: _Lanes(types.boolean))
_by_lane(np.maximum, _maximum)
_by_lane(np.where, ir.IRBuilder.select, tuple((_Lanes, *pair) for pair in _PAIRS))
