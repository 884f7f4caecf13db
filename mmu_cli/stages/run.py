"""`run`: every stage up to the predictions, each only if it is missing or stale."""

from mmu_cli.problem.experiments import Evidence
from mmu_cli.stages.calibrate import calibrate
from mmu_cli.stages.fit import fit
from mmu_cli.stages.generate_experiments import generate_experiments
from mmu_cli.stages.predict import predict
from mmu_cli.stages.run_simulator import run_simulator
from mmu_cli.workflow.limits import check_plan
from mmu_cli.workspace.workspace import Workspace


def run_to_predictions(workspace: Workspace, retry_failed: bool = False) -> None:
    """Run each stage that is due, up to the predictions and the answers."""
    run_to_emulators(workspace, retry_failed)
    calibrate(workspace)
    predict(workspace)


def run_to_emulators(workspace: Workspace, retry_failed: bool = False) -> None:
    """Run each stage that is due, up to the emulators. A hopeless plan is refused first."""
    generate_experiments(workspace)
    if not workspace.is_current(workspace.artifacts.simulations):
        evidence = workspace.read(workspace.artifacts.experiments, Evidence)
        check_plan(workspace.spec, workspace.methods, evidence)
    run_simulator(workspace, retry_failed)
    fit(workspace)
