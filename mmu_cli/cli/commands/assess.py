"""`mmu assess`."""

from typing import TYPE_CHECKING

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened

if TYPE_CHECKING:
    from mmu_cli.workspace.workspace import Workspace


def assess(common: Common) -> None:
    """Score the predictions against the truth, and write the report.

    Example: mmu assess slab.yaml
    """
    with opened(common) as workspace:
        from mmu_cli.stages.convergence import require_convergence

        assess_and_print(workspace)
        require_convergence(workspace)


def assess_and_print(workspace: "Workspace") -> None:
    from mmu_cli.cli.answers import print_answer
    from mmu_cli.report.study_answer import study_answer
    from mmu_cli.stages import assess as stage

    print_answer(study_answer(stage.assess(workspace)))
    print(f"The report is {workspace.folder / stage.REPORT}")
