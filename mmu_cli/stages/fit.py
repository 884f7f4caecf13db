"""The `fit-gp` and `fit-bmars` stages: an emulator of the simulator's runs, for each method."""

from mmu_cli.methods.options import Method
from mmu_cli.problem.data import Runs
from mmu_cli.problem.streams import stream
from mmu_cli.workspace.workspace import Workspace


def fit(workspace: Workspace, kind: str) -> None:
    methods = [method for method in workspace.built_in_methods if method.emulator.kind == kind]
    if not methods:
        workspace.say(f"nothing to do: no method has a {kind} emulator")
    for method in methods:
        if workspace.is_due(workspace.artifacts.emulator(method)):
            _fit(workspace, method)


def _fit(workspace: Workspace, method: Method) -> None:
    from mmu_cli.methods import steps
    from mmu_cli.stages.tasks import runtime_of

    runs = workspace.read(workspace.artifacts.simulations, Runs)
    rng = stream(workspace.spec.seed, "fit")
    emulator = steps.fit(method, workspace.spec.space, runs, rng, runtime_of(workspace, method))
    workspace.write(workspace.artifacts.emulator(method), emulator)
