"""A method as a spec describes it: an emulator, a calibrator and a discrepancy."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mmu_cli.methods.bmars_options import BmarsOptions, FilterOptions
from mmu_cli.methods.calibrators import built_in
from mmu_cli.methods.curve_options import BasisTable, CurveOptions
from mmu_cli.methods.presets import with_defaults
from mmu_cli.methods.prior_options import HyperPrior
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
    variant: Literal["gpmsa", "sepia"] = "gpmsa"
    """Whose priors and treatment of noise `calibrator: joint` takes: the thesis's, or SEPIA's."""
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

    def bare_preset(self) -> "Method":
        """The same preset with nothing overridden."""
        return Method.model_validate(with_defaults({"name": self.name, "preset": self.preset}))

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        built_in(self).check_settings()
        return self
