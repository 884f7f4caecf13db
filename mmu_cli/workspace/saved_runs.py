"""Where the run directory keeps each simulator's finished runs."""

from pathlib import Path

from mmu_cli.execution.journal import saved
from mmu_cli.spec.simulator import Simulator
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.run_directory import State
from mmu_cli.workspace.sources import of_model
from mmu_cli.workspace.workspace import Workspace


def journal_folder(workspace: Workspace, simulator: Simulator, trial: int | None = None) -> Path:
    """Each version of a model has its own, so an edit loses no run, and undoing it finds them."""
    folder = workspace.folder / "simulator" / fingerprint(of_model(workspace.spec, simulator))[:12]
    return folder if trial is None else folder / "trials" / str(trial)


def simulations_state(workspace: Workspace) -> State:
    """Until the runs are gathered, the reason also says how far they have got."""
    state = workspace.directory.state(workspace.artifacts.simulations)
    if state.word == "done":
        return state
    folders = {journal_folder(workspace, each) for each in workspace.spec.simulator.parts.values()}
    found = [saved(folder) for folder in folders]
    finished = sum(len(answers) for answers, _ in found)
    failed = sum(len(failures - answers.keys()) for answers, failures in found)
    progress = f"runs saved: {finished:,}, failed: {failed:,}" if finished or failed else ""
    return State(state.word, "; ".join(filter(None, [state.reason, progress])))
