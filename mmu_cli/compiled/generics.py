"""Functions that each kind of record implements in its own way, as a method would be.

Compiled code calls one through a table of addresses. So a caller is compiled once, whatever it is
given, and each implementation once, however many callers it has.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils, sigutils
from numba.core.typing.templates import AbstractTemplate, infer_global

from mmu_cli.compiled.decorators import Function, compiled
from mmu_cli.compiled.records import Lent, Records

_SIGNATURES: dict[str, Any] = {}  # each generic function's later arguments, and its result
_IMPLEMENTATIONS: dict[type, dict[str, Any]] = defaultdict(dict)


class Implementer:
    """A record, with the machine code of each generic function that is implemented for it."""

    def __init__(self, record: tuple[Any, ...]) -> None:
        self.record, self._records = record, Records([record])
        self._numba_type_, code = _machine_code(type(record), self._records._numba_type_.record)
        self._table = np.array([self._records.address, *code], dtype=np.uintp)
        self.address = self._table.ctypes.data

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A copy must not keep the addresses of the original."""
        return Implementer, (self.record,)


class _ImplementerType(Lent):
    def __init__(self, names: list[str]) -> None:
        self.names = names
        super().__init__("_".join(["Implementer", *names]))


extending.register_model(_ImplementerType)(extending.models.OpaqueModel)


def generic(signature: str) -> Callable[[Function], Function]:
    """Declare a function whose first argument is an `Implementer`. Only compiled code can call it.

    `signature` is in numba's notation, and leaves that argument out.
    """

    def declare(function: Function) -> Function:
        name = function.__name__
        arguments, result = _SIGNATURES[name] = sigutils.normalize_signature(signature)

        class Typing(AbstractTemplate):
            key = function

            def generic(self, given: Any, keywords: Any) -> Any:
                is_implemented = name in getattr(given[0], "names", ())
                return result(given[0], *arguments) if is_implemented else None

        infer_global(function, types.Function(Typing))

        @extending.lower_builtin(function, _ImplementerType, types.VarArg(types.Any))
        def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            table = builder.bitcast(values[0], cgutils.voidptr_t.as_pointer())
            slot = cgutils.gep_inbounds(builder, table, 1 + signature.args[0].names.index(name))
            shape = context.call_conv.get_function_type(result, signature.args)
            code = builder.bitcast(builder.load(slot), shape.as_pointer())
            status, value = context.call_conv.call_function(
                builder, code, result, signature.args, [builder.load(table), *values[1:]]
            )
            with cgutils.if_unlikely(builder, status.is_error):
                context.call_conv.return_status_propagate(builder, status)
            return value

        return function

    return declare


def implements(declared: Callable[..., object], record: type) -> Callable[[Function], Function]:
    """Make this the generic function's code for a class of record. It may allocate nothing."""

    def register(function: Function) -> Function:
        dispatcher = compiled(function, _nrt=False, no_cpython_wrapper=True)
        _IMPLEMENTATIONS[record][declared.__name__] = dispatcher
        return function

    return register


@cache
def _machine_code(record: type, kind: types.Type) -> tuple[_ImplementerType, list[int]]:
    names, addresses = sorted(_IMPLEMENTATIONS[record]), []
    for name in names:
        dispatcher, (arguments, result) = _IMPLEMENTATIONS[record][name], _SIGNATURES[name]
        dispatcher.compile(result(kind, *arguments))
        made = dispatcher.overloads[kind, *arguments]
        addresses.append(made.library.get_pointer_to_function(made.fndesc.llvm_func_name))
    return _ImplementerType(names), addresses
