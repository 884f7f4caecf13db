"""`mmu cross-validate`."""

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened


def cross_validate(common: Common) -> None:
    """Predict each experiment without it, and each run with an emulator refitted without it.

    Replicates are left out together. `mmu assess` then adds the results to the report.

    Example: mmu cross-validate slab.yaml --method gp
    """
    with opened(common) as workspace:
        from mmu_cli.cli.answers import print_table
        from mmu_cli.report.validation_tables import validation_tables
        from mmu_cli.stages import cross_validate as stage

        results = stage.cross_validate(workspace)
        for table in validation_tables(workspace.spec.space, results):
            print_table(table)
        stage.require_converged_folds(results)
