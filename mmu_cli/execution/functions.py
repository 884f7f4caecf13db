"""A user's Python function, which is only ever imported and called in a worker process.

One worker may serve reality, the simulator and a method. Each is imported in a namespace of its
own, so that none sees another's modules, even where they have the same name or are the same file.
"""

import contextlib
import functools
import importlib.util
import inspect
import os
import random
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.execution.dependencies import is_installed
from mmu_cli.execution.runs import Failure
from mmu_cli.spec.faults import suggestion
from mmu_cli.spec.models import Code
from mmu_cli.spec.study import Spec

Function = Callable[..., Any]


@contextlib.contextmanager
def loaded(spec: Spec, code: Code) -> Iterator[Function]:
    """The code's function. Within the block its modules are in place, and its files tracked."""
    sys.dont_write_bytecode = True  # cached bytecode misses an edit made within the second
    with spec.version_of(code).watching():
        if callable(code.python):
            yield code.python
        else:
            namespace = _namespace(spec.folder, code.python_file, type(code))
            with namespace.entered():
                yield namespace.function(str(code.python).rpartition(":")[2])


def call_function(function: Function, arguments: Mapping[str, Any], folder: Path, seed: int) -> Any:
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


def parameters_of(function: Function) -> tuple[Mapping[str, inspect.Parameter], bool]:
    """The function's named parameters, and whether it takes any others too."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # a compiled function may not say
        return {}, False
    return parameters, any(each.kind == each.VAR_KEYWORD for each in parameters.values())


class _Modules:
    """Tells the user's modules in `sys.modules` from the installed ones, which all models share."""

    def __init__(self) -> None:
        self._shared = {"__main__"}
        self._users: set[str] = set()
        self._count = 0  # while there are so many modules, none is new

    def take_users(self) -> dict[str, ModuleType]:
        if len(sys.modules) != self._count:
            others = sys.modules.keys() - self._shared
            self._users = {name for name in others if _is_users(sys.modules[name])}
            self._shared |= others - self._users
        return {name: sys.modules.pop(name) for name in self._users if name in sys.modules}

    def put_back(self, modules: Mapping[str, ModuleType]) -> None:
        sys.modules.update(modules)
        self._users, self._count = set(modules), len(sys.modules)


_MODULES = _Modules()


@dataclass
class _Namespace:
    """The user's modules that one file has imported, and its `sys.path`."""

    file: Path
    path: list[str]
    modules: dict[str, ModuleType] = field(default_factory=dict)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def function(self, name: str) -> Function:
        if not callable(function := getattr(self._module, name, None)):
            known = [key for key, value in vars(self._module).items() if callable(value)]
            raise BadInput(f"{self.file} has no function {name!r}{suggestion(name, known)}")
        return function

    def _swap(self) -> None:
        """Exchange what is kept here with what the interpreter has."""
        ours, self.modules = self.modules, _MODULES.take_users()
        _MODULES.put_back(ours)
        sys.path[:], self.path = self.path, sys.path[:]
        for entry in self.path:
            if not os.path.isabs(entry):  # noqa: PTH117 - it stood for a folder of theirs
                sys.path_importer_cache.pop(entry, None)

    @functools.cached_property
    def _module(self) -> ModuleType:
        stem, folder = self.file.stem, self.file.parent
        name = f"{stem}_{len(sys.modules)}" if stem in sys.modules else stem
        found = importlib.util.spec_from_file_location(name, self.file)
        assert found and found.loader
        module = sys.modules[name] = importlib.util.module_from_spec(found)
        try:
            with contextlib.chdir(folder):
                found.loader.exec_module(module)
        except (Exception, SystemExit) as error:
            del sys.modules[name]
            raise ModelFailed(f"importing {self.file} {_raised(error, folder)}") from None
        return module


@functools.cache
def _namespace(home: Path, name: str, role: type[Code]) -> _Namespace:
    file = (home / name).resolve()
    return _Namespace(file, [str(file.parent), *sys.path])


def _is_users(module: object) -> bool:
    """A package without an `__init__.py` has no file, only folders."""
    names = getattr(module, "__dict__", {})
    places = [names["__file__"]] if names.get("__file__") else names.get("__path__", ())
    return any(Path(place).is_absolute() and not is_installed(place) for place in places)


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
