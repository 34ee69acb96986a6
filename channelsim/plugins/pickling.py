"""Pickling and hashing a user's classes and functions, with the local modules that they use."""

import builtins
import hashlib
import re
import sys
from annotationlib import ForwardRef
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, lru_cache
from io import BytesIO
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numba
from numba.extending import is_jitted

from channelsim.plugins.local_modules import (
    finish_lazy_imports,
    imports_in,
    is_local,
    new_module,
    settle,
)

UNPICKLABLE = PicklingError, TypeError, ValueError, RuntimeError
_CACHED_FUNCTION = type(cache(len))
_MODULE_PLUMBING = {
    *("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__"),
    "__warningregistry__",
}
_CLASS_PLUMBING = "__firstlineno__", "__annotations_cache__"


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles local modules, and `home`, by value: a worker may lack them, or hold old ones."""

    def __init__(self, home: str = "") -> None:
        super().__init__(file := BytesIO())
        self._file, self._home, self._stack = file, home, ExitStack()
        self._is_local = cache(is_local)
        self._namespaces: dict[int, _Namespace] = {}
        self.libraries: set[str] = set()  # The packages that the worker must import itself.

    def pack(self, value: Any) -> bytes:
        with self._stack:
            self.dump(value)
        return self._file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _Namespace):
            return new_module, (value["__name__"],), dict(value)
        if isinstance(value, ModuleType) and self._travels(value.__name__):
            finish_lazy_imports(vars(value), list(vars(value)))
            content = {k: v for k, v in vars(value).items() if k not in _MODULE_PLUMBING}
            return _identity, (self._namespace(vars(value)),), content
        if isinstance(value, _CACHED_FUNCTION) and self._travels(value.__module__):
            return _rebuild_cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, ForwardRef):  # Less the namespaces that it holds.
            return str, (value.__forward_arg__,)
        if is_jitted(value):  # Numba's own pickle would leave the modules behind.
            options = _signatures(value), value.locals, value.targetoptions
            return _rebuild_jitted, (value.py_func, *options)
        travels = isinstance(value, type | FunctionType) and self._travels(str(value.__module__))
        if travels and isinstance(value, FunctionType):
            settle(value)
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            _, (code, *_, closure), (attributes, slots), *_, fill = reduced
            slots["__globals__"] |= self._imported_inside(value)
            arguments = code, self._namespace(value.__globals__), closure
            state = fill, attributes, slots
            return _rebuild_function, arguments, state, None, None, _fill_function
        return reduced

    def _travels(self, name: str) -> bool:
        """Whether a module is pickled by value. If it is, cloudpickle is told so."""
        if name != self._home and not self._is_local(top := name.partition(".")[0]):
            self.libraries.add(top)
            return False
        if name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            self._stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return True

    def _namespace(self, names: dict[str, Any]) -> _Namespace:
        """The namespace that a module and its functions share, so each sees what one assigns."""
        known = [(key, names[key]) for key in ("__package__", "__file__") if key in names]
        new = _Namespace(known, __name__=names.get("__name__", ""))
        return self._namespaces.setdefault(id(names), new)

    def _imported_inside(self, function: FunctionType) -> dict[str, ModuleType]:
        """The local modules that a function's body imports, keyed for `_import`."""
        modules = {}
        for name, members, level in imports_in(function.__code__):
            if self._travels(function.__module__ if level else name):
                with suppress(Exception):  # If the statement is ever reached, it will say so.
                    module = __import__(name, function.__globals__, None, members, level)
                    modules[_import_key(name, members, level)] = module
        return modules


class _Namespace(dict[str, Any]):
    """A module's globals, which are unpickled as a module that is not in `sys.modules`."""


def _identity(module: ModuleType) -> ModuleType:
    return module


def _rebuild_cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _signatures(jitted: Any) -> list[Any] | None:
    """The signatures that a Numba function was declared with; None if it compiles lazily."""
    return None if jitted._can_compile else list(jitted.nopython_signatures)


def _rebuild_jitted(function: Any, signatures: Any, types: Any, options: dict[str, Any]) -> Any:
    return numba.jit(signatures, locals=types, **options)(function)


def _import_key(name: str, members: Any, level: int) -> str:
    return f"import {level} {name} {members or ()}"


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    """The `__import__` of unpickled functions, which prefers the modules that came along."""
    module = (globals or {}).get(_import_key(name, fromlist, level))
    return module or builtins.__import__(name, globals, locals, fromlist, level)


_BUILTINS = vars(builtins) | {"__import__": _import}


def _rebuild_function(code: CodeType, module: ModuleType, closure: Any) -> FunctionType:
    vars(module)["__builtins__"] = _BUILTINS
    return FunctionType(code, vars(module), closure=closure)


def _fill_function(function: FunctionType, state: Any) -> None:
    fill, attributes, slots = state
    fill(function, (attributes, slots))
    function.__globals__["__builtins__"] = _BUILTINS


class _Hasher(Packer):
    """A packer that omits what differs between runs of one script. Its bytes cannot be loaded."""

    def __init__(self, home: str, being_sorted: tuple[int, ...] = ()) -> None:
        super().__init__(home)
        self._being_sorted = being_sorted

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # Pickle would tell equal strings apart by their addresses.
            return value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset):
            if id(value) in self._being_sorted:
                return 0
            outer = (*self._being_sorted, id(value))
            return [type(value), sorted(value, key=lambda e: _Hasher(self._home, outer).pack(e))]
        if isinstance(value, CodeType):  # Less its file and lines, which a notebook makes up.
            counts = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            names = value.co_names, value.co_varnames, value.co_freevars
            return [repr((value.co_code, value.co_exceptiontable, counts, names)), *value.co_consts]
        if isinstance(value, TypeVar):  # Less its random tag.
            return [value.__name__]
        if isinstance(value, _Namespace):
            return [value["__name__"]]
        if hasattr(type(value), "__torch_function__"):  # PyTorch pickles a tensor's address.
            return [value.tolist()]
        if is_jitted(value):  # Numba numbers its types as it meets them.
            return [value.py_func, repr((_signatures(value), value.locals, value.targetoptions))]
        return None

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if reduced is NotImplemented:
            return reduced
        if isinstance(value, FunctionType):
            reduced[2][2].pop("_cloudpickle_submodules")  # Whichever happen to be imported.
        elif isinstance(value, type):  # Less the random tag that cloudpickle gives it.
            for name in _CLASS_PLUMBING if len(reduced) > 2 else ():
                reduced[2][0].pop(name, None)
            tag = re.compile("[0-9a-f]{32}")
            arguments = (a for a in reduced[1] if not (isinstance(a, str) and tag.fullmatch(a)))
            return reduced[0], tuple(arguments), *reduced[2:]
        return reduced


def fingerprint(value: Any, home: str = "") -> str:
    """A digest of `value` and of all that it refers to, the same in every process."""
    return hashlib.sha256(_Hasher(home).pack(value)).hexdigest()
