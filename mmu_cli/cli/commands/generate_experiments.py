"""`mmu generate-experiments`."""

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened


def generate_experiments(common: Common) -> None:
    """Measure the reality with error, or read real measurements, and set the truth aside.

    Example: mmu generate-experiments slab.yaml --set experiments.noise.sd=0.01
    """
    with opened(common) as workspace:
        from mmu_cli.stages import generate_experiments as stage

        stage.generate_experiments(workspace)
