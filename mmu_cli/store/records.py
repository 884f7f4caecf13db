"""Any frozen record to and from an HDF5 group, guided by its type hints.

An array is a dataset. A record or tuple that holds arrays is a group. A number or a text is an
attribute, and so, as JSON, is anything else that holds no array. None is left out.
Everything goes by the names of `format.py`.
"""

import functools
import importlib
import inspect
import json
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Union, cast, get_args, get_origin, get_type_hints

import h5py
import numpy as np
from h5py import h5d, h5o, h5s
from pydantic import ConfigDict, TypeAdapter

from mmu_cli.store.dimensions import Labelled, Lengths, write_arrays
from mmu_cli.store.format import HOMES, MIGRATIONS, is_named, stored_field, stored_name

SCALARS = (str, int, float, bool)


def write_record(group: h5py.Group, record: Any, above: Lengths | None = None) -> None:
    """Fill an empty group with a dataclass's fields. It inherits the dimensions `above`."""
    kind = record.__class__
    group.attrs["record_type"] = stored_name(kind)
    entries = {
        stored_field(kind, name): (getattr(record, name), hint)
        for name, hint in _field_hints(kind).items()
    }
    _write_entries(group, entries, above)


def read_record(group: h5py.Group, kind: Any) -> Any:
    """The record that `write_record` stored in a group.

    `kind` is its class, a base class whose fields alone are wanted, or a union. A field that the
    file lacks is None if it may be, and else has its default.
    """
    chosen = _class_of(group.attrs["record_type"], kind)
    values = {}
    for each in fields(chosen):
        name, hint = stored_field(chosen, each.name), _field_hints(chosen)[each.name]
        has_default = each.default is not MISSING or each.default_factory is not MISSING
        if not has_default or NoneType in get_args(hint) or _is_there(group, name, hint):
            values[each.name] = _read(group, name, hint)
    migration = MIGRATIONS.get(stored_name(chosen))
    if migration and group.file.attrs["format_version"] == 1:
        values = migration(values)
    return chosen(**values)


def _class_of(stored: str, kind: Any) -> Any:
    for name, module in HOMES.items():
        if is_named(name, stored):
            importlib.import_module(module)
    is_open = inspect.isabstract(kind)  # an extension point, such as an emulator's surface
    choices = kind.__subclasses__() if is_open else _choices(kind)
    if len(choices) == 1 and not is_open:
        return choices[0]
    for choice in choices:
        if is_named(choice.__name__, stored):
            return choice
    raise KeyError(stored)


def _write_entries(
    group: h5py.Group, entries: Mapping[str, tuple[Any, Any]], above: Lengths | None
) -> None:
    """A group's own arrays come first, so that their dimensions keep their plain names."""
    arrays, nested = {}, []
    for name, (value, hint) in entries.items():
        if value is None:
            continue
        given = _choices(hint)[0]
        if hint in SCALARS:
            group.attrs[name] = hint(value)
        elif not _holds_arrays(hint):
            text = _json(hint).dump_json((value,), warnings=False, fallback=_number)
            group.attrs[name] = json.dumps(_renamed(json.loads(text)[0], hint, to_stored=True))
        elif is_dataclass(value) or get_origin(given) is tuple:
            nested.append((group.create_group(name), value, given))
        else:
            named = getattr(given, "__metadata__", None)
            arrays[name] = Labelled(named or ("axis",) * np.ndim(value), value)
    lengths = write_arrays(group, arrays, above)
    for child, value, given in nested:
        if is_dataclass(value):
            write_record(child, value, lengths)
        else:
            _write_tuple(child, value, given, lengths)


def _write_tuple(group: h5py.Group, items: tuple[Any, ...], hint: Any, above: Lengths) -> None:
    group.attrs["length"] = len(items)
    hints = _item_hints(hint, len(items))
    entries = {key: (item, hints[key]) for key, item in zip(hints, items, strict=True)}
    _write_entries(group, entries, above)


def _read(group: h5py.Group, name: str, hint: Any) -> Any:
    if NoneType in get_args(hint) and not _is_there(group, name, hint):
        return None
    if hint in SCALARS:
        return hint(group.attrs[name])
    if not _holds_arrays(hint):
        data = _renamed(json.loads(group.attrs[name]), hint, to_stored=False)
        return _json(hint).validate_json(json.dumps([data]))[0]
    found = h5o.open(group.id, name.encode())
    if isinstance(found, h5d.DatasetID):
        return _array(found)
    entry, given = h5py.Group(found), _choices(hint)[0]
    if get_origin(given) is tuple:
        hints = _item_hints(given, entry.attrs["length"])
        return tuple(_read(entry, key, each) for key, each in hints.items())
    return read_record(entry, hint)


def _array(dataset: h5d.DatasetID) -> Any:
    """Three times as quick as through `h5py.Dataset`, for the small ones that are most."""
    values = np.empty(dataset.shape, dataset.dtype)
    dataset.read(h5s.ALL, h5s.ALL, values)
    return values[()]


def _is_there(group: h5py.Group, name: str, hint: Any) -> bool:
    return name in (group if _holds_arrays(hint) else group.attrs)


def _renamed(data: Any, hint: Any, to_stored: bool) -> Any:
    """JSON data with each record's fields under their stored names, or back under the code's."""
    kind = _choices(hint)[0]
    if isinstance(data, list) and get_origin(kind) is tuple:
        hints = _item_hints(kind, len(data)).values()
        return [_renamed(item, each, to_stored) for item, each in zip(data, hints, strict=True)]
    if isinstance(data, dict) and get_origin(kind) is dict:
        return {key: _renamed(item, get_args(kind)[1], to_stored) for key, item in data.items()}
    if not (isinstance(data, dict) and isinstance(kind, type) and is_dataclass(kind)):
        return data
    renamed = dict(data)
    for name, each in _field_hints(kind).items():
        old, new = (name, stored_field(kind, name))[:: 1 if to_stored else -1]
        if old in data:
            renamed[new] = _renamed(renamed.pop(old), each, to_stored)
    return renamed


@functools.cache
def _field_hints(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    return {field.name: hints[field.name] for field in fields(kind)}


def _item_hints(hint: Any, length: int) -> dict[str, Any]:
    hints = get_args(hint)
    return {str(item): hints[0 if hints[-1] is ... else item] for item in range(length)}


def _choices(hint: Any) -> list[Any]:
    is_union = get_origin(hint) in (Union, UnionType)
    return [each for each in get_args(hint) if each is not NoneType] if is_union else [hint]


@functools.cache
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
