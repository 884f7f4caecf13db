"""The `assess` stage: each method's scores against the truth, and the report."""

from dataclasses import replace

import numpy as np

from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.scoring.assessment import Assessment, Scored
from mmu_cli.scoring.scorecard import blank, parameter_scores, score
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.stages.calibrate import read_posterior
from mmu_cli.stages.records import Predictions
from mmu_cli.stages.reporting import provenance, report_is_current, stamp
from mmu_cli.stages.study import Study
from mmu_cli.store.run_directory import Artifact

REPORT = "report.html"


def assess(study: Study) -> Assessment:
    """The report is also drawn again when `sensitivity` or `cross-validate` has added to it."""
    artifact = study.artifacts.assessment
    if study.is_due(artifact):
        study.write(artifact, _assessment(study))
    assessment = study.read(artifact, Assessment)
    additions = _additions(study)
    stamped = stamp(study, [artifact, *(each for _, each in additions)])
    if not report_is_current(study, REPORT, stamped):
        from mmu_cli.report.study_page import write_study_report
        from mmu_cli.stages.report_data import study_data

        study.progress("drawing the report", 0.0)
        data = study_data(study, assessment)
        origin = provenance(study, _commands(study, additions), stamped)
        write_study_report(study.folder / REPORT, data, origin)
        study.say(f"wrote {study.folder / REPORT}")
    return assessment


def _additions(study: Study) -> list[tuple[AnyMethod, Artifact]]:
    """The current results of other commands, which the report shows too."""
    possible = [
        *((each, study.artifacts.sensitivity(each)) for each in study.built_in_methods),
        *((each, study.artifacts.cross_validation(each)) for each in study.methods),
    ]
    return [(method, artifact) for method, artifact in possible if study.is_current(artifact)]


def _commands(
    study: Study, additions: list[tuple[AnyMethod, Artifact]]
) -> dict[str, list[AnyMethod]]:
    commands = {"run": list(study.methods)}
    for method, artifact in additions:
        commands.setdefault(artifact.command, []).append(method)
    return commands | {"assess": list(study.methods)} if additions else commands


def _assessment(study: Study) -> Assessment:
    evidence = study.read(study.artifacts.experiments, Evidence)
    truth = study.read(study.artifacts.truth, Truth)
    scored = tuple(_scored(study, method, evidence, truth) for method in study.methods)
    return Assessment(study.spec.space, evidence.held_out and _knows_test(truth), scored)


def _knows_test(truth: Truth) -> bool:
    return not (np.isnan(truth.test).all() and np.isnan(truth.measured).all())


def _scored(study: Study, method: AnyMethod, evidence: Evidence, truth: Truth) -> Scored:
    """At the test sites or, if nothing is known there, at the training measurements."""
    space, posterior = study.spec.space, read_posterior(study, method)
    predictions = study.read(study.artifacts.predictions(method), Predictions)
    parameters = parameter_scores(space, posterior, truth.parameters)
    if _knows_test(truth):
        targets = truth.test[None], truth.measured
        card = score(space, evidence.test, predictions.test, targets, parameters)
    elif predictions.training:
        targets = truth.train[None], evidence.observations.value[None]
        card = score(space, evidence.observations, predictions.training, targets, parameters)
    else:
        card = replace(blank(space), parameters=parameters)
    return Scored(method.name, card, posterior.converged)
