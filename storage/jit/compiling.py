"""Compiling a kernel with no wasted work.

Numba wraps, optimizes and generates machine code for every function, its own `min` and `np.empty`
included. A caller then links the callee's LLVM module, and does it all again. Here each function
is only translated to LLVM, as a *part*. A kernel that Python calls links its parts, gets a
wrapper, and is optimized once.

This file and shortcuts.py use Numba's internals, which is why its version has an upper bound.
"""

import contextlib
import functools
import logging
import multiprocessing
import os
import pickle
import pkgutil
from pathlib import Path
from typing import Any

from numba.core import codegen, compiler, config, serialize, sigutils, types, typing
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.targetconfig import ConfigStack

from storage.jit import cache
from storage.jit.shortcuts import making_parts

Types = tuple[Any, ...]

# A fork waits for another thread's compilation, which would never end in the child.
os.register_at_fork(
    before=global_compiler_lock.acquire,
    after_in_parent=global_compiler_lock.release,
    after_in_child=global_compiler_lock.release,
)


class Kernel(CPUDispatcher):
    """A function with Numba's `options`. A `merged` one is inlined, and takes its caller's."""

    def __init__(self, function: Any, merged: bool, options: dict[str, Any]) -> None:
        self._options = {"nopython": True, **options}
        unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=self._options | unwrapped)
        self._merged = merged
        self._parts: dict[Any, Any] = {}

    def __reduce__(self) -> Any:
        return pkgutil.resolve_name, (f"{self.__module__}:{self.__qualname__}",)

    def compile(self, signature: Any) -> Any:
        """The entry point for Python's calls with these types."""
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        if arguments not in self.overloads:
            variant = repr((arguments, self._options, config.BOUNDSCHECK, config.OPT))
            source = Path(self.__code__.co_filename)
            entry = cache.CachedCode(source, self.__name__, variant, cpu_features())
            if not self._load(arguments, entry):
                with entry.locked(), global_compiler_lock:
                    if not self._load(arguments, entry):
                        _announce()
                        entry.write(self._build(arguments))
        return self.overloads[arguments].entry_point

    def _load(self, arguments: Types, entry: cache.CachedCode) -> bool:
        if code := entry.read():
            # The code names its arguments' classes, and one may have moved since.
            with global_compiler_lock, contextlib.suppress(ImportError, AttributeError):
                if arguments not in self.overloads:
                    self.targetctx.refresh()
                    loaded = compiler.CompileResult._rebuild(self.targetctx, *pickle.loads(code))
                    self.add_overload(loaded)
        return arguments in self.overloads

    def _build(self, arguments: Types) -> bytes:
        with making_parts():
            part = self._part(arguments)
        context, library = part.target_context, _Whole(part)
        with context.push_code_library(library):
            context.create_cpython_wrapper(
                library, part.fndesc, part.environment, part.call_helper, release_gil=True
            )
        entry_point = context.get_executable(library, part.fndesc, part.environment)
        whole = part._replace(library=library, entry_point=entry_point)
        self.add_overload(whole)
        return serialize.dumps(whole._reduce())

    def get_call_template(self, arguments: Types, keywords: dict[str, Any]) -> Any:
        """Numba asks this for a call from a kernel. A constant gets no version of its own."""
        parameters, folded = self.fold_argument_types(arguments, keywords)
        signature = self._part(tuple(map(types.unliteral, folded))).signature
        template = typing.make_concrete_template(self.__name__, self.__name__, [signature])
        return template, parameters, signature.args, {}

    def get_overload(self, arguments: Types) -> Any:
        return self._part(tuple(arguments)).entry_point

    def _part(self, arguments: Types) -> Any:
        caller = ConfigStack.top_or_none()
        counts_references = self.targetoptions.get("_nrt", caller.nrt if caller else True)
        key = arguments, counts_references, bool(caller and caller.fastmath)
        if key not in self._parts:
            with self._compiling_counter:
                part = self._compiler.compile(arguments, None)
            if self._merged:
                function = part.library.get_function(part.fndesc.llvm_func_name)
                function.add_function_attribute("alwaysinline")
            self._parts[key] = part
        return self._parts[key]


class _Whole(codegen.JITCodeLibrary):
    """A kernel with all its parts. The only module that is added to it is its wrapper."""

    def __init__(self, part: Any) -> None:
        super().__init__(part.library.codegen, part.library.name)
        self.enable_object_caching()
        self._counts_references = part.target_context.enable_nrt
        part.library._ensure_finalized()
        self._final_module.link_in(part.library._final_module, preserve=True)

    def _optimize_functions(self, module: Any) -> None:
        """A wrapper is long, and its time goes in calls to Python that no optimizing shortens."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")

    def _optimize_final_module(self) -> None:
        # Counts of references are pruned after each round. Until then they hinder vectorizing.
        for level in (1, config.OPT) if self._counts_references else (config.OPT,):
            passes, builder = self._codegen._module_pass_manager(opt=level)
            passes.run(self._final_module, builder)


@functools.cache
def cpu_features() -> frozenset[str]:
    """What compiled code may ask of the CPU. With a full list, the model only guides its tuning."""
    _, model, features = cpu_target.target_context.codegen().magic_tuple()
    needed = {feature for feature in features.split(",") if feature.startswith("+")}
    if model != "generic" and (config.CPU_FEATURES is not None or not needed):
        needed.add(model)
    return frozenset(needed)


@functools.cache
def _announce() -> None:
    """Say once why a first run is slow. A program that set up no logging sees only warnings."""
    cache.prune()
    log = logging.getLogger("mtflows")
    heard = log.handlers or log.isEnabledFor(logging.INFO) or multiprocessing.parent_process()
    log.log(logging.INFO if heard else logging.WARNING, "Compiling kernels. Later runs reuse them.")
