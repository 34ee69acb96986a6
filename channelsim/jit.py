"""The one place that compiles: Numba's options, and a disk cache that is never stale."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def package_digest() -> str:
    """A digest of the package's source."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


def step(function: Function) -> Function:
    """Mark a plain function as callable from kernels, which inline it. Numba trips over `:=`."""
    return cast(Function, register_jitable(forceinline=True, error_model="numpy")(function))


def rare_step(function: Function) -> Function:
    """Like `step`, but not inlined: for long functions off the hot path, to compile sooner."""
    return cast(Function, register_jitable(forceinline=False, error_model="numpy")(function))


def uncounted(function: Function) -> Function:
    """A step that counts no references, nor do its own steps, inside a kernel that does."""
    return cast(Function, register_jitable(_nrt=False, error_model="numpy")(function))


def user_step(function: Function) -> Function:
    """Mark a plug-in's function: its indices are checked, and it may create arrays."""
    return cast(Function, register_jitable(boundscheck=True, _nrt=True)(function))


def kernel(
    function: Function, variant: str = "", counts: bool = False, cached: bool = True
) -> Function:
    """Compile `function` when it is first called.

    A kernel checks no bounds. Unless it `counts` references, which is slow, it can create no array
    and must take no generator, which it would never release. Call it with one set of argument
    types (C-contiguous, writable arrays), since processes that cache several signatures at once
    can overwrite each other's code. `variant` tells closures of one function apart. Code from
    outside the package must not be `cached`, for no digest can cover all that it imports or reads.
    """
    # Numba names its cache files by __qualname__, and sees no edit to a callee in another file.
    identity = f"{package_digest()} {numba.__version__} {get_host_cpu_name()} {variant}"
    function.__qualname__ += "_" + hashlib.sha256(identity.encode()).hexdigest()[:16]
    options = {"_nrt": counts, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=cached, **options)(function))
    except RuntimeError:  # Nowhere is writable.
        return cast(Function, numba.njit(**options)(function))


def entry_point(compiled: Function, *arguments: Any) -> Function:
    """A kernel's code for the types of `arguments`, which spares each call the look-up."""
    return cast(Function, cast(Any, compiled).compile(tuple(map(numba.typeof, arguments))))


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever something has to be compiled, not found in the cache."""
    handlers = {"on_start": lambda *_: notify(), "on_end": lambda *_: None}
    with event.install_listener("numba:compile", type("Notifier", (event.Listener,), handlers)()):
        yield
