"""Plug-ins: users' classes and functions, held as bytes so that any worker can load them."""

import hashlib
import inspect
import pickle
import re
import sys
import threading
import traceback
from annotationlib import Format
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, fields, is_dataclass
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator
from pydantic_core import to_jsonable_python

from channelsim.core.errors import BadKeyError, RunError, suggest
from channelsim.core.files import read_source, user_path
from channelsim.core.section import Section, scenario_folder
from channelsim.plugins.local_modules import LocalModule, read_local_modules, run_file
lazy from channelsim.plugins.pickling import UNPICKLABLE, Packer, fingerprint

_PACKAGE = Path(__file__).parents[1]
_loading = threading.RLock()  # A Dask worker may have several threads.
_originals: dict[str, Any] = {}  # The caller's objects by digest: this process runs no copies.


@dataclass(frozen=True)
class Plugin:
    """A class in a file ("file.py:Class"), or a class or function from the caller's Python."""

    name: str
    payload: bytes = field(repr=False)  # The file's source, or the pickled object.
    is_file: bool
    digest: str
    libraries: frozenset[str] = field(repr=False)  # The installed packages that it imports.
    local_modules: tuple[LocalModule, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> Any:
        return _unpickle, tuple(getattr(self, attribute.name) for attribute in fields(self))

    @classmethod
    def from_file(cls, name: str, folder: Path) -> Plugin:
        """Read "file.py:Class", relative to `folder`, and the local modules that it imports."""
        path = folder / user_path(name.rpartition(":")[0])
        try:
            source = read_source(path)
            modules, libraries = read_local_modules(source, path.stem, [path.parent, folder])
        except OSError as error:
            raise ValueError(f"cannot read {error.filename}: {error.strerror}") from None
        contents = source, [(module.name, module.source) for module in modules]
        digest = hashlib.sha256(repr(contents).encode()).hexdigest()
        return cls(name, source, True, digest, libraries, modules)

    @classmethod
    def from_object(cls, code: Any) -> Plugin:
        """Pickle a class, function or partial from the caller's Python."""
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
        _originals[digest] = code
        return cls(name, payload, False, digest, frozenset(packer.libraries))

    @cached_property
    def _copy(self) -> Any:
        # Unpickled for each study anew: a later one may have changed the class in this worker.
        try:
            return pickle.loads(self.payload)
        except Exception as error:
            raise ValueError(f"{self} does not load: {type(error).__name__}: {error}") from error

    def load(self) -> Any:
        """The class or function. A file's code runs once in a process."""
        if not self.is_file:
            return _originals.get(self.digest) or self._copy
        file_name, _, class_name = self.name.rpartition(":")
        try:
            with _loading:
                module = run_file(self.payload, Path(file_name).name, self.local_modules)
        except Exception as error:
            raise ValueError(f"{file_name} does not load: {describe(error)}") from error
        classes = dict(inspect.getmembers(module, inspect.isclass))
        if class_name not in classes:
            hint = suggest(class_name, classes)
            raise ValueError(f"{file_name} has no class {class_name!r}; {hint}")
        return classes[class_name]

    def parameters(self) -> dict[str, inspect.Parameter]:
        """The constructor's parameters after the first, which the engine passes.

        One that takes `**keys` takes the optional parameters of its base class too.
        """
        user_class, *bases = inspect.getmro(self.load())
        parameters = latest = _own_parameters(user_class)
        for base in bases:
            if not _takes_any(latest):
                break
            with suppress(ValueError):  # A built-in type may have no signature.
                latest = _own_parameters(base)
            parameters = {k: p for k, p in latest.items() if p.default is not p.empty} | parameters
        return parameters

    @cached_property
    def float_parameters(self) -> set[str]:
        """The parameters whose annotation or default says that they take floats."""
        return {
            key
            for key, parameter in self.parameters().items()
            if _holds_floats(parameter.default) or parameter.annotation in (float, "float")
        }


def _own_parameters(user_class: type) -> dict[str, inspect.Parameter]:
    signature = inspect.signature(user_class, annotation_format=Format.FORWARDREF)
    return dict(list(signature.parameters.items())[1:])


def _takes_any(parameters: dict[str, inspect.Parameter]) -> bool:
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())


def _holds_floats(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_holds_floats, value))
    return isinstance(value, float)


def _as_floats(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_floats, value))
    return float(value) if type(value) is int else value


def _unpickle(*values: Any) -> Plugin:
    """Rebuild a plug-in and load it at once, so that a worker that cannot fails before a run."""
    plugin = Plugin(*values)
    plugin.load()
    return plugin


def names_plugin(value: Any) -> bool:
    """Whether a scenario's `name` or `model` refers to a plug-in, and not to a built-in kind."""
    return isinstance(value, Plugin | type) or (isinstance(value, str) and ".py" in value)


def as_plugin(value: Any, folder: Path) -> Plugin:
    """The loaded plug-in for a scenario's `name` or `model`: a file's class, or an object."""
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


_FROM_SCENARIO = PlainValidator(lambda value, info: as_plugin(value, scenario_folder(info)))
PluginField = Annotated[Plugin, _FROM_SCENARIO, PlainSerializer(lambda plugin: plugin.name)]


class PluginSection(Section):
    """A table with one `PluginField`, whose unknown keys go to the plug-in's constructor.

    List it last among a class's bases: pydantic takes the last base's `model_config`.
    """

    model_config = ConfigDict(extra="allow")

    @property
    def plugin(self) -> Plugin:
        return next(value for value in vars(self).values() if isinstance(value, Plugin))

    def check_keys(self) -> None:
        """Refuse keys that the constructor does not take, and the lack of any that it needs."""
        keys, parameters = self.model_extra or {}, self.plugin.parameters()
        for key in keys:
            if key not in parameters and not _takes_any(parameters):
                remedy = suggest(key, parameters) if parameters else "remove it"
                raise BadKeyError(key, f"{self.plugin} takes no such key; {remedy}")
        for key, parameter in parameters.items():
            named = parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
            if named and parameter.default is parameter.empty and key not in keys:
                raise BadKeyError(key, f"is missing; {self.plugin} needs it")

    def new_instance(self, first_argument: Any) -> Any:
        """Call the constructor with the engine's argument and a copy of the table's extra keys."""
        plugin = self.plugin
        try:
            keys = deepcopy(self.model_extra or {})
            keys |= {key: _as_floats(keys[key]) for key in plugin.float_parameters & {*keys}}
            return plugin.load()(first_argument, **keys)
        except Exception as error:
            raise RunError(f"{plugin} failed to start: {describe(error)}") from error

    def content_digest(self) -> str:
        return self.plugin.digest

    def resolved(self) -> dict[str, Any]:
        extra = self.model_extra or {}  # Here None is a value, and need not be the default.
        return super().resolved() | {key: _stable_json(value) for key, value in extra.items()}


def _stable_json(value: Any) -> Any:
    """A key's value as JSON holds it, the same in every process, since the hash covers it."""
    if isinstance(value, set | frozenset):
        return sorted(map(_stable_json, value), key=repr)
    if isinstance(value, list):
        return list(map(_stable_json, value))
    if isinstance(value, dict):
        return {key: _stable_json(item) for key, item in value.items()}
    if is_dataclass(value) or isinstance(value, BaseModel | Enum):  # JSON would lose their class.
        return _name_by_content(value)
    return to_jsonable_python(value, fallback=_name_by_content)


def _name_by_content(value: Any) -> str:
    """An object's name and fingerprint. Its `repr` may hold an address, or omit most data."""
    with suppress(*UNPICKLABLE):
        return f"{getattr(value, '__name__', type(value).__name__)} {fingerprint(value)[:16]}"
    return repr(value)


def user_frame(error: BaseException) -> traceback.FrameSummary | None:
    """The first frame of the error's traceback that lies outside this package."""
    frames = traceback.extract_tb(error.__traceback__)
    return next((frame for frame in frames if _PACKAGE not in Path(frame.filename).parents), None)


def describe(error: BaseException) -> str:
    """An exception from a user's code, and where it arose, in one line."""
    frame = user_frame(error)
    place = f" ({Path(frame.filename).name}, line {frame.lineno})" if frame else ""
    return f"{type(error).__name__}: {error}{place}"
