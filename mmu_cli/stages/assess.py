"""`assess`: each method's scores against the truth, and the study's report."""

from contextlib import suppress
from dataclasses import replace

from mmu_cli.errors import BadInput
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import Posterior
from mmu_cli.report.study_data import StudyData
from mmu_cli.scoring.assessment import Assessment, MethodScores
from mmu_cli.scoring.scorecard import with_answers
from mmu_cli.scoring.trials import TrialResults
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow.assessment import knows_test, study_scores
from mmu_cli.workflow.predictions import Predictions
from mmu_cli.workspace.report_data import study_data, with_emulators_and_runs
from mmu_cli.workspace.reports import STUDY_REPORT, provenance, report_is_current, stamp
from mmu_cli.workspace.results import read_answers
from mmu_cli.workspace.workspace import Workspace


def assess(workspace: Workspace) -> StudyData:
    """Score the study, write its report, and return what its conclusion is drawn from.

    The report is also drawn again when another command, such as `sensitivity`, has added to it.
    """
    artifact = workspace.artifacts.assessment
    if workspace.is_due(artifact):
        with workspace.making(artifact) as write:
            write(_assessment(workspace))
    additions = list(filter(workspace.is_current, workspace.artifacts.of_other_commands))
    data = study_data(workspace, workspace.warnings_of(artifact, *additions))
    if tried := _trials_of_real_problem(workspace):
        from mmu_cli.report.trials_conclusion import trials_conclusion

        data = replace(data, verdict=trials_conclusion(workspace.read(tried, TrialResults)))
        additions.append(tried)
    stamped = stamp(workspace, [artifact, *additions])
    if not report_is_current(workspace, STUDY_REPORT, stamped):
        from mmu_cli.report.study_page import write_study_report

        workspace.progress("drawing the report", 0.0)
        whole = with_emulators_and_runs(workspace, data)
        origin = provenance(workspace, _commands(workspace, additions), stamped)
        write_study_report(workspace.folder / STUDY_REPORT, whole, origin, workspace.jobs)
        workspace.say(f"wrote {workspace.folder / STUDY_REPORT}")
    return data


def _trials_of_real_problem(workspace: Workspace) -> Artifact | None:
    """`trials.h5`, if it holds a verdict on this very study, from however many trials.

    It may be on the chosen methods, on all of the spec's, or on one of the chosen alone.
    """
    if workspace.spec.reality or not (workspace.folder / "trials.h5").exists():
        return None
    from mmu_cli.workspace.trial_plan import plan_of

    alone = [(method,) for method in workspace.methods]
    for methods in workspace.methods, workspace.spec.methods, *alone:
        with suppress(BadInput):  # a sweep may replace these methods
            planned = plan_of(replace(workspace, methods=methods)).artifact
            artifact = workspace.directory.whatever_its("trials.count", planned)
            if workspace.is_current(artifact):
                return artifact
    return None


def _assessment(workspace: Workspace) -> Assessment:
    space, artifacts = workspace.spec.space, workspace.artifacts
    evidence = workspace.read(artifacts.experiments, Evidence)
    truth = workspace.read(artifacts.truth, Truth)
    scores = []
    for done, method in enumerate(workspace.methods):
        workspace.progress("scoring", done / len(workspace.methods))
        posterior = workspace.read(artifacts.posterior(method), Posterior)
        predictions = workspace.read(artifacts.predictions(method), Predictions)
        card = study_scores(space, evidence, truth, posterior, predictions)
        card = with_answers(card, read_answers(workspace, method))
        scores.append(MethodScores(method.name, card, posterior.converged))
    return Assessment(space, evidence.held_out and knows_test(truth), tuple(scores))


def _commands(workspace: Workspace, additions: list[Artifact]) -> dict[str, list[str]]:
    """The commands that make the report, each with the names of the methods that it takes."""
    names = [method.name for method in workspace.methods]
    commands = {"run": names}
    for artifact in additions:
        commands.setdefault(artifact.command, []).extend(
            [artifact.method] if artifact.method else names
        )
    return commands | {"assess": names} if additions else commands
