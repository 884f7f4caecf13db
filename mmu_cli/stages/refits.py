"""An emulator checked by k-fold refits, which its own cheap check cannot flatter."""

from collections import defaultdict

import numpy as np

from mmu_cli.methods import steps
from mmu_cli.methods.emulator import Part, to_unit
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.arrays import Floats
from mmu_cli.problem.data import Runs
from mmu_cli.problem.results import Check
from mmu_cli.problem.space import Space
from mmu_cli.problem.streams import stream
from mmu_cli.scoring.assessment import Refit
from mmu_cli.scoring.folds import run_folds
from mmu_cli.stages.study import Study

FOLDS = 5


def refits(study: Study, method: Method) -> tuple[Refit, ...]:
    space, seed = study.spec.space, study.spec.seed
    runs = study.read(study.artifacts.simulations, Runs)
    fold_of = run_folds(runs.points, FOLDS, stream(seed, "folds"))
    folds = fold_of.max() + 1
    found = defaultdict(list)
    for fold in range(folds):
        study.progress(f"{method.name}: refitting the emulator", fold / folds)
        kept, rng = runs.take(fold_of != fold), stream(seed, "refit", fold)
        for part in steps.fit(method, space, kept, rng, Runtime(study.jobs)).parts:
            found[part.output, part.group].append(_checked(space, part, runs.take(fold_of == fold)))
    return tuple(
        Refit(output, group, Check(f"{folds}-fold", *np.concatenate(pieces, axis=1)))
        for (output, group), pieces in found.items()
    )


def _checked(space: Space, part: Part, unseen: Runs) -> Floats:
    """The actual values, the mean and the sd (3, run, index), of the runs that a part emulates."""
    actual = unseen.responses[part.output].values
    its_own = ~np.isnan(actual).any(axis=1)
    if part.group is not None:
        its_own &= unseen.x[:, space.group] == part.group
    if not its_own.any():
        return np.empty((3, 0, actual.shape[1]))
    return np.array(
        [actual[its_own], *part.predict(to_unit(space.variables, unseen.points[its_own]))]
    )
