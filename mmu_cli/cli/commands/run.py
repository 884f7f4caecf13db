"""`mmu run`."""

from mmu_cli.cli.commands.assess import assess_and_print
from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened


def run(common: Common) -> None:
    """Run every stage that is missing or stale, and print the scores.

    Example: mmu run slab.yaml --set experiments.noise.sd=0.05
    """
    with opened(common) as workspace:
        from mmu_cli.stages.convergence import require_convergence
        from mmu_cli.stages.run import run_to_predictions

        run_to_predictions(workspace)
        assess_and_print(workspace)
        require_convergence(workspace)
