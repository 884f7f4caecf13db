"""What the report of a study shows, read from the run directory."""

from mmu_cli.methods.emulator import Emulator
from mmu_cli.methods.options import Method
from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.sensitivity import Sensitivity
from mmu_cli.report.figures.canvas import colour_of
from mmu_cli.report.study_data import Forecast, Outcome, StudyData
from mmu_cli.scoring.assessment import Assessment, CrossValidation
from mmu_cli.scoring.summaries import summarise
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.stages.calibrate import read_posterior
from mmu_cli.store.hdf5 import Record
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow.true_discrepancy import true_discrepancy
from mmu_cli.workspace.records import Predictions
from mmu_cli.workspace.workspace import Workspace


def study_data(workspace: Workspace, assessment: Assessment) -> StudyData:
    artifacts = workspace.artifacts
    evidence = workspace.read(artifacts.experiments, Evidence)
    truth = workspace.read(artifacts.truth, Truth)
    outcomes = tuple(_outcome(workspace, method, evidence) for method in workspace.methods)
    true = true_discrepancy(workspace.spec, evidence, truth, outcomes)
    runs = workspace.read(artifacts.simulations, Runs)
    return StudyData(assessment, evidence, truth, runs, true, outcomes)


def _outcome(workspace: Workspace, method: AnyMethod, evidence: Evidence) -> Outcome:
    artifacts = workspace.artifacts
    predictions = workspace.read(artifacts.predictions(method), Predictions)
    emulator, sensitivity = None, None
    has_discrepancy = "discrepancy" in predictions.test.quantities
    if isinstance(method, Method):
        emulator = workspace.read(artifacts.emulator(method), Emulator)
        sensitivity = _if_current(workspace, artifacts.sensitivity(method), Sensitivity)
        has_discrepancy = method.discrepancy.kind != "none"
    fit = predictions.training
    return Outcome(
        method.name,
        colour_of(workspace.spec.methods.index(method)),
        read_posterior(workspace, method),
        Forecast(predictions.sites, summarise(predictions.test)),
        Forecast(evidence.observations, summarise(fit)) if fit else None,
        {each.input: Forecast(each.sites, each.summary) for each in predictions.profiles},
        emulator,
        has_discrepancy,
        sensitivity,
        _if_current(workspace, artifacts.cross_validation(method), CrossValidation),
    )


def _if_current(workspace: Workspace, artifact: Artifact, kind: type[Record]) -> Record | None:
    return workspace.read(artifact, kind) if workspace.is_current(artifact) else None
