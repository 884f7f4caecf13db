"""The ways to compile a function with numba. All compiled code goes through one of them."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from mmu_cli.compiled.cache import MachineCode
from mmu_cli.compiled.linking import Linked

Function = TypeVar("Function", bound=Callable[..., object])


# Sums may be reordered, which lets them vectorise. Infinities and NaN keep their meaning.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "forceinline": False,  # or a callee would inherit it
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}
COUNTED, UNCOUNTED = OPTIONS | {"_nrt": True}, OPTIONS | {"_nrt": False}  # references to arrays
LINKED = UNCOUNTED | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "nopython": True}


def compiled(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls, and keep the machine code for later processes."""
    dispatcher = numba.njit(no_cfunc_wrapper=True, **COUNTED | options)(function)
    dispatcher._cache = MachineCode(function)
    return cast(Function, dispatcher)


def compiled_in_place(function: Function) -> Function:
    """As `compiled`, for code that makes no array, and so need not count references to any."""
    return compiled(function, _nrt=False)


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls. With no wrapper, it compiles faster.

    Called from Python, it runs as plain Python.
    """
    return cast(Function, numba.extending.register_jitable(**COUNTED)(function))


def lean(function: Function, **options: bool) -> Function:
    """As `inner`, for a function that allocates nothing.

    It keeps no reference counts, which otherwise cost more than the arithmetic of a small model.
    """
    return cast(Function, _Lean(function, options))


class _Lean:
    """To Python it is the plain function. Its dispatcher is made only if a caller is compiled."""

    def __init__(self, function: Callable[..., object], options: dict[str, bool]) -> None:
        functools.update_wrapper(self, function)
        self._function, self._options = function, options

    def __call__(self, *arguments: object) -> object:
        return self._function(*arguments)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        self._dispatcher = Linked(self._function, LINKED | self._options)  # the type's is weak
        return numba.typeof(self._dispatcher)


def inlined(function: Function) -> Function:
    """As `lean`, and pasted into its callers."""
    return lean(function, forceinline=True)
