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
from mmu_cli.stages.records import Predictions
from mmu_cli.stages.study import Study
from mmu_cli.stages.true_discrepancy import true_discrepancy
from mmu_cli.store.hdf5 import Record
from mmu_cli.store.run_directory import Artifact


def study_data(study: Study, assessment: Assessment) -> StudyData:
    artifacts = study.artifacts
    evidence = study.read(artifacts.experiments, Evidence)
    truth = study.read(artifacts.truth, Truth)
    outcomes = tuple(_outcome(study, method, evidence) for method in study.methods)
    true = true_discrepancy(study.spec, evidence, truth, outcomes)
    runs = study.read(artifacts.simulations, Runs)
    return StudyData(assessment, evidence, truth, runs, true, outcomes)


def _outcome(study: Study, method: AnyMethod, evidence: Evidence) -> Outcome:
    artifacts = study.artifacts
    predictions = study.read(artifacts.predictions(method), Predictions)
    emulator, sensitivity = None, None
    has_discrepancy = "discrepancy" in predictions.test.quantities
    if isinstance(method, Method):
        emulator = study.read(artifacts.emulator(method), Emulator)
        sensitivity = _if_current(study, artifacts.sensitivity(method), Sensitivity)
        has_discrepancy = method.discrepancy.kind != "none"
    fit = predictions.training
    return Outcome(
        method.name,
        colour_of(study.spec.methods.index(method)),
        read_posterior(study, method),
        Forecast(predictions.sites, summarise(predictions.test)),
        Forecast(evidence.observations, summarise(fit)) if fit else None,
        {each.input: Forecast(each.sites, each.summary) for each in predictions.profiles},
        emulator,
        has_discrepancy,
        sensitivity,
        _if_current(study, artifacts.cross_validation(method), CrossValidation),
    )


def _if_current(study: Study, artifact: Artifact, kind: type[Record]) -> Record | None:
    return study.read(artifact, kind) if study.is_current(artifact) else None
