"""Hand NamedTuples of arrays to compiled code by address.

numba passes a tuple field by field and counts a reference to each array in it. For a model of a
hundred arrays that costs more than its arithmetic, and doubles the time to compile.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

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
        kinds = [_kind_of(item) for item in items]
        if any(kind is not kinds[0] for kind in kinds) or not _can_be_lent(kinds[0]):
            raise TypeError(f"these records cannot be handed over by address: {set(kinds)}")
        size, self._numba_type_ = _layout_of(kinds[0])
        self.items, self._memory = tuple(items), np.empty(len(items) * size, dtype=np.uint8)
        self.address = self._memory.ctypes.data
        for position, item in enumerate(items):
            _storer(kinds[0])(self, position, item)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A copy must not keep the address of the original."""
        return Records, (self.items,)


_KINDS: dict[object, types.Type] = {}


def _kind_of(item: Any) -> types.Type:
    """`numba.typeof`, which takes milliseconds over a large record, remembered."""
    key = _outline(item)
    if key not in _KINDS:
        _KINDS[key] = numba.typeof(item)
    return _KINDS[key]


def _outline(item: Any) -> object:
    """All that an item's numba type depends on."""
    if isinstance(item, np.ndarray):
        return item.dtype, item.ndim, item.flags.c_contiguous, item.flags.writeable
    if isinstance(item, tuple):
        return type(item), *map(_outline, item)
    return getattr(item, "_numba_type_", type(item))


@functools.cache
def _layout_of(kind: types.Type) -> tuple[int, "_Address"]:
    context = cpu_target.target_context
    return context.get_abi_sizeof(context.get_value_type(kind)), _Address(kind)


@functools.cache
def _storer(kind: types.Type) -> Callable[..., None]:
    """`_store`'s machine code for one kind, which need not look at its arguments' types again."""
    dispatcher: Any = _store
    return dispatcher.compile((_layout_of(kind)[1], types.intp, kind))


@functools.cache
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
