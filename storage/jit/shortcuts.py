"""The steps of Numba's compiler that we replace with quicker ones, while a kernel is compiled.

Each depends on Numba's internals, so it stays only if it saves two seconds of a first `train`.
"""

import contextlib
import gc
import inspect
from collections.abc import Iterator
from typing import Any

from numba import _dynfunc
from numba.core import codegen, types
from numba.core.cpu import CPUContext
from numba.core.registry import cpu_target


@contextlib.contextmanager
def making_parts() -> Iterator[None]:
    """Hold the compiler's lock around this, so that a program's own use of Numba never sees it."""
    cpu_target.target_context.refresh()
    replacements = [
        (cpu_target.target_context.codegen(), "_library_class", _Part),
        (CPUContext, "get_executable", _stand_in),
        (types.Function, "get_call_type", _call_type),
    ]
    with contextlib.ExitStack() as undoing:
        for owner, name, value in replacements:
            undoing.callback(setattr, owner, name, inspect.getattr_static(owner, name))
            setattr(owner, name, value)
        # The compiler makes many objects that live until it ends. To trace them often is waste.
        undoing.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(200_000, 20, 20)
        yield


class _Part(codegen.JITCodeLibrary):
    """LLVM code that is only ever linked into another library."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _stand_in(_: Any, library: Any, description: Any, environment: Any) -> Any:
    """Numba finds a part by its entry point, which nothing calls."""
    module, name = description.lookup_module(), description.qualname
    return _dynfunc.make_function(module, name, "", 0, environment, (library,))


_numbas_call_type = types.Function.get_call_type
_answers: dict[Any, Any] = {}


def _is_operator(value: Any) -> bool:
    return inspect.isbuiltin(value) and value.__module__ == "_operator"


def _call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Arithmetic and indexing are typed once, not by a trial of every overload at every use."""
    indexes = getattr(function.typing_key, "__name__", "") in ("getitem", "setitem")
    operands = arguments[1:] if indexes and isinstance(arguments[0], types.Array) else arguments
    if not (_is_operator(function.typing_key) and all(map(_is_numeric, operands))):
        return _numbas_call_type(function, context, arguments, keywords)
    if (key := (function, *arguments)) not in _answers:
        _answers[key] = _numbas_call_type(function, context, arguments, keywords)
    return _answers[key]


def _is_numeric(kind: Any) -> bool:
    members = kind if isinstance(kind, types.BaseTuple) else [kind]
    return all(isinstance(member, types.Number | types.Boolean) for member in members)
