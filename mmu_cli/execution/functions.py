"""A user's Python function, which is only ever imported and called in a worker process."""

import contextlib
import functools
import importlib.util
import random
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.execution.failures import Failure
from mmu_cli.spec.faults import suggestion


@functools.cache
def load_function(folder: Path, reference: str) -> Callable[..., Any]:
    """The function that `file.py:function` names."""
    file, _, name = reference.rpartition(":")
    module = _module((folder / file).resolve())
    if not callable(function := getattr(module, name, None)):
        known = [key for key, value in vars(module).items() if callable(value)]
        raise BadInput(f"{folder / file} has no function {name!r}{suggestion(name, known)}")
    return function


@functools.cache
def _module(path: Path) -> ModuleType:
    if not path.is_file():
        raise BadInput(f"cannot read {path}: there is no such file")
    sys.dont_write_bytecode = True  # cached bytecode misses an edit made within the second
    sys.path.insert(0, str(path.parent))
    name = f"{path.stem}_{len(sys.modules)}" if path.stem in sys.modules else path.stem
    found = importlib.util.spec_from_file_location(name, path)
    assert found and found.loader
    module = sys.modules[name] = importlib.util.module_from_spec(found)
    try:
        with contextlib.chdir(path.parent):
            found.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise ModelFailed(f"importing {path} {_raised(error, path.parent)}") from None
    return module


def call_function(
    function: Callable[..., Any], arguments: Mapping[str, Any], folder: Path, seed: int
) -> Any:
    """What the function returns when it is called in the folder, or a `Failure`.

    Workers are copies of one process, so unseeded global generators would repeat each other.
    """
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        with contextlib.chdir(folder):
            return function(**arguments)
    except (Exception, SystemExit) as error:
        return Failure(f"it {_raised(error, folder)}", traceback.format_exc())


def _raised(error: BaseException, folder: Path) -> str:
    """The error, and the last line of the user's own that led to it."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != __file__ and not frame.filename.startswith("<")
    ]
    own = [frame for frame in frames if Path(frame.filename).parent == folder] or frames[:1]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"raised {type(error).__name__}: {error}{place}"
