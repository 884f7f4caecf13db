"""`mmu export`."""

import sys
from typing import Annotated

from typer import Argument

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened_to_read

Table = Argument(
    metavar="TABLE",
    help="experiments, truth, simulations, posterior, predictions, draws, scores, trials, "
    "cross-validation or sensitivity.",
)


def export(common: Common, table: Annotated[str, Table]) -> None:
    """Print a result as a CSV table.

    Example: mmu export slab.yaml predictions --method gp > predictions.csv
    """
    with opened_to_read(common) as workspace:
        from mmu_cli.stages import export as stage

        stage.export(workspace, table, sys.stdout)
