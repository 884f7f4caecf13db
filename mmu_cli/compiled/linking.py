"""Compile a function only as far as its callers need: to code that they link in.

numba optimises each function and makes its machine code, and then does both again within every
caller, at each level above it. A function that Python never calls can skip both, which halves the
time that a first command spends compiling.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler


class _LinkedOnly(codegen.JITCodeLibrary):
    """Code that is linked with its callees', but is neither optimised nor loaded."""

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


class ForLinking(compiler.Compiler):
    """A `pipeline_class` for numba."""

    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _LinkedOnly(target.codegen(), "linked"), *others)
