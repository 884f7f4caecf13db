"""The `generate-experiments` stage: measure the reality, or read real measurements."""

from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.spec.study import Spec
from mmu_cli.stages.study import Study
from mmu_cli.store.files import refuse_foreign


def make_experiments(spec: Spec, trial: int | None = None, jobs: int = 1) -> tuple[Evidence, Truth]:
    """With no trial, the study's own experiments, in which no constant is varied."""
    from mmu_cli.stages.data.manufactured import manufactured_experiments
    from mmu_cli.stages.data.measured import measured_experiments

    if spec.reality is None:
        return measured_experiments(spec, trial)
    return manufactured_experiments(spec, spec.reality, trial, jobs)


def generate_experiments(study: Study) -> None:
    """`experiments.h5` is removed first and written last, so it never meets another truth."""
    experiments, truth = study.artifacts.experiments, study.artifacts.truth
    if study.directory.path(truth).exists() and not study.is_due(experiments):
        return
    for artifact in experiments, truth:
        refuse_foreign(study.directory.path(artifact))
    evidence, answers = make_experiments(study.spec, jobs=study.jobs)
    study.directory.path(experiments).unlink(missing_ok=True)
    study.write(truth, answers)
    study.write(experiments, evidence)
