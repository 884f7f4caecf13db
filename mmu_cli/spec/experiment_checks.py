"""Refusals of experiments and designs that do not fit the rest of the spec."""

from typing import TYPE_CHECKING

import numpy as np

from mmu_cli.spec.experiments import Experiments, Noise, correlation_fault
from mmu_cli.spec.faults import BadEntry, suggestion
from mmu_cli.spec.points import check_columns, check_points

if TYPE_CHECKING:
    from mmu_cli.spec.study import Spec


def check(spec: "Spec") -> None:
    _points_fit(spec)
    _noise_fits(spec)
    _error_correlation_fits(spec)
    if spec.reality is None:
        _is_real_data(spec)
    _constants_differ(spec)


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
