"""Hand NamedTuples of arrays to compiled code by address.

numba passes a tuple field by field and counts a reference to each array in it. For a model of a
hundred arrays that costs more than its arithmetic, and doubles the time to compile.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core.registry import cpu_target
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from mmu_cli.compiled.decorators import compiled


class Records:
    """Records of one type, side by side. Compiled code sees a pointer and reads `records[i]`.

    Their arrays are lent, not copied: this object keeps them alive, and so does any record that
    holds it. A record holds numbers, contiguous arrays, other `Records` and tuples of these. It
    holds no `bool`, which numba stores in one form and loads in another. Any other is refused.
    """

    def __init__(self, items: Sequence[Any]) -> None:
        if not items:
            raise ValueError("there are no records")
        outlines = set(map(_outline, items))
        if len(outlines) > 1:
            raise TypeError("records of different types cannot lie side by side")
        if (outline := outlines.pop()) not in _LAYOUTS:
            _LAYOUTS[outline] = _layout_of(numba.typeof(items[0]))
        size, self._numba_type_, store = _LAYOUTS[outline]
        self.items, self._memory = tuple(items), np.empty(len(items) * size, dtype=np.uint8)
        self.address = self._memory.ctypes.data
        for position, item in enumerate(items):
            store(self, position, item)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A copy must not keep the address of the original."""
        return Records, (self.items,)


class _Layout(NamedTuple):
    """A record's size in bytes, the type of its address, and the machine code that stores one."""

    size: int
    address: "_Address"
    store: Callable[..., None]


_LAYOUTS: dict[object, _Layout] = {}  # numba takes milliseconds to find, or to hash, a large type


def _outline(item: Any) -> object:
    """All that an item's numba type depends on."""
    if isinstance(item, np.ndarray):
        return item.dtype, item.ndim, item.flags.c_contiguous, item.flags.writeable
    if isinstance(item, tuple):
        return type(item), *map(_outline, item)
    return getattr(item, "_numba_type_", type(item))


def _layout_of(kind: types.Type) -> _Layout:
    if not _can_be_lent(kind):
        raise TypeError(f"this record cannot be handed over by address: {kind}")
    context, address = cpu_target.target_context, _Address(kind)
    dispatcher: Any = _store
    size = context.get_abi_sizeof(context.get_value_type(kind))
    return _Layout(size, address, dispatcher.compile((address, types.intp, kind)))


def _can_be_lent(kind: types.Type) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_can_be_lent, kind))
    if isinstance(kind, types.Array):
        return kind.layout == "C"
    return isinstance(kind, types.Integer | types.Float | _Address)


class _Address(types.CPointer):
    @property
    def key(self) -> str:
        return self.name  # it spells out the record's type, and hashes at once

    @property
    def instance_class(self) -> type:
        """Lets `implements` choose by the class of the records."""
        return self.dtype.instance_class


register_model(_Address)(models.PointerModel)


@unbox(_Address)
def _unbox(kind: _Address, records: Any, c: Any) -> NativeValue:
    number = c.pyapi.object_getattr_string(records, "address")
    pointer = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(c.builder.bitcast(pointer, c.context.get_value_type(kind)))


@intrinsic
def _write_lent(typing: Any, records: Any, position: Any, item: Any) -> Any:
    """Store a record whose arrays have no owner, so that nothing counts references to them."""

    def disowned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for i, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            inner = disowned(context, builder, member, builder.extract_value(value, i))
            value = builder.insert_value(value, inner, i)
        return value

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = builder.gep(arguments[0], [arguments[1]])
        builder.store(disowned(context, builder, item, arguments[2]), place)
        return context.get_dummy_value()

    return (types.none(records, position, item), emit) if item == records.dtype else None


@compiled
def _store(records: Any, position: int, item: Any) -> None:
    _write_lent(records, position, item)
