"""Cross-validation: of a calibration, by leaving out experiments, and of its emulator, by runs."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.errors import BadInput, ModelFailed
from mmu_cli.execution.workers import Lost, in_parallel
from mmu_cli.methods import steps
from mmu_cli.methods.calibrators import Given
from mmu_cli.methods.emulator import Part, to_unit
from mmu_cli.methods.fitting import by_simulator
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Runs
from mmu_cli.problem.results import Check, Prediction
from mmu_cli.problem.space import Space
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import collected, warn
from mmu_cli.scoring.assessment import CrossValidation, Refit
from mmu_cli.scoring.folds import combine_folds, experiment_folds, run_folds
from mmu_cli.scoring.metrics import CRPS, score_sites
from mmu_cli.scoring.scorecard import score
from mmu_cli.scoring.summaries import summarise
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.calibrators import FAILURES, calibrate_and_predict, emulated_method

RUN_FOLDS = 5  # refits of an emulator, each without this share of the runs


def cross_validation(
    spec: Spec, method: AnyMethod, given: Given, runtime: Runtime
) -> CrossValidation:
    """Each experiment as predicted without it, and each run by an emulator fitted without it."""
    observations = given.observations
    scheme, fold_of = experiment_folds(observations)
    if not fold_of.any():
        raise BadInput("cross-validation needs at least two experiments, and there is one")
    predictions, converged = zip(*_folds(spec, method, given, fold_of, runtime), strict=True)
    prediction, measured = combine_folds(predictions, fold_of), observations.value[None]
    card = score(spec.space, observations, prediction, (measured * np.nan, measured))
    emulated = emulated_method(method)
    refits = tuple(_refits(spec, emulated, given.runs(), runtime)) if emulated else ()
    crps = np.full(len(observations), np.nan)
    if "measurement" in prediction.quantities:
        crps = score_sites(prediction.of("measurement"), prediction.weight, measured).sums[:, CRPS]
    return CrossValidation(scheme, summarise(prediction), card, all(converged), refits, crps)


def _folds(
    spec: Spec, method: AnyMethod, given: Given, fold_of: Ints, runtime: Runtime
) -> list[tuple[Prediction, bool]]:
    """Each fold's prediction, and whether its chains converged."""

    def without(fold: int) -> tuple[Prediction, bool] | Lost:
        kept = given.observations.take(fold_of != fold)
        rest = replace(
            given, observations=kept, test=given.observations.sites.take(fold_of == fold)
        )
        try:
            posterior, prediction = calibrate_and_predict(spec, method, rest, ("fold", fold))
        except FAILURES as error:
            return Lost(str(error))
        return prediction, posterior.converged

    folds, done = range(fold_of.max() + 1), {}
    for fold, result in in_parallel(without, folds, runtime.jobs):
        if isinstance(result, Lost):
            raise ModelFailed(f"{method.name} failed with an experiment left out: {result.reason}")
        done[fold] = result
        runtime.progress("leaving out experiments", len(done) / len(folds))
    return [done[fold] for fold in folds]


def _refits(spec: Spec, method: Method, runs: Runs, runtime: Runtime) -> list[Refit]:
    """Unlike an emulator's own quick check, these tune it afresh without the runs left out."""
    space = spec.space
    fold_of = run_folds(runs.points, RUN_FOLDS, stream(spec.seed, "folds"))
    if fold_of.max() + 1 < RUN_FOLDS:
        warn("few-runs", "the runs are too few to refit the emulator without some", stored=False)
        return []
    found = defaultdict(list)
    for fold in range(RUN_FOLDS):
        runtime.progress("refitting the emulator", fold / RUN_FOLDS)
        kept, unseen = runs.take(fold_of != fold), runs.take(fold_of == fold)
        with collected():  # doubts about a part of the runs are not the study's
            rng = stream(spec.seed, "refit", fold)
            emulator = steps.fit(method, space, kept, rng, Runtime(runtime.jobs))
        for part in emulator.parts:
            its_own = dict(by_simulator(space, unseen, part.output)).get(part.group)
            if its_own is not None and len(its_own.x):
                found[part.output, part.group].append(_checked(space, part, its_own))
    return [
        Refit(output, group, Check(f"{RUN_FOLDS}-fold", *np.concatenate(pieces, axis=1)))
        for (output, group), pieces in found.items()
    ]


def _checked(space: Space, part: Part, runs: Runs) -> Floats:
    """The actual values, the mean and the sd, with any noise of a run: (3, run, index)."""
    predicted = part.predict(to_unit(space.variables, runs.points), noisy=True)
    return np.array([runs.responses[part.output].values, *predicted])
