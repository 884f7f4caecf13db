"""`mmu sensitivity`."""

from mmu_cli.cli.options import Common
from mmu_cli.cli.printing import print_aligned
from mmu_cli.cli.session import opened


def sensitivity(common: Common) -> None:
    """Find which inputs and parameters each output depends on: Sobol indices of each emulator.

    `mmu assess` then adds them to the report, with pair interactions and main-effect curves.

    Example: mmu sensitivity slab.yaml --method gp
    """
    with opened(common) as workspace:
        from mmu_cli.stages import sensitivity as stage

        stage.sensitivity(workspace)
        space = workspace.spec.space
        rows = [
            [
                method,
                space.part_name(influence.output, influence.group),
                space.variables[column].name,
                *(_with_interval(*kind[:, column]) for kind in (influence.main, influence.total)),
            ]
            for method, found in stage.findings(workspace).items()
            for influence in found.influences
            for column in influence.ranking
        ]
        if rows:
            print_aligned([["method", "output", "variable", "main (90%)", "total (90%)"], *rows])


def _with_interval(mean: float, low: float, high: float) -> str:
    return f"{mean:.3f} ({low:.3f} to {high:.3f})"
