"""`sensitivity`: the Sobol indices of each method's emulator."""

from collections.abc import Mapping

from mmu_cli.methods.options import Method
from mmu_cli.problem.results import Sensitivity
from mmu_cli.problem.space import Space
from mmu_cli.problem.streams import stream
from mmu_cli.report.content import Table
from mmu_cli.workspace.results import read_emulator, runtime_of
from mmu_cli.workspace.workspace import Workspace


def sensitivity(workspace: Workspace) -> dict[str, Sensitivity]:
    """Find the Sobol indices of each emulator that is due. Returns all, by method."""
    artifact, methods = workspace.artifacts.sensitivity, workspace.emulated_methods
    if not methods:
        workspace.say("nothing to do: no method has an emulator of ours")
    for method in methods:
        if workspace.is_due(artifact(method)):
            _analyse(workspace, method)
    return dict(workspace.read_each(artifact, Sensitivity, methods))


def summary(space: Space, results: Mapping[str, Sensitivity]) -> Table:
    """Each output's variables, the most influential first."""
    rows = [
        [
            method,
            space.part_name(influence.output, influence.group),
            space.variables[column].name,
            *(_with_interval(*kind[:, column]) for kind in (influence.main, influence.total)),
        ]
        for method, found in results.items()
        for influence in found.influences
        for column in influence.ranking
    ]
    return Table("", ["method", "output", "variable", "main (90%)", "total (90%)"], rows, labels=5)


def _with_interval(mean: float, low: float, high: float) -> str:
    return f"{mean:.3f} ({low:.3f} to {high:.3f})"


def _analyse(workspace: Workspace, method: Method) -> None:
    from mmu_cli.methods.sensitivity import analyse

    emulator, rng = read_emulator(workspace, method), stream(workspace.spec.seed, "sensitivity")
    with workspace.making(workspace.artifacts.sensitivity(method)) as write:
        write(analyse(workspace.spec.space, emulator, rng, runtime_of(workspace, method)))
