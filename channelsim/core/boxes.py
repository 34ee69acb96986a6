"""Handing a kernel many large states at the price of one array, which holds their addresses.

Numba takes tens of µs to unpack a tuple of some dozens of arrays, on every call. A box holds the
tuple unpacked, and still shares its arrays with Python.
"""

from typing import Any

import numpy as np
from numba import types
from numba.experimental import structref
from numba.extending import intrinsic

from channelsim.core.jit import kernel


@structref.register
class _BoxType(types.StructRef):  # type: ignore[misc]
    pass


class _Native(structref.StructRefProxy):  # type: ignore[misc]
    pass


structref.define_proxy(_Native, _BoxType, ["content"])


def _to_native(state: Any, rng: np.random.Generator) -> Any:
    return _Native((state, rng))


_to_native = kernel(_to_native, counts=True)


class Box:
    """A state and a generator, which `unbox(kind, address)` gives for as long as this lives."""

    def __init__(self, state: Any, rng: np.random.Generator) -> None:
        self._state = state  # Numba keeps no record alive.
        self._native = _to_native(state, rng)  # As one tuple, they would be typed slowly.
        self.kind = self._native._type.field_dict["content"]
        self.address: int = self._native._meminfo.data


@intrinsic  # type: ignore[untyped-decorator]
def unbox(_typing: Any, kind: Any, _address: Any) -> Any:
    """A box's content, in a kernel that counts no references."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(kind.instance_type).as_pointer()
        return builder.load(builder.inttoptr(arguments[1], pointer))

    return kind.instance_type(kind, types.intp), generate
