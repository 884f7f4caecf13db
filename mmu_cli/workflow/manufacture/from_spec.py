"""The universe that a spec writes: its reality's constants, its points and its true parameters."""

from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.execution.models import Model
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.space import Variable
from mmu_cli.problem.streams import stream
from mmu_cli.spec.points import Scalar
from mmu_cli.spec.study import Spec
from mmu_cli.spec.variables import level_position
from mmu_cli.workflow.manufacture.hidden import quantiles
from mmu_cli.workflow.manufacture.reality import Constants, Reality
from mmu_cli.workflow.manufacture.truth_table import truth_columns
from mmu_cli.workflow.manufacture.universe import manufacture
from mmu_cli.workflow.tables.points import check_units, testing_points, training_points
from mmu_cli.workflow.tables.sites import simulated_outputs


def manufactured_experiments(spec: Spec, model: Model, trial: int | None) -> tuple[Evidence, Truth]:
    """One trial's experiments on the spec's reality, or with no trial the study's own."""
    check_units(spec)
    reality = reality_of(spec, model, trial)
    made = manufacture(
        reality, training_points(spec, trial)[0], testing_points(spec, trial), spec.folder
    )
    truth = replace(made.truth, parameters=true_parameters(spec, trial))
    if trial is None:
        shown = {"train": made.train} | ({"test": made.test} if made.evidence.held_out else {})
        truth = replace(truth, table=truth_columns(reality, shown, [*spec.inputs, *spec.outputs]))
    return made.evidence, truth


def reality_of(spec: Spec, model: Model, trial: int | None) -> Reality:
    """The spec's reality, with each group's own constants and those that the trial varies."""
    listed, varied = spec.experiments.group_constants, _varied_constants(spec, trial)
    constants = [
        listed.get(group, {}) | own for group, own in zip(_groups(spec), varied, strict=True)
    ]
    return Reality(
        spec.space, model, spec.experiments, spec.seed, trial, constants, simulated_outputs(spec)
    )


def _varied_constants(spec: Spec, trial: int | None) -> list[Constants]:
    """What `trials.vary` draws for each group; with no groups, one entry."""
    varied: list[Constants] = [{} for _ in _groups(spec)]
    if trial is None:
        return varied
    for name, each in spec.trials.vary.items():
        for group, constants in zip(_groups(spec), varied, strict=True):
            rng = stream(spec.seed, "vary", name, group if each.per_group else "", str(trial))
            constants[name] = quantiles(each, rng.random(1))[0]
    return varied


def true_parameters(spec: Spec, trial: int | None) -> Floats:
    """(group, parameter). A varied constant of a parameter's name replaces its `truth`."""
    rows = zip(_groups(spec), _varied_constants(spec, trial), strict=True)
    return np.array(
        [
            [_truth(spec, each, group, drawn) for each in spec.space.parameters]
            for group, drawn in rows
        ],
        dtype=float,
    )


def _truth(spec: Spec, parameter: Variable, group: str, varied: Constants) -> Scalar | None:
    truth = varied.get(parameter.name, spec.parameters[parameter.name].truth)
    value = truth.get(group) if isinstance(truth, dict) else truth
    if parameter.levels:
        return None if value is None else level_position(parameter.levels, value)
    return None if isinstance(value, str) else value


def _groups(spec: Spec) -> tuple[str, ...]:
    return spec.space.groups or ("",)
