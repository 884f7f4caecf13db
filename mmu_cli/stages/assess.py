"""The `assess` stage: each method's scores against the truth, and the report."""

from dataclasses import replace

import numpy as np

from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.scoring.assessment import Assessment, MethodScores
from mmu_cli.scoring.scorecard import empty_scorecard, parameter_scores, score
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.stages.calibrate import read_posterior
from mmu_cli.stages.reporting import provenance, report_is_current, stamp
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workspace.records import Predictions
from mmu_cli.workspace.workspace import Workspace

REPORT = "report.html"


def assess(workspace: Workspace) -> Assessment:
    """The report is also drawn again when `sensitivity` or `cross-validate` has added to it."""
    artifact = workspace.artifacts.assessment
    if workspace.is_due(artifact):
        workspace.write(artifact, _assessment(workspace))
    assessment = workspace.read(artifact, Assessment)
    additions = _additions(workspace)
    stamped = stamp(workspace, [artifact, *(each for _, each in additions)])
    if not report_is_current(workspace, REPORT, stamped):
        from mmu_cli.report.study_page import write_study_report
        from mmu_cli.stages.report_data import study_data

        workspace.progress("drawing the report", 0.0)
        data = study_data(workspace, assessment)
        origin = provenance(workspace, _commands(workspace, additions), stamped)
        write_study_report(workspace.folder / REPORT, data, origin)
        workspace.say(f"wrote {workspace.folder / REPORT}")
    return assessment


def _additions(workspace: Workspace) -> list[tuple[AnyMethod, Artifact]]:
    """The current results of other commands, which the report shows too."""
    possible = [
        *((each, workspace.artifacts.sensitivity(each)) for each in workspace.built_in_methods),
        *((each, workspace.artifacts.cross_validation(each)) for each in workspace.methods),
    ]
    return [(method, artifact) for method, artifact in possible if workspace.is_current(artifact)]


def _commands(
    workspace: Workspace, additions: list[tuple[AnyMethod, Artifact]]
) -> dict[str, list[AnyMethod]]:
    commands = {"run": list(workspace.methods)}
    for method, artifact in additions:
        commands.setdefault(artifact.command, []).append(method)
    return commands | {"assess": list(workspace.methods)} if additions else commands


def _assessment(workspace: Workspace) -> Assessment:
    evidence = workspace.read(workspace.artifacts.experiments, Evidence)
    truth = workspace.read(workspace.artifacts.truth, Truth)
    scored = tuple(_scored(workspace, method, evidence, truth) for method in workspace.methods)
    return Assessment(workspace.spec.space, evidence.held_out and _knows_test(truth), scored)


def _knows_test(truth: Truth) -> bool:
    return not (np.isnan(truth.test).all() and np.isnan(truth.measured).all())


def _scored(
    workspace: Workspace, method: AnyMethod, evidence: Evidence, truth: Truth
) -> MethodScores:
    """At the test sites or, if nothing is known there, at the training measurements."""
    space, posterior = workspace.spec.space, read_posterior(workspace, method)
    predictions = workspace.read(workspace.artifacts.predictions(method), Predictions)
    parameters = parameter_scores(space, posterior, truth.parameters)
    if _knows_test(truth):
        targets = truth.test[None], truth.measured
        card = score(space, evidence.test, predictions.test, targets, parameters)
    elif predictions.training:
        targets = truth.train[None], evidence.observations.value[None]
        card = score(space, evidence.observations, predictions.training, targets, parameters)
    else:
        card = replace(empty_scorecard(space), parameters=parameters)
    return MethodScores(method.name, card, posterior.converged)
