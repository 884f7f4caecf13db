"""What the report of a study shows, read from the run directory."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mmu_cli.problem.data import NextExperiments, Observations, Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import LeftOut, Posterior, Sensitivity
from mmu_cli.problem.space import Space
from mmu_cli.problem.warnings import StudyWarning
from mmu_cli.report.content import colour_of
from mmu_cli.report.study_data import LeftOutScores, MethodResults, Predicted, StudyData
from mmu_cli.scoring.assessment import Assessment, CrossValidation
from mmu_cli.scoring.summaries import summarise
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.workflow.calibrators import emulated_method
from mmu_cli.workflow.predictions import Predictions
from mmu_cli.workspace.results import adviser, read_answers, read_emulator, read_posterior
from mmu_cli.workspace.saved_rounds import all_rounds
from mmu_cli.workspace.workspace import Workspace

EXPERIMENTS_SUGGESTED = 4


def study_data(workspace: Workspace, warnings: Iterable[StudyWarning]) -> StudyData:
    """All that a study's conclusion needs. Reading it loads no compiled code."""
    artifacts = workspace.artifacts
    evidence = workspace.read(artifacts.experiments, Evidence)
    return StudyData(
        workspace.read(artifacts.assessment, Assessment),
        evidence,
        workspace.read(artifacts.truth, Truth),
        tuple(_results(workspace, method, evidence) for method in workspace.methods),
        tuple(warnings),
    )


def with_emulators_and_runs(workspace: Workspace, data: StudyData) -> StudyData:
    """The same, with all that only the page shows."""
    from mmu_cli.workflow.true_discrepancy import true_discrepancy

    pairs = zip(workspace.methods, data.methods, strict=True)
    methods = tuple(_with_emulator(workspace, *each) for each in pairs)
    return replace(
        data,
        methods=methods,
        runs=workspace.read_if_current(workspace.artifacts.simulations, Runs),
        true_discrepancy=true_discrepancy(workspace.spec, data.evidence, data.truth, methods),
        rounds=all_rounds(workspace),
        next_experiments=_next_experiments(workspace),
    )


def _next_experiments(workspace: Workspace) -> NextExperiments | None:
    """After an adaptive design, what a few experiments would buy, beside more runs."""
    if not (workspace.spec.simulator.adaptive and workspace.emulated_methods):
        return None
    return adviser(workspace, workspace.emulated_methods[0]).experiments(EXPERIMENTS_SUGGESTED)


def _results(workspace: Workspace, method: AnyMethod, evidence: Evidence) -> MethodResults:
    artifacts = workspace.artifacts
    predictions = workspace.read(artifacts.predictions(method), Predictions)
    test, fit = Predicted(predictions.sites, predictions.test_summary), predictions.training
    validation = workspace.read_if_current(artifacts.cross_validation(method), CrossValidation)
    posterior = workspace.read(artifacts.posterior(method), Posterior)
    measured = evidence.observations
    return MethodResults(
        name=method.name,
        colour=colour_of(workspace.spec.methods.index(method)),
        posterior=posterior,
        test=test,
        training=Predicted(measured, summarise(fit)) if fit else None,
        profiles={each.input: Predicted(each.sites, each.summary) for each in predictions.profiles},
        has_discrepancy=bool(np.nan_to_num(test.band("discrepancy")).any()),
        left_out=_left_out(workspace.spec.space, measured, posterior.left_out, validation),
        cross_validation=validation,
        answers=read_answers(workspace, method),
    )


def _left_out(
    space: Space, measured: Observations, own: LeftOut | None, validation: CrossValidation | None
) -> LeftOutScores | None:
    """By `cross-validate`, which is exact, or else by the calibration's own check."""
    if not (validation and validation.card.count.any()):
        return LeftOutScores.of(space, measured, own) if own else None
    if own and own.blunders.any():
        exact = replace(validation.left_out, outlier=own.outlier)
        return replace(LeftOutScores.of(space, measured, exact), scheme=validation.scheme)
    band = Predicted(measured, validation.summary).band("measurement")
    return LeftOutScores(validation.scheme, band, np.zeros(len(measured), bool), validation.card)


def _with_emulator(
    workspace: Workspace, method: AnyMethod, results: MethodResults
) -> MethodResults:
    """With the calibrator's own kind of posterior, too."""
    results = replace(results, posterior=read_posterior(workspace, method))
    if not (emulated := emulated_method(method)):
        return results
    indices = workspace.read_if_current(workspace.artifacts.sensitivity(emulated), Sensitivity)
    return replace(results, emulator=read_emulator(workspace, emulated), sensitivity=indices)
