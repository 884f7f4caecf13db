"""The training and test points of a spec."""

import numpy as np

from mmu_cli.arrays import Ints
from mmu_cli.designs import sets
from mmu_cli.designs.sets import PointSet
from mmu_cli.problem.data import Sites
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.tables.long_form import distinct
from mmu_cli.workflow.tables.points import Resolver, of_trial

TRAIN, TEST = "experiments.train", "experiments.test"


def training_points(spec: Spec, trial: int | None) -> PointSet:
    resolver = _resolver(spec, TRAIN, trial)
    points = resolver.resolve(spec.experiments.train, spec.space.inputs)
    for output in spec.space.outputs if spec.reality is None else ():
        if output.name not in points:
            resolver.tables[0].require([output.name])
    return points


def testing_points(spec: Spec, trial: int | None, as_written: bool = False) -> PointSet | None:
    if spec.experiments.test is None:
        return None
    resolver = _resolver(spec, TEST, trial, as_written)
    return resolver.resolve(spec.experiments.test, spec.space.inputs)


def written_order(spec: Spec, test: Sites) -> Ints:
    """The order of the test sites in which the first list that the spec names changes slowest.

    They are stored with the lists in order of name, so that reordering keys changes no result.
    """
    parts = spec.experiments.test.walk() if spec.experiments.test else ()
    if all(list(each.listed) == sorted(each.listed) for each in parts):
        return np.arange(len(test))
    points = testing_points(spec, None, as_written=True) or {}
    x = sets.matrix(points, [each.name for each in spec.space.inputs])
    return np.argsort(distinct(np.vstack([x, test.x]))[1][len(x) :], kind="stable")


def _resolver(spec: Spec, key: str, trial: int | None, as_written: bool = False) -> Resolver:
    purpose, with_outputs = of_trial(trial, key), spec.reality is None
    return Resolver(
        spec.space, spec.folder, spec.seed, purpose, with_outputs, key == TEST, as_written
    )
