"""Refusals of points that do not fit the variables they are meant to set."""

from collections.abc import Collection, Sequence
from typing import Any

from mmu_cli.problem.space import Space, Variable
from mmu_cli.spec.document import Keys
from mmu_cli.spec.faults import Misfit, suggestion
from mmu_cli.spec.points import KINDS, Points, Scalar
from mmu_cli.spec.variables import level_position


def is_far_outside(variable: Variable, values: Any) -> Any:
    """A little past a range is extrapolation. More than its own width past it is a slip."""
    width = variable.high - variable.low
    return (values < variable.low - width) | (values > variable.high + width)


def out_of_range(variable: Variable) -> str:
    return f"is far outside the range of {variable.name}, {variable.low:g} to {variable.high:g}"


def check_points(
    points: Points,
    keys: Keys,
    space: Space,
    variables: Sequence[Variable],
    indices: Collection[str] = (),
    anywhere: bool = False,
) -> None:
    """The points at `keys` may set `variables`, in or near their ranges unless `anywhere`."""
    by_name = {each.name: each for each in variables}
    for name, values in points.listed.items():
        if name not in by_name and name not in indices:
            hint = suggestion(name, [*by_name, *indices, *KINDS])
            raise Misfit(f"{name!r} is not a variable that can be set here{hint}", *keys, name)
        for value in values:
            if problem := _misfit(value, by_name.get(name), anywhere):
                raise Misfit(f"{value!r} {problem}", *keys, name)
    for name in points.over or ():
        if name not in by_name:
            hint = suggestion(name, by_name)
            raise Misfit(f"{name!r} is not a variable that can be set here{hint}", *keys, "over")
    check_columns(points.columns, keys, space)
    for position, part in enumerate(points.parts):
        within = (*keys, "cross" if points.cross else "join", position)
        check_points(part, within, space, variables, indices, anywhere)


def check_columns(columns: dict[str, str | int], keys: Keys, space: Space) -> None:
    known = space.column_names
    for name, column in columns.items():
        if name not in known:
            problem = f"{name!r} is not in the spec; write NAME IN THE SPEC: HEADING IN THE TABLE"
            raise Misfit(f"{problem}{suggestion(name, known)}", *keys, "columns", name)
        if list(columns.values()).count(column) > 1 and not name.endswith("_sd"):
            raise Misfit(f"column {column!r} is given to two names", *keys, "columns", name)


def _misfit(value: Scalar, variable: Variable | None, anywhere: bool) -> str:
    if variable and variable.levels:
        if level_position(variable.levels, value) is None:
            return f"is not a level{suggestion(str(value), variable.levels)}"
    elif isinstance(value, str | bool):
        return "is not a number"
    elif variable and not anywhere and is_far_outside(variable, value):
        return out_of_range(variable)
    return ""
