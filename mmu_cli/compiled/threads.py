"""BLAS on one thread, so that results do not depend on the cores and workers do not multiply it."""

import importlib

from threadpoolctl import threadpool_limits


def single_threaded_blas() -> threadpool_limits:
    """Limit numpy's and SciPy's BLAS: from now on or, used in a `with`, until the block ends."""
    importlib.import_module("scipy.linalg")  # only a library that is loaded can be limited
    return threadpool_limits(1)
