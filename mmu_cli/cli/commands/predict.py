"""`mmu predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened, opened_to_read
from mmu_cli.compiled.threads import single_threaded_blas

At = Option(metavar="POINTS.csv", help="Print predictions at these points, and store nothing.")


def predict(common: Common, at: Annotated[Path | None, At] = None) -> None:
    """Predict at the test points, or at any others.

    Example: mmu predict slab.yaml --method gp --at widths.csv > predictions.csv
    """
    single_threaded_blas()
    with opened_to_read(common) if at else opened(common) as workspace:
        from mmu_cli.stages import predict as stage
        from mmu_cli.stages.convergence import require_convergence

        if at:
            from mmu_cli.stages.predict_at import predict_at

            predict_at(workspace, at, sys.stdout)
        else:
            stage.predict(workspace)
        require_convergence(workspace)
