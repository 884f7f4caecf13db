"""BLAS on one thread, so that results do not depend on the cores and workers do not multiply it."""

import functools
import importlib
import os

LIMITS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@functools.cache
def single_threaded_blas(*modules: str) -> None:
    """Import numpy and scipy's BLAS, or only the modules named, with the limits that they read.

    The environment is then put back, for the sake of users' own programs.
    """
    theirs = {name: os.environ[name] for name in LIMITS if name in os.environ}
    os.environ.update(dict.fromkeys(LIMITS, "1"))
    try:
        for module in modules or ("numpy", "scipy.linalg"):
            importlib.import_module(module)
    finally:
        for name in LIMITS:
            del os.environ[name]
        os.environ.update(theirs)
