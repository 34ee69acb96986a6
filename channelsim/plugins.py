"""Users' own code, held as bytes so that it travels to workers that have no copy of it."""

import hashlib
import inspect
import pickle
import pickletools
import re
import sys
import traceback
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from channelsim.errors import BadKeyError, suggest
from channelsim.section import scenario_folder

_PACKAGE = Path(__file__).parent
_loaded: dict[str, Any] = {}


@dataclass(frozen=True)
class Plugin:
    """A class in a file ("file.py:Class"), or a class or function from the caller's Python."""

    name: str
    payload: bytes = field(repr=False)
    is_file: bool

    def __str__(self) -> str:
        return self.name

    @classmethod
    def from_file(cls, name: str, folder: Path) -> "Plugin":
        path = folder / name.rpartition(":")[0]
        try:
            return cls(name, path.read_bytes(), is_file=True)
        except OSError as error:
            raise ValueError(f"cannot read {path}: {error.strerror}") from None

    @classmethod
    def from_object(cls, code: Any) -> "Plugin":
        import cloudpickle

        # By value: a worker may be unable to import the module that defines it.
        module = inspect.getmodule(code)
        if module:
            cloudpickle.register_pickle_by_value(module)
        try:
            payload = cloudpickle.dumps(code)
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(f"{code!r} cannot be sent to a worker: {error}") from None
        finally:
            if module:
                cloudpickle.unregister_pickle_by_value(module)
        plugin = cls(getattr(code, "__name__", type(code).__name__), payload, is_file=False)
        _loaded[plugin.digest] = code
        return plugin

    @cached_property
    def digest(self) -> str:
        content = self.payload
        if not self.is_file:
            # Less the random tags that cloudpickle gives classes, so that a script can resume.
            words = (f"{op.name} {argument!r}" for op, argument, _ in pickletools.genops(content))
            content = re.sub("'[0-9a-f]{32}'", "", "\n".join(words)).encode()
        return hashlib.sha256(content).hexdigest()

    def load(self) -> Any:
        """The class or function. A file's code runs once in a process."""
        if not self.is_file:
            if self.digest not in _loaded:
                _loaded[self.digest] = pickle.loads(self.payload)
            return _loaded[self.digest]
        file_name, _, class_name = self.name.rpartition(":")
        if self.digest not in _loaded:
            module = ModuleType(f"channelsim_plugin_{self.digest[:16]}")
            sys.modules[module.__name__] = module  # Dataclasses and Numba look their module up.
            try:
                exec(compile(self.payload, file_name, "exec"), vars(module))
            except Exception as error:
                raise ValueError(f"{file_name} does not load: {describe(error)}") from error
            _loaded[self.digest] = module
        classes = dict(inspect.getmembers(_loaded[self.digest], inspect.isclass))
        if class_name not in classes:
            raise ValueError(
                f"{file_name} has no class {class_name!r}; {suggest(class_name, classes)}"
            )
        return classes[class_name]

    def parameters(self) -> dict[str, inspect.Parameter]:
        """The constructor's parameters after the first, which the engine passes."""
        return dict(list(inspect.signature(self.load()).parameters.items())[1:])

    def arguments(self, keys: dict[str, Any]) -> dict[str, Any]:
        """A copy for the constructor, in which a whole number is a float if its parameter is."""
        arguments = deepcopy(keys)
        for key, each in self.parameters().items():
            is_float = isinstance(each.default, float) or each.annotation in (float, "float")
            if is_float and type(arguments.get(key)) is int:
                arguments[key] = float(arguments[key])
        return arguments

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


def names_plugin(value: Any) -> bool:
    """Whether a `name` or `model` is a user's own."""
    return isinstance(value, Plugin | type) or (isinstance(value, str) and ".py" in value)


def as_plugin(value: Any, folder: Path) -> Plugin:
    """Load what a scenario's `name` or `model` holds."""
    if isinstance(value, str):
        if not re.fullmatch(r".+\.py:\w+", value):
            raise ValueError(f'{value!r} must name a class too, as in "file.py:Class"')
        value = Plugin.from_file(value, folder)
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
