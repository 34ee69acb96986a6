"""Handing a kernel a large state as one address.

Numba unpacks a named tuple of arrays on every call, and copies it whole from step to step. That is
slow to run and slow to compile. A *box* holds the tuple unpacked, in words of 8 bytes. A kernel
reads it like the tuple, but loads a field only where it is used. The arrays are not copied.
"""

import ctypes
import hashlib
import itertools
import struct
from collections.abc import Hashable, Iterator
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

OPAQUE: set[type] = set()
_WORD, _WORD_BYTES = ir.IntType(64), 8
_LAYOUTS: dict[Hashable, tuple[Any, struct.Struct]] = {}


class Box[Content: tuple[Any, ...]]:
    """A named tuple of arrays, records, generators, numbers and such tuples, for kernels."""

    def __init__(self, content: Content) -> None:
        words: list[Any] = []
        key = _lay_out(content, words)
        if key not in _LAYOUTS:  # Numba would take far longer to find the type each time.
            kind = _kind(content)
            _LAYOUTS[key] = kind, struct.Struct("0q".join([*_word_formats(kind), ""]))
        self.content, (self._numba_type_, layout) = content, _LAYOUTS[key]
        self._words = np.frombuffer(layout.pack(*words), np.int64)
        self.address = _address(self._words)

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(self.content, name)
        return value

    def __iter__(self) -> Iterator[Any]:
        return iter(self.content)

    def __reduce__(self) -> tuple[Any, ...]:
        return Box, (self.content,)  # A copy must not keep the addresses.


def boxed[Content: tuple[Any, ...]](content: Content) -> Content:
    """A box, which Python too can read by name or unpack like its content."""
    return cast(Content, Box(content))


def opaque[State](kind: type[State]) -> type[State]:
    """Mark a named tuple that a plain-Python medium only hands on to kernels, and gets boxed."""
    OPAQUE.add(kind)
    return kind


def _lay_out(values: tuple[Any, ...], words: list[Any]) -> Hashable:
    """Append the fields of Numba's own struct for each value, and return what decides the types."""
    key: list[Any] = [type(values)]
    for value in values:
        key.append(kind := type(value))
        if isinstance(value, np.ndarray):
            words += 0, 0, value.size, value.itemsize, _address(value), *value.shape, *value.strides
            key += value.dtype, value.ndim, value.flags.num
        elif kind is Box or isinstance(value, tuple):
            key.append(_lay_out(value.content if kind is Box else value, words))
        elif isinstance(value, np.void):
            words.append(_address(np.frombuffer(value, np.uint8)))
            key.append(value.dtype)
        elif kind is np.random.Generator:
            pointers = (ctypes.cast(one, ctypes.c_void_p) for one in value.bit_generator.ctypes)
            words += 0, *(pointer.value for pointer in pointers), 0, 0
        else:
            words.append(0 if value is None else value)
    return tuple(key)


def _address(array: Any) -> int:
    """`array.ctypes.data`, in a fifth of the time: the first field of NumPy's `PyArrayObject`."""
    return ctypes.c_ssize_t.from_address(id(array) + object.__basicsize__).value


def _kind(value: Any) -> Any:
    if not isinstance(value, tuple):  # A box too.
        return numba.typeof(value)
    fields = tuple(map(_kind, value))
    return _BoxType(fields, type(value)) if hasattr(value, "_fields") else types.Tuple(fields)


def _word_formats(kind: Any) -> str:
    """For `struct`, a letter for each word."""
    if isinstance(kind, types.BaseTuple):
        return "".join(map(_word_formats, kind.types))
    if isinstance(kind, types.Number | types.Boolean):
        return str(np.dtype(kind.name).char)
    if isinstance(kind, types.Array):
        return "q" * int(5 + 2 * kind.ndim)
    return "q" * (9 if isinstance(kind, types.NumPyRandomGeneratorType) else 1)


class _BoxType(types.NamedTuple):  # type: ignore[misc]
    """To Numba's type inference, the named tuple itself."""

    def __init__(self, fields: tuple[Any, ...], named_tuple: type) -> None:
        super().__init__(fields, named_tuple)
        digest = hashlib.sha256(f"{named_tuple.__module__} {fields}".encode())
        self.name = f"Box[{named_tuple.__name__} {digest.hexdigest()[:16]}]"

    @property
    def key(self) -> str:
        return self.name


@register_model(_BoxType)
class _BoxModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())

    def from_argument(self, _builder: Any, value: Any) -> Any:
        # LLVM can then move a load out of a loop, even from a branch that may not be taken.
        value.attributes.dereferenceable = _WORD_BYTES * len(_word_formats(self.fe_type))
        value.attributes.align = _WORD_BYTES
        return value


@unbox(_BoxType)  # type: ignore[untyped-decorator]
def _from_python(_kind: Any, box: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(box, "address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(context.builder.bitcast(pointer, _WORD.as_pointer()))


def _load(context: Any, builder: Any, kind: Any, first_word: Any) -> Any:
    """The value that `_lay_out` has put there. A box within a box is only an address."""
    if isinstance(kind, _BoxType):
        return first_word
    if isinstance(kind, types.BaseTuple):
        fields = [_field(context, builder, kind, first_word, i) for i in range(len(kind))]
        return context.make_tuple(builder, kind, fields)
    words = (builder.gep(first_word, [_WORD(i)], True) for i in itertools.count())
    return _load_words(builder, context.get_value_type(kind), words)


def _load_words(builder: Any, layout: Any, words: Iterator[Any]) -> Any:
    if isinstance(layout, ir.Aggregate):
        value = layout(ir.Undefined)
        for index, part in enumerate(layout.elements):
            value = builder.insert_value(value, _load_words(builder, part, words), index)
        return value
    value = builder.load(builder.bitcast(next(words), layout.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _field(context: Any, builder: Any, kind: Any, box: Any, index: int) -> Any:
    words_before = _WORD(sum(len(_word_formats(field)) for field in kind.types[:index]))
    return _load(context, builder, kind[index], builder.gep(box, [words_before], True))


@lower_getattr_generic(_BoxType)  # type: ignore[untyped-decorator]
def _by_name(context: Any, builder: Any, kind: Any, box: Any, name: str) -> Any:
    return _field(context, builder, kind, box, kind.fields.index(name))


@lower_builtin("static_getitem", _BoxType, types.IntegerLiteral)  # type: ignore[untyped-decorator]
@lower_builtin("static_getitem", _BoxType, types.SliceLiteral)  # type: ignore[untyped-decorator]
def _by_place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, (box, place) = signature.args[0], arguments
    if isinstance(place, int):
        return _field(context, builder, kind, box, place)
    fields = [_field(context, builder, kind, box, index) for index in range(len(kind))[place]]
    return context.make_tuple(builder, signature.return_type, fields)


@intrinsic  # type: ignore[untyped-decorator]
def box_at(_typing: Any, like: Any, _address: Any) -> Any:
    """In a kernel, the box at an address. It must hold the same types as the box `like`."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[1], _WORD.as_pointer())

    return like(like, types.intp), generate
