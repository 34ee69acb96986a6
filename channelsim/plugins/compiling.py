"""Compiling a plug-in's methods, with the checks that the package's own kernels go without."""

from collections.abc import Callable
from typing import Any

from numba.core import compiler, ir, types
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.typed_passes import NopythonTypeInference
from numba.extending import register_jitable

from channelsim.plugins.local_modules import settle

_NARROW_TO_WIDE = types.Boolean, types.Integer, types.Float, types.Complex


def user_step(function: Callable[..., Any]) -> Any:
    """Mark a plug-in's method as a step. Its indices are checked, and it may create arrays."""
    settle(function)
    options = {"boundscheck": True, "_nrt": True, "no_cfunc_wrapper": True}
    return register_jitable(pipeline_class=_CheckedCompiler, **options)(function)


class NarrowingError(Exception):
    """A value would be cut to fit an attribute. Numba would bury a NumbaError in a long report."""


def _width(kind: Any) -> int:
    if isinstance(kind, types.IntegerLiteral) and kind.literal_value in (0, 1):
        return 0
    return next((i for i, family in enumerate(_NARROW_TO_WIDE) if isinstance(kind, family)), 0)


@register_pass(mutates_CFG=False, analysis_only=True)
class _RefuseNarrowing(AnalysisPass):  # type: ignore[misc]
    _name = "channelsim_refuse_narrowing"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for store in block.find_insts(ir.SetAttr):
                owner, value = state.typemap[store.target.name], state.typemap[store.value.name]
                if not isinstance(owner, types.Record):
                    continue
                if _width(value) > _width(held := owner.typeof(store.attr)):
                    raise NarrowingError(
                        f"in line {store.loc.line}, self.{store.attr} is given a {value}, which "
                        f"the {held} that it starts as cannot hold; start it as, say, 0.0"
                    )
        return False


class _CheckedCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """Numba's usual pipeline, with the check added after type inference."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_RefuseNarrowing, NopythonTypeInference)
        passes.finalize()
        return [passes]
