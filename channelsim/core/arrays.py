"""Array and record types, and conversions between power ratios and decibels."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar, Protocol, Self, cast, dataclass_transform, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def from_db(decibels: ArrayLike) -> Floats:
    """Power ratios from decibels."""
    return np.exp(np.asarray(decibels, dtype=np.float64) * (math.log(10) / 10))


def to_db(ratio: ArrayLike) -> Floats:
    """Decibels from power ratios; 0 gives -inf."""
    with np.errstate(divide="ignore"):
        return np.asarray(10 * np.log10(np.asarray(ratio, dtype=np.float64)))


@dataclass_transform()
class Record:
    """Named scalars that a kernel can change, declared like the fields of a dataclass.

    Calling a subclass gives a NumPy record, which Numba compiles and Python reads by attribute.
    No field may be named like an attribute of a NumPy scalar, such as `mean` or `size`.
    """

    _defaults: ClassVar[NDArray[np.void]]

    def __init_subclass__(cls) -> None:
        dtype = np.dtype((np.record, np.dtype([*cls.__annotations__.items()], align=True)))
        cls._defaults = np.array([tuple(getattr(cls, name) for name in cls.__annotations__)], dtype)

    def __new__(cls, **values: Any) -> Any:
        record = cls._defaults.copy()[0]
        for name, value in values.items():
            record[name] = value
        return record

    @classmethod
    def array(cls, *shape: int) -> Records[Self]:
        """An array of records that hold the defaults."""
        return cast("Records[Self]", cls._defaults.repeat(math.prod(shape)).reshape(shape))

    @classmethod
    def plain(cls, values: Iterable[Any] = ()) -> Self:
        """An ordinary object with the fields in order, which Python reads 100 times as fast."""
        instance = object.__new__(cls)
        for name, value in zip(cls.__annotations__, values, strict=False):
            setattr(instance, name, value)
        return instance


class Records[R: Record](Protocol):
    """An array of records. A field's name gives that field of all of them."""

    shape: tuple[int, ...]

    def __len__(self) -> int: ...
    @overload
    def __getitem__(self, index: int | tuple[int, int]) -> R: ...
    @overload
    def __getitem__(self, index: str | slice) -> NDArray[Any]: ...
    def __setitem__(self, index: int, record: Any) -> None: ...
