"""The one place that compiles: Numba's options, and a disk cache that is never stale.

A *kernel* is called from Python, and a *step* from kernels. Under NUMBA_DISABLE_JIT=1 both run as
the plain Python that they are, with the same results.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import FunctionType
from typing import Any, cast
from uuid import uuid4

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import cgutils, event
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.extending import intrinsic, lower_builtin, register_jitable, type_callable

from channelsim.core import pipelines
from channelsim.core.digest import kernel_digest

JIT_ENABLED = not numba.config.DISABLE_JIT
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def _identity(value: Any) -> str:
    """A name that is equal in two processes only if `value` compiles to the same code in both."""
    if isinstance(value, int | float | str):
        return repr(value)
    value = getattr(value, "py_func", value)  # Of a kernel.
    if isinstance(value, FunctionType) and str(value.__module__).startswith("channelsim."):
        captured = [_identity(cell.cell_contents) for cell in value.__closure__ or ()]
        return f"{value.__module__}.{value.__qualname__}:{value.__code__.co_firstlineno}{captured}"
    return uuid4().hex


def _rename(function: Callable[..., Any], context: str) -> None:
    """Give a function a name that no other code has, in any process.

    Numba names machine code by `__qualname__` and a counter that starts anew in each process. Two
    closures of one function could so be cached under one symbol, and be linked for each other.
    """
    digest = hashlib.sha256(f"{context} {_identity(function)}".encode())
    function.__qualname__ += "_" + digest.hexdigest()[:16]


def _jitable[Function: Callable[..., Any]](function: Function, compiler: type) -> Function:
    if function.__closure__:
        _rename(function, compiler.__name__)
    register = register_jitable(pipeline_class=compiler, forceinline=True, **_OPTIONS)
    return cast(Function, register(function))


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a function as callable from kernels, which inline it. It must not use `:=`.

    Nor may it define functions: Numba then drops stores to the arrays of a named tuple as dead.
    """
    return _jitable(function, pipelines.StepCompiler)


def rare_step[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `step`, but not inlined: for long functions off the hot path, to compile sooner."""
    return _jitable(function, pipelines.RareStepCompiler)


def disjoint_step[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `step`, for arrays that never overlap. Even a short loop then runs on vectors."""
    return _jitable(function, pipelines.DisjointStepCompiler)


def nonnegative(index: int) -> int:
    """An index that must be at least 0, so that kernels need not test it for a wraparound."""
    return index


@type_callable(nonnegative)  # type: ignore[untyped-decorator]
def _type_nonnegative(_typing: Any) -> Callable[[Any], Any]:
    return lambda index: numba.intp


@lower_builtin(nonnegative, numba.types.Integer)  # type: ignore[untyped-decorator]
def _assume_nonnegative(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    index = context.cast(builder, arguments[0], signature.args[0], numba.intp)
    builder.assume(builder.icmp_signed(">=", index, index.type(0)))
    return index


class _DiskCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, in which a file that cannot be read or written costs only a compilation."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba adds a pickle of the closure, which can differ between processes. Our name says all.
        return signature, codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # The base class's method would import the compiler too.
        try:
            compiled = self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save different signatures at once can pick the same file.
        return compiled if compiled and compiled.signature.args == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


def kernel[Function: Callable[..., Any]](
    function: Function, cached: bool = True, inlined: bool = False
) -> Function:
    """Compile `function` when it is first called.

    A kernel checks no bounds and counts no references. So it can create no array, and takes a
    generator only in a box. Code from outside the package must not be `cached`, for no digest can
    cover all that it imports or reads.
    """
    # Numba names its cache files by __qualname__, and sees no edit to a callee in another file.
    build = kernel_digest(), numba.__version__, get_host_cpu_name(), numba.config.BOUNDSCHECK
    _rename(function, str(build))
    options = {"_nrt": False, "forceinline": inlined, "pipeline_class": pipelines.KernelCompiler}
    compiled = numba.njit(**_OPTIONS, **options)(function)
    if cached and JIT_ENABLED:
        with suppress(RuntimeError):  # Nowhere is writable.
            compiled._cache = _DiskCache(function)
    return cast(Function, compiled)


def inlined_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel to plain Python, and like a step to other kernels."""
    return kernel(function, inlined=True)


@cache
def never_cache(module_prefix: str) -> None:
    """Ignore `cache=True` in these modules: Numba would see no edit to what they import."""
    enable_caching = Dispatcher.enable_caching

    def enable_elsewhere(compiled: Any) -> None:
        if not str(compiled.py_func.__module__).startswith(module_prefix):
            enable_caching(compiled)

    cast(Any, Dispatcher).enable_caching = enable_elsewhere


@cache
def address_of(compiled: Any, kinds: tuple[Any, ...]) -> int:
    """Where a kernel's machine code for these types of arguments is, for a `caller`."""
    compiled.compile(kinds)
    result = compiled.overloads[kinds]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def caller(returned: Any) -> Callable[..., Any]:
    """For kernels, `call(address, ...)` of another kernel, which must return this type.

    Nothing checks the types. An integer may stand for the box at that address.
    """

    def call(_typing: Any, address: Any, *arguments: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            calls, given = context.call_conv, cgutils.unpack_tuple(builder, values[1])
            layout = calls.get_function_type(returned, arguments)
            callee = builder.inttoptr(values[0], layout.as_pointer())
            status, result = calls.call_function(builder, callee, returned, arguments, given)
            with cgutils.if_unlikely(builder, status.is_error):
                calls.return_status_propagate(builder, status)
            return result

        return returned(address, numba.types.StarArgTuple.from_types(arguments)), generate

    return cast(Callable[..., Any], intrinsic(call))


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever something has to be compiled, not found in the cache."""
    handlers = {"on_start": lambda *_: notify(), "on_end": lambda *_: None}
    with event.install_listener("numba:compile", type("Notifier", (event.Listener,), handlers)()):
        yield
