"""A function that has no file, such as one from a notebook, as plain data that can be hashed.

The description holds its code, and the values that it can reach: its defaults, its closure, and the
globals that it names. Users' own functions and classes among those are described in turn. An
installed library is known by its name alone.
"""

import functools
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
PICKLE_PROTOCOL = 4


def described(value: Any, seen: dict[int, tuple[object, str]] | None = None) -> object:
    """Data that changes when the value does.

    `seen` has each value met so far, by id, with its hash, so that none is described twice.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Path | bytes | complex | np.generic):
        return repr(value)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    seen = {} if seen is None else seen
    if id(value) not in seen:
        seen[id(value)] = value, "itself"
        parts = [described(part, seen) for part in _parts(value)]
        seen[id(value)] = value, hashlib.sha256(repr(parts).encode()).hexdigest()
    return seen[id(value)][1]


def _parts(value: Any) -> Iterator[object]:
    """What a value is made of, as far as that can change a result."""
    if isinstance(value, list | tuple):
        yield from value
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
    elif isinstance(value, ModuleType):
        yield value.__name__
        yield _is_users(value.__name__) and Path(str(value.__file__)).read_bytes()
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, staticmethod | classmethod | property):
        yield value.fget if isinstance(value, property) else value.__func__
    elif isinstance(value, type):
        yield value.__qualname__
        if _is_users(value.__module__):
            yield value.__bases__
            yield {name: each for name, each in vars(value).items() if _is_member(name, each)}
    elif isinstance(value, FunctionType):
        yield from _function_parts(value)
    elif hasattr(value, "__wrapped__"):  # as by a cache or a compiler
        yield value.__wrapped__
    elif hasattr(value, "axes") and hasattr(value, "to_numpy"):  # a pandas table or column
        yield from (value.to_numpy(), [each.to_numpy() for each in value.axes])
    elif isinstance(value, np.ndarray):
        yield from (value.dtype.str, value.shape)
        yield value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).digest()
    else:
        yield from (type(value), getattr(value, "__name__", None), _state(value))


def _function_parts(function: FunctionType) -> Iterator[object]:
    if not _is_users(function.__module__):
        yield from (function.__qualname__, getattr(function, "__wrapped__", None))
        return
    names = sorted(set(_names(function.__code__)) & function.__globals__.keys())
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    yield {name: function.__globals__[name] for name in names}
    yield [cell.cell_contents for cell in function.__closure__ or ()]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_member(name: str, member: object) -> bool:
    return not name.startswith("__") or isinstance(member, FunctionType)


def _state(instance: object) -> object:
    """What pickling would keep of it, if it can be pickled. Its items come as iterators."""
    try:
        recipe = instance.__reduce_ex__(PICKLE_PROTOCOL)
    except (TypeError, RuntimeError):
        return getattr(instance, "__dict__", None)
    return [list(each) if isinstance(each, Iterator) else each for each in recipe]


def _is_users(module: str | None) -> bool:
    """Whether a module is a script, a notebook or a user's file, and not an installed library."""
    if module == "__main__" or module not in sys.modules:
        return True
    file = getattr(sys.modules[module], "__file__", None)
    if file is None or LIBRARY_FOLDERS & set(Path(file).parts):
        return False
    return not Path(file).is_relative_to(sysconfig.get_path("stdlib"))
