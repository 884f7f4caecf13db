"""`mmu fit-gp` and `mmu fit-bmars`."""

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened


def fit_gp(common: Common) -> None:
    """Fit each Gaussian-process emulator to the simulator's runs.

    Example: mmu fit-gp slab.yaml
    """
    _fit(common, "gp")


def fit_bmars(common: Common) -> None:
    """Fit each BMARS emulator to the simulator's runs.

    Example: mmu fit-bmars slab.yaml --jobs 2
    """
    _fit(common, "bmars")


def _fit(common: Common, kind: str) -> None:
    with opened(common) as workspace:
        from mmu_cli.stages.fit import fit

        fit(workspace, kind)
