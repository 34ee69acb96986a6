"""The modules that a plug-in takes from the user's own folders, as against those installed."""

import dis
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from channelsim.core.files import read_source


class Import(NamedTuple):
    """One statement, as `__import__` gets it."""

    name: str
    members: tuple[str, ...]
    level: int


class LocalModule(NamedTuple):
    name: str
    file: str
    source: bytes

    @property
    def folder(self) -> Path | None:
        """A package's."""
        return Path(self.file).parent if self.file.endswith("__init__.py") else None


def imports_in(code: CodeType) -> Iterator[Import]:
    """Those inside its functions too."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield Import(step.argval, members.argval or (), level.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from imports_in(constant)


def is_own(name: str) -> bool:
    """Whether the module that this process imports by `name` is the user's."""
    top = name.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None)
    if not file:
        return _find_own(top, []) is not None
    path = Path(file)
    return path.suffix == ".py" and not _is_installed(top, path)


def read_local_modules(
    source: bytes, stem: str, folders: Sequence[Path]
) -> tuple[tuple[LocalModule, ...], frozenset[str]]:
    """What the file `stem`.py imports, directly or not: own modules, and the others' names."""
    found: dict[str, LocalModule] = {}
    others = set()
    # A file that is named after the library that it wraps does not mean itself.
    wanted = [name for name in _names_imported(source, "") if name != stem]
    while wanted:
        parent, _, last = (name := wanted.pop(0)).rpartition(".")
        package = found[parent].folder if parent in found else None
        if name in found or (parent and not package):
            continue
        if package and last == "*":  # Its __all__ may name any of them.
            wanted += [f"{parent}.{each.stem}" for each in package.glob("[!_.]*")]
        elif path := _find(last, [package]) if package else _find_own(name, folders):
            own = LocalModule(name, str(path), read_source(path) if path.exists() else b"")
            found[name] = own
            wanted += _names_imported(own.source, name if own.folder else parent)
        elif not parent:
            others.add(name)
    return tuple(sorted(found.values())), frozenset(others)


@lru_cache(maxsize=256)  # Every point of a sweep asks again.
def _names_imported(source: bytes, package: str) -> tuple[str, ...]:
    """Every absolute name that may be a module, each after its parents."""
    names = []
    with suppress(SyntaxError, ValueError):  # Importing it will say so.
        for name, members, level in imports_in(compile(source, "", "exec")):
            base = package.split(".")[: package.count(".") + 2 - level] if level else []
            parts = [part for part in (*base, *name.split(".")) if part]
            names += [".".join(parts[: end + 1]) for end in range(len(parts))]
            names += [".".join([*parts, member]) for member in members]
    return tuple(names)


def _find_own(name: str, folders: Sequence[Path]) -> Path | None:
    path = _find(name, [folder.absolute() for folder in (*folders, *map(Path, sys.path))])
    return None if path is None or _is_installed(name, path) else path


def _find(name: str, folders: Sequence[Path]) -> Path | None:
    """As Python would, but past its caches. A bare folder is a package with an empty file."""
    for folder in folders:
        for path in folder / name / "__init__.py", folder / f"{name}.py":
            if path.is_file():
                return path
    return next((each / name / "__init__.py" for each in folders if (each / name).is_dir()), None)


def _is_installed(name: str, path: Path) -> bool:
    """A package that holds machine code cannot travel, wherever it lies."""
    package = path.parent if path.name == "__init__.py" else None
    folder = (package or path).parent
    return (
        name in sys.stdlib_module_names
        or name == "channelsim"
        or folder.name in ("site-packages", "dist-packages")
        or any(folder.glob("*.dist-info"))
        or bool(package and any(package.rglob(f"*{EXTENSION_SUFFIXES[-1]}")))
    )
