"""BLAS on one thread, so that results do not depend on the cores and workers do not multiply it."""

import ctypes
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

import numpy  # noqa: F401 (only a library that is loaded can be limited)
from threadpoolctl import threadpool_limits


def single_threaded_blas() -> threadpool_limits:
    """Limit numpy's and SciPy's BLAS: from now on or, used in a `with`, until the block ends."""
    _load_scipys_blas()
    return threadpool_limits(1)


def _load_scipys_blas() -> None:
    """Without importing `scipy.linalg`, which takes 0.15 s and which several commands never use."""
    package = find_spec("scipy")
    assert package and package.origin
    wrapper = PathFinder.find_spec("cython_blas", [str(Path(package.origin).with_name("linalg"))])
    assert wrapper
    ctypes.CDLL(wrapper.origin)
