"""What a spec can set for a Gaussian-process emulator."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from mmu_cli.arrays import Floats, Ints
from mmu_cli.errors import BadInput
from mmu_cli.methods.emulators import EmulatorOptions
from mmu_cli.methods.runtime import Runtime

if TYPE_CHECKING:
    from mmu_cli.surface import Surface, Training

MOST_RUNS = 20_000  # scattered ones


class GpOptions(EmulatorOptions):
    """A Gaussian-process emulator."""

    kind: Literal["gp"] = "gp"
    """A Gaussian process."""
    power: float | None = Field(None, gt=0, le=2)
    """Use the covariance exp(-β|d|^power). By default, 2 when joint, and else learned."""

    def check_design(self, points: Floats, levels: Ints) -> None:
        from mmu_cli.gp.crossing import find_crossing
        from mmu_cli.gp.fitting import EXACT_UP_TO

        if len(points) > MOST_RUNS and find_crossing(points).sizes.max() > EXACT_UP_TO:
            raise BadInput(
                f"there are {len(points):,} scattered runs, and a GP takes {MOST_RUNS:,}. "
                "Give it some of them, or use the preset bmars."
            )

    def fit(self, training: "Training", rng: "np.random.Generator", runtime: Runtime) -> "Surface":
        from mmu_cli.gp.fitting import fit_gp

        return fit_gp(training, self.power, rng)
