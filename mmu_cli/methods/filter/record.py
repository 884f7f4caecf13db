"""What the filter keeps beside the weighted samples."""

from dataclasses import dataclass
from typing import Annotated

from mmu_cli.arrays import Flags, Floats
from mmu_cli.bmars.ensemble import Ensemble
from mmu_cli.problem.data import Observations
from mmu_cli.problem.results import Posterior


@dataclass(frozen=True)
class Example:
    """How two samples, a light and a heavy one, were weighed against one measurement."""

    output: int
    x: Annotated[Floats, "input"]
    measured: float
    draws: Annotated[Floats, "example", "emulator_draw"]
    bins: int


@dataclass(frozen=True)
class SplineDiscrepancy:
    """One output's second BMARS. Its `value`s are measurements less the weighted mean emulator."""

    residuals: Observations
    ensemble: Ensemble


@dataclass(frozen=True, kw_only=True)
class FilterPosterior(Posterior):
    """One chain of independent samples. `log_weight` is what each setting alone makes of them."""

    settings: Annotated[Floats, "setting", "input"]
    log_weight: Annotated[Floats, "setting", "draw"]
    physical: Annotated[Flags, "draw"]
    example: Example
    discrepancies: tuple[SplineDiscrepancy, ...] = ()
