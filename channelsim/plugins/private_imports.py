"""Running a plug-in's file with its own modules, in a package that nothing else imports."""

import builtins
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType
from typing import Any

from channelsim.core.jit import never_cache
from channelsim.plugins.local_modules import LocalModule

_PREFIX = "channelsim_plugin_"


class PrivatePackage:
    """Here `import helper` means this package's own copy, so that no two versions of it meet."""

    def __init__(self, tag: str, modules: Iterable[LocalModule]) -> None:
        never_cache(_PREFIX)
        name = _PREFIX + tag
        self._name, self._modules = name, {f"{name}.{own.name}": own for own in modules}
        self._builtins = vars(builtins) | {"__import__": self._import}
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = []
        if self._modules:
            sys.meta_path.insert(0, self)

    def run_file(self, source: bytes, file: str) -> ModuleType:
        module = ModuleType(f"{self._name}.__plugin__")
        module.__package__ = self._name
        sys.modules[module.__name__] = module  # Dataclasses and Numba look their module up.
        self.run(source, file, module)
        return module

    def run(self, source: bytes, file: str, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        exec(compile(source, file, "exec"), vars(module))

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if (own := self._modules.get(name)) is None:
            return None
        loader = SourceFileLoader(name, own.file)
        vars(loader)["exec_module"] = lambda module: self.run(own.source, own.file, module)
        folders = [str(own.folder)] if own.folder else None
        return spec_from_file_location(
            name, own.file, loader=loader, submodule_search_locations=folders
        )

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        # C code, such as pickle's, passes a list, and then looks for the plain name.
        if not level and fromlist != [] and f"{self._name}.{name.split('.')[0]}" in self._modules:
            globals, level = {"__package__": self._name}, 1
        return builtins.__import__(name, globals, locals, fromlist, level)
