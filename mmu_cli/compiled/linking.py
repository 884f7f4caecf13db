"""How compiled code is linked: to its callers, and to SciPy's BLAS and LAPACK.

numba optimises each function and makes its machine code, and then does both again within every
caller, at each level above it. A function that Python never calls can skip both, which halves the
time that a first command spends compiling.
"""

import re
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler, registry, types
from numba.extending import get_cython_function_address

ROUTINE = re.compile(rb"mmu\.(blas|lapack)\.(\w+)\.")


def routine_symbol(library: str, name: str) -> str:
    """The name by which compiled code calls a routine of SciPy's `blas` or `lapack`."""
    return f"mmu.{library}.{name}."


def bind_routines(code: bytes) -> None:
    """Say where each routine that this code names is. If it names none, SciPy is not imported."""
    for found in set(ROUTINE.findall(code)):
        library, name = (each.decode() for each in found)
        address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
        binding.add_symbol(routine_symbol(library, name), address)


class _LinkedOnly(codegen.JITCodeLibrary):
    """Code that is linked with its callees', but is neither optimised nor loaded."""

    def _optimize_functions(self, module: Any) -> None:
        """Only tidy what numba wrote, so that there is less to link."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """What numba asks to load a function's Python objects. These functions use none."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class _ForLinking(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _LinkedOnly(target.codegen(), "linked"), *others)


class Linked(registry.CPUDispatcher):
    """A function that only compiled code calls."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_ForLinking)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba would compile it anew for each constant that it is given, such as 0 or True."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


def stored_form(result: Any) -> tuple[Any, ...]:
    """What `restored` needs of a compiled function: numba's own state, and the symbols in it."""
    module = result.library._get_module_for_linking()
    symbols = (*module.functions, *module.global_variables)
    return {each.name for each in symbols if not each.is_declaration}, *result._reduce()


def restored(context: Any, symbols: set[str], library: Any, *rest: Any) -> Any:
    """The compiled function. Its bitcode is parsed only if a caller is compiled, and links to it.

    numba would parse it at once, which is most of the time that loading takes.
    """
    name, kind, (machine_code, bitcode) = library
    context.codegen()._engine._defined_symbols |= symbols
    bare = name, kind, (machine_code, binding.parse_assembly("").as_bitcode())
    result = compiler.CompileResult._rebuild(context, bare, *rest)
    result.library._get_module_for_linking = cache(partial(binding.parse_bitcode, bitcode))
    return result
