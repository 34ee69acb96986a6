"""Changes to Numba's compiler that halve a first run's wait. None changes a number."""

import gc
from typing import Any, ClassVar, Self

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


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

    own_flags: ClassVar[dict[str, bool]] = {}

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        # Set any earlier, they would make Numba compile a callee anew for each kind of caller.
        for name, value in self.own_flags.items():
            setattr(self.state.flags, name, value)
        return super().define_pipelines()


class RareStepCompiler(StepCompiler):
    own_flags: ClassVar = {"forceinline": False}


class DisjointStepCompiler(StepCompiler):
    """LLVM would test the arrays for overlap, and think that worth it only for long loops."""

    own_flags: ClassVar = {"noalias": True}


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
