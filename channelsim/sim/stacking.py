"""Many transmitters' states as one, so that one kernel serves any number of them."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic


def stack(states: Sequence[Any]) -> Any:
    """Give every array in the states a leading axis; constants are taken from the first."""
    first = states[0]
    if isinstance(first, np.ndarray):
        return first[None] if len(states) == 1 else np.stack(states)
    if isinstance(first, tuple):
        return type(first)(*map(stack, zip(*states, strict=True)))
    return first


def _unstacked(stacked: Any) -> Any:
    if isinstance(stacked, types.Array):
        return stacked.dtype if stacked.ndim == 1 else stacked.copy(ndim=stacked.ndim - 1)
    if isinstance(stacked, types.BaseNamedTuple):
        return types.BaseTuple.from_types(list(map(_unstacked, stacked)), stacked.instance_class)
    return stacked


@intrinsic  # type: ignore[untyped-decorator]
def unstack(_typing: Any, stacked: Any, _index: Any) -> Any:
    """In a kernel: one transmitter's state, as views into the stacked one."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def view(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                getitem = context.get_function(operator.getitem, _unstacked(kind)(kind, types.intp))
                return getitem(builder, (value, arguments[1]))
            if isinstance(kind, types.BaseNamedTuple):
                views = [view(each, builder.extract_value(value, i)) for i, each in enumerate(kind)]
                return context.make_tuple(builder, _unstacked(kind), views)
            return value

        return view(stacked, arguments[0])

    return _unstacked(stacked)(stacked, types.intp), generate
