"""How a report writes a variable, its values and a setting."""

from collections.abc import Iterable

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.report.wording import number


def with_unit(named: Variable | Output) -> str:
    return f"{named.name} ({named.unit})" if named.unit else named.name


def value_of(variable: Variable, value: float) -> str:
    return variable.levels[int(value)] if variable.levels else number(value, 4)


def setting_of(space: Space, x: Floats, columns: Iterable[int] | None = None) -> str:
    """The values of the inputs at these columns, or of all, with their names and units."""
    chosen = range(len(space.inputs)) if columns is None else columns
    pairs = ((space.inputs[at], x[at]) for at in chosen)
    return ", ".join(f"{it.name} = {value_of(it, value)} {it.unit}".rstrip() for it, value in pairs)
