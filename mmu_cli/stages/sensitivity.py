"""The `sensitivity` stage: the Sobol indices of each method's emulator, and their table."""

from collections.abc import Iterator

import numpy as np

from mmu_cli.methods.options import Method
from mmu_cli.problem.sensitivity import STATISTICS, Sensitivity
from mmu_cli.problem.streams import stream
from mmu_cli.workflow.tables.columns import Columns
from mmu_cli.workspace.workspace import Workspace


def sensitivity(workspace: Workspace) -> None:
    if not workspace.built_in_methods:
        workspace.say("nothing to do: no method has an emulator of ours")
    for method in workspace.built_in_methods:
        if workspace.is_due(workspace.artifacts.sensitivity(method)):
            _analyse(workspace, method)


def findings(workspace: Workspace) -> dict[str, Sensitivity]:
    """Each method's results, by its name."""
    return {
        method.name: workspace.read(workspace.artifacts.sensitivity(method), Sensitivity)
        for method in workspace.built_in_methods
    }


def sensitivity_table(workspace: Workspace) -> Iterator[Columns]:
    spec = workspace.spec
    names = [*spec.inputs, *spec.parameters]
    order = [[each.name for each in spec.space.variables].index(name) for name in names]
    for method, found in findings(workspace).items():
        for influence in found.influences:
            indices = np.hstack([influence.main[:, order], influence.total[:, order]])
            yield {
                "method": np.full(2 * len(names), method),
                "output": np.full(
                    2 * len(names), spec.space.part_name(influence.output, influence.group)
                ),
                "variable": np.tile(names, 2),
                "kind": np.repeat(["main", "total"], len(names)),
                **dict(zip(STATISTICS, indices, strict=True)),
            }


def _analyse(workspace: Workspace, method: Method) -> None:
    from mmu_cli.methods.emulator import Emulator
    from mmu_cli.methods.sensitivity import analyse
    from mmu_cli.stages.tasks import runtime_of

    emulator = workspace.read(workspace.artifacts.emulator(method), Emulator)
    rng = stream(workspace.spec.seed, "sensitivity")
    found = analyse(workspace.spec.space, emulator, rng, runtime_of(workspace, method))
    workspace.write(workspace.artifacts.sensitivity(method), found)
