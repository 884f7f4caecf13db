"""Any frozen record to and from an HDF5 group, guided by its type hints.

An array is a dataset. A record or tuple that holds arrays is a group. A number or a text is an
attribute, and so, as JSON, is anything else that holds no array. None is left out.
"""

import functools
import inspect
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Union, cast, get_args, get_origin, get_type_hints

import h5py
import numpy as np
from pydantic import ConfigDict, TypeAdapter

from mmu_cli.store.dimensions import Labelled, write_arrays

SCALARS = (str, int, float, bool)


def write_record(group: h5py.Group, record: Any) -> None:
    group.attrs["record_type"] = type(record).__name__
    hints = _field_hints(record.__class__)
    _write_entries(group, {name: (getattr(record, name), hints[name]) for name in hints})


def read_record(group: h5py.Group, kind: Any) -> Any:
    """`kind` is a record's class, a base class whose fields alone are wanted, or a union."""
    choices = {each.__name__: each for each in _choices(kind)}
    chosen = choices.get(group.attrs["record_type"], _choices(kind)[0])
    return chosen(**{name: _read(group, name, hint) for name, hint in _field_hints(chosen).items()})


def _write_entries(group: h5py.Group, entries: Mapping[str, tuple[Any, Any]]) -> None:
    """A group's own arrays come first, so that their dimensions keep their plain names."""
    arrays, nested = {}, []
    for name, (value, hint) in entries.items():
        if value is None:
            continue
        given = _choices(hint)[0]
        if hint in SCALARS:
            group.attrs[name] = hint(value)
        elif not _holds_arrays(hint):
            listed = _json(hint).dump_json((value,), warnings=False, fallback=_number)
            group.attrs[name] = listed[1:-1].decode()
        elif is_dataclass(value) or get_origin(given) is tuple:
            nested.append((group.create_group(name), value, given))
        else:
            named = getattr(given, "__metadata__", None)
            arrays[name] = Labelled(named or ("axis",) * np.ndim(value), value)
    write_arrays(group, arrays)
    for child, value, given in nested:
        if is_dataclass(value):
            write_record(child, value)
        else:
            _write_tuple(child, value, given)


def _write_tuple(group: h5py.Group, items: tuple[Any, ...], hint: Any) -> None:
    group.attrs["length"] = len(items)
    hints = _item_hints(hint, len(items))
    _write_entries(group, dict(zip(hints, zip(items, hints.values(), strict=True), strict=True)))


def _read(group: h5py.Group, name: str, hint: Any) -> Any:
    if NoneType in get_args(hint) and name not in (group if _holds_arrays(hint) else group.attrs):
        return None
    if hint in SCALARS:
        return hint(group.attrs[name])
    if not _holds_arrays(hint):
        return _json(hint).validate_json(f"[{group.attrs[name]}]")[0]
    entry, given = group[name], _choices(hint)[0]
    if isinstance(entry, h5py.Dataset):
        return entry[()]
    if get_origin(given) is tuple:
        hints = _item_hints(given, entry.attrs["length"])
        return tuple(_read(entry, key, each) for key, each in hints.items())
    return read_record(entry, hint)


@functools.cache
def _field_hints(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    return {field.name: hints[field.name] for field in fields(kind)}


def _item_hints(hint: Any, length: int) -> dict[str, Any]:
    hints = get_args(hint)
    return {str(item): hints[0 if hints[-1] is ... else item] for item in range(length)}


def _choices(hint: Any) -> list[Any]:
    if inspect.isabstract(hint):  # an extension point, such as an emulator's surface
        return hint.__subclasses__()
    is_union = get_origin(hint) in (Union, UnionType)
    return [each for each in get_args(hint) if each is not NoneType] if is_union else [hint]


def _holds_arrays(hint: Any) -> bool:
    if get_origin(hint) is Annotated:
        return _holds_arrays(get_args(hint)[0])
    if is_dataclass(hint):
        return any(map(_holds_arrays, _field_hints(cast(Any, hint)).values()))
    if origin := get_origin(hint):
        return _holds_arrays(origin) or any(map(_holds_arrays, get_args(hint)))
    return hint is np.ndarray or inspect.isabstract(hint) or _is_array_alias(hint)


def _is_array_alias(hint: Any) -> bool:
    """On Python 3.12 and later, numpy may define `NDArray` with a `type` statement."""
    return get_origin(getattr(hint, "__value__", None)) is np.ndarray


@functools.cache
def _json(hint: Any) -> TypeAdapter[Any]:
    """Wrapped in a tuple, because a record cannot be given a configuration of its own."""
    return TypeAdapter(tuple[hint], config=ConfigDict(ser_json_inf_nan="constants"))


def _number(value: np.generic) -> object:
    return value.item()
