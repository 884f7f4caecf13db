"""The one way to compile a function, with a cache that cannot go stale.

numba watches only a function's own file, so it would keep old code when a callee elsewhere
changes. The cache folder is therefore named for a hash of the packages that hold compiled code.
"""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., object])

PACKAGES = ("bmars", "gp", "methods", "problem", "sampling")

# Sums may be reordered, which lets them vectorise. Infinities and NaN keep their meaning.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}
COUNTED, UNCOUNTED = OPTIONS | {"_nrt": True}, OPTIONS | {"_nrt": False}  # references to arrays


@functools.cache
def cache_folder() -> Path:
    """Under NUMBA_CACHE_DIR or the user's cache; in a private temporary folder if neither works."""
    top = Path(__file__).parents[1]
    sources = sorted(path for package in PACKAGES for path in (top / package).rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("mmu"))
    folder = root / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return Path(_scratch().name)
    return folder


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="mmu-")


def compiled(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls, and keep the machine code for later processes."""
    config: Any = numba.config
    theirs, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder())
    try:
        jit = numba.njit(cache=True, no_cfunc_wrapper=True, **COUNTED | options)
        return cast(Function, jit(function))
    finally:
        config.CACHE_DIR = theirs


def compiled_in_place(function: Function) -> Function:
    """As `compiled`, for code that makes no array, and so need not count references to any."""
    return compiled(function, _nrt=False)


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls. With no wrapper, it compiles faster.

    Called from Python, it runs as plain Python.
    """
    return cast(Function, numba.extending.register_jitable(**COUNTED)(function))


def inlined(function: Function) -> Function:
    """Paste a function into its callers. numba optimises a callee again at each level above it."""
    return cast(Function, numba.njit(inline="always", **OPTIONS)(function))


def lean(function: Function) -> Function:
    """Compile a function that allocates nothing and that only compiled code may call.

    It keeps no reference counts, which otherwise cost more than the arithmetic of a small model.
    """
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**wrappers, **UNCOUNTED)(function))


def implements(generic: Callable[..., object], record: type) -> Callable[[Function], Function]:
    """Make compiled calls of `generic` run this function if their first argument is a `record`.

    Unlike a function passed as an argument, this leaves the caller cacheable. It is `lean`.
    """

    def register(function: Function) -> Function:
        @numba.extending.overload(generic, jit_options=UNCOUNTED, strict=False)
        def choose(first: object, *rest: object) -> Function | None:
            return function if getattr(first, "instance_class", None) is record else None

        return function

    return register
