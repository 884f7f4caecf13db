"""The `cross-validate` stage: each experiment predicted by a calibration that never saw it."""

from collections.abc import Mapping
from functools import cache
from typing import cast

import numpy as np

from mmu_cli.arrays import Ints
from mmu_cli.errors import BadInput, ModelFailed, NotConverged
from mmu_cli.execution.pool import in_parallel
from mmu_cli.execution.worker import Lost
from mmu_cli.methods.emulator import Emulator
from mmu_cli.methods.options import Method
from mmu_cli.problem.data import Observations, Runs
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.results import Prediction
from mmu_cli.scoring.assessment import CrossValidation
from mmu_cli.scoring.folds import combine_folds, experiment_folds
from mmu_cli.scoring.scorecard import score
from mmu_cli.scoring.summaries import summarise
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.workspace.workspace import Workspace


def cross_validate(workspace: Workspace) -> dict[str, CrossValidation]:
    artifact = workspace.artifacts.cross_validation
    for method in [each for each in workspace.methods if workspace.is_due(artifact(each))]:
        workspace.write(artifact(method), _validated(workspace, method))
    return {
        each.name: workspace.read(artifact(each), CrossValidation) for each in workspace.methods
    }


def require_converged_folds(results: Mapping[str, CrossValidation]) -> None:
    if names := [name for name, each in results.items() if not each.converged]:
        raise NotConverged(
            f"{', '.join(names)} did not converge with some experiments left out. Those are "
            "scored with the rest; raise the method's max_iterations"
        )


def _validated(workspace: Workspace, method: AnyMethod) -> CrossValidation:
    from mmu_cli.stages.refits import refits

    observations = workspace.read(workspace.artifacts.experiments, Evidence).observations
    scheme, fold_of = experiment_folds(observations)
    if not fold_of.any():
        raise BadInput("cross-validation needs at least two experiments, and there is one")
    predictions, converged = zip(*_predicted(workspace, method, observations, fold_of), strict=True)
    prediction = combine_folds(predictions, fold_of)
    measured = observations.value[None]
    card = score(workspace.spec.space, observations, prediction, (measured * np.nan, measured))
    refitted = refits(workspace, method) if isinstance(method, Method) else ()
    return CrossValidation(scheme, summarise(prediction), card, all(converged), refitted)


def _predicted(
    workspace: Workspace, method: AnyMethod, observations: Observations, fold_of: Ints
) -> list[tuple[Prediction, bool]]:
    """Each fold's prediction, and whether its chains converged."""
    from mmu_cli.workflow.attempt import FAILURES, attempt

    runs = cache(lambda: workspace.read(workspace.artifacts.simulations, Runs))
    emulator = cache(
        lambda: workspace.read(workspace.artifacts.emulator(cast(Method, method)), Emulator)
    )

    def without(fold: int) -> tuple[Prediction, bool] | Lost:
        kept, sites = observations.take(fold_of != fold), observations.sites.take(fold_of == fold)
        try:
            posterior, prediction = attempt(
                workspace.spec, method, runs, lambda _: emulator(), kept, sites, ("fold", fold)
            )
        except FAILURES as error:
            return Lost(str(error))
        return prediction, posterior.converged

    folds, done = range(fold_of.max() + 1), {}
    for fold, result in in_parallel(without, folds, workspace.jobs):
        if isinstance(result, Lost):
            raise ModelFailed(f"{method.name} failed with an experiment left out: {result.reason}")
        done[fold] = result
        workspace.progress(f"{method.name}: leaving out experiments", len(done) / len(folds))
    return [done[fold] for fold in folds]
