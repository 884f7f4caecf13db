"""`fit-gp` and `fit-bmars`: an emulator of the simulator's runs, for each method."""

from mmu_cli.designs.coverage import require_coverage
from mmu_cli.methods.options import Method
from mmu_cli.problem.data import Runs
from mmu_cli.problem.streams import stream
from mmu_cli.workspace.workspace import Workspace


def fit(workspace: Workspace, kind: str | None = None) -> None:
    """Fit the emulators of one kind or, by default, of every kind."""
    methods = [each for each in workspace.emulated_methods if kind in (None, each.emulator.kind)]
    if kind and not methods:
        workspace.say(f"nothing to do: no method has a {kind} emulator")
    for method in methods:
        if workspace.is_due(workspace.artifacts.emulator(method)):
            _fit(workspace, method)


def _fit(workspace: Workspace, method: Method) -> None:
    from mmu_cli.methods import steps
    from mmu_cli.workspace.results import runtime_of

    spec, runs = workspace.spec, workspace.read(workspace.artifacts.simulations, Runs)
    require_coverage(spec.space, runs)
    with workspace.making(workspace.artifacts.emulator(method)) as write:
        runtime = runtime_of(workspace, method)
        write(steps.fit(method, spec.space, runs, stream(spec.seed, "fit"), runtime))
