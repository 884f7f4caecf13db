"""Refusals of sections that are each valid, but make no sense together."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from mmu_cli.methods.calibrators import built_in
from mmu_cli.problem.expressions import BadExpression, constraint
from mmu_cli.spec.faults import BadEntry, suggestion
from mmu_cli.spec.method_entries import presets_among

if TYPE_CHECKING:
    from mmu_cli.spec.study import Spec


def check(spec: "Spec") -> None:
    _names_differ(spec)
    _groups_exist(spec)
    _constraints_are_readable(spec)
    _methods_can_work(spec)


def _names_differ(spec: "Spec") -> None:
    """Each name is a column of a table, and a keyword of a model."""
    sections: dict[str, Iterable[str]] = {
        "inputs": spec.inputs,
        "parameters": spec.parameters,
        "outputs": spec.outputs,
    }
    seen: dict[str, str] = {}
    for section, names in sections.items():
        for name in names:
            if seen.setdefault(name, section) != section:
                raise BadEntry(f"{name!r} is already one of the {seen[name]}", section, name)
    for name, output in spec.outputs.items():
        if output.index in seen:
            problem = f"{output.index!r} is one of the {seen[output.index]}, so cannot be an index"
            raise BadEntry(problem, "outputs", name, "index")
        if section := seen.get(f"{name}_sd", ""):
            raise BadEntry(f"tables use this name for the sd of {name!r}", section, f"{name}_sd")


def _groups_exist(spec: "Spec") -> None:
    categorical = {name: each.levels for name, each in spec.inputs.items() if each.levels}
    if spec.groups is not None and spec.groups not in categorical:
        hint = suggestion(spec.groups, categorical)
        raise BadEntry(f"{spec.groups!r} is not an input with `levels`{hint}", "groups")
    groups = categorical.get(spec.groups or "", ())
    for name, parameter in spec.parameters.items():
        if not groups and parameter.link != "identical":
            problem = "there are no groups to link; name their input with `groups: INPUT`"
            raise BadEntry(problem, "parameters", name, "link")
        for group in parameter.truth if isinstance(parameter.truth, dict) else ():
            if group not in groups:
                problem = f"{group!r} is not a group{suggestion(group, groups)}"
                raise BadEntry(problem, "parameters", name, "truth", group)


def _constraints_are_readable(spec: "Spec") -> None:
    numeric = [name for name, each in spec.parameters.items() if not each.levels]
    for position, text in enumerate(spec.constraints):
        try:
            constraint(text, numeric)
        except BadExpression as error:
            raise BadEntry(str(error), "constraints", position, offset=error.offset) from None


def _methods_can_work(spec: "Spec") -> None:
    can_simulate = not any(each.table for each in spec.simulator.parts.values())
    for method in presets_among(spec.methods):
        if objection := built_in(method).objection(spec.space, can_simulate):
            problem, keys = objection
            raise BadEntry(problem, "methods", spec.methods.index(method), *keys)
