"""A method as a spec describes it: an emulator, a calibrator and a discrepancy."""

from functools import cache, reduce
from operator import or_
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from mmu_cli.methods.calibrators import built_in
from mmu_cli.methods.emulators import BasisTable, EmulatorOptions, kinds, of_its_kind
from mmu_cli.methods.emulators.bmars import SplineOptions
from mmu_cli.methods.presets import with_defaults
from mmu_cli.methods.prior_options import HyperPrior
from mmu_cli.problem.options import Options

AnyEmulator = Annotated[
    SerializeAsAny[EmulatorOptions],
    BeforeValidator(of_its_kind, json_schema_input_type=reduce(or_, kinds().values())),
]


class FilterOptions(Options):
    """The weighting and filter."""

    samples: int = Field(5000, ge=100, le=1_000_000)
    """Draws of the parameters from their prior, each of which gets a weight."""
    combine: Literal["sum", "product", "unweighted"] = "sum"
    """How the measurements' weights combine. Only the product is a Bayesian posterior."""
    bins: int | None = Field(None, ge=1, le=1000)
    """Bins in the histogram of the emulator's draws. By default, Sturges' number: 10 for 500."""
    physical: bool = True
    """Give no weight to a sample whose output at a measurement is past its `min` or `max`."""
    hull: bool = False
    """Keep the samples within the convex hull of the runs' parameters."""
    top: float = Field(1.0, gt=0, le=1)
    """The share of the samples to keep, the heaviest first."""
    local: float | None = Field(None, gt=0)
    """Lean on the experiments near a prediction: the reach, as a share of each input's range."""
    through: Literal["emulator", "simulator"] = "emulator"
    """What predicts at the weighted samples. The simulator is run for every draw and setting."""
    discrepancy: SplineOptions = SplineOptions()
    """The second BMARS, for `discrepancy: bmars`."""

    @model_validator(mode="after")
    def _weights_exist(self) -> Self:
        if self.combine == "unweighted" and (self.top < 1 or self.local):
            raise ValueError("`top` and `local` need weights, so not combine: unweighted")
        return self


class DiscrepancyOptions(Options):
    """The model of the simulator's error. `discrepancy: none` is short for `{kind: none}`."""

    kind: Literal["none", "gp", "bmars"] = "gp"
    """What models the difference between reality and the simulator."""
    per_group: bool = True
    """Whether each group of experiments has a discrepancy of its own."""
    basis: dict[str, BasisTable] = {}
    """Vectors that span a curve's discrepancy, for each output named."""


class Method(Options):
    """A preset, with any of its settings changed."""

    name: str
    """The method's name in tables, reports and the run directory."""
    preset: Literal["gp", "gpmsa", "sepia", "bmars-filter", "bmars"]
    """The method to start from. It gives the defaults of the other keys."""
    emulator: AnyEmulator
    """What stands in for the simulator between its runs."""
    calibrator: Literal["modular", "joint", "filter"]
    """`modular` holds the emulator fixed, `joint` samples it too, and `filter` is the thesis's."""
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

    def with_draws(self, count: int) -> Self:
        """The same method, asked for `count` draws of each prediction."""
        return self.model_copy(update={"draws": count})

    def bare_preset(self) -> "Method":
        """The same preset with nothing overridden."""
        return _bare(self.name, self.preset)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        built_in(self).check_settings()
        return self


@cache
def _bare(name: str, preset: str) -> Method:
    return Method.model_validate(with_defaults({"name": name, "preset": preset}))
