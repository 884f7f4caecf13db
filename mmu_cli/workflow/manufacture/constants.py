"""Reality's constants in each group and trial, and the true parameters that follow from them."""

from typing import Any

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Variable
from mmu_cli.problem.streams import stream
from mmu_cli.spec.points import Scalar
from mmu_cli.spec.study import Spec
from mmu_cli.spec.variables import level_position
from mmu_cli.workflow.manufacture.hidden import quantiles

Constants = dict[str, Any]


def varied_constants(spec: Spec, trial: int | None) -> list[Constants]:
    """What `trials.vary` draws for each group; with no groups, one entry."""
    varied: list[Constants] = [{} for _ in _groups(spec)]
    for name, each in spec.trials.vary.items() if trial is not None else ():
        for group, constants in zip(_groups(spec), varied, strict=True):
            rng = stream(spec.seed, "vary", name, group if each.per_group else "", str(trial))
            constants[name] = quantiles(each, rng.random(1))[0]
    return varied


def reality_constants(spec: Spec, varied: list[Constants]) -> list[Constants]:
    """What each group lays over the reality's own constants."""
    listed = spec.experiments.group_constants
    return [listed.get(group, {}) | each for group, each in zip(_groups(spec), varied, strict=True)]


def true_parameters(spec: Spec, varied: list[Constants]) -> Floats:
    """(group, parameter). A varied constant of a parameter's name replaces its `truth`."""
    rows = zip(_groups(spec), varied, strict=True)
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
