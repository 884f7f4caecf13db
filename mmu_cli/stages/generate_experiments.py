"""The `generate-experiments` stage: measure the reality, or read real measurements."""

from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.spec.study import Spec
from mmu_cli.store.files import refuse_foreign
from mmu_cli.workspace.workspace import Workspace


def make_experiments(spec: Spec, trial: int | None = None, jobs: int = 1) -> tuple[Evidence, Truth]:
    """With no trial, the study's own experiments, in which no constant is varied."""
    from mmu_cli.workflow.manufacture.manufactured import manufactured_experiments
    from mmu_cli.workflow.tables.measured import measured_experiments

    if spec.reality is None:
        return measured_experiments(spec, trial)
    return manufactured_experiments(spec, spec.reality, trial, jobs)


def generate_experiments(workspace: Workspace) -> None:
    """`experiments.h5` is removed first and written last, so it never meets another truth."""
    experiments, truth = workspace.artifacts.experiments, workspace.artifacts.truth
    if workspace.directory.path(truth).exists() and not workspace.is_due(experiments):
        return
    for artifact in experiments, truth:
        refuse_foreign(workspace.directory.path(artifact))
    evidence, answers = make_experiments(workspace.spec, jobs=workspace.jobs)
    workspace.directory.path(experiments).unlink(missing_ok=True)
    workspace.write(truth, answers)
    workspace.write(experiments, evidence)
