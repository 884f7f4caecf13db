"""A method as a spec describes it: an emulator, a calibrator and a discrepancy."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mmu_cli.methods.bmars_options import BmarsOptions, FilterOptions
from mmu_cli.methods.curve_options import BasisTable, CurveOptions
from mmu_cli.methods.prior_options import HyperPrior, check_priors
from mmu_cli.problem.options import Options


class GpOptions(CurveOptions):
    kind: Literal["gp"] = "gp"
    """A Gaussian process."""
    power: float | None = Field(None, gt=0, le=2)
    """Use the covariance exp(-β|d|^power). By default, 2 when joint, and else learned."""


class DiscrepancyOptions(Options):
    kind: Literal["none", "gp", "bmars"] = "gp"
    """What models the difference between reality and the simulator."""
    per_group: bool = True
    """Whether each group of experiments has a discrepancy of its own."""
    basis: dict[str, BasisTable] = {}
    """Vectors that span a curve's discrepancy, for each output named."""


class Method(Options):
    """A preset with the spec's overrides applied."""

    name: str
    """The method's name in tables, reports and the run directory."""
    preset: Literal["gp", "gpmsa", "sepia", "bmars-filter", "bmars"]
    """The defaults that the other keys override."""
    emulator: Annotated[GpOptions | BmarsOptions, Field(discriminator="kind")]
    """What stands in for the simulator between its runs."""
    calibrator: Literal["modular", "joint", "filter"]
    """Bayesian with a fixed emulator, Bayesian with the emulator sampled too, or the filter."""
    discrepancy: DiscrepancyOptions = DiscrepancyOptions()
    """What models the difference between reality and the simulator."""
    filter: FilterOptions = FilterOptions()
    """Settings of `calibrator: filter`."""
    priors: dict[str, HyperPrior] = {}
    """Priors of hyperparameters, by their names in the posterior, in place of the preset's."""
    ess: int = Field(400, ge=50, le=100_000)
    """The bulk effective sample size that every sampled number must reach."""
    max_iterations: int = Field(200_000, ge=100)
    """Where a chain stops, converged or not; but its warm-up and first round always run."""
    draws: int = Field(1000, ge=20, le=100_000)
    """Draws of each prediction."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.calibrator == "joint" and self.emulator.kind != "gp":
            raise ValueError("the joint calibrator needs a gp emulator; use calibrator: modular")
        if self.calibrator == "filter" and self.emulator.kind != "bmars":
            raise ValueError("the filter needs a bmars emulator")
        check_priors(self.priors, self.calibrator)
        fitting = "bmars" if self.calibrator == "filter" else "gp"
        if self.discrepancy.kind not in ("none", fitting):
            raise ValueError(
                f"the {self.calibrator} calibrator takes discrepancy: {fitting} or none"
            )
        return self
