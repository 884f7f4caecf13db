"""An emulator checked by k-fold refits, which its own cheap check cannot flatter."""

from collections import defaultdict

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods import steps
from mmu_cli.methods.emulator import Part, to_unit
from mmu_cli.methods.fitting import by_simulator
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Runs
from mmu_cli.problem.results import Check
from mmu_cli.problem.space import Space
from mmu_cli.problem.streams import stream
from mmu_cli.scoring.assessment import Refit
from mmu_cli.scoring.folds import run_folds
from mmu_cli.workspace.workspace import Workspace

FOLDS = 5


def refits(workspace: Workspace, method: Method) -> tuple[Refit, ...]:
    space, seed = workspace.spec.space, workspace.spec.seed
    runs = workspace.read(workspace.artifacts.simulations, Runs)
    fold_of = run_folds(runs.points, FOLDS, stream(seed, "folds"))
    if fold_of.max() + 1 < FOLDS:
        workspace.say(f"{method.name}: too few runs to refit the emulator without some")
        return ()
    found = defaultdict(list)
    for fold in range(FOLDS):
        workspace.progress(f"{method.name}: refitting the emulator", fold / FOLDS)
        kept, unseen = runs.take(fold_of != fold), runs.take(fold_of == fold)
        rng = stream(seed, "refit", fold)
        for part in steps.fit(method, space, kept, rng, Runtime(workspace.jobs)).parts:
            its_own = dict(by_simulator(space, unseen, part.output)).get(part.group)
            if its_own is not None and len(its_own.x):
                found[part.output, part.group].append(_checked(space, part, its_own))
    return tuple(
        Refit(output, group, Check(f"{FOLDS}-fold", *np.concatenate(pieces, axis=1)))
        for (output, group), pieces in found.items()
    )


def _checked(space: Space, part: Part, runs: Runs) -> Floats:
    """The actual values, the mean and the sd: (3, run, index)."""
    predicted = part.predict(to_unit(space.variables, runs.points))
    return np.array([runs.responses[part.output].values, *predicted])
