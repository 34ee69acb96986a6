"""Local modules, which a plug-in imports from the user's folders: finding and running them.

Unlike installed libraries, they enter the results' hash and travel to the workers as source.
"""

import builtins
import dis
import hashlib
import sys
from annotationlib import Format, get_annotations
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, LazyImportType, ModuleType
from typing import Any, NamedTuple

from channelsim.core.files import read_source
from channelsim.core.jit import never_cache

_PREFIX = "channelsim_plugin_"


class Import(NamedTuple):
    """One import statement, as the arguments that `__import__` gets."""

    name: str
    members: tuple[str, ...]
    level: int


class LocalModule(NamedTuple):
    """A local module's dotted name, path and source."""

    name: str
    file: str
    source: bytes

    @property
    def folder(self) -> Path | None:
        """The package's folder; None if the module is no package."""
        return Path(self.file).parent if self.file.endswith("__init__.py") else None


def imports_in(code: CodeType) -> Iterator[Import]:
    """The import statements in `code`, also those inside its functions and classes."""
    for block in _blocks(code):
        steps = [step for step in dis.get_instructions(block) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                yield Import(step.argval, members.argval or (), level.argval)


def finish_lazy_imports(namespace: dict[str, Any], names: Iterable[str]) -> None:
    """Import those of the names that are still lazy: neither pickle nor Numba knows their kind."""
    for name in names:
        if isinstance(namespace.get(name), LazyImportType):
            namespace[name] = namespace[name].resolve()


def settle(function: Any) -> None:
    """Evaluate the imports and annotations that Python defers, for cloudpickle and Numba.

    Both would fail at an annotation whose name only a type checker imports.
    """
    names = (name for block in _blocks(function.__code__) for name in block.co_names)
    finish_lazy_imports(function.__globals__, names)
    function.__annotations__ = get_annotations(function, format=Format.FORWARDREF)


def _blocks(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _blocks(constant)


def is_local(name: str) -> bool:
    """Whether the module that this process imports by `name` is local, and not installed."""
    top = name.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None)
    if not file:
        return _find_local(top, []) is not None
    path = Path(file)
    return path.suffix == ".py" and not _is_installed(top, path)


def read_local_modules(
    source: bytes, stem: str, folders: Sequence[Path]
) -> tuple[tuple[LocalModule, ...], frozenset[str]]:
    """The local modules, and the libraries' names, that `stem`.py imports, directly or not."""
    found: dict[str, LocalModule] = {}
    libraries = set()
    # A file that is named after the library that it wraps does not mean itself.
    wanted = [name for name in _names_imported(source, "") if name != stem]
    while wanted:
        parent, _, last = (name := wanted.pop(0)).rpartition(".")
        package = found[parent].folder if parent in found else None
        if name in found or (parent and not package):
            continue
        if package and last == "*":  # Its __all__ may name any of them.
            wanted += [f"{parent}.{path.stem}" for path in package.glob("[!_.]*")]
        elif path := _find(last, [package]) if package else _find_local(name, folders):
            module = LocalModule(name, str(path), read_source(path) if path.exists() else b"")
            found[name] = module
            wanted += _names_imported(module.source, name if module.folder else parent)
        elif not parent:
            libraries.add(name)
    return tuple(sorted(found.values())), frozenset(libraries)


@lru_cache(maxsize=256)  # Every point of a sweep asks again.
def _names_imported(source: bytes, package: str) -> tuple[str, ...]:
    """The absolute names that `source` imports and that may be modules, parents first."""
    names = []
    with suppress(SyntaxError, ValueError):  # Importing it will say so.
        for name, members, level in imports_in(compile(source, "", "exec")):
            base = package.split(".")[: package.count(".") + 2 - level] if level else []
            parts = [part for part in (*base, *name.split(".")) if part]
            names += [".".join(parts[: end + 1]) for end in range(len(parts))]
            names += [".".join([*parts, member]) for member in members]
    return tuple(names)


def _find_local(name: str, folders: Sequence[Path]) -> Path | None:
    path = _find(name, [folder.absolute() for folder in (*folders, *map(Path, sys.path))])
    return None if path is None or _is_installed(name, path) else path


def _find(name: str, folders: Sequence[Path]) -> Path | None:
    """Find a module as Python would, but uncached. A bare folder counts as an empty package."""
    for folder in folders:
        for path in folder / name / "__init__.py", folder / f"{name}.py":
            if path.is_file():
                return path
    bare = (folder / name for folder in folders if (folder / name).is_dir())
    return next((folder / "__init__.py" for folder in bare), None)


def _is_installed(name: str, path: Path) -> bool:
    """Whether a module is a library. So is any package with machine code, which cannot travel."""
    package = path.parent if path.name == "__init__.py" else None
    folder = (package or path).parent
    return (
        name in sys.stdlib_module_names
        or name == "channelsim"
        or folder.name in ("site-packages", "dist-packages")
        or any(folder.glob("*.dist-info"))
        or bool(package and any(package.rglob(f"*{EXTENSION_SUFFIXES[-1]}")))
    )


def new_module(name: str) -> ModuleType:
    """An empty module that no loader made."""
    module = ModuleType(name)
    del module.__spec__  # Python would warn of its None in every traceback.
    return module


@cache
def run_file(source: bytes, file: str, modules: tuple[LocalModule, ...]) -> ModuleType:
    """Run a plug-in's file, once in a process, as a module of a private package."""
    never_cache(_PREFIX)
    name = _PREFIX + hashlib.sha256(repr((source, file, modules)).encode()).hexdigest()[:16]
    module = new_module(f"{name}.__plugin__")
    module.__package__ = name
    sys.modules[module.__name__] = module  # Dataclasses and Numba look their module up.
    _PrivatePackage(name, modules).run(source, file, module)
    return module


class _PrivatePackage:
    """A package that holds one plug-in's file and local modules, and is their import finder.

    Inside it `import helper` means the package's copy, so two versions of a module never meet.
    """

    def __init__(self, name: str, modules: Iterable[LocalModule]) -> None:
        self._name, self._modules = name, {f"{name}.{local.name}": local for local in modules}
        self._builtins = vars(builtins) | {"__import__": self._import}
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = []
        if self._modules:
            sys.meta_path.insert(0, self)

    def run(self, source: bytes, file: str, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        exec(compile(source, file, "exec"), vars(module))

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if (local := self._modules.get(name)) is None:
            return None
        loader: Any = SourceFileLoader(name, local.file)
        vars(loader)["exec_module"] = lambda module: self.run(local.source, local.file, module)
        folders = [str(local.folder)] if local.folder else None
        return spec_from_file_location(
            name, local.file, loader=loader, submodule_search_locations=folders
        )

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        # C code, such as pickle's, passes a list, and then looks for the plain name.
        if not level and fromlist != [] and f"{self._name}.{name.split('.')[0]}" in self._modules:
            globals, level = {"__package__": self._name}, 1
        return builtins.__import__(name, globals, locals, fromlist, level)
