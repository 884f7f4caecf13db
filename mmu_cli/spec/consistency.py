"""Refusals of sections that are each valid, but make no sense together."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

import numpy as np

from mmu_cli.methods.calibrators import built_in
from mmu_cli.problem.expressions import BadExpression, constraint
from mmu_cli.spec.experiments import Experiments, Noise, correlation_fault
from mmu_cli.spec.faults import BadEntry, suggestion
from mmu_cli.spec.method_entries import presets_among
from mmu_cli.spec.models import ModelOptions
from mmu_cli.spec.points import check_columns, check_points
from mmu_cli.spec.simulator import SMALL_DESIGN, Simulator

if TYPE_CHECKING:
    from mmu_cli.spec.study import Spec


def check(spec: "Spec") -> None:
    """Raise a `BadEntry` for the first entry of the spec that does not fit the others."""
    _names_differ(spec)
    _groups_exist(spec)
    _constraints_are_readable(spec)
    _methods_can_work(spec)
    _simulators_fit(spec)
    _points_fit(spec)
    _noise_fits(spec)
    _error_correlation_fits(spec)
    if spec.reality is None:
        _is_real_data(spec)
    _constants_differ(spec)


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


def _simulators_fit(spec: "Spec") -> None:
    if spec.reality:
        _dakota_can_say_it(spec, spec.reality, spec.outputs, "reality")
    if spec.simulator.by_group:
        _groups_are_covered(spec, spec.simulator.by_group)
    direct = [each for each in presets_among(spec.methods) if not each.emulator.is_fitted]
    for group, part in spec.simulator.parts.items():
        keys = ("simulator",) if group is None else ("simulator", "by_group", group)
        if group is None and (part.takes or part.gives):
            raise BadEntry("`takes` and `gives` are for a simulator in `by_group`", *keys)
        if part.design is SMALL_DESIGN and len(direct) < len(spec.methods):
            raise BadEntry(
                "a model needs the points to run it at, such as design: {lhs: 100}", *keys
            )
        if direct and part.is_random:
            problem = f"{direct[0].name} has no emulator, which a stochastic simulator needs"
            raise BadEntry(problem, *keys)
        _dakota_can_say_it(spec, part, part.gives or spec.outputs, *keys)
        for variable in spec.space.simulated(part.takes):
            if variable.name in part.constants:
                problem = "the design sets this, so it cannot be a constant too"
                raise BadEntry(problem, *keys, "constants", variable.name)


def _groups_are_covered(spec: "Spec", parts: dict[str, Simulator]) -> None:
    keys = ("simulator", "by_group")
    if not spec.groups:
        raise BadEntry("there are no groups; name their input with `groups: INPUT`", *keys)
    variables = [each.name for each in spec.space.simulated()]
    for group, part in parts.items():
        _known([group], spec.space.groups, "a group", *keys, group)
        _known(part.takes or (), variables, "an input or parameter", *keys, group, "takes")
        _known(part.gives or (), spec.outputs, "an output", *keys, group, "gives")
    taken = {name for part in parts.values() for name in part.takes or variables}
    given = {name for part in parts.values() for name in part.gives or spec.outputs}
    for verb, wanted, found in [
        ("serves", spec.space.groups, set(parts)),
        ("takes", spec.parameters, taken),
        ("gives", spec.outputs, given),
    ]:
        if lacking := [name for name in wanted if name not in found]:
            raise BadEntry(f"no simulator {verb} {', '.join(lacking)}", *keys)


def _known(names: Iterable[str], known: Collection[str], kind: str, *keys: str) -> None:
    for name in names:
        if name not in known:
            raise BadEntry(f"{name!r} is not {kind}{suggestion(name, known)}", *keys)


def _dakota_can_say_it(
    spec: "Spec", model: ModelOptions, outputs: Iterable[str], *keys: str
) -> None:
    if model.protocol == "json":
        return
    for name in outputs:
        index = spec.outputs[name].index
        if index and not isinstance(model.constants.get(index), list):
            problem = f"Dakota's files hold no index; list its values as constants.{index}"
            raise BadEntry(problem, *keys, "protocol")


def _points_fit(spec: "Spec") -> None:
    space, train, test = spec.space, spec.experiments.train, spec.experiments.test
    check_points(train, ("experiments", "train"), space, space.inputs, space.indices)
    if test is not None:
        check_points(test, ("experiments", "test"), space, space.inputs, space.indices, True)
    for group, simulator in spec.simulator.parts.items():
        keys = ("simulator",) if group is None else ("simulator", "by_group", group)
        check_columns(simulator.columns, keys, space)
        if simulator.design is not None:
            variables = space.simulated(simulator.takes)
            check_points(
                simulator.design.known_ahead(variables), (*keys, "design"), space, variables
            )


def _noise_fits(spec: "Spec") -> None:
    noise = spec.experiments.noise
    for name in () if isinstance(noise, Noise) else noise:
        if name not in spec.outputs:
            problem = f"{name!r} is not an output{suggestion(name, spec.outputs)}"
            raise BadEntry(problem, "experiments", "noise", name)
    correlated = [
        name for name in spec.outputs if spec.experiments.noise_of(name).correlation_length
    ]
    if correlated and not any(spec.outputs[name].index for name in correlated):
        problem = "`correlation_length` is along a curve, and applies to no output with an `index`"
        raise BadEntry(problem, "experiments", "noise")


def _error_correlation_fits(spec: "Spec") -> None:
    experiments, count = spec.experiments, len(spec.outputs)
    if not (given := experiments.error_correlation):
        return
    noises = [experiments.noise_of(name) for name in spec.outputs]
    if count < 2:
        problem = "is between outputs, and there is only one"
    elif any(each.covariance or each.correlation_length for each in noises):
        problem = "cannot go with `covariance` or `correlation_length`; put it all in a covariance"
    elif isinstance(given, tuple) and [len(row) for row in given] != [count] * count:
        problem = f"needs {count} rows of {count} numbers, for {', '.join(spec.outputs)}"
    elif isinstance(given, tuple) and (np.diag(given) != 1).any():
        problem = "needs 1 all along its diagonal"
    else:
        problem = correlation_fault(np.where(np.eye(count), 1.0, given))
    if problem:
        raise BadEntry(f"this correlation {problem}", "experiments", "error_correlation")


def _is_real_data(spec: "Spec") -> None:
    if not any(part.table for part in spec.experiments.train.walk()):
        problem = "with no `reality` to measure, give measurements as {table: FILE.csv}"
        raise BadEntry(problem, "experiments", "train")
    for key in ("replicates", "hidden", "group_constants"):
        if getattr(spec.experiments, key) != Experiments.model_fields[key].default:
            problem = "this applies only to a `reality`; a table holds its own measurements"
            raise BadEntry(problem, "experiments", key)
    if spec.trials.vary:
        raise BadEntry("there is no `reality` whose constants could vary", "trials", "vary")


def _constants_differ(spec: "Spec") -> None:
    """Reality is given its inputs, hidden variables and constants alike, by name."""
    experiments, groups = spec.experiments, spec.space.groups
    taken = dict.fromkeys(spec.inputs, "an input") | dict.fromkeys(spec.outputs, "an output")
    for name in experiments.hidden:
        if name in taken or name in spec.space.indices:
            raise BadEntry(f"this is {taken.get(name, 'an index')}", "experiments", "hidden", name)
    taken |= dict.fromkeys(experiments.hidden, "a hidden variable")
    for group, constants in experiments.group_constants.items():
        keys = ("experiments", "group_constants", group)
        if group not in groups:
            hint = suggestion(group, groups) or "; name the groups' input with `groups: INPUT`"
            raise BadEntry(f"{group!r} is not a group{hint}", *keys)
        for name in constants.keys() & taken.keys():
            raise BadEntry(f"this is {taken[name]}, not a constant", *keys, name)
    for name, varied in spec.trials.vary.items():
        if name in taken:
            raise BadEntry(f"this is {taken[name]}, not a constant", "trials", "vary", name)
        if varied.per_group and not groups:
            raise BadEntry("the spec has no `groups`", "trials", "vary", name, "per_group")
