"""`assess`: each method's scores against the truth, and the study's report."""

from typing import TYPE_CHECKING

from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.sensitivity import Sensitivity
from mmu_cli.problem.warnings import StudyWarning
from mmu_cli.scoring.assessment import Assessment, CrossValidation, MethodScores
from mmu_cli.scoring.summaries import summarise
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow.assessment import knows_test, study_scores
from mmu_cli.workflow.calibrators import with_emulators
from mmu_cli.workflow.predictions import Predictions
from mmu_cli.workspace.reports import STUDY_REPORT, provenance, report_is_current, stamp
from mmu_cli.workspace.results import read_emulator, read_posterior
from mmu_cli.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mmu_cli.report.study_data import Outcome, StudyData


def assess(workspace: Workspace) -> Assessment:
    """The report is also drawn again when `sensitivity` or `cross-validate` has added to it."""
    artifact = workspace.artifacts.assessment
    if workspace.is_due(artifact):
        with workspace.making(artifact) as write:
            write(_assessment(workspace))
    assessment = workspace.read(artifact, Assessment)
    additions = list(filter(workspace.is_current, workspace.artifacts.of_other_commands))
    stamped = stamp(workspace, [artifact, *additions])
    if not report_is_current(workspace, STUDY_REPORT, stamped):
        from mmu_cli.report.study_page import write_study_report

        workspace.progress("drawing the report", 0.0)
        data = _study_data(workspace, assessment, workspace.warnings_of(artifact, *additions))
        origin = provenance(workspace, _commands(workspace, additions), stamped)
        write_study_report(workspace.folder / STUDY_REPORT, data, origin)
        workspace.say(f"wrote {workspace.folder / STUDY_REPORT}")
    return assessment


def _assessment(workspace: Workspace) -> Assessment:
    space, artifacts = workspace.spec.space, workspace.artifacts
    evidence = workspace.read(artifacts.experiments, Evidence)
    truth = workspace.read(artifacts.truth, Truth)
    scores = []
    for method in workspace.methods:
        posterior = workspace.read(artifacts.posterior(method), Posterior)
        predictions = workspace.read(artifacts.predictions(method), Predictions)
        card = study_scores(space, evidence, truth, posterior, predictions)
        scores.append(MethodScores(method.name, card, posterior.converged))
    return Assessment(space, evidence.held_out and knows_test(truth), tuple(scores))


def _commands(workspace: Workspace, additions: list[Artifact]) -> dict[str, list[str]]:
    """The commands that make the report, each with the names of the methods that it takes."""
    names = [method.name for method in workspace.methods]
    commands = {"run": names}
    for artifact in additions:
        commands.setdefault(artifact.command, []).append(artifact.method)
    return commands | {"assess": names} if additions else commands


def _study_data(
    workspace: Workspace, assessment: Assessment, warnings: list[StudyWarning]
) -> "StudyData":
    """All that the report shows."""
    from mmu_cli.report.study_data import StudyData
    from mmu_cli.workflow.true_discrepancy import true_discrepancy

    artifacts = workspace.artifacts
    evidence = workspace.read(artifacts.experiments, Evidence)
    truth = workspace.read(artifacts.truth, Truth)
    outcomes = tuple(_outcome(workspace, method, evidence) for method in workspace.methods)
    true = true_discrepancy(workspace.spec, evidence, truth, outcomes)
    runs = workspace.read(artifacts.simulations, Runs)
    return StudyData(assessment, evidence, truth, runs, true, outcomes, tuple(warnings))


def _outcome(workspace: Workspace, method: AnyMethod, evidence: Evidence) -> "Outcome":
    from mmu_cli.report.figures.canvas import colour_of
    from mmu_cli.report.study_data import Forecast, Outcome

    artifacts = workspace.artifacts
    predictions = workspace.read(artifacts.predictions(method), Predictions)
    test, fit = predictions.test, predictions.training
    emulator, sensitivity = None, None
    for emulated in with_emulators([method]):
        emulator = read_emulator(workspace, emulated)
        sensitivity = workspace.read_if_current(artifacts.sensitivity(emulated), Sensitivity)
    return Outcome(
        method.name,
        colour_of(workspace.spec.methods.index(method)),
        read_posterior(workspace, method),
        Forecast(predictions.sites, summarise(test)),
        Forecast(evidence.observations, summarise(fit)) if fit else None,
        {each.input: Forecast(each.sites, each.summary) for each in predictions.profiles},
        emulator,
        "discrepancy" in test.quantities and bool(test.of("discrepancy").any()),
        sensitivity,
        workspace.read_if_current(artifacts.cross_validation(method), CrossValidation),
    )
