"""`generate-experiments`: measure the reality, or read real measurements."""

from mmu_cli.store.files import refuse_foreign
from mmu_cli.workflow.experiments import make_experiments
from mmu_cli.workspace.workspace import Workspace


def generate_experiments(workspace: Workspace) -> None:
    """Store the measurements and the truth, if they are due.

    `experiments.h5` is removed first and written last, so it never meets another truth.
    """
    experiments, truth = workspace.artifacts.experiments, workspace.artifacts.truth
    for artifact in experiments, truth:
        refuse_foreign(workspace.directory.path(artifact))
    truth_is_lost = workspace.is_current(experiments) and not workspace.is_current(truth)
    if not workspace.is_due(truth if truth_is_lost else experiments):
        return
    with workspace.making(experiments) as write:
        evidence, answers = make_experiments(workspace.spec, jobs=workspace.jobs)
        workspace.directory.path(experiments).unlink(missing_ok=True)
        with workspace.making(truth) as write_truth:
            write_truth(answers)
        write(evidence)
