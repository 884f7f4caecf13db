"""A function that has no file, such as one from a notebook, as plain data that can be hashed.

The description holds its code, and the values that it can reach: its defaults, its closure, and the
globals that it names. Users' own functions and classes among those are described in turn. An
installed library is known by its name alone.
"""

import functools
import hashlib
import sys
import sysconfig
from array import array
from collections import deque
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

LIBRARY_FOLDERS = ("stdlib", "purelib", "platlib")
# Values of these types have no attributes to go by, and their `repr` says all that they hold.
KNOWN_BY_REPR = (
    Path,
    bytes,
    bytearray,
    array,
    complex,
    Decimal,
    range,
    slice,
    date,
    timedelta,
    np.generic,
)


def described(value: Any, within: tuple[int, ...] = ()) -> object:
    """Data that changes when the value does. `within` are the ids of the values that hold it."""
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in within:
        return "itself"
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, KNOWN_BY_REPR):
        return repr(value)
    return [described(part, (*within, id(value))) for part in _parts(value)]


def _parts(value: Any) -> Iterator[object]:
    """What a value is made of, as far as that can change a result."""
    if isinstance(value, list | tuple | deque):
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
    elif hasattr(value, "to_dict") and hasattr(value, "to_numpy"):  # a pandas table or column
        yield from (value.to_numpy(), [each.to_numpy() for each in value.axes])
    elif isinstance(value, np.ndarray):
        yield value.tolist()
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
    """What pickling would keep of it, if it can be pickled."""
    try:
        return instance.__getstate__()
    except TypeError:
        return None


def _is_users(module: str | None) -> bool:
    """Whether a module is a script, a notebook or a user's file, and not an installed library."""
    if module == "__main__" or module not in sys.modules:
        return True
    file = getattr(sys.modules[module], "__file__", None)
    folders = (sysconfig.get_path(name) for name in LIBRARY_FOLDERS)
    return file is not None and not any(Path(file).is_relative_to(each) for each in folders)
