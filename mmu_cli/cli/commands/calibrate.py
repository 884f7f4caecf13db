"""`mmu calibrate`."""

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened


def calibrate(common: Common) -> None:
    """Calibrate each method's parameters to the experiments.

    An interrupted run resumes from its checkpoint. Exits 5 if a chain did not converge.

    Example: mmu calibrate slab.yaml --method gp
    """
    with opened(common) as workspace:
        from mmu_cli.stages import calibrate as stage
        from mmu_cli.stages.convergence import require_convergence

        stage.calibrate(workspace)
        require_convergence(workspace)
