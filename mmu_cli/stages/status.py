"""What is done, missing or stale, and why."""

from collections.abc import Iterator

from mmu_cli.store.run_directory import Artifact, State
from mmu_cli.workspace.saved_runs import simulations_state
from mmu_cli.workspace.workspace import Workspace


def states(workspace: Workspace) -> Iterator[tuple[Artifact, State]]:
    """Every artifact of `mmu run`, in order."""
    artifacts, directory = workspace.artifacts, workspace.directory
    yield artifacts.experiments, directory.state(artifacts.experiments)
    yield artifacts.truth, truth_state(workspace)
    yield artifacts.simulations, simulations_state(workspace)
    for artifact in (
        *map(artifacts.emulator, workspace.built_in_methods),
        *map(artifacts.posterior, workspace.methods),
        *map(artifacts.predictions, workspace.methods),
        artifacts.assessment,
    ):
        yield artifact, directory.state(artifact)


def further_states(workspace: Workspace) -> list[tuple[Artifact, State]]:
    """Those artifacts of other commands that exist."""
    further = [
        *map(workspace.artifacts.checkpoint, workspace.built_in_methods),
        *map(workspace.artifacts.sensitivity, workspace.built_in_methods),
        *map(workspace.artifacts.cross_validation, workspace.methods),
    ]
    if (workspace.folder / "trials.h5").exists() and workspace.spec.reality:
        from mmu_cli.stages.trials.plan import plan_of

        further.append(plan_of(workspace).artifact)
    found = [(artifact, workspace.directory.state(artifact)) for artifact in further]
    return [(artifact, state) for artifact, state in found if state.word != "missing"]


def truth_state(workspace: Workspace) -> State:
    """The truth is not opened: it is written with the experiments, and is as fresh as they are."""
    if not workspace.directory.path(workspace.artifacts.truth).exists():
        return State("missing")
    if (word := workspace.directory.state(workspace.artifacts.experiments).word) != "done":
        return State("stale", f"experiments.h5 is {word}")
    return State("done")
