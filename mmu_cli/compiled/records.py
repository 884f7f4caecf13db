"""Hand NamedTuples of arrays to compiled code by address.

numba passes a tuple field by field and counts a reference to each array in it. For a model of a
hundred arrays that costs more than its arithmetic, and doubles the time to compile. So a record is
laid out in memory once, and compiled code reads only the fields that it uses. It never changes one.
"""

import operator
import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate, infer_getattr

from mmu_cli.compiled.decorators import compiled_in_place

Class = TypeVar("Class", bound=type)


def by_address(named_tuple: Class) -> Class:
    """Make a NamedTuple a record. Compiled code reads its fields by name, and cannot make one."""

    @extending.typeof_impl.register(named_tuple)
    def type_of(record: Any, context: Any) -> _RecordType:
        fields = [extending.typeof_impl(each, context) for each in record]
        return _RecordType(type(record), fields)

    return named_tuple


class Records:
    """Records of one type, side by side. Compiled code sees a pointer and reads `records[i]`.

    Their arrays are lent, not copied: this object keeps them alive, and so does any record that
    holds it. A record holds numbers, contiguous arrays, what is `Lent`, and tuples and records of
    these. Any other is refused.
    """

    def __init__(self, items: Sequence[Any]) -> None:
        outlines = set(map(_outline, items))
        if len(outlines) != 1:
            raise TypeError("there must be some records, and all of one type")
        if (outline := outlines.pop()) not in _STORES:
            _STORES[outline] = _store_for(numba.typeof(items[0]))
        self._numba_type_, size, store = _STORES[outline]
        self.items, self._memory = tuple(items), np.empty(len(items) * size, dtype=np.uint8)
        self.address = self._memory.ctypes.data
        for position, item in enumerate(items):
            store(self, position, item)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A copy must not keep the address of the original."""
        return Records, (self.items,)


class Lent(types.Type):
    """The type of an object that compiled code sees as the pointer in its `address`."""


class _RecordType(types.Type):
    def __init__(self, named_tuple: Any, fields: list[types.Type]) -> None:
        self.fields = dict(zip(named_tuple._fields, fields, strict=True))
        digest = zlib.crc32(repr(self.fields).encode())  # the name is in every symbol's
        super().__init__(f"{named_tuple.__name__}_{digest:x}")


class _RecordsType(Lent):
    def __init__(self, record: _RecordType) -> None:
        self.record = record
        super().__init__(f"Records_of_{record}")


for _pointer in (_RecordType, _RecordsType):
    extending.register_model(_pointer)(extending.models.OpaqueModel)


# Laying a record out

# By outline, since numba is slow to find a type: that type, a record's bytes, and `_store` for it.
_STORES: dict[object, tuple[_RecordsType, int, Callable[..., None]]] = {}


def _outline(item: Any) -> object:
    """All that an item's numba type depends on."""
    if isinstance(item, np.ndarray):
        return item.dtype, item.ndim, item.flags.c_contiguous, item.flags.writeable
    if isinstance(item, tuple):
        return type(item), *map(_outline, item)
    return getattr(item, "_numba_type_", type(item))


def _store_for(kind: types.Type) -> tuple[_RecordsType, int, Callable[..., None]]:
    if not (isinstance(kind, _RecordType) and _can_be_lent(kind)):
        raise TypeError(f"this cannot be handed over by address: {getattr(kind, 'fields', kind)}")
    context, records = cpu_target.target_context, _RecordsType(kind)
    dispatcher: Any = _store
    size = context.get_abi_sizeof(_layout(context, kind))
    return records, size, dispatcher.compile((records, types.intp, kind))


def _members(kind: types.Type) -> list[types.Type] | None:
    """Those of a record or a tuple, which lie within the record that holds it."""
    if isinstance(kind, _RecordType):
        return list(kind.fields.values())
    return list(kind) if isinstance(kind, types.BaseTuple) else None


def _can_be_lent(kind: types.Type) -> bool:
    if (members := _members(kind)) is not None:
        return all(map(_can_be_lent, members))
    if isinstance(kind, types.Array):
        return kind.layout == "C"
    return isinstance(kind, types.Integer | types.Float | types.Boolean | Lent)


def _layout(context: Any, kind: types.Type) -> ir.Type:
    if (members := _members(kind)) is not None:
        return ir.LiteralStructType([_layout(context, each) for each in members])
    return context.get_data_type(kind)


@extending.unbox(Lent)
def _unbox_lent(kind: Lent, lent: Any, c: Any) -> extending.NativeValue:
    number = c.pyapi.object_getattr_string(lent, "address")
    pointer = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return extending.NativeValue(pointer)


@extending.unbox(_RecordType)
def _unbox_record(kind: _RecordType, record: Any, c: Any) -> extending.NativeValue:
    """It lies on the stack for as long as the call from Python lasts."""
    place = cgutils.alloca_once(c.builder, _layout(c.context, kind))
    _write(c, kind, record, place)
    return extending.NativeValue(c.builder.bitcast(place, cgutils.voidptr_t))


def _write(c: Any, kind: types.Type, item: Any, place: Any) -> None:
    """Lay out a Python object of this type. Its arrays get no owner, so none are counted."""
    if (members := _members(kind)) is not None:
        for i, member in enumerate(members):
            field = cgutils.gep_inbounds(c.builder, place, 0, i)
            _write(c, member, c.pyapi.tuple_getitem(item, i), field)
    elif isinstance(kind, types.Array):
        shape = ir.FunctionType(cgutils.int32_t, [c.pyapi.pyobj, cgutils.voidptr_t])
        adapt = cgutils.get_or_insert_function(c.builder.module, shape, "numba_adapt_ndarray")
        c.builder.call(adapt, [item, c.builder.bitcast(place, cgutils.voidptr_t)])
    else:
        c.context.pack_value(c.builder, kind, c.unbox(kind, item).value, place)


@extending.intrinsic
def _overwrite(typing: Any, target: _RecordType, source: _RecordType) -> Any:
    def emit(context: Any, builder: Any, signature: Any, pointers: Any) -> Any:
        size = context.get_constant(types.intp, context.get_abi_sizeof(_layout(context, target)))
        cgutils.raw_memcpy(builder, *pointers, size, 1)
        return context.get_dummy_value()

    return types.none(target, target), emit


@compiled_in_place
def _store(records: Any, position: int, item: Any) -> None:
    _overwrite(records[position], item)


# Reading one


@extending.type_callable(operator.getitem)
def _type_of_item(typing: Any) -> Any:
    return lambda records, position: records.record if isinstance(records, _RecordsType) else None


@extending.lower_builtin(operator.getitem, _RecordsType, types.Integer)
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = builder.bitcast(arguments[0], _layout(context, signature.return_type).as_pointer())
    return builder.bitcast(builder.gep(first, [arguments[1]]), cgutils.voidptr_t)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _RecordType

    def generic_resolve(self, kind: _RecordType, name: str) -> types.Type | None:
        return kind.fields.get(name)


@extending.lower_getattr_generic(_RecordType)
def _field(context: Any, builder: Any, kind: _RecordType, pointer: Any, name: str) -> Any:
    record = builder.bitcast(pointer, _layout(context, kind).as_pointer())
    place = cgutils.gep_inbounds(builder, record, 0, list(kind.fields).index(name))
    return _read(context, builder, kind.fields[name], place)


def _read(context: Any, builder: Any, kind: types.Type, place: Any) -> Any:
    if isinstance(kind, _RecordType):
        return builder.bitcast(place, cgutils.voidptr_t)
    if isinstance(kind, types.BaseTuple):
        places = (cgutils.gep_inbounds(builder, place, 0, i) for i in range(len(kind)))
        members = [_read(context, builder, *each) for each in zip(kind, places, strict=True)]
        return context.make_tuple(builder, kind, members)
    value = builder.load(place)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))  # so that loops vectorise
    return context.data_model_manager[kind].from_data(builder, value)
