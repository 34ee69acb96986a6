"""Users' own code, held as bytes so that it travels to workers that have no copy of it."""

import hashlib
import inspect
import pickle
import re
import sys
import threading
import traceback
from copy import deepcopy
from dataclasses import dataclass, field, fields
from functools import cache, cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from channelsim.core.errors import BadKeyError, suggest
from channelsim.core.files import read_source, user_path
from channelsim.core.section import scenario_folder
from channelsim.plugins.local_modules import LocalModule, read_local_modules
from channelsim.plugins.private_imports import PrivatePackage

_PACKAGE = Path(__file__).parents[1]
_loading = threading.RLock()  # A Dask worker may have several threads.
_given: dict[str, Any] = {}
"""The caller's own objects by their digests, which this process runs in place of copies."""


@dataclass(frozen=True)
class Plugin:
    """A class in a file ("file.py:Class"), or a class or function from the caller's Python."""

    name: str
    payload: bytes = field(repr=False)
    is_file: bool
    digest: str
    libraries: frozenset[str] = field(repr=False)
    """The top-level names of what it imports that does not travel with it."""
    own_modules: tuple[LocalModule, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> Any:
        return _arrive, tuple(getattr(self, each.name) for each in fields(self))

    @classmethod
    def from_file(cls, name: str, folder: Path) -> "Plugin":
        path = folder / user_path(name.rpartition(":")[0])
        try:
            source = read_source(path)
            modules, libraries = read_local_modules(source, path.stem, [path.parent, folder])
        except OSError as error:
            raise ValueError(f"cannot read {error.filename}: {error.strerror}") from None
        digest = _digest(source, [(own.name, own.source) for own in modules])
        return cls(name, source, True, digest, libraries, modules)

    @classmethod
    def from_object(cls, code: Any) -> "Plugin":
        from channelsim.plugins.pickling import UNPICKLABLE, Packer, fingerprint

        named = code
        while isinstance(named, partial):
            named = named.func
        name = getattr(named, "__name__", type(named).__name__)
        packer = Packer(home := getattr(named, "__module__", ""))
        try:
            payload, digest = packer.pack(code), fingerprint(code, home)
        except UNPICKLABLE as error:
            raise ValueError(
                f"{name} cannot be sent to a worker: {error}; create that object where it is "
                "used, not at the top of a module or in an argument"
            ) from None
        _given[digest] = code
        return cls(name, payload, False, digest, frozenset(packer.other_modules))

    @cached_property
    def _copy(self) -> Any:
        # For each study anew: a later one may have changed the class in this worker.
        try:
            return pickle.loads(self.payload)
        except Exception as error:
            raise ValueError(f"{self} does not load: {type(error).__name__}: {error}") from error

    def load(self) -> Any:
        """The class or function. A file's code runs once in a process."""
        if not self.is_file:
            return _given.get(self.digest) or self._copy
        file_name, _, class_name = self.name.rpartition(":")
        try:
            with _loading:
                module = _run_file(self.payload, Path(file_name).name, self.own_modules)
        except Exception as error:
            raise ValueError(f"{file_name} does not load: {describe(error)}") from error
        classes = dict(inspect.getmembers(module, inspect.isclass))
        if class_name not in classes:
            raise ValueError(
                f"{file_name} has no class {class_name!r}; {suggest(class_name, classes)}"
            )
        return classes[class_name]

    def parameters(self) -> dict[str, inspect.Parameter]:
        """The constructor's parameters after the first, which the engine passes."""
        return dict(list(inspect.signature(self.load()).parameters.items())[1:])

    @cached_property
    def _float_parameters(self) -> set[str]:
        return {
            key
            for key, each in self.parameters().items()
            if _holds_floats(each.default) or each.annotation in (float, "float")
        }

    def arguments(self, keys: dict[str, Any]) -> dict[str, Any]:
        """A copy for the constructor, with whole numbers as floats where the parameter is one."""
        arguments = deepcopy(keys)
        return arguments | {k: _as_floats(arguments[k]) for k in self._float_parameters & {*keys}}

    def check_parameters(self, keys: dict[str, Any]) -> None:
        """Refuse keys that the constructor does not take, and the lack of any that it needs."""
        parameters = self.parameters()
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        for key in keys:
            if key not in parameters and not takes_any:
                mend = suggest(key, parameters) if parameters else "remove it"
                raise BadKeyError(key, f"{self.name} takes no such key; {mend}")
        for key, each in parameters.items():
            named = each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            if named and each.default is each.empty and key not in keys:
                raise BadKeyError(key, f"is missing; {self.name} needs it")


def _holds_floats(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_holds_floats, value))
    return isinstance(value, float)


def _as_floats(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_floats, value))
    return float(value) if type(value) is int else value


def _digest(*contents: Any) -> str:
    return hashlib.sha256(repr(contents).encode()).hexdigest()


@cache
def _run_file(source: bytes, file_name: str, modules: tuple[LocalModule, ...]) -> ModuleType:
    return PrivatePackage(_digest(source, file_name, modules)[:16], modules).run_file(
        source, file_name
    )


def _arrive(*values: Any) -> Plugin:
    """Loads at once, so that a worker that cannot says so before it plays."""
    plugin = Plugin(*values)
    plugin.load()
    return plugin


def names_plugin(value: Any) -> bool:
    """Whether a `name` or `model` is a user's own."""
    return isinstance(value, Plugin | type) or (isinstance(value, str) and ".py" in value)


def as_plugin(value: Any, folder: Path) -> Plugin:
    """Load what a scenario's `name` or `model` holds."""
    if isinstance(value, str):
        if not re.fullmatch(r".+\.py:\w+", value):
            raise ValueError(f'{value!r} must name a class too, as in "file.py:Class"')
        name, searched = value, list(sys.path)
        (value := Plugin.from_file(name, folder)).load()
        if sys.path != searched:  # Its modules may lie in a folder that it has just added.
            value = Plugin.from_file(name, folder)
    plugin: Plugin = value if isinstance(value, Plugin) else Plugin.from_object(value)
    plugin.load()
    return plugin


def _validate(value: Any, info: ValidationInfo) -> Plugin:
    return as_plugin(value, scenario_folder(info))


PluginField = Annotated[Plugin, PlainValidator(_validate), PlainSerializer(lambda own: own.name)]


def user_frame(error: BaseException) -> traceback.FrameSummary | None:
    """The first place outside this package that `error` passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    return next((each for each in frames if _PACKAGE not in Path(each.filename).parents), None)


def describe(error: BaseException) -> str:
    """An exception from a user's code, and where it arose, in one line."""
    frame = user_frame(error)
    place = f" ({Path(frame.filename).name}, line {frame.lineno})" if frame else ""
    return f"{type(error).__name__}: {error}{place}"
