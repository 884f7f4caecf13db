"""A model of any kind, called on a block of runs. Reality and the simulator share it."""

import inspect
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mmu_cli.errors import BadInput
from mmu_cli.execution.answers import Answer, BadAnswer, checked, each_run
from mmu_cli.execution.external import ExternalRun
from mmu_cli.execution.failures import Failure
from mmu_cli.execution.functions import call_function, load_function
from mmu_cli.execution.runs import Row, Run
from mmu_cli.problem.space import Output
from mmu_cli.spec.models import Model
from mmu_cli.spec.study import Spec
from mmu_cli.universes.registry import built_in


@dataclass(frozen=True)
class Harness:
    """`gives` names the outputs asked for, if not all. `salt` seeds a function that is random."""

    spec: Spec
    model: Model
    gives: Sequence[str] | None = None
    salt: object = None

    @cached_property
    def home(self) -> Path:
        return self.spec.folder.absolute()

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        """In the order written, which a Dakota driver relies on."""
        return tuple(
            each.output(name)
            for name, each in self.spec.outputs.items()
            if self.gives is None or name in self.gives
        )

    def row(self, values: Row) -> Row:
        """Parameters come first, as Dakota drivers expect, and levels that are numbers as such."""
        row = {name: values[name] for name in self._numeric_levels if name in values} | {**values}
        for name, levels in self._numeric_levels.items():
            if levels and name in row:
                row[name] = levels.get(row[name], row[name])
        return row

    def answer(self, returned: object, values: Row) -> Answer | Failure:
        try:
            return checked(returned, self.outputs, {**self.model.constants, **values})
        except BadAnswer as fault:
            return Failure(f"it {fault}")

    def call(self, block: Sequence[Run], folder: Path | None) -> list[Answer | Failure]:
        """A block is one run, unless the model is vectorised. A command runs in `folder`."""
        run = block[0]
        if self.model.model:
            return [self._built_in(self.model.model, run)]
        try:
            returned = [self.external(run, folder).answer()] if folder else self._python(block)
        except BadAnswer as fault:
            returned = [Failure(f"it {fault}")] * len(block)
        return [
            each if isinstance(each, Failure) else self.answer(each, run.values)
            for each, run in zip(returned, block, strict=True)
        ]

    def external(self, run: Run, folder: Path) -> ExternalRun:
        return ExternalRun(self.model, self.home, self.outputs, run, folder)

    def _built_in(self, name: str, run: Run) -> Answer:
        """It can only fail by what the spec asks of it."""
        try:
            returned = self._function(**self._arguments(run.values))
            return checked(returned, self.outputs, {**self.model.constants, **run.values})
        except (ValueError, TypeError, ArithmeticError) as error:
            raise BadInput(f"{self.spec.source}: the model {name}, at {run}: {error}") from None

    def _python(self, block: Sequence[Run]) -> list[object]:
        values = block[0].values
        if self.model.vectorised:
            values = {name: np.array([run.values[name] for run in block]) for name in values}
        seed = zlib.crc32(f"{self.salt}{block[0].key}".encode())
        returned = call_function(self._function, self._arguments(values), self.home, seed)
        if self.model.vectorised and not isinstance(returned, Failure):
            return list(each_run(returned, self.outputs, len(block)))
        return [returned] * len(block)

    def _arguments(self, values: Row) -> Mapping[str, Any]:
        arguments = {**self.model.constants, **values}
        if self.spec.groups and not self._takes_group:
            arguments.pop(self.spec.groups, None)
        return arguments

    @cached_property
    def _function(self) -> Callable[..., Any]:
        if self.model.python:
            return load_function(self.home, self.model.python)
        return built_in(self.model.model or "")

    @cached_property
    def _takes_group(self) -> bool:
        parameters = inspect.signature(self._function).parameters.values()
        return any(it.name == self.spec.groups or it.kind == it.VAR_KEYWORD for it in parameters)

    @cached_property
    def _numeric_levels(self) -> dict[str, dict[str, float]]:
        variables = self.spec.parameters | self.spec.inputs
        return {name: _as_numbers(each.levels or ()) for name, each in variables.items()}


def _as_numbers(levels: Sequence[str]) -> dict[str, float]:
    """Each level's number, if all are written just as numbers are: 7 and 0.5, but not 007."""
    try:
        numbers = {each: float(each) if "." in each else int(each) for each in levels}
    except ValueError:
        return {}
    return numbers if all(str(number) == level for level, number in numbers.items()) else {}
