"""Changes to Numba's compiler that halve a first run's wait. None changes a number."""

import gc
from typing import Any, Self

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import models, register_model


class _PassedWhole(models.TupleModel):  # type: ignore[misc]
    """A tuple as one argument. Numba would take a `Radio` apart into a hundred, for each call."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, _builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


@register_model(types.NamedTuple)  # type: ignore[untyped-decorator]
def _tuple_model(manager: Any, kind: Any) -> Any:
    is_ours = kind.instance_class.__module__.startswith("channelsim.")
    return (_PassedWhole if is_ours else models.TupleModel)(manager, kind)


class _LinkedOnly(JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimised and made executable only as a part of the kernels that call it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, _name: str) -> int:
        return 0

    @property
    def codegen(self) -> Self:
        """Numba would `set_env` there, at an address in the machine code."""
        return self

    def set_env(self, *_: Any) -> None:
        pass


class StepCompiler(Compiler):  # type: ignore[misc]
    """Numba would make machine code of a step anew for each step that it is nested in."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Compiling makes millions of objects, which the garbage collector would scan over and over."""

    def compile_extra(self, function: Any) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()
